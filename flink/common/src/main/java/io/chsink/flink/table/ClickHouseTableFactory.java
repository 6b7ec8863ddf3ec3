package io.chsink.flink.table;

import io.chsink.flink.internal.table.ClickHouseCatalog;
import io.chsink.flink.internal.table.ClickHouseTableSink;
import io.chsink.flink.internal.table.ClickHouseTableSource;
import io.chsink.flink.internal.table.ServerTableOptions;
import io.chsink.flink.internal.table.TruncatableSink;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/**
 * The factory of the SQL connector and the catalog type 'chsink'. It never throws: Flink would
 * print the options, and masks neither an HTTP header nor credentials inside a URL. The objects
 * that it creates report errors later in planning.
 */
@Internal
public final class ClickHouseTableFactory
        implements DynamicTableSinkFactory, DynamicTableSourceFactory, CatalogFactory {
    private final Map<String, String> catalogOptions;

    /** For Flink's service loader. */
    public ClickHouseTableFactory() {
        this(Map.of());
    }

    /** Passes a catalog's options to its tables, so that no statement can display them. */
    private ClickHouseTableFactory(Map<String, String> catalogOptions) {
        this.catalogOptions = catalogOptions;
    }

    @Override
    public String factoryIdentifier() {
        return ClickHouseTableSink.IDENTIFIER;
    }

    /** Empty, because the engine defines and validates the options. */
    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) {
        ResolvedCatalogTable table = ServerTableOptions.resolveTable(context);
        Map<String, String> options = ServerTableOptions.getCatalogOptions(table, catalogOptions);
        DynamicTableSink sink =
                new ClickHouseTableSink(
                        options,
                        table,
                        context.getConfiguration()
                                .get(ExecutionConfigOptions.IDLE_STATE_RETENTION));
        return TruncatableSink.wrap(sink, options, table.getOptions());
    }

    @Override
    public DynamicTableSource createDynamicTableSource(DynamicTableFactory.Context context) {
        ResolvedCatalogTable table = ServerTableOptions.resolveTable(context);
        return new ClickHouseTableSource(
                ServerTableOptions.getCatalogOptions(table, catalogOptions),
                table,
                context.getConfiguration().get(TableConfigOptions.LOCAL_TIME_ZONE));
    }

    @Override
    public Catalog createCatalog(CatalogFactory.Context context) {
        return new ClickHouseCatalog(
                context.getName(), context.getOptions(), ClickHouseTableFactory::new);
    }
}
