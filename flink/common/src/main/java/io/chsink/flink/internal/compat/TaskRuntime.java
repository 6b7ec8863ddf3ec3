package io.chsink.flink.internal.compat;

import java.io.IOException;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.taskexecutor.TaskExecutorResourceUtils;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * The parts of a task's runtime context that the Sink API does not expose. TaskAssumptionsTest
 * asserts that they are found.
 */
@Internal
public final class TaskRuntime {
    private static final ConfigOption<Duration> CHECKPOINT_INTERVAL =
            ConfigOptions.key("execution.checkpointing.interval").durationType().noDefaultValue();

    /** Flink 1.19 and 1.20 wrap the init context, and so may a sink that delegates to this one. */
    private static final int MAX_WRAPPER_DEPTH = 2;

    private final StreamingRuntimeContext context;

    public TaskRuntime(StreamingRuntimeContext context) {
        this.context = context;
    }

    /** Returns null if {@code initContext} holds no runtime context. */
    public static StreamingRuntimeContext findRuntimeContext(Object initContext) {
        for (int depth = 0; depth <= MAX_WRAPPER_DEPTH; depth++) {
            var context =
                    FlinkInternals.findField(initContext, StreamingRuntimeContext.class, depth);
            if (context != null) {
                return context;
            }
        }
        return null;
    }

    /** A MiniCluster gives its TaskManagers a nominal number of cores that no real one has. */
    public static boolean isMiniCluster(Configuration taskManager) {
        Configuration local =
                TaskExecutorResourceUtils.adjustForLocalExecution(new Configuration());
        return local.get(TaskManagerOptions.CPU_CORES)
                .equals(taskManager.get(TaskManagerOptions.CPU_CORES));
    }

    public boolean isStreamingWithoutCheckpoints() {
        return !isBatchMode() && !isCheckpointingEnabled();
    }

    /**
     * Runs {@code function} in the JobManager, on an accumulator that the operator's tasks share.
     */
    public <R> R updateOperatorAggregate(String name, AggregateFunction<Void, ?, R> function)
            throws IOException {
        return context.getGlobalAggregateManager()
                .updateGlobalAggregate(name + "-" + context.getOperatorUniqueID(), null, function);
    }

    private boolean isBatchMode() {
        Object jobType = callIfPresent("getJobType");
        if (jobType != null) {
            return jobType.toString().equals("BATCH");
        }
        // Before Flink 1.20: only BATCH mode replaces the timer service.
        StreamConfig config = FlinkInternals.findField(context, StreamConfig.class, 0);
        return config != null
                && config.getTimerServiceProvider(context.getUserCodeClassLoader()) != null;
    }

    private boolean isCheckpointingEnabled() {
        Object isEnabled = callIfPresent("isCheckpointingEnabled");
        if (isEnabled != null) {
            return (Boolean) isEnabled;
        }
        // From Flink 2.2, only the job's configuration has the interval.
        Configuration job = (Configuration) callIfPresent("getJobConfiguration");
        return job == null
                || job.getOptional(CHECKPOINT_INTERVAL).orElse(Duration.ZERO).toMillis() > 0;
    }

    private Object callIfPresent(String methodName) {
        try {
            return StreamingRuntimeContext.class.getMethod(methodName).invoke(context);
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }
}
