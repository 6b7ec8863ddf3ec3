package io.chsink.bench.data;

import io.chsink.bench.records.AvroEvents;
import io.chsink.bench.records.GsonEvents;
import io.chsink.bench.records.JacksonEvents;
import io.chsink.bench.records.ProtobufEvents;
import io.chsink.flink.POJOConvertor;
import java.util.Map;

/** A workload's row class, with the mapping code that each sink requires from its user. */
public abstract class RowAdapter<T> extends POJOConvertor<T> {
    private static final long serialVersionUID = 1L;

    public abstract Class<T> getRowClass();

    public abstract T createRow(Object[] values);

    /** Maps {@code row} for the official connector's DataMapper. */
    public abstract void toMap(T row, Map<String, Object> map);

    /** Maps {@code row} for the baseline sink. */
    public abstract void toArray(T row, Object[] values);

    /** Reads every field of {@code row}, and returns a value that depends on all of them. */
    public abstract long computeChecksum(T row);

    protected static long toBits(long value) {
        return value;
    }

    protected static long toBits(double value) {
        return Double.doubleToRawLongBits(value);
    }

    protected static long toBits(String value) {
        return value == null ? 0 : value.length();
    }

    protected static long toBits(Object value) {
        return value == null ? 0 : 1;
    }

    public static RowAdapter<?> of(Workload workload) {
        return switch (workload) {
            case AVRO -> new AvroEvents();
            case PROTOBUF -> new ProtobufEvents();
            case JACKSON -> new JacksonEvents();
            case GSON -> new GsonEvents();
            default -> loadGenerated(workload);
        };
    }

    /** Instantiates the class that {@link RowAdapterGenerator} generated. */
    private static RowAdapter<?> loadGenerated(Workload workload) {
        try {
            return (RowAdapter<?>)
                    Class.forName("generated." + workload).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(
                    "Cannot load the class generated."
                            + workload
                            + ". Start the benchmark with bench/run.",
                    e);
        }
    }
}
