package io.chsink.bench.job;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Reads each top-level field of a source's rows, and reports one pass to {@link #meter}. */
record FieldReadingSink<T>(ReadingSink.Reader<T> reader) implements Sink<T> {
    /** The job runs in this JVM. */
    static volatile ReadMeter meter;

    private static long readField(RowData row, int index, LogicalTypeRoot root, LogicalType type) {
        return switch (root) {
            case BOOLEAN -> row.getBoolean(index) ? 1 : 0;
            case INTEGER -> row.getInt(index);
            case BIGINT -> row.getLong(index);
            case DOUBLE -> Double.doubleToRawLongBits(row.getDouble(index));
            case VARCHAR -> ((BinaryStringData) row.getString(index)).getSizeInBytes();
            case ARRAY -> row.getArray(index).size();
            case MAP -> row.getMap(index).size();
            case DECIMAL -> {
                DecimalType decimal = (DecimalType) type;
                yield row.getDecimal(index, decimal.getPrecision(), decimal.getScale())
                        .toUnscaledLong();
            }
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    row.getTimestamp(index, LogicalTypeChecks.getPrecision(type)).getMillisecond();
            default -> throw new IllegalArgumentException("The benchmark cannot read " + type);
        };
    }

    static FieldReadingSink<RowData> ofRowData(RowType type) {
        LogicalType[] types = type.getChildren().toArray(LogicalType[]::new);
        LogicalTypeRoot[] roots =
                type.getChildren().stream()
                        .map(LogicalType::getTypeRoot)
                        .toArray(LogicalTypeRoot[]::new);
        return new FieldReadingSink<>(
                row -> {
                    long sum = 0;
                    for (int i = 0; i < types.length; i++) {
                        sum += row.isNullAt(i) ? 0 : readField(row, i, roots[i], types[i]);
                    }
                    return sum;
                });
    }

    @Override
    public SinkWriter<T> createWriter(WriterInitContext context) {
        return new SinkWriter<>() {
            private long rowCount;
            private long sum;

            @Override
            public void write(T row, Context unused) {
                if (rowCount++ == 0) {
                    meter.startPass();
                }
                sum += reader.applyAsLong(row);
            }

            @Override
            public void flush(boolean endOfInput) {
                if (endOfInput) {
                    meter.endPass(rowCount, sum);
                }
            }

            @Override
            public void close() {}
        };
    }
}
