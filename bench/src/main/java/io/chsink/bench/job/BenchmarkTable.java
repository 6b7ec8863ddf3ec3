package io.chsink.bench.job;

import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.ChangelogTable;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A new table for one run. Dropping it cancels its merges before the next run. */
public final class BenchmarkTable implements AutoCloseable {
    public final String name = "t" + UUID.randomUUID().toString().replace("-", "");
    final String deadLetterTableName = name + "_dead";
    private final String qualifiedName = ClickHouseServer.DATABASE + "." + name;
    private final List<ClickHouseServer> servers;

    /** The table that stores the rows on each of {@code servers}. */
    private final String localName;

    /** The tables besides {@code name} that a table selector writes to. */
    final List<String> additionalNames;

    private final boolean retainsAllRows;
    private final boolean isNullEngine;
    private long truncatedRowCount;

    public BenchmarkTable(Case benchmarkCase) throws IOException {
        boolean isSharded = benchmarkCase.workload() == Workload.SHARDED;
        servers = isSharded ? ShardServers.SERVERS : List.of(ClickHouseServer.DEFAULT);
        localName = isSharded ? qualifiedName + "_local" : qualifiedName;
        String columns = benchmarkCase.workload().getColumnDefinitions();
        isNullEngine = benchmarkCase.engine() == Case.Engine.NULL;
        String engine = isNullEngine ? "Null" : "MergeTree " + benchmarkCase.workload().getKeys();
        ChangelogTable changelog = ChangelogTable.of(benchmarkCase.variant());
        if (changelog != null) {
            columns += changelog.engineColumns();
            engine = changelog.engine() + " ORDER BY id";
        } else if (benchmarkCase.variant().usesCheckpoints()) {
            engine += " SETTINGS non_replicated_deduplication_window = 10000";
        }
        retainsAllRows = engine.startsWith("MergeTree");
        runOnAllServers("CREATE DATABASE IF NOT EXISTS " + ClickHouseServer.DATABASE);
        runOnAllServers("CREATE TABLE %s (%s) ENGINE = %s".formatted(localName, columns, engine));
        additionalNames =
                IntStream.range(1, benchmarkCase.workload().getTableCount())
                        .mapToObj(index -> name + "_" + index)
                        .toList();
        for (String additionalName : additionalNames) {
            runOnAllServers(
                    "CREATE TABLE %s.%s AS %s"
                            .formatted(ClickHouseServer.DATABASE, additionalName, localName));
        }
        if (isSharded) {
            runOnAllServers(
                    "CREATE TABLE %s AS %s ENGINE = Distributed(%s, %s, %s_local, cityHash64(user_id))"
                            .formatted(
                                    qualifiedName,
                                    localName,
                                    ShardServers.CLUSTER,
                                    ClickHouseServer.DATABASE,
                                    name));
        }
    }

    String getUrl() {
        return servers.get(0).url();
    }

    /** Returns the value for {@code sink.shard-urls}. */
    String getShardUrls() {
        return servers.stream().map(ClickHouseServer::url).collect(Collectors.joining(";"));
    }

    double getServerCpuNanos() {
        return servers.stream().mapToDouble(ClickHouseServer::getCpuNanos).sum();
    }

    /** Returns once a Distributed table has sent the rows that it queued for other shards. */
    void flushDistributedQueue() throws IOException {
        if (servers.size() > 1) {
            servers.get(0).runQuery("SYSTEM FLUSH DISTRIBUTED " + qualifiedName);
        }
    }

    /** Returns once no merge has been seen for a second. */
    void waitForMerges() throws IOException, InterruptedException {
        for (int idleSampleCount = 0; !isNullEngine && idleSampleCount < 4; ) {
            Thread.sleep(250);
            long mergeCount =
                    querySum(
                            "SELECT count() FROM system.merges WHERE startsWith(table, '%s')"
                                    .formatted(name));
            idleSampleCount = mergeCount == 0 ? idleSampleCount + 1 : 0;
        }
    }

    long countRows() throws IOException {
        if (retainsAllRows && !additionalNames.isEmpty()) {
            return querySum(
                    "SELECT sum(total_rows) FROM system.tables WHERE startsWith(name, '%s')"
                            .formatted(name));
        }
        if (retainsAllRows) {
            return truncatedRowCount + querySum("SELECT count() FROM " + localName);
        }
        runOnAllServers("SYSTEM FLUSH LOGS");
        return querySum(
                "SELECT sum(written_rows) FROM system.query_log WHERE type = 'QueryFinish' AND arrayExists(table -> match(table, '^%s(_[0-9]+)?$'), tables)"
                        .formatted(qualifiedName));
    }

    /**
     * Removes the warm-up rows, since the peer starts on an empty table. No insert may be in
     * flight.
     */
    void truncate() throws IOException {
        if (retainsAllRows) {
            truncatedRowCount = countRows();
        }
        if (!isNullEngine) {
            runOnAllServers("TRUNCATE TABLE " + localName + " SYNC");
        }
    }

    /** Throws unless the counts match, so that a run that loses rows yields no result. */
    public void verifyRowCounts(long expectedRowCount, long expectedDeadLetterCount)
            throws IOException {
        long rowCount = countRows();
        long deadLetterCount =
                expectedDeadLetterCount == 0
                        ? 0
                        : querySum("SELECT count() FROM " + qualifiedName + "_dead");
        if (rowCount != expectedRowCount || deadLetterCount != expectedDeadLetterCount) {
            throw new IOException(
                    "Expected %d rows and %d dead letters, but ClickHouse has %d and %d."
                            .formatted(
                                    expectedRowCount,
                                    expectedDeadLetterCount,
                                    rowCount,
                                    deadLetterCount));
        }
    }

    @Override
    public void close() throws IOException {
        for (String additionalName : additionalNames) {
            runOnAllServers(
                    "DROP TABLE %s.%s SYNC".formatted(ClickHouseServer.DATABASE, additionalName));
        }
        runOnAllServers(
                "DROP TABLE IF EXISTS %s, %1$s_dead, %1$s_local SYNC".formatted(qualifiedName));
    }

    private void runOnAllServers(String sql) throws IOException {
        for (ClickHouseServer server : servers) {
            server.runQuery(sql);
        }
    }

    private long querySum(String sql) throws IOException {
        long sum = 0;
        for (ClickHouseServer server : servers) {
            sum += server.queryLong(sql);
        }
        return sum;
    }
}
