package io.chsink.flink.internal.sink;

import io.chsink.flink.engine.SinkException;
import io.chsink.flink.internal.jni.Engine;
import java.io.IOException;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.function.FunctionWithException;

/**
 * Determines whether a changelog stream is new or resumed. The engine rejects a new one if its
 * table has rows that could move. Those rows may be the job's own, from a faster subtask or from an
 * attempt that failed before the first checkpoint, so an aggregate in the JobManager records that
 * the job has started.
 */
final class ChangelogStart {
    private ChangelogStart() {}

    /**
     * {@code open} takes the {@code resumed} flag of chsink_stream_options. That is always set if
     * {@code isContinued}: after a restore or an eviction.
     */
    static Engine.Stream openStream(
            SinkSpec<?> spec,
            TaskContext task,
            String table,
            boolean isContinued,
            FunctionWithException<Boolean, Engine.Stream, IOException> open)
            throws IOException {
        if (isContinued
                || task.runtime == null
                || !spec.options.containsKey(SinkSpec.PRIMARY_KEY)) {
            return open.apply(isContinued);
        }
        String aggregateName = "chsink-started-" + spec.getTargetId(table);
        Engine.Stream stream;
        try {
            stream = open.apply(false);
        } catch (SinkException e) {
            if (e.getKind() != SinkException.Kind.SCHEMA
                    || !e.getMessage().contains(SinkSpec.IMMUTABLE_KEY_COLUMNS)) {
                throw e;
            }
            if (task.runtime.updateOperatorAggregate(aggregateName, new LogicalOr(false))) {
                return open.apply(true);
            }
            // A restart could restore a checkpoint, and then count as resumed.
            throw new SuppressRestartsException(e);
        }
        task.runtime.updateOperatorAggregate(aggregateName, new LogicalOr(true));
        return stream;
    }
}
