package io.chsink.flink.chaos;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.NumberSource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * An SQL job that keeps the three highest scores of each group in a ReplacingMergeTree.
 *
 * <p>Both of its inputs contribute to every group, and they advance alternately. A replay therefore
 * reads them in a different order than the failed attempt did, and emits different intermediate
 * changes for the same result.
 */
final class TopNJob extends ChaosJob {
    private static final String TABLE = "top_scores";

    /** Scores are distinct within a group, so the result does not depend on the order of rows. */
    private static final String QUERY =
            "SELECT group_id, id, score FROM ("
                    + " SELECT *, ROW_NUMBER() OVER (PARTITION BY group_id ORDER BY score DESC) AS r"
                    + " FROM (SELECT id / 60 AS group_id, id, MOD(id * 7919, 1009) AS score"
                    + "  FROM (SELECT 2 * f0 AS id FROM input0"
                    + "   UNION ALL SELECT 2 * f0 + 1 FROM input1)))"
                    + " WHERE r <= 3";

    private final List<NumberSource> inputs;
    private final boolean isAtLeastOnce;
    private int leadingIndex;

    /** Without {@code isAtLeastOnce}, the sink has only its connection options. */
    TopNJob(boolean isAtLeastOnce, ServerGroup servers, Path directory) throws IOException {
        super(servers);
        this.isAtLeastOnce = isAtLeastOnce;
        inputs = List.of(new NumberSource(directory), new NumberSource(directory));
        servers.db.executeSql(
                "CREATE TABLE "
                        + TABLE
                        + " (group_id Int64, id Int64, score Int64, version UInt64, deleted UInt8)"
                        + " ENGINE ReplacingMergeTree(version, deleted) ORDER BY (group_id, id)");
    }

    @Override
    JobClient submit(StreamExecutionEnvironment env) {
        var tables = StreamTableEnvironment.create(env);
        // Flink 2.3 otherwise asks for an ON CONFLICT clause, which earlier versions cannot parse.
        tables.getConfig().set("table.exec.sink.require-on-conflict", "false");
        tables.executeSql(
                String.format(
                        "CREATE TABLE %s (group_id BIGINT, id BIGINT, score BIGINT,"
                                + " PRIMARY KEY (group_id, id) NOT ENFORCED)"
                                + " WITH ('connector' = 'chsink', 'url' = '%s', 'database' = '%s',"
                                + " 'table' = '%1$s'%s)",
                        TABLE,
                        proxy.getUrl(),
                        servers.db.getName(),
                        isAtLeastOnce ? ", 'sink.delivery-guarantee' = 'at-least-once'" : ""));
        // Each source needs a distinct uid.
        var first = inputs.get(0).createStream(env);
        first.getTransformation().setUid("first-numbers");
        return createQuery(tables, first, inputs.get(1).createStream(env))
                .executeInsert(TABLE)
                .getJobClient()
                .orElseThrow();
    }

    @Override
    void emitUpTo(long rowCount) throws IOException {
        leadingIndex ^= 1;
        inputs.get(leadingIndex).emitUpTo(rowCount);
    }

    @Override
    void endInputAt(long rowCount) throws IOException {
        for (NumberSource input : inputs) {
            input.finishAt(rowCount);
        }
    }

    @Override
    void failTask() throws Exception {
        inputs.get(leadingIndex).fail();
    }

    @Override
    VerificationResult verify(long rowCount, Path taskManagerLog) throws Exception {
        Set<String> expected = runQueryWithoutFaults(rowCount);
        List<String> actual =
                servers.db.queryRows("SELECT group_id, id, score FROM " + TABLE + " FINAL");
        long matchCount = actual.stream().distinct().filter(expected::contains).count();
        return new VerificationResult(
                isAtLeastOnce ? "at-least-once" : "default",
                expected.size(),
                expected.size() - matchCount,
                actual.size() - matchCount,
                0,
                proxy.countResentInserts());
    }

    /** The query's result as TSV rows, from a job that has no ClickHouse sink. */
    private static Set<String> runQueryWithoutFaults(long rowCount) throws Exception {
        var env = Cluster.createEnv();
        var tables = StreamTableEnvironment.create(env);
        Table query =
                createQuery(
                        tables,
                        env.fromSequence(0, rowCount - 1),
                        env.fromSequence(0, rowCount - 1));
        Set<String> rows = new HashSet<>();
        for (var changes = query.execute().collect(); changes.hasNext(); ) {
            Row change = changes.next();
            String row = change.getField(0) + "\t" + change.getField(1) + "\t" + change.getField(2);
            if (change.getKind() == RowKind.INSERT || change.getKind() == RowKind.UPDATE_AFTER) {
                rows.add(row);
            } else {
                rows.remove(row);
            }
        }
        return rows;
    }

    private static Table createQuery(
            StreamTableEnvironment tables, DataStream<Long> first, DataStream<Long> second) {
        tables.createTemporaryView("input0", first);
        tables.createTemporaryView("input1", second);
        return tables.sqlQuery(QUERY);
    }
}
