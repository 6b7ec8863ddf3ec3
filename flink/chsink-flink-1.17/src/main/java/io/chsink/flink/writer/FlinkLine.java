package io.chsink.flink.writer;

import io.chsink.flink.internal.sink.SinkState;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.StatefulSink;
import org.apache.flink.api.connector.sink2.TwoPhaseCommittingSink;

/**
 * Encloses {@link Writer}, the return type of ClickHouseAsyncSink's createWriter and restoreWriter.
 * A compiled sink that delegates to those links against its binary name, so this type cannot move.
 */
@Internal
public interface FlinkLine {
    /** The writer interfaces, for every delivery guarantee. */
    interface Writer<T>
            extends StatefulSink.StatefulSinkWriter<T, SinkState>,
                    TwoPhaseCommittingSink.PrecommittingSinkWriter<T, byte[]> {
        @Override
        void close();
    }
}
