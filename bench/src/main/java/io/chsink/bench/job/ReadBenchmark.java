package io.chsink.bench.job;

import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.Result;
import io.chsink.bench.plan.Settings;
import io.chsink.bench.plan.Variant;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.EnumMap;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.DataTypeUtils;

/**
 * Measures scans and lookups, from a pass's first row to its last. One thread reads each field of
 * each row, in a Flink job or through JDBC.
 */
final class ReadBenchmark {
    private record FilledTable(BenchmarkTable table, long rowCount) {}

    private final MiniCluster cluster;
    private final Settings settings;
    private final Map<Workload, FilledTable> tables = new EnumMap<>(Workload.class);

    ReadBenchmark(MiniCluster cluster, Settings settings) {
        this.cluster = cluster;
        this.settings = settings;
        Runtime.getRuntime().addShutdownHook(new Thread(this::dropTables));
    }

    /** Returns a pseudorandom id below {@code rowCount}. */
    static long computeKey(long index, long rowCount) {
        return ((index + 1) * 0x9e3779b97f4a7c15L >>> 20) % rowCount;
    }

    Result measure(Case benchmarkCase) throws Exception {
        if (!tables.containsKey(benchmarkCase.workload())) {
            tables.put(benchmarkCase.workload(), fillTable(benchmarkCase));
            runPass(benchmarkCase, new ReadMeter()); // Warms up the JIT compiler.
        }
        ReadMeter meter = new ReadMeter();
        Profiler profiler = new Profiler(settings.profiler(), benchmarkCase);
        profiler.start();
        while (meter.getElapsedMillis() < settings.getDurationMillis(benchmarkCase)) {
            runPass(benchmarkCase, meter);
        }
        profiler.stop();
        return meter.getResult();
    }

    /** Writes the workload's pool, and copies it with further ids. */
    private FilledTable fillTable(Case benchmarkCase) throws Exception {
        Workload workload = benchmarkCase.workload();
        Case writeCase = new Case(workload, Variant.CHSINK, Case.Engine.MERGETREE, 1);
        Object[] pool = RecordPools.createPool(workload, Variant.CHSINK, settings.maxPoolRows());
        // The full cache holds the whole table on the heap.
        int copyCount =
                benchmarkCase.variant() == Variant.LOOKUP_FULL_CACHE
                        ? 1
                        : workload == Workload.WIDE ? 3 : 20;
        BenchmarkTable table = new BenchmarkTable(writeCase);
        try (BenchmarkJob job = new BenchmarkJob(writeCase, pool)) {
            job.start(cluster, writeCase, Map.of());
            job.replay.setRowLimit(pool.length);
            job.waitUntil(() -> job.replay.getRemainingRowCount() == 0);
            job.finish();
            for (long index = 0; index < copyCount; index++) {
                ClickHouseServer.DEFAULT.runQuery(
                        "INSERT INTO %1$s.%2$s SELECT * REPLACE (id + %3$d AS id) FROM %1$s.%4$s"
                                .formatted(
                                        ClickHouseServer.DATABASE,
                                        table.name,
                                        index * pool.length,
                                        job.table.name));
            }
        }
        table.waitForMerges();
        return new FilledTable(table, (long) copyCount * pool.length);
    }

