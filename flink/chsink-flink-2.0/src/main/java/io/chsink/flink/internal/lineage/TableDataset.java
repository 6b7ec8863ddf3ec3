package io.chsink.flink.internal.lineage;

import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageDatasetFacet;

/** A {@link LineageTable} in the lineage API of Flink 2.x. */
@Internal
public final class TableDataset implements LineageDataset {
    private final LineageTable table;

    private TableDataset(LineageTable table) {
        this.table = table;
    }

    public static List<LineageDataset> fromTables(List<LineageTable> tables) {
        return tables.stream().<LineageDataset>map(TableDataset::new).toList();
    }

    @Override
    public String name() {
        return table.database + "." + table.table;
    }

    @Override
    public String namespace() {
        return table.namespace;
    }

    @Override
    public Map<String, LineageDatasetFacet> facets() {
        var facet = new TableFacet(table.database, table.table);
        return Map.of(facet.name(), facet);
    }

    /**
     * The SQL planner replaces a dataset's name with the Flink table's, but keeps its facets. The
     * getters let a listener serialize this as a bean, without a dependency on the connector.
     */
    public static final class TableFacet implements LineageDatasetFacet {
        private final String database;
        private final String table;

        TableFacet(String database, String table) {
            this.database = database;
            this.table = table;
        }

        @Override
        public String name() {
            return "clickhouse";
        }

        public String getDatabase() {
            return database;
        }

        public String getTable() {
            return table;
        }

        @Override
        public String toString() {
            return database + "." + table;
        }
    }
}
