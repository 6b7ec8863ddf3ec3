package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The lineage graph that Flink 2.x passes to its job listeners. */
class LineageTest {
    @RegisterExtension final Database db = new Database();

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
                    http://ch:8123                                | clickhouse://ch:8123
                    HTTPS://B.example/path/, http://a,http://a:80 | clickhouse://a:80,b.example:443
                    `http://[::1]:8123`                           | clickhouse://[::1]:8123
                    http://ch:8123?password=a,http://secret       | clickhouse://ch:8123
                    http://user:secret@ch:8123                    | clickhouse://
                    http://user:1234/secret@ch                    | clickhouse://
                    """)
    void namespaceHasOnlyHostsAndPorts(String url, String expectedNamespace) throws Exception {
        List<LineageDataset> datasets =
                getDatasets(createBuilder(url).setOption("table", "events"));

        assertThat(datasets).hasSize(1);
        assertThat(datasets.get(0).namespace()).isEqualTo(expectedNamespace);
        assertThat(datasets.get(0).name()).isEqualTo("default.events");
        assertFacets(datasets.get(0), "default", "events");
    }

    @Test
    void selectorWithoutDefaultTableHasNoDataset() {
        assertThat(getDatasets(createBuilder("http://ch:8123").setTableSelector(record -> "t")))
                .isEmpty();
    }

    /** With a primary key, the table sink adds operators of its own. */
    @ParameterizedTest
    @ValueSource(strings = {"a INT", "a INT, PRIMARY KEY (a) NOT ENFORCED"})
    void sqlSinkReportsServerAndTable(String columns) throws Exception {
        db.executeSql(
                "CREATE TABLE t (a Int32, version UInt64) ENGINE = ReplacingMergeTree(version)"
                        + " ORDER BY a");
        SqlSession sql = new SqlSession(db).declareTable("t", columns);
        sql.tables
                .createStatementSet()
                .addInsertSql("INSERT INTO t VALUES (1)")
                .attachAsDataStream();

        LineageDataset dataset = getSinkDatasets(sql.env).get(0);
        assertThat(dataset.namespace()).isEqualTo(db.getUrl().replace("http:", "clickhouse:"));
        assertFacets(dataset, db.getName(), "t");
    }

    @Test
    void sqlSourceReportsServerAndTable() throws Exception {
        SqlSession sql = new SqlSession(db).declareTable("t", "a INT", "scan.parallelism=2");
        sql.tables.toDataStream(sql.tables.from("t")).print();

        var sources = sql.env.getStreamGraph().getLineageGraph().sources();
        assertThat(sources).hasSize(1);
        assertFacets(sources.get(0).datasets().get(0), db.getName(), "t");
    }

    private static ClickHouseAsyncSinkBuilder<String> createBuilder(String url) {
        return ClickHouseAsyncSink.<String>builder()
                .setOption("url", url)
                .setOption("password", "secret")
                .setElementConverter(new ClickHouseConvertor<>(String.class))
                .setClickHouseFormat(ClickHouseFormat.CSV);
    }

    private static List<LineageDataset> getDatasets(ClickHouseAsyncSinkBuilder<String> builder) {
        StreamExecutionEnvironment env = Cluster.createEnv();
        env.fromSequence(1, 1).map(String::valueOf, Types.STRING).sinkTo(builder.build());
        return getSinkDatasets(env);
    }

    private static List<LineageDataset> getSinkDatasets(StreamExecutionEnvironment env) {
        var sinks = env.getStreamGraph().getLineageGraph().sinks();
        assertThat(sinks).hasSize(1);
        return sinks.get(0).datasets();
    }

    private static void assertFacets(LineageDataset dataset, String database, String table)
            throws Exception {
        assertThat(new ObjectMapper().writeValueAsString(dataset.facets()))
                .isEqualTo(
                        "{\"clickhouse\":{\"database\":\"%s\",\"table\":\"%s\"}}", database, table);
    }
}