    private void dropTables() {
        for (FilledTable filled : tables.values()) {
            try {
                filled.table.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** Returns the number of lookups in a pass, or 0 for a scan. */
    private static long getKeyCount(Variant variant) {
        return switch (variant) {
            case LOOKUP_JDBC -> 500;
            case LOOKUP -> 5_000;
            case LOOKUP_BUFFERED -> 100_000;
            case LOOKUP_FULL_CACHE -> 3_000_000;
            default -> 0;
        };
    }

    private void runPass(Case benchmarkCase, ReadMeter meter) throws Exception {
        FilledTable filled = tables.get(benchmarkCase.workload());
        long keyCount = getKeyCount(benchmarkCase.variant());
        switch (benchmarkCase.variant()) {
            case SCAN_JDBC -> JdbcReader.scanTable(filled.table.name, meter);
            case LOOKUP_JDBC ->
                    JdbcReader.lookUpKeys(filled.table.name, keyCount, filled.rowCount, meter);
            default -> runJob(benchmarkCase, filled, meter);
        }
        meter.verifyPassRowCount(keyCount > 0 ? keyCount : filled.rowCount);
    }

    private void runJob(Case benchmarkCase, FilledTable filled, ReadMeter meter) throws Exception {
        var env =
                new StreamExecutionEnvironment(
                        Configuration.fromMap(
                                Map.of(
                                        "pipeline.object-reuse", "true",
                                        "restart-strategy.type", "none")));
        env.setParallelism(1);
        if (benchmarkCase.variant() == Variant.SCAN_OBJECTS) {
            addObjectScan(env, RowAdapter.of(benchmarkCase.workload()), filled);
        } else {
            addSqlQuery(env, benchmarkCase, filled);
        }
        FieldReadingSink.meter = meter;
        cluster.executeJobBlocking(env.getStreamGraph().getJobGraph());
    }

    private <T> void addObjectScan(
            StreamExecutionEnvironment env, RowAdapter<T> adapter, FilledTable filled) {
        var config =
                new ClickHouseClientConfig(
                        ClickHouseServer.DEFAULT.url(),
                        "default",
                        "",
                        ClickHouseServer.DATABASE,
                        filled.table.name);
        var source =
                ClickHouseSource.forClass(adapter.getRowClass()).setClickHouseClientConfig(config);
        settings.sinkOptions().forEach(source::setOption);
        env.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "source")
                .sinkTo(new FieldReadingSink<>(adapter::computeChecksum));
    }

    private void addSqlQuery(
            StreamExecutionEnvironment env, Case benchmarkCase, FilledTable filled) {
        Variant variant = benchmarkCase.variant();
        StreamTableEnvironment tableEnv = StreamTableEnvironment.create(env);
        DataType type = RecordPools.getSqlType(benchmarkCase.workload());
        TableDescriptor.Builder source =
                TableDescriptor.forConnector("chsink")
                        .schema(Schema.newBuilder().fromRowDataType(type).build())
                        .option("url", ClickHouseServer.DEFAULT.url())
                        .option("database", ClickHouseServer.DATABASE)
                        .option("table", filled.table.name);
        switch (variant) {
            case SCAN_UNCOMPRESSED -> source.option("scan.compression", "none");
            case LOOKUP_FULL_CACHE ->
                    source.option("lookup.cache", "FULL")
                            .option("lookup.full-cache.periodic-reload.interval", "1h");
            case LOOKUP_BUFFERED ->
                    tableEnv.getConfig().set("table.exec.async-lookup.buffer-capacity", "20000");
            default -> {}
        }
        settings.sinkOptions().forEach(source::option);
        tableEnv.createTemporaryTable("source", source.build());
        Table rows =
                getKeyCount(variant) > 0
                        ? joinKeys(env, tableEnv, getKeyCount(variant), filled.rowCount)
                        : tableEnv.from("source");
        tableEnv.<RowData>toDataStream(rows, DataTypeUtils.toInternalDataType(type))
                .sinkTo(FieldReadingSink.ofRowData((RowType) type.getLogicalType()));
    }

    private static Table joinKeys(
            StreamExecutionEnvironment env,
            StreamTableEnvironment tableEnv,
            long keyCount,
            long rowCount) {
        tableEnv.createTemporaryView(
                "lookup_keys",
                env.fromSequence(0, keyCount - 1)
                        .map(index -> computeKey(index, rowCount), Types.LONG),
                Schema.newBuilder().columnByExpression("arrival", "PROCTIME()").build());
        return tableEnv.sqlQuery(
                "SELECT s.* FROM lookup_keys k"
                        + " JOIN source FOR SYSTEM_TIME AS OF k.arrival AS s ON s.id = k.f0");
    }
}
