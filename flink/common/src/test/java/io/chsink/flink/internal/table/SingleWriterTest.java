package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A changelog is not shuffled if one subtask feeds one writer. */
class SingleWriterTest {
    @RegisterExtension final Database db = new Database();

    @BeforeEach
    void createTable() {
        db.executeSql("CREATE TABLE t" + Changelogs.TABLE_DEFINITION + "id");
    }

    @Test
    void writerIsChainedAndKeepsTheLastChange(@TempDir Path directory) throws Exception {
        var env = Cluster.createEnv(Cluster.getCheckpointOptions(directory, 100));
        Changelogs.createStream(env, "+I 1 a, +I 2 a, +U 1 b, -D 2, +U 1 c")
                .sinkTo(createBuilder("t").build());
        var graph = env.getStreamGraph();
        assertThat(graph.getJobGraph().getNumberOfVertices()).isEqualTo(1);
        env.execute(graph);
        assertThat(db.queryRows("SELECT id, status FROM t FINAL")).containsExactly("1\tc");
    }

    @ParameterizedTest
    @CsvSource({"1, 2", "2, 1", "2, 2"})
    void parallelEdgeIsKeyed(int inputParallelism, int sinkParallelism) {
        var env =
                Cluster.createEnv(
                        Map.of("parallelism.default", Integer.toString(inputParallelism)));
        createInput(env).sinkTo(createBuilder("t").build()).setParallelism(sinkParallelism);
        assertThat(countKeyedEdges(env)).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({
        "jobmanager.scheduler, Adaptive",
        "scheduler-mode, reactive",
        "pipeline.jobvertex-parallelism-overrides, cbc357ccb763df2852fee8c4fc7d55f2:2"
    })
    void rescalableJobIsKeyed(String key, String value) {
        var env = Cluster.createEnv(Map.of(key, value));
        createInput(env).sinkTo(createBuilder("t").build());
        assertThat(countKeyedEdges(env)).isEqualTo(1);
    }

    @Test
    void writerWithKeyedStateIsKeyed() {
        db.executeSql("CREATE TABLE moving" + Changelogs.TABLE_DEFINITION + "(status, id)");
        var env = Cluster.createEnv();
        createInput(env).sinkTo(createBuilder("moving").build());
        assertThat(countKeyedEdges(env)).isEqualTo(1);
    }

    @Test
    void oneSinkServesASingleWriterAndAParallelOne() throws Exception {
        var env = Cluster.createEnv();
        var sink = createBuilder("t").build();
        Changelogs.createStream(env, "+I 1 a, +U 1 b").sinkTo(sink);
        Changelogs.createStream(env, "+I 2 a, +U 2 c").sinkTo(sink).setParallelism(2);
        env.execute();
        assertThat(db.queryRows("SELECT status FROM t FINAL ORDER BY id"))
                .containsExactly("b", "c");
    }

    @Test
    void rescalingByTheClusterFailsBeforeAnyWrite() {
        var env = Cluster.createEnv();
        createInput(env).sinkTo(createBuilder("t").build());
        JobGraph graph = env.getStreamGraph().getJobGraph();
        graph.getVertices().forEach(vertex -> vertex.setParallelism(2));
        assertThat(SqlSession.getErrorText(() -> Cluster.get().executeJobBlocking(graph)))
                .contains("submitted with parallelism 1, but it runs with parallelism 2");
        assertThat(db.queryLong("SELECT count() FROM t")).isZero();
    }

    private ClickHouseAsyncSinkBuilder<Row> createBuilder(String table) {
        return db.createSinkBuilder(new ClickHouseConvertor<>(Changelogs.ROW_TYPE), table)
                .setPrimaryKey("id");
    }

    private static DataStream<Row> createInput(StreamExecutionEnvironment env) {
        return env.fromSequence(0, 9).map(id -> Row.of(id, "a"), Changelogs.ROW_TYPE);
    }

    private static long countKeyedEdges(StreamExecutionEnvironment env) {
        return env.getStreamGraph().getStreamNodes().stream()
                .flatMap(node -> node.getInEdges().stream())
                .filter(edge -> edge.getPartitioner().toString().equals("HASH"))
                .count();
    }
}
