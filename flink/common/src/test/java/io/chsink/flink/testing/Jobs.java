package io.chsink.flink.testing;

import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;

/** Controls jobs on the shared {@link Cluster}. */
public final class Jobs {
    private Jobs() {}

    public static void awaitEnd(JobClient job) throws Exception {
        job.getJobExecutionResult().get();
    }

    /** Throws the job's failure, if it ends first. */
    public static void awaitRunning(JobClient job) throws Exception {
        Await.until("all tasks run", () -> isRunning(job));
    }

    /** Returns once a new checkpoint has completed, possibly before its tasks are notified. */
    public static void triggerCheckpoint(JobClient job) throws Exception {
        awaitRunning(job);
        Cluster.get().triggerCheckpoint(job.getJobID()).get();
    }

    /** Takes a savepoint without stopping the job, which commits nothing. Returns its path. */
    public static String triggerSavepoint(JobClient job, Path directory) throws Exception {
        awaitRunning(job);
        return job.triggerSavepoint(directory.toString(), SavepointFormatType.CANONICAL).get();
    }

    public static String stopWithSavepoint(JobClient job, Path directory) throws Exception {
        awaitRunning(job);
        return job.stopWithSavepoint(false, directory.toString(), SavepointFormatType.CANONICAL)
                .get();
    }

    public static void cancel(JobClient job) throws Exception {
        job.cancel().get();
        Await.until("the job is cancelled", () -> job.getJobStatus().get() == JobStatus.CANCELED);
    }

    /** The number of restarts, summed over all tasks. */
    public static int countRestarts(JobClient job) throws InterruptedException, ExecutionException {
        int restartCount = 0;
        for (var task :
                Cluster.get().getExecutionGraph(job.getJobID()).get().getAllExecutionVertices()) {
            restartCount += task.getCurrentExecutionAttempt().getAttemptNumber();
        }
        return restartCount;
    }

    private static boolean isRunning(JobClient job) throws Exception {
        var graph = Cluster.get().getExecutionGraph(job.getJobID()).get();
        if (graph.getState().isGloballyTerminalState()) {
            awaitEnd(job);
            throw new AssertionError("Expected a running job, but it has terminated.");
        }
        for (var task : graph.getAllExecutionVertices()) {
            if (task.getExecutionState() != ExecutionState.RUNNING) {
                return false;
            }
        }
        return graph.getState() == JobStatus.RUNNING;
    }
}
