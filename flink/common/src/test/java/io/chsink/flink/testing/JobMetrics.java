package io.chsink.flink.testing;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** A reporter that collects the metrics of the shared cluster's jobs, and never removes them. */
public final class JobMetrics implements MetricReporter, MetricReporterFactory {
    private static final Map<String, List<Metric>> METRICS = new ConcurrentHashMap<>();

    /** The sum over all operators, subtasks and attempts. */
    public static long getSum(JobID job, String name) {
        return findByName(job, name).stream().mapToLong(JobMetrics::getValue).sum();
    }

    public static List<Metric> findByName(JobID job, String name) {
        return METRICS.getOrDefault(job + name, List.of());
    }

    /** For a histogram, the number of samples. */
    public static long getValue(Metric metric) {
        if (metric instanceof Gauge) {
            return ((Number) ((Gauge<?>) metric).getValue()).longValue();
        }
        return metric instanceof Counter
                ? ((Counter) metric).getCount()
                : ((Histogram) metric).getCount();
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        // A reference to any other metric would retain Flink's tasks, or a job's class loader.
        Class<?> type = metric.getClass();
        boolean isSinkMetric =
                type.getName().startsWith("io.chsink")
                        && type.getClassLoader() == getClass().getClassLoader();
        if (!isSinkMetric
                && !type.getName().endsWith("SimpleCounter")
                && !(metric instanceof Histogram)) {
            return;
        }
        METRICS.computeIfAbsent(
                        group.getAllVariables().get("<job_id>") + name,
                        key -> new CopyOnWriteArrayList<>())
                .add(metric);
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

    @Override
    public MetricReporter createMetricReporter(Properties properties) {
        return this;
    }

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {}
}
