package io.chsink.bench.plan;

import java.io.Serializable;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The metric values of a run. Metrics that do not apply to it are absent. */
public record Result(Map<Metric, Double> values) implements Serializable {
    public enum Metric {
        ROWS_PER_SECOND,
        CLIENT_NANOS_PER_ROW,
        SERVER_NANOS_PER_ROW,
        HEAP_BYTES_PER_ROW,
        NATIVE_MIB,
        VISIBILITY_DELAY_MILLIS,
        IDLE_CPU_PERCENT,
        TOTAL_CPU_SECONDS
    }

    public Result() {
        this(new EnumMap<>(Metric.class));
    }

    public static Result of(
            long rowCount, double elapsedNanos, double clientCpuNanos, double serverCpuNanos) {
        return new Result()
                .with(Metric.ROWS_PER_SECOND, rowCount * 1e9 / elapsedNanos)
                .with(Metric.CLIENT_NANOS_PER_ROW, clientCpuNanos / rowCount)
                .with(Metric.SERVER_NANOS_PER_ROW, serverCpuNanos / rowCount);
    }

    public static Result computeMedian(List<Result> results) {
        Result medianResult = new Result();
        for (Metric metric : Metric.values()) {
            double[] sorted =
                    results.stream().mapToDouble(result -> result.get(metric)).sorted().toArray();
            medianResult.with(
                    metric, (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2);
        }
        return medianResult;
    }

    public Result with(Metric metric, double value) {
        values.put(metric, value);
        return this;
    }

    /** Returns NaN if {@code metric} is absent. */
    public double get(Metric metric) {
        return values.getOrDefault(metric, Double.NaN);
    }
}
