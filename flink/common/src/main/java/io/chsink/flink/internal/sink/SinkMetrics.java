package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.EngineListener;
import io.chsink.flink.internal.jni.Metric;
import io.chsink.flink.internal.jni.Sample;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.runtime.metrics.DescriptiveStatisticsHistogram;

/**
 * Publishes an engine's metrics to Flink, including values from before {@link #register}. Only the
 * task thread calls it; Flink's reporter threads read the gauges.
 */
final class SinkMetrics implements EngineListener {
    private static final int HISTOGRAM_WINDOW_SIZE = 1000;

    private static final Map<Metric, String> COUNTERS =
            Map.of(
                    Metric.RECORDS_SENT, "numRecordSend",
                    Metric.REQUESTS, "numRequestSubmitted",
                    Metric.DROPPED_BATCHES, "numOfDroppedBatches",
                    Metric.DROPPED_RECORDS, "numOfDroppedRecords",
                    Metric.RETRIES, "totalBatchRetries",
                    Metric.SEALED_BY_ROWS, "triggeredByMaxBatchSizeCounter",
                    Metric.SEALED_BY_BYTES, "triggeredByMaxBatchSizeInBytesCounter",
                    Metric.SEALED_BY_TIME, "triggeredByMaxTimeInBufferMSCounter",
                    Metric.POSSIBLE_DUPLICATES, "numPossibleDuplicates",
                    Metric.PARSED_RECORDS, "numRecordsParsed");

    private static final Map<Sample, String> HISTOGRAMS =
            Map.of(
                    Sample.WRITE_MS, "writeLatencyHistogram",
                    Sample.FAILED_WRITE_MS, "writeFailureLatencyHistogram",
                    Sample.BATCH_RECORDS, "actualRecordsPerBatch",
                    Sample.BATCH_BYTES, "actualBytesPerBatch",
                    Sample.BATCH_BUFFERED_MS, "actualTimeInBuffer");

    private final Map<Sample, Histogram> histograms = new EnumMap<>(Sample.class);
    private final List<CounterPublisher> publishers = new ArrayList<>();

    /** Written by the task thread, and read by reporter threads. */
    private volatile long lastWriteMs;

    SinkMetrics() {
        for (Sample sample : Sample.values()) {
            histograms.put(sample, new DescriptiveStatisticsHistogram(HISTOGRAM_WINDOW_SIZE));
        }
    }

    /** {@code chunkBytes} is the native memory that Java holds in addition to the engine's. */
    void register(MetricGroup group, Engine engine, LongSupplier chunkBytes) {
        COUNTERS.forEach(
                (metric, name) ->
                        publishers.add(new CounterPublisher(engine, metric, group.counter(name))));
        if (group instanceof SinkWriterMetricGroup) {
            SinkWriterMetricGroup writerGroup = (SinkWriterMetricGroup) group;
            publishers.add(
                    new CounterPublisher(
                            engine, Metric.BYTES_SENT, writerGroup.getNumBytesSendCounter()));
            publishers.add(
                    new CounterPublisher(
                            engine, Metric.RECORDS_SENT, writerGroup.getNumRecordsSendCounter()));
            publishers.add(
                    new CounterPublisher(
                            engine,
                            Metric.DROPPED_RECORDS,
                            writerGroup.getNumRecordsOutErrorsCounter()));
            writerGroup.setCurrentSendTimeGauge(() -> lastWriteMs);
        } else {
            publishers.add(
                    new CounterPublisher(engine, Metric.BYTES_SENT, group.counter("numBytesSend")));
            publishers.add(
                    new CounterPublisher(
                            engine, Metric.RECORDS_SENT, group.counter("numRecordsSend")));
        }
        HISTOGRAMS.forEach((sample, name) -> group.histogram(name, histograms.get(sample)));
        registerGauge(
                group,
                "nativeMemoryBytes",
                () -> engine.getMetric(Metric.MEMORY_BYTES) + chunkBytes.getAsLong());
        registerGauge(
                group, "peakEngineMemoryBytes", () -> engine.getMetric(Metric.PEAK_MEMORY_BYTES));
        registerGauge(
                group,
                "oldestUnacknowledgedBatchMs",
                () -> engine.getMetric(Metric.OLDEST_BATCH_MS));
        registerGauge(group, "commitBacklog", () -> engine.getMetric(Metric.COMMIT_BACKLOG));
        registerGauge(group, "degradedTables", () -> engine.getMetric(Metric.DEGRADED_TABLES));
        onProgress();
    }

    private static void registerGauge(MetricGroup group, String name, Gauge<Long> gauge) {
        group.gauge(name, gauge);
    }

    @Override
    public void onProgress() {
        for (CounterPublisher publisher : publishers) {
            publisher.publish();
        }
    }

    @Override
    public void onSample(Sample sample, long value) {
        histograms.get(sample).update(value);
        if (sample == Sample.WRITE_MS) {
            lastWriteMs = value;
        }
    }

    /**
     * Increments a Flink counter to an engine metric's value. Flink creates its standard counters,
     * so they cannot delegate to the engine.
     */
    private static final class CounterPublisher {
        private final Engine engine;
        private final Metric metric;
        private final Counter counter;
        private long publishedValue;

        CounterPublisher(Engine engine, Metric metric, Counter counter) {
            this.engine = engine;
            this.metric = metric;
            this.counter = counter;
        }

        void publish() {
            long value = engine.getMetric(metric);
            if (value > publishedValue) {
                counter.inc(value - publishedValue);
                publishedValue = value;
            }
        }
    }
}
