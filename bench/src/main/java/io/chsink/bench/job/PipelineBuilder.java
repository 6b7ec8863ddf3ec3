package io.chsink.bench.job;

import io.chsink.bench.data.Column;
import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.data.Workload;
import io.chsink.bench.plan.Case;
import io.chsink.bench.plan.ChangelogTable;
import io.chsink.bench.plan.Variant;
import io.chsink.flink.ClickHouseAsyncSink;
import io.chsink.flink.ClickHouseAsyncSinkBuilder;
import io.chsink.flink.ClickHouseClientConfig;
import io.chsink.flink.ClickHouseConvertor;
import io.chsink.flink.ClickHouseFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;

/** Builds a case's job graph: the replay source, chained to the sink. */
record PipelineBuilder(
        StreamExecutionEnvironment env,
        Case benchmarkCase,
        String url,
        BenchmarkTable table,
        Map<String, String> optionOverrides) {
    static final int TRICKLE_INTERVAL_MILLIS = 500;

    void build() {
        Workload workload = benchmarkCase.workload();
        if (workload.getTextFormat() != null) {
            createSource(Types.STRING)
                    .sinkTo(
                            benchmarkCase.variant() == Variant.PEER
                                    ? PeerConnector.load()
                                            .createRawSink(benchmarkCase, url, table.name)
                                    : createChsinkSink(new ClickHouseConvertor<>(String.class)));
            return;
        }
        if (ChangelogTable.of(benchmarkCase.variant()) != null) {
            buildRowJob(workload.columns);
            return;
        }
        switch (benchmarkCase.variant()) {
            case SQL, SQL_GENERIC -> buildSqlJob(RecordPools.getSqlType(workload));
            case READ_GENERIC ->
                    createSource(Types.GENERIC(RowData.class)).sinkTo(ReadingSink.ofGenericRows());
            case ROW -> buildRowJob(workload.columns);
            default -> buildObjectJob(RowAdapter.of(workload));
        }
    }

    private <T> void buildObjectJob(RowAdapter<T> adapter) {
        Sink<T> sink =
                switch (benchmarkCase.variant()) {
                    case PEER ->
                            PeerConnector.load()
                                    .createTypedSink(benchmarkCase, url, table.name, adapter);
                    case READ -> ReadingSink.ofObjects(adapter);
                    case DATA_WRITER ->
                            createChsinkSink(
                                    new ClickHouseConvertor<>(adapter.getRowClass(), adapter));
                    default -> createAutomaticSink(adapter);
                };
        createSource(Types.GENERIC(adapter.getRowClass())).sinkTo(sink);
    }

    private <T> Sink<T> createAutomaticSink(RowAdapter<T> adapter) {
        var builder = createChsinkBuilder(new ClickHouseConvertor<>(adapter.getRowClass()));
        if (!table.additionalNames.isEmpty()) {
            // The last element is null, which selects the default table.
            String[] names =
                    table.additionalNames.toArray(new String[table.additionalNames.size() + 1]);
            builder.setTableSelector(
                    row -> names[Math.floorMod(adapter.computeChecksum(row), names.length)]);
        }
        return builder.build();
    }

    private void buildRowJob(List<Column> columns) {
        TypeInformation<Row> type =
                Types.ROW_NAMED(
                        columns.stream().map(Column::name).toArray(String[]::new),
                        columns.stream()
                                .map(column -> column.type().flinkType())
                                .toArray(TypeInformation<?>[]::new));
        createSource(type).sinkTo(createChsinkSink(new ClickHouseConvertor<>(type)));
    }

    private void buildSqlJob(DataType type) {
        Schema schema = Schema.newBuilder().fromRowDataType(type).build();
        TableDescriptor.Builder sinkTable =
                TableDescriptor.forConnector("chsink")
                        .schema(schema)
                        .option("url", url)
                        .option("database", ClickHouseServer.DATABASE)
                        .option("table", table.name);
        getSinkOptions().forEach(sinkTable::option);
        StreamTableEnvironment tableEnv = StreamTableEnvironment.create(env);
        tableEnv.createStatementSet()
                .addInsert(
                        sinkTable.build(),
                        tableEnv.from(
                                TableDescriptor.forConnector(ReplayTableFactory.CONNECTOR)
                                        .schema(schema)
                                        .build()))
                .attachAsDataStream();
    }

    private <T> DataStream<T> createSource(TypeInformation<T> type) {
        return env.fromSource(
                new ReplaySource<>(), WatermarkStrategy.noWatermarks(), "replay", type);
    }

    private <T> Sink<T> createChsinkSink(ClickHouseConvertor<T> convertor) {
        return createChsinkBuilder(convertor).build();
    }

    private <T> ClickHouseAsyncSinkBuilder<T> createChsinkBuilder(
            ClickHouseConvertor<T> convertor) {
        var builder =
                ClickHouseAsyncSink.<T>builder()
                        .setClickHouseClientConfig(
                                new ClickHouseClientConfig(
                                        url, "default", "", ClickHouseServer.DATABASE, table.name))
                        .setElementConverter(convertor);
        if (benchmarkCase.workload().getTextFormat() != null) {
            builder.setClickHouseFormat(
                    ClickHouseFormat.valueOf(
                            benchmarkCase.workload().getTextFormat().clickHouseName));
        }
        getSinkOptions().forEach(builder::setOption);
        return builder;
    }

    /**
     * Returns the options that differ from the defaults. Into Null, which measures the client,
     * compression is off, as in the peer.
     */
    private Map<String, String> getSinkOptions() {
        Map<String, String> options = new LinkedHashMap<>();
        if (benchmarkCase.engine() == Case.Engine.NULL) {
            options.put("sink.compression", "none");
        }
        if (benchmarkCase.workload().getBatchRowCount() > 0) {
            options.put(
                    "sink.buffer-flush.max-rows",
                    Integer.toString(benchmarkCase.workload().getBatchRowCount()));
        }
        if (benchmarkCase.workload() == Workload.BATCH_MILLION) {
            options.put("sink.buffer-flush.max-bytes", "256mb");
            options.put("sink.buffer-flush.interval", "5s");
            options.put("sink.max-buffered-requests", "2000000");
            options.put("sink.memory.max-bytes", "1gb");
        }
        switch (benchmarkCase.variant()) {
            case EXACTLY_ONCE -> options.put("sink.delivery-guarantee", "exactly-once");
            case CLIENT_ROUTING -> {
                options.put("sink.shard-routing", "client");
                options.put("sink.shard-urls", table.getShardUrls());
            }
            case TRICKLE ->
                    options.put(
                            "sink.buffer-flush.interval",
                            Integer.toString(TRICKLE_INTERVAL_MILLIS));
            case BAD_ROWS -> {
                options.put("sink.on-error", "dead-letter");
                options.put("sink.dead-letter.table", table.deadLetterTableName);
            }
            default -> {}
        }
        ChangelogTable changelog = ChangelogTable.of(benchmarkCase.variant());
        if (changelog != null) {
            options.put("sink.primary-key", "id");
            options.putAll(changelog.options());
        }
        options.putAll(optionOverrides);
        return options;
    }
}
