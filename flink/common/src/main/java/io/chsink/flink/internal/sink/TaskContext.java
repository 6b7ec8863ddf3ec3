package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.TaskRuntime;
import java.util.OptionalLong;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/** What a writer needs from Flink's init context, whose type differs between major versions. */
final class TaskContext {
    final SinkWriterMetricGroup metrics;
    final ProcessingTimeService timers;
    final int parallelism;
    final OptionalLong restoredCheckpointId;

    /** Null outside a Flink task, as is {@link #runtime}. */
    final StreamingRuntimeContext runtimeContext;

    final TaskRuntime runtime;

    TaskContext(
            SinkWriterMetricGroup metrics,
            ProcessingTimeService timers,
            int parallelism,
            OptionalLong restoredCheckpointId,
            Object initContext) {
        this.metrics = metrics;
        this.timers = timers;
        this.parallelism = parallelism;
        this.restoredCheckpointId = restoredCheckpointId;
        runtimeContext = TaskRuntime.findRuntimeContext(initContext);
        runtime = runtimeContext != null ? new TaskRuntime(runtimeContext) : null;
    }
}
