package io.chsink.flink.internal.table;

import java.util.AbstractMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.factories.DynamicTableFactory;

/**
 * The options of a {@link ServerTable}. When Flink loads a compiled plan, it bypasses the catalog's
 * factory, and this map is the only object from the catalog that reaches a factory. Its fields are
 * not entries, so no statement or plan can show them. CatalogTest asserts both.
 */
@Internal
public final class ServerTableOptions extends AbstractMap<String, String> {
    private final Map<String, String> entries;
    private final Map<String, String> catalogOptions;
    private final Map<String, String> polymorphicColumnTypes;

    ServerTableOptions(
            Map<String, String> entries,
            Map<String, String> catalogOptions,
            Map<String, String> polymorphicColumnTypes) {
        this.entries = Map.copyOf(entries);
        this.catalogOptions = catalogOptions;
        this.polymorphicColumnTypes = polymorphicColumnTypes;
    }

    ServerTableOptions withEntries(Map<String, String> newEntries) {
        return new ServerTableOptions(newEntries, catalogOptions, polymorphicColumnTypes);
    }

    /** Returns the context's table, linked to its catalog again if it comes from a plan. */
    public static ResolvedCatalogTable resolveTable(DynamicTableFactory.Context context) {
        ResolvedCatalogTable table = context.getCatalogTable();
        if (!(context.getEnrichmentOptions() instanceof ServerTableOptions)) {
            return table;
        }
        var options = (ServerTableOptions) context.getEnrichmentOptions();
        return new ResolvedCatalogTable(
                new ServerTable(
                        table.getUnresolvedSchema(),
                        table.getPartitionKeys(),
                        options.withEntries(table.getOptions())),
                table.getResolvedSchema());
    }

    /** Returns {@code defaultOptions} unless {@code table} comes from the catalog. */
    public static Map<String, String> getCatalogOptions(
            ResolvedCatalogTable table, Map<String, String> defaultOptions) {
        return table.getOptions() instanceof ServerTableOptions
                ? ((ServerTableOptions) table.getOptions()).catalogOptions
                : defaultOptions;
    }

    /** By column name. Empty for a table that the user declared, whose types are explicit. */
    static Map<String, String> getPolymorphicColumnTypes(ResolvedCatalogTable table) {
        return table.getOptions() instanceof ServerTableOptions
                ? ((ServerTableOptions) table.getOptions()).polymorphicColumnTypes
                : Map.of();
    }

    @Override
    public Set<Entry<String, String>> entrySet() {
        return entries.entrySet();
    }
}
