package io.chsink.flink.internal.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.NumberedRow;
import io.chsink.flink.testing.PrivateServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** Flink jobs that write straight to 16 simulated shards, which are databases of one server. */
class ShardRoutingTest {
    private static final int SHARD_COUNT = 16;
    private static final String SHARD_TABLES = "merge(REGEXP('^shard_'), '^local$')";

    private static PrivateServer server;
    private static Database db;

    @BeforeAll
    static void startServer(@TempDir Path directory) throws Exception {
        StringBuilder config = new StringBuilder("<clickhouse><remote_servers><simulated>");
        for (int shard = 0; shard < SHARD_COUNT; shard++) {
            config.append("<shard><replica><host>127.0.0.1</host><port>")
                    .append(PrivateServer.findFreePort())
                    .append("</port><default_database>shard_" + shard)
                    .append("</default_database></replica></shard>");
        }
        Files.writeString(
                Files.createDirectories(directory.resolve("config.d")).resolve("cluster.xml"),
                config.append("</simulated></remote_servers></clickhouse>"));
        server = new PrivateServer(directory);
        db = Database.createOn(server);
        for (int shard = 0; shard < SHARD_COUNT; shard++) {
            db.executeSql("CREATE DATABASE shard_" + shard);
            NumberedRow.createTable(db, "shard_" + shard + ".local", 1000);
        }
        // Each insert then leaves one part.
        db.executeSql("SYSTEM STOP MERGES");
        db.executeSql(
                "CREATE TABLE t (n Int64, text String)"
                        + " ENGINE = Distributed(simulated, '', local, cityHash64(text, n))");
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @BeforeEach
    void truncateShards() {
        for (int shard = 0; shard < SHARD_COUNT; shard++) {
            db.executeSql("TRUNCATE TABLE shard_" + shard + ".local");
        }
    }

    private static StreamExecutionEnvironment createJob(
            long rowCount, Map<String, String> flinkOptions, Map<String, String> sinkOptions) {
        StreamExecutionEnvironment env = Cluster.createEnv(flinkOptions).setParallelism(4);
        env.fromSequence(0, rowCount - 1)
                .map(NumberedRow::of)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "t")
                                .setOption("sink.shard-routing", "client")
                                .setOptions(sinkOptions)
                                .build());
        return env;
    }

    private static void assertRowsAreOnTheirShards(long rowCount) {
        assertThat(
                        db.executeSql(
                                "SELECT count(), uniqExact(n), countIf(_database != concat('shard_',"
                                        + " toString(cityHash64(text, n) % 16))) FROM "
                                        + SHARD_TABLES))
                .isEqualTo(rowCount + "\t" + rowCount + "\t0");
    }

    private static long countInserts() {
        return db.queryLong(
                "SELECT count() FROM system.parts WHERE table = 'local' AND active AND rows > 0");
    }

    @Test
    void shuffleGivesEachShardOneWriter() throws Exception {
        createJob(
                        8000,
                        Map.of(),
                        Map.of("sink.shard-shuffle", "true", "sink.buffer-flush.interval", "1h"))
                .execute();
        assertRowsAreOnTheirShards(8000);
        assertThat(countInserts()).isEqualTo(SHARD_COUNT);
    }

    @Test
    void shuffleKeepsRowOrderOfTableWithoutShardingKey() throws Exception {
        db.executeSql(
                "CREATE TABLE latest (n Int64, text String) ENGINE = ReplacingMergeTree ORDER BY n");
        StreamExecutionEnvironment env = Cluster.createEnv(Map.of()).setParallelism(4);
        env.fromSequence(0, 399)
                .setParallelism(1)
                .map(
                        number -> {
                            NumberedRow row = NumberedRow.of(number);
                            row.n = number / 4;
                            return row;
                        })
                .setParallelism(1)
                .keyBy(row -> row.n)
                .filter(row -> true)
                .sinkTo(
                        db.createSinkBuilder(NumberedRow.class, "latest")
                                .setOption("sink.shard-routing", "client")
                                .setOption("sink.shard-shuffle", "true")
                                .build());
        env.execute();
        assertThat(
                        db.executeSql(
                                "SELECT count(), countIf(text = concat('row ', toString(4 * n + 3))) FROM latest FINAL"))
                .isEqualTo("100\t100");
    }

    @Test
    void commitOperatorFindsTheShardsOfStagedBatches(@TempDir Path directory) throws Exception {
        createJob(
                        200,
                        Cluster.getCheckpointOptions(directory, 500),
                        Map.of("sink.delivery-guarantee", "exactly-once"))
                .setParallelism(1)
                .execute();
        assertRowsAreOnTheirShards(200);
    }

    @Test
    void shuffleKeepsOperatorIds() {
        var plain = createJob(1, Map.of(), Map.of()).getStreamGraph();
        var shuffled =
                createJob(1, Map.of(), Map.of("sink.shard-shuffle", "true")).getStreamGraph();
        assertThat(shuffled.getJobGraph().getNumberOfVertices())
                .isGreaterThan(plain.getJobGraph().getNumberOfVertices());
        assertThat(OperatorIdsTest.getIdsByName(shuffled))
                .isEqualTo(OperatorIdsTest.getIdsByName(plain));
    }

    @Test
    void sqlWritesLocalTablesWithTheCommunityOption() throws Exception {
        SqlSession sql =
                new SqlSession(db)
                        .declareTable(
                                "t",
                                "n BIGINT, text STRING",
                                "use-local=true",
                                "sink.shard-shuffle=true",
                                "sink.parallelism=2");
        sql.run("INSERT INTO t VALUES (-1, 'a'), (2, 'b'), (3, 'c'), (4, 'ü'), (5, '')");
        assertRowsAreOnTheirShards(5);
    }

    /** Prints the figures of docs/shards.md. */
    @Test
    @EnabledIfSystemProperty(named = "chsink.test.shuffle-rows", matches = "\\d+")
    void measureRowsPerInsert() throws Exception {
        long rowCount = Long.getLong("chsink.test.shuffle-rows");
        for (String isShuffled : new String[] {"false", "true"}) {
            truncateShards();
            // The interval would make the result depend on the machine's speed.
            createJob(
                            rowCount,
                            Map.of(),
                            Map.of(
                                    "sink.shard-shuffle",
                                    isShuffled,
                                    "sink.memory.max-bytes",
                                    "16mb",
                                    "sink.buffer-flush.interval",
                                    "1h"))
                    .execute();
            assertRowsAreOnTheirShards(rowCount);
            System.out.printf(
                    "sink.shard-shuffle=%s: %d rows per insert%n",
                    isShuffled, rowCount / countInserts());
        }
    }
}
