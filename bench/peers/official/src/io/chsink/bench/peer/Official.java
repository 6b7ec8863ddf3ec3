package io.chsink.bench.peer;

import com.clickhouse.data.ClickHouseColumn;
import com.clickhouse.data.ClickHouseFormat;
import io.chsink.bench.data.RowAdapter;
import io.chsink.bench.data.Workload;
import io.chsink.bench.job.ClickHouseServer;
import io.chsink.bench.job.PeerConnector;
import io.chsink.bench.plan.Case;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.clickhouse.convertor.ClickHouseConvertor;
import org.apache.flink.connector.clickhouse.convertor.ColumnBinding;
import org.apache.flink.connector.clickhouse.convertor.DataMapper;
import org.apache.flink.connector.clickhouse.sink.ClickHouseAsyncSink;
import org.apache.flink.connector.clickhouse.sink.ClickHouseClientConfig;

/** ClickHouse's official Flink connector, with its fastest batch limits. */
public final class Official implements PeerConnector {
    private static final long UNLIMITED = 1L << 30;

    private record BatchLimits(int maxRows, long maxBytes) {}

    @Override
    public String getName() {
        return "the official connector 0.2.0";
    }

    @Override
    public Sink<String> createRawSink(Case benchmarkCase, String url, String table) {
        ClickHouseFormat format =
                ClickHouseFormat.valueOf(benchmarkCase.workload().getTextFormat().clickHouseName);
        return createSink(
                benchmarkCase, url, table, new ClickHouseConvertor<>(String.class), format);
    }

    @Override
    public <T> Sink<T> createTypedSink(
            Case benchmarkCase, String url, String table, RowAdapter<T> adapter) {
        return createSink(
                benchmarkCase,
                url,
                table,
                new ClickHouseConvertor<>(
                        adapter.getRowClass(), new Mapper<>(benchmarkCase.workload(), adapter)),
                null);
    }

    /**
     * The connector's rate limiter initially allows maxRows rows in flight, so requests overlap
     * only if batches reach maxBytes well before maxRows.
     */
    private static BatchLimits getFastestBatchLimits(Case benchmarkCase) {
        boolean isNullEngine = benchmarkCase.engine() == Case.Engine.NULL;
        return switch (benchmarkCase.workload()) {
            case BATCH_10, BATCH_MILLION ->
                    new BatchLimits(benchmarkCase.workload().getBatchRowCount(), UNLIMITED);
            case CSV, JSON -> new BatchLimits(100_000, UNLIMITED);
            case WIDE -> new BatchLimits(isNullEngine ? 3_000 : 10_000, UNLIMITED);
            case THOUSAND_COLUMNS, LONG_STRINGS ->
                    new BatchLimits(3_000, isNullEngine ? 2 << 20 : 8 << 20);
            case TYPES, NESTED, MOSTLY_NULL ->
                    new BatchLimits(30_000, isNullEngine ? 2 << 20 : UNLIMITED);
            default -> new BatchLimits(100_000, isNullEngine ? 2 << 20 : UNLIMITED);
        };
    }

    private static <T> Sink<T> createSink(
            Case benchmarkCase,
            String url,
            String table,
            ClickHouseConvertor<T> convertor,
            ClickHouseFormat format) {
        BatchLimits limits = getFastestBatchLimits(benchmarkCase);
        var config =
                new ClickHouseClientConfig(
                        url,
                        "default",
                        "",
                        ClickHouseServer.DATABASE,
                        table,
                        Map.of(),
                        Map.of("async_insert", "0"),
                        true);
        return ClickHouseAsyncSink.<T>builder()
                .setClickHouseClientConfig(config)
                .setElementConverter(convertor)
                .setClickHouseFormat(format)
                .setMaxBatchSize(limits.maxRows)
                .setMaxBatchSizeInBytes(limits.maxBytes)
                .setMaxBufferedRequests(2 * limits.maxRows)
                .build();
    }

    private static final class Mapper<T> extends DataMapper<T> {
        private static final long serialVersionUID = 1L;

        private final Workload workload;
        private final RowAdapter<T> adapter;

        Mapper(Workload workload, RowAdapter<T> adapter) {
            this.workload = workload;
            this.adapter = adapter;
        }

        @Override
        public void toMap(T row, Map<String, Object> map) {
            adapter.toMap(row, map);
        }

        @Override
        public List<ColumnBinding> bindings() {
            // Interned, so that each key is identical to the literal in the mapping code.
            return workload.columns.stream()
                    .map(
                            column ->
                                    ColumnBinding.of(
                                            column.name().intern(),
                                            column.name(),
                                            ClickHouseColumn.of(
                                                    column.name(), column.type().clickHouseType())))
                    .toList();
        }
    }
}
