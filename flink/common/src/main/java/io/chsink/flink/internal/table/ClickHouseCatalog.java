package io.chsink.flink.internal.table;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogDatabaseImpl;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;

/** Exposes a server's databases and tables, including views and dictionaries. It caches nothing. */
@Internal
public final class ClickHouseCatalog extends DdlCatalog {
    private static final String LIST_DATABASES_SQL = "SELECT name FROM system.databases";
    private static final String LIST_TABLES_SQL =
            "SELECT name FROM system.tables WHERE database = {p0:String}";

    private final Map<String, String> withOptions;
    private final Function<Map<String, String>, Factory> createFactory;
    private Map<String, String> options;
    private MetadataClient metadata;

    /** {@code createFactory} receives the catalog's options, and returns its tables' factory. */
    public ClickHouseCatalog(
            String name,
            Map<String, String> withOptions,
            Function<Map<String, String>, Factory> createFactory) {
        super(name);
        this.withOptions = withOptions;
        this.createFactory = createFactory;
    }

    @Override
    public void open() {
        options = SqlOptions.ofCatalog(withOptions);
        metadata = new MetadataClient(options);
    }

    @Override
    public void close() {}

    @Override
    public Optional<Factory> getFactory() {
        return Optional.of(createFactory.apply(options));
    }

    @Override
    Map<String, String> getEngineOptions() {
        return ReadOptions.removeFlinkOptions(options);
    }

    @Override
    public String getDefaultDatabase() {
        return options.getOrDefault("database", super.getDefaultDatabase());
    }

    @Override
    public List<String> listDatabases() {
        return metadata.queryFirstColumn(LIST_DATABASES_SQL + " ORDER BY name");
    }

    @Override
    public boolean databaseExists(String database) {
        return !metadata.queryFirstColumn(
                        LIST_DATABASES_SQL + " WHERE name = {p0:String}", database)
                .isEmpty();
    }

    @Override
    public CatalogDatabase getDatabase(String database) throws DatabaseNotExistException {
        requireDatabase(database);
        return new CatalogDatabaseImpl(Map.of(), null);
    }

    @Override
    public List<String> listTables(String database) throws DatabaseNotExistException {
        requireDatabase(database);
        return metadata.queryFirstColumn(
                LIST_TABLES_SQL + " AND NOT startsWith(name, '_chsink_overwrite_') ORDER BY name",
                database);
    }

    @Override
    public boolean tableExists(ObjectPath path) {
        return hasTable(path, "");
    }

    @Override
    boolean isViewOrDictionary(ObjectPath path) {
        return hasTable(path, " AND engine IN ('View', 'Dictionary')");
    }

    private boolean hasTable(ObjectPath path, String extraCondition) {
        String sql = LIST_TABLES_SQL + " AND name = {p1:String}" + extraCondition;
        return !metadata.queryFirstColumn(sql, path.getDatabaseName(), path.getObjectName())
                .isEmpty();
    }

    @Override
    public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
        if (!tableExists(path)) {
            throw new TableNotExistException(getName(), path);
        }
        return new ServerTable(
                metadata.getColumns(path.getDatabaseName(), path.getObjectName()),
                Map.of(
                        "connector", ClickHouseTableSink.IDENTIFIER,
                        "database", path.getDatabaseName(),
                        "table", path.getObjectName()),
                options);
    }

    private void requireDatabase(String database) throws DatabaseNotExistException {
        if (!databaseExists(database)) {
            throw new DatabaseNotExistException(getName(), database);
        }
    }
}
