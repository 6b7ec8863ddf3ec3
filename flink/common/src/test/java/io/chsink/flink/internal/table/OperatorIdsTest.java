package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Cluster;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.CoMapFunction;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.types.Row;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;

/** Keying changes no operator id, so savepoints of release 0.1.0, which did not key, restore. */
class OperatorIdsTest {
    private static final int JOB_COUNT = Integer.getInteger("chsink.test.job-count", 100);

    @Test
    void keyingKeepsEveryOperatorIdOfRandomJobs() {
        int keyedJobCount = 0;
        for (int seed = 0; seed < JOB_COUNT; seed++) {
            StreamGraph unkeyed = new RandomJob(seed, false).generateGraph();
            StreamGraph keyed = new RandomJob(seed, true).generateGraph();
            assertThat(getIdsByName(keyed))
                    .as("seed " + seed)
                    .containsExactlyInAnyOrderEntriesOf(getIdsByName(unkeyed));
            keyedJobCount += countHashEdges(keyed) > countHashEdges(unkeyed) ? 1 : 0;
        }
        assertThat(keyedJobCount).isGreaterThan(JOB_COUNT / 2);
    }

    private static long countHashEdges(StreamGraph graph) {
        return graph.getStreamNodes().stream()
                .flatMap(node -> node.getInEdges().stream())
                .filter(edge -> edge.getPartitioner().toString().equals("HASH"))
                .count();
    }

    static Map<String, OperatorID> getIdsByName(StreamGraph graph) {
        Map<String, OperatorID> ids = new HashMap<>();
        for (JobVertex vertex : graph.getJobGraph().getVertices()) {
            new StreamConfig(vertex.getConfiguration())
                    .getTransitiveChainedTaskConfigsWithSelf(OperatorIdsTest.class.getClassLoader())
                    .values()
                    .forEach(config -> ids.put(config.getOperatorName(), config.getOperatorID()));
        }
        return ids;
    }

    /** The seed decides the operators, their uids and their chaining. */
    private static final class RandomJob {
        private final Random random;
        private final boolean isKeyed;
        private final List<DataStream<Row>> streams = new ArrayList<>();
        private final StreamExecutionEnvironment env;
        private int operatorCount;

        RandomJob(int seed, boolean isKeyed) {
            random = new Random(seed);
            this.isKeyed = isKeyed;
            env =
                    Cluster.createEnv(
                            Map.of(
                                    "parallelism.default",
                                    seed % 3 == 0 ? "1" : "2",
                                    "execution.checkpointing.interval",
                                    "1 s"));
        }

        StreamGraph generateGraph() {
            addSource();
            for (int i = random.nextInt(12); i > 0; i--) {
                addRandomOperator();
            }
            addSink();
            return env.getStreamGraph();
        }

        private void addRandomOperator() {
            switch (random.nextInt(8)) {
                case 0:
                    addSource();
                    break;
                case 1:
                    addOperator(
                            chooseInput()
                                    .connect(chooseInput())
                                    .map(new MergeFunction(), Changelogs.ROW_TYPE));
                    break;
                case 2:
                case 3:
                    addSink();
                    break;
                default:
                    addOperator(chooseInput().map(row -> row, Changelogs.ROW_TYPE));
            }
        }

        /** On Flink 1, fromElements is a SourceFunction, to which no writer is chained. */
        @SuppressWarnings("deprecation")
        private void addSource() {
            var source = random.nextBoolean() ? env.fromSequence(0, 1) : env.fromElements(1L);
            addOperator(source.name(createName()).map(id -> Row.of(id, "a"), Changelogs.ROW_TYPE));
        }

        private void addOperator(SingleOutputStreamOperator<Row> operator) {
            operator.name(createName());
            switch (random.nextInt(16)) {
                case 0:
                case 1:
                    operator.uid(operator.getName());
                    break;
                case 2:
                    operator.setParallelism(1);
                    break;
                case 3:
                    operator.disableChaining();
                    break;
                case 4:
                    operator.startNewChain();
                    break;
                case 5:
                    operator.slotSharingGroup("other");
                    break;
                case 6:
                    streams.add(
                            operator.getSideOutput(new OutputTag<>("side", Changelogs.ROW_TYPE)));
                    break;
                default:
            }
            streams.add(operator);
        }

        private void addSink() {
            var builder =
                    ClickHouseAsyncSink.<Row>builder()
                            .setElementConverter(new ClickHouseConvertor<>(Changelogs.ROW_TYPE))
                            .setOption("url", "unused")
                            .setOption("sink.staging-dir", "unused")
                            // With true, the writer has no keyed state, and may stay chained.
                            .setOption(
                                    "sink.immutable-key-columns",
                                    Boolean.toString(random.nextBoolean()))
                            .setOption(
                                    "sink.delivery-guarantee",
                                    random.nextBoolean() ? "at-least-once" : "exactly-once");
            if (isKeyed) {
                builder.setPrimaryKey("id");
            } else {
                builder.setExpectedRowKinds(List.of());
            }
            String name = createName();
            var sink = chooseInput().sinkTo(builder.build()).name(name);
            switch (random.nextInt(8)) {
                case 0:
                case 1:
                    sink.uid(name);
                    break;
                case 2:
                    sink.setParallelism(1);
                    break;
                case 3:
                    sink.disableChaining();
                    break;
                default:
            }
        }

        private DataStream<Row> chooseInput() {
            DataStream<Row> stream = streams.get(random.nextInt(streams.size()));
            switch (random.nextInt(12)) {
                case 0:
                    return stream.keyBy(row -> row.<Long>getFieldAs(0), Types.LONG);
                case 1:
                    return stream.rebalance();
                case 2:
                    return stream.union(chooseInput());
                case 3:
                    return stream.union();
                case 4:
                    return stream.rescale().union();
                default:
                    return stream;
            }
        }

        private String createName() {
            return "operator-" + operatorCount++;
        }
    }

    private static final class MergeFunction implements CoMapFunction<Row, Row, Row> {
        private static final long serialVersionUID = 1L;

        @Override
        public Row map1(Row row) {
            return row;
        }

        @Override
        public Row map2(Row row) {
            return row;
        }
    }
}
