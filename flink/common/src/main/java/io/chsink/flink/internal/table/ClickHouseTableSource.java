package io.chsink.flink.internal.table;

import io.chsink.flink.internal.compat.InstantLiterals;
import io.chsink.flink.internal.source.BatchingLookupFunction;
import io.chsink.flink.internal.source.CacheInputFormat;
import io.chsink.flink.internal.source.Filter;
import io.chsink.flink.internal.source.ReadSpec;
import io.chsink.flink.internal.source.ScanSource;
import io.chsink.flink.internal.source.SingleKeyLookupFunction;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ParallelismProvider;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.FullCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.LookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.connector.source.lookup.PartialCachingAsyncLookupProvider;
import org.apache.flink.table.connector.source.lookup.PartialCachingLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.DefaultLookupCache;
import org.apache.flink.table.connector.source.lookup.cache.LookupCache;
import org.apache.flink.table.connector.source.lookup.cache.trigger.CacheReloadTrigger;
import org.apache.flink.table.connector.source.lookup.cache.trigger.PeriodicCacheReloadTrigger;
import org.apache.flink.table.connector.source.lookup.cache.trigger.TimedCacheReloadTrigger;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** Plans one scan or lookup join. It opens no connection. */
@Internal
public final class ClickHouseTableSource
        implements ScanTableSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown {
    private final Map<String, String> catalogOptions;
    private final ResolvedCatalogTable table;
    private final String sessionZone;

    private RowType projectedType;
    private List<Filter> filters = List.of();
    private boolean isFiltered;
    private long limit;

    /** {@code sessionZone} is the value of table.local-time-zone. */
    public ClickHouseTableSource(
            Map<String, String> catalogOptions, ResolvedCatalogTable table, String sessionZone) {
        this.catalogOptions = catalogOptions;
        this.table = table;
        this.sessionZone = sessionZone;
        projectedType = getTableType();
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] fieldPaths, DataType producedType) {
        projectedType = (RowType) producedType.getLogicalType();
    }

    /**
     * Flink keeps every filter, because only the running job knows what the server can evaluate.
     * Each one is also accepted, which Flink requires when it applies them again from a plan.
     */
    @Override
    public Result applyFilters(List<ResolvedExpression> expressions) {
        List<ResolvedExpression> restored =
                expressions.stream()
                        .map(filter -> InstantLiterals.restoreInstants(filter, sessionZone))
                        .collect(Collectors.toList());
        filters = FilterTranslator.translateFilters(restored);
        isFiltered = !restored.isEmpty();
        return Result.of(restored, restored);
    }

    @Override
    public void applyLimit(long newLimit) {
        limit = newLimit;
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        ReadOptions options = readOptions();
        ScanSource<RowData> source =
                PolymorphicColumns.createScan(
                        table,
                        projectedType,
                        rowType ->
                                new ReadSpec(
                                        options.engineOptions,
                                        rowType,
                                        filters,
                                        options.getPartitionBounds(getTableType()),
                                        isFiltered ? 0 : limit));
        Integer parallelism = options.getParallelism();
        if (parallelism == null) {
            return SourceProvider.of(source);
        }
        // Flink 1.17 and 1.18 ignore the parallelism of a SourceProvider.
        return ParallelismProvider.class.isAssignableFrom(SourceProvider.class)
                ? new ParallelSourceProvider(source, parallelism)
                : createStreamProvider(source, parallelism);
    }

    private static ScanRuntimeProvider createStreamProvider(
            ScanSource<RowData> source, int parallelism) {
        return new DataStreamScanProvider() {
            @Override
            public DataStream<RowData> produceDataStream(
                    ProviderContext context, StreamExecutionEnvironment env) {
                return env.fromSource(
                                source,
                                WatermarkStrategy.noWatermarks(),
                                ClickHouseTableSink.IDENTIFIER)
                        .setParallelism(parallelism);
            }

            @Override
            public boolean isBounded() {
                return true;
            }
        };
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        ReadOptions options = readOptions();
        ReadSpec spec = new ReadSpec(options.engineOptions, projectedType, filters, null, 0);
        LookupOptions.LookupCacheType cacheType =
                options.flinkOptions.get(LookupOptions.CACHE_TYPE);
        if (cacheType == LookupOptions.LookupCacheType.FULL) {
            return FullCachingLookupProvider.of(
                    InputFormatProvider.of(new CacheInputFormat(spec)),
                    createReloadTrigger(options.flinkOptions));
        }
        int[] keyFieldIndexes =
                Arrays.stream(context.getKeys()).mapToInt(path -> path[0]).toArray();
        LookupFunction sync = new SingleKeyLookupFunction(spec, keyFieldIndexes);
        AsyncLookupFunction async = new BatchingLookupFunction(spec, keyFieldIndexes);
        if (cacheType == LookupOptions.LookupCacheType.NONE) {
            return options.isLookupAsync()
                    ? new UncachedProvider(sync, async)
                    : LookupFunctionProvider.of(sync);
        }
        LookupCache cache = DefaultLookupCache.fromConfig(options.flinkOptions);
        return options.isLookupAsync()
                ? new CachingProvider(sync, async, cache)
                : PartialCachingLookupProvider.of(sync, cache);
    }

    private static CacheReloadTrigger createReloadTrigger(Configuration options) {
        return options.get(LookupOptions.FULL_CACHE_RELOAD_STRATEGY)
                        == LookupOptions.ReloadStrategy.TIMED
                ? TimedCacheReloadTrigger.fromConfig(options)
                : PeriodicCacheReloadTrigger.fromConfig(options);
    }

    /** The constructor cannot validate the options, because the factory must not throw. */
    private ReadOptions readOptions() {
        return new ReadOptions(SqlOptions.ofSource(catalogOptions, table.getOptions()));
    }

    private RowType getTableType() {
        return (RowType) table.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
    }

    @Override
    public DynamicTableSource copy() {
        ClickHouseTableSource copy = new ClickHouseTableSource(catalogOptions, table, sessionZone);
        copy.projectedType = projectedType;
        copy.filters = filters;
        copy.isFiltered = isFiltered;
        copy.limit = limit;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return ClickHouseTableSink.IDENTIFIER;
    }

    private static final class ParallelSourceProvider
            implements SourceProvider, ParallelismProvider {
        private final ScanSource<RowData> source;
        private final int parallelism;

        ParallelSourceProvider(ScanSource<RowData> source, int parallelism) {
            this.source = source;
            this.parallelism = parallelism;
        }

        @Override
        public Source<RowData, ?, ?> createSource() {
            return source;
        }

        @Override
        public boolean isBounded() {
            return true;
        }

        @Override
        public Optional<Integer> getParallelism() {
            return Optional.of(parallelism);
        }
    }

    /** Offers both functions. Flink prefers the asynchronous one, unless a LOOKUP hint says no. */
    private static class UncachedProvider
            implements LookupFunctionProvider, AsyncLookupFunctionProvider {
        private final LookupFunction sync;
        private final AsyncLookupFunction async;

        UncachedProvider(LookupFunction sync, AsyncLookupFunction async) {
            this.sync = sync;
            this.async = async;
        }

        @Override
        public LookupFunction createLookupFunction() {
            return sync;
        }

        @Override
        public AsyncLookupFunction createAsyncLookupFunction() {
            return async;
        }
    }

    private static final class CachingProvider extends UncachedProvider
            implements PartialCachingLookupProvider, PartialCachingAsyncLookupProvider {
        private final LookupCache cache;

        CachingProvider(LookupFunction sync, AsyncLookupFunction async, LookupCache cache) {
            super(sync, async);
            this.cache = cache;
        }

        @Override
        public LookupCache getCache() {
            return cache;
        }
    }
}
