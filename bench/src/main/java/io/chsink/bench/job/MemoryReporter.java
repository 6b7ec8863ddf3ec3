package io.chsink.bench.job;

import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;
import org.apache.flink.metrics.reporter.Scheduled;

/** Tracks the maximum of the peakEngineMemoryBytes gauges of all writers. */
public final class MemoryReporter implements MetricReporterFactory, MetricReporter, Scheduled {
    private static final AtomicLong PEAK_BYTES = new AtomicLong();

    private final Set<Metric> gauges = ConcurrentHashMap.newKeySet();

    /** Returns the peak since the previous call, or NaN if no writer had the gauge. */
    static double getAndResetPeakMiB() {
        long peakBytes = PEAK_BYTES.getAndSet(0);
        return peakBytes == 0 ? Double.NaN : peakBytes / (double) (1 << 20);
    }

    @Override
    public MetricReporter createMetricReporter(Properties properties) {
        return this;
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        if (name.equals("peakEngineMemoryBytes")) {
            gauges.add(metric);
        }
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
        gauges.remove(metric);
    }

    @Override
    public void report() {
        for (Metric gauge : gauges) {
            PEAK_BYTES.accumulateAndGet(
                    ((Number) ((Gauge<?>) gauge).getValue()).longValue(), Math::max);
        }
    }

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {}
}
