package io.chsink.flink.internal.sink;

import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Marks a changelog that already deletes each moved row, so its writer stores no rows. */
@Internal
public final class TombstonedStream<T> extends DataStream<T> {
    public TombstonedStream(DataStream<T> changes) {
        super(changes.getExecutionEnvironment(), changes.getTransformation());
    }
}
