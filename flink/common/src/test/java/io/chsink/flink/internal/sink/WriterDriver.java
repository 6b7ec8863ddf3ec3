package io.chsink.flink.internal.sink;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.testing.JobMetrics;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;

/** Runs a sink's writer without a job: much faster, and its exceptions are not wrapped. */
public final class WriterDriver<T> implements AutoCloseable {
    private final Map<String, Metric> metrics = new ConcurrentHashMap<>();
    private final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(1);
    private final ClickHouseWriter<T> writer;
    private volatile Exception timerFailure;
    private volatile long clockOffsetMs;

    public WriterDriver(ClickHouseAsyncSink<T> sink) throws IOException {
        this(sink, List.of());
    }

    public WriterDriver(ClickHouseAsyncSink<T> sink, List<SinkState> restoredStates)
            throws IOException {
        timers.setRemoveOnCancelPolicy(true);
        OptionalLong checkpointId =
                restoredStates.isEmpty() ? OptionalLong.empty() : OptionalLong.of(1);
        TaskContext task =
                new TaskContext(createMetricGroup(), new Timers(), 1, checkpointId, null);
        SinkSpec<T> spec = ((FlinkCompat.BaseSink<T>) sink).createSpec();
        writer = new ClickHouseWriter<>(spec, task, restoredStates);
    }

    /** Writes the records, flushes and closes. */
    public static <T> void writeAll(ClickHouseAsyncSink<T> sink, Iterable<? extends T> records)
            throws IOException {
        try (WriterDriver<T> driver = new WriterDriver<>(sink)) {
            for (T record : records) {
                driver.write(record);
            }
            driver.flush();
        }
    }

    public synchronized void write(T record) throws IOException {
        writer.write(record, null);
    }

    public synchronized void flush() throws IOException {
        writer.flush(false);
    }

    /** Advances the writer's processing time. Pending timers keep their real deadlines. */
    public synchronized void advanceClock(long durationMs) {
        clockOffsetMs += durationMs;
    }

    /** The writer's part of a checkpoint. */
    public synchronized List<SinkState> checkpoint() throws IOException {
        flush();
        writer.prepareCommit();
        return writer.snapshotState(1);
    }

    public static int countCommittables(List<SinkState> states) {
        return states.stream().mapToInt(state -> state.committables.size()).sum();
    }

    public long getMetric(String name) {
        return JobMetrics.getValue(metrics.get(name));
    }

    public long[] getSamples(String histogram) {
        return ((Histogram) metrics.get(histogram)).getStatistics().getValues();
    }

    public synchronized int getPendingTimerCount() {
        return timers.getQueue().size();
    }

    /** The exception of a timer callback, which would have failed the task, or null. */
    public Exception getTimerFailure() {
        return timerFailure;
    }

    @Override
    public synchronized void close() {
        writer.close();
        timers.shutdownNow();
    }

    /** A dynamic proxy, since the interface differs between Flink releases. */
    private SinkWriterMetricGroup createMetricGroup() {
        return (SinkWriterMetricGroup)
                Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {SinkWriterMetricGroup.class},
                        (group, method, arguments) ->
                                handleMetricGroupCall(method.getName(), arguments));
    }

    private Object handleMetricGroupCall(String method, Object[] arguments) {
        switch (method) {
            case "getAllVariables":
                return Map.of();
            case "counter":
                return registerMetric(arguments[0], new SimpleCounter());
            case "gauge":
            case "histogram":
                return registerMetric(arguments[0], (Metric) arguments[1]);
            case "setCurrentSendTimeGauge":
                return registerMetric("currentSendTime", (Metric) arguments[0]);
            default:
                return registerMetric(
                        method.replaceAll("getNum(.*)Counter", "num$1"), new SimpleCounter());
        }
    }

    private Metric registerMetric(Object name, Metric metric) {
        metrics.put((String) name, metric);
        return metric;
    }

    /** As in a task, a timer never runs while the writer is in another call. */
    private final class Timers implements ProcessingTimeService {
        @Override
        public long getCurrentProcessingTime() {
            return System.currentTimeMillis() + clockOffsetMs;
        }

        @Override
        public ScheduledFuture<?> registerTimer(long timeMs, ProcessingTimeCallback callback) {
            return timers.schedule(
                    () -> fireTimer(timeMs, callback),
                    timeMs - getCurrentProcessingTime() + 1,
                    TimeUnit.MILLISECONDS);
        }

        private void fireTimer(long timeMs, ProcessingTimeCallback callback) {
            synchronized (WriterDriver.this) {
                try {
                    callback.onProcessingTime(timeMs);
                } catch (Exception e) {
                    timerFailure = e;
                }
            }
        }
    }
}
