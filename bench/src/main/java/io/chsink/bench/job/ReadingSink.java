package io.chsink.bench.job;

import io.chsink.bench.data.RowAdapter;
import java.io.Serializable;
import java.util.function.ToLongFunction;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryStringData;

/** Reads each record's values and discards them. Its throughput is an upper bound for any sink. */
record ReadingSink<T>(Reader<T> reader) implements Sink<T> {
    /** Prevents the JIT compiler from eliminating the reads. */
    static volatile long checksum;

    interface Reader<T> extends ToLongFunction<T>, Serializable {}

    static <T> ReadingSink<T> ofObjects(RowAdapter<T> adapter) {
        return new ReadingSink<>(adapter::computeChecksum);
    }

    static ReadingSink<RowData> ofGenericRows() {
        return new ReadingSink<>(ReadingSink::computeChecksum);
    }

    private static long computeChecksum(RowData row) {
        long sum = 0;
        for (int i = 0; i < row.getArity(); i++) {
            Object value = ((GenericRowData) row).getField(i);
            if (value instanceof BinaryStringData text) {
                sum += getFirstByte(text);
            } else if (value instanceof BinaryArrayData array) {
                sum += array.size();
            }
        }
        return sum;
    }

    private static long getFirstByte(BinaryStringData text) {
        return text.getSizeInBytes() == 0 ? 0 : text.getSegments()[0].get(text.getOffset());
    }

    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) {
        return new SinkWriter<>() {
            private long sum;

            @Override
            public void write(T record, Context unused) {
                sum += reader.applyAsLong(record);
            }

            @Override
            public void flush(boolean endOfInput) {
                checksum = sum;
            }

            @Override
            public void close() {}
        };
    }
}
