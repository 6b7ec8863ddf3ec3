package io.chsink.flink.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.internal.compat.TaskRuntime;
import java.nio.file.Path;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Resolves the default of sink.staging-dir. */
@Internal
public final class StagingDirectory {
    private static final String NAME = "chsink-staging";
    private static final String ADVICE =
            " stages batches in files that every TaskManager can read. Set sink.staging-dir, or a"
                    + " checkpoint directory (state.checkpoints.dir) in the job's configuration.";

    private StagingDirectory() {}

    /** For exactly-once, whose Commit operator needs the directory in the job graph. */
    public static String findForJob(StreamExecutionEnvironment env) {
        String checkpointDirectory = FlinkCompat.getCheckpointDirectory(env);
        if (checkpointDirectory == null) {
            throw new IllegalStateException("Exactly-once" + ADVICE);
        }
        return resolveIn(checkpointDirectory);
    }

    /** For after-checkpoint. {@code jobCheckpointDirectory} is null if the job configures none. */
    static String findForTask(String jobCheckpointDirectory, SinkSpec<?> spec, TaskContext task) {
        if (jobCheckpointDirectory != null) {
            return resolveIn(jobCheckpointDirectory);
        }
        Configuration taskManager =
                task.runtimeContext == null
                        ? new Configuration()
                        : task.runtimeContext.getTaskManagerRuntimeInfo().getConfiguration();
        return findForTaskManager(taskManager, spec.options.get("url") + spec.getTargetId(null));
    }

    static String findForTaskManager(Configuration taskManager, String tableId) {
        String checkpointDirectory = taskManager.get(CheckpointingOptions.CHECKPOINTS_DIRECTORY);
        if (checkpointDirectory != null) {
            return resolveIn(checkpointDirectory);
        }
        if (TaskRuntime.isMiniCluster(taskManager)) {
            // One for each table, so that unrelated jobs do not increase each other's versions.
            return Path.of(
                            System.getProperty("java.io.tmpdir"),
                            NAME + "-" + System.getProperty("user.name"),
                            UUID.nameUUIDFromBytes(tableId.getBytes(UTF_8)).toString())
                    .toUri()
                    .toString();
        }
        throw new SuppressRestartsException(
                new IllegalStateException(
                        "sink.delivery-guarantee=after-checkpoint or exactly-once, the default for a"
                                + " changelog that can delete rows,"
                                + ADVICE
                                + " With sink.delivery-guarantee=at-least-once no directory is"
                                + " needed, but rows of a failed attempt can remain."));
    }

    /** A sibling of the per-job directories, so that it outlives each job. */
    private static String resolveIn(String checkpointDirectory) {
        return checkpointDirectory + (checkpointDirectory.endsWith("/") ? "" : "/") + NAME;
    }
}
