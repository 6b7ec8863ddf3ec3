package io.chsink.flink.internal.compat;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Asserts the connector's assumptions about a running task, in a job of probe operators. */
class TaskAssumptionsTest {
    private static final ChainHandoff<String> HANDOFF = new ChainHandoff<>();

    /** The task threads add what they observe, as "name=value". */
    private static final Set<String> OBSERVATIONS = ConcurrentHashMap.newKeySet();

    @BeforeEach
    void clearObservations() {
        OBSERVATIONS.clear();
    }

    @Test
    void streamingTasksBehaveAsAssumed(@TempDir Path directory) throws Exception {
        String jobId = runJob(Cluster.getCheckpointOptions(directory, 100));
        assertThat(OBSERVATIONS)
                .containsExactlyInAnyOrder(
                        "timerCanFireInOpen=true",
                        "timerCanFireInFinish=false",
                        "handoff=subtask 0 to subtask 0",
                        "handoff=subtask 1 to subtask 1",
                        "jobId=" + jobId,
                        "hasOperatorId=true",
                        "isMiniCluster=true",
                        "isStreamingWithoutCheckpoints=false",
                        "aggregate=1",
                        "aggregate=2",
                        "isNotifiedOnTaskThread=true");
    }

    @ParameterizedTest
    @ValueSource(strings = {"STREAMING", "BATCH"})
    void writerDetectsTheRuntimeMode(String mode) throws Exception {
        runJob(Map.of("execution.runtime-mode", mode));
        assertThat(OBSERVATIONS)
                .filteredOn(observation -> observation.startsWith("isStreamingWithoutCheckpoints"))
                .containsExactly("isStreamingWithoutCheckpoints=" + mode.equals("STREAMING"));
    }

    /** Returns the job's id. */
    @SuppressWarnings("unchecked")
    private static String runJob(Map<String, String> options) throws Exception {
        var env = Cluster.createEnv(options, Map.of("parallelism.default", "2"));
        var probed =
                env.fromSequence(0, 9)
                        .transform("upstream", Types.LONG, new UpstreamProbe())
                        .transform("downstream", Types.LONG, new DownstreamProbe());
        ((OneInputTransformation<?, ?>) probed.getTransformation())
                .setChainingStrategy(ChainingStrategy.ALWAYS);
        // A dynamic proxy, since the type of the init context differs between Flink versions.
        Object sink =
                Proxy.newProxyInstance(
                        TaskAssumptionsTest.class.getClassLoader(),
                        new Class<?>[] {Sink.class},
                        new SinkProbe());
        probed.sinkTo((Sink<Long>) sink);
        return env.execute().getJobID().toString();
    }

    private static void observe(String name, Object value) {
        OBSERVATIONS.add(name + "=" + value);
    }

    private abstract static class Probe extends AbstractStreamOperator<Long>
            implements OneInputStreamOperator<Long, Long> {
        @Override
        public void processElement(StreamRecord<Long> record) {
            output.collect(record);
        }

        String getSubtaskName() {
            return "subtask " + MetricVariables.getSubtaskIndex(getMetricGroup());
        }
    }

    /** In the position of the writer. */
    private static final class UpstreamProbe extends Probe {
        @Override
        public void initializeState(StateInitializationContext context) {
            observe("handoff", HANDOFF.take(offer -> true) + " to " + getSubtaskName());
        }

        @Override
        public void open() {
            observe("timerCanFireInOpen", canNewTimerFire());
        }

        @Override
        public void finish() {
            observe("timerCanFireInFinish", canNewTimerFire());
        }

        private boolean canNewTimerFire() {
            return ProcessingTimers.canFire(
                    getProcessingTimeService().registerTimer(0, timeMs -> {}));
        }
    }

    /** In the position of the commit operator. */
    private static final class DownstreamProbe extends Probe {
        @Override
        public void initializeState(StateInitializationContext context) {
            HANDOFF.offer(getSubtaskName());
        }
    }

    private static final class SinkProbe implements InvocationHandler, Serializable {
        @Override
        public Object invoke(Object sink, Method method, Object[] arguments) throws Exception {
            if (!method.getName().equals("createWriter")) {
                return method.invoke(this, arguments);
            }
            StreamingRuntimeContext context = TaskRuntime.findRuntimeContext(arguments[0]);
            var metrics = context.getMetricGroup();
            observe("jobId", MetricVariables.getJobId(metrics));
            observe(
                    "hasOperatorId",
                    context.getOperatorUniqueID().equals(MetricVariables.getOperatorId(metrics)));
            var taskManager = context.getTaskManagerRuntimeInfo().getConfiguration();
            observe("isMiniCluster", TaskRuntime.isMiniCluster(taskManager));

            TaskRuntime runtime = new TaskRuntime(context);
            observe("isStreamingWithoutCheckpoints", runtime.isStreamingWithoutCheckpoints());
            observe("aggregate", runtime.updateOperatorAggregate("count", new CallCounter()));

            Thread taskThread = Thread.currentThread();
            CheckpointNotifications.subscribe(
                    context,
                    id -> observe("isNotifiedOnTaskThread", Thread.currentThread() == taskThread));
            return new DiscardingWriter();
        }
    }

    private static final class DiscardingWriter implements SinkWriter<Long> {
        @Override
        public void write(Long record, Context context) {}

        @Override
        public void flush(boolean endOfInput) {}

        @Override
        public void close() {}
    }

    private static final class CallCounter implements AggregateFunction<Void, Integer, Integer> {
        @Override
        public Integer createAccumulator() {
            return 0;
        }

        @Override
        public Integer add(Void unused, Integer callCount) {
            return callCount + 1;
        }

        @Override
        public Integer getResult(Integer callCount) {
            return callCount;
        }

        @Override
        public Integer merge(Integer first, Integer second) {
            return first + second;
        }
    }
}
