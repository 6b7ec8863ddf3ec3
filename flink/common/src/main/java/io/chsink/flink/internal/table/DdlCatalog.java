package io.chsink.flink.internal.table;

import io.chsink.flink.internal.jni.Ddl;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.TableChange;
import org.apache.flink.table.catalog.exceptions.DatabaseAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotEmptyException;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;

/** The catalog's statements that create, alter and drop databases and tables. */
abstract class DdlCatalog extends BaseCatalog {
    DdlCatalog(String name) {
        super(name);
    }

    /** The engine's options, from the catalog's WITH clause. */
    abstract Map<String, String> getEngineOptions();

    /** Whether the object is a dictionary, or a view other than a materialized one. */
    abstract boolean isViewOrDictionary(ObjectPath path);

    @Override
    public void createDatabase(String database, CatalogDatabase definition, boolean ignoreIfExists)
            throws DatabaseAlreadyExistException {
        checkOptionKeys(definition.getProperties().keySet(), "table.cluster");
        if (!databaseExists(database)) {
            createDdl(database, "", definition.getProperties()).run(Ddl.CREATE_DATABASE);
        } else if (!ignoreIfExists) {
            throw new DatabaseAlreadyExistException(getName(), database);
        }
    }

    @Override
    public void dropDatabase(String database, boolean ignoreIfNotExists, boolean cascade)
            throws DatabaseNotExistException, DatabaseNotEmptyException {
        if (!databaseExists(database)) {
            if (ignoreIfNotExists) {
                return;
            }
            throw new DatabaseNotExistException(getName(), database);
        }
        if (!cascade && !listTables(database).isEmpty()) {
            throw new DatabaseNotEmptyException(getName(), database);
        }
        createDdl(database, "", Map.of()).run(Ddl.DROP_DATABASE);
    }

    @Override
    public void createTable(ObjectPath path, CatalogBaseTable definition, boolean ignoreIfExists)
            throws DatabaseNotExistException, TableAlreadyExistException {
        ResolvedCatalogTable table = requireStorableTable(definition);
        Map<String, String> withOptions = new HashMap<>(table.getOptions());
        withOptions.remove("connector", ClickHouseTableSink.IDENTIFIER);
        // CREATE TABLE ... LIKE copies these from the catalog's other table.
        if (table.getOptions().containsKey("connector")) {
            withOptions.keySet().removeAll(Set.of("database", "table"));
        }
        checkOptionKeys(withOptions.keySet(), "table.");
        if (!databaseExists(path.getDatabaseName())) {
            throw new DatabaseNotExistException(getName(), path.getDatabaseName());
        }
        if (!tableExists(path)) {
            createDdl(path.getDatabaseName(), path.getObjectName(), withOptions).createTable(table);
        } else if (!ignoreIfExists) {
            throw new TableAlreadyExistException(getName(), path);
        }
    }

    @Override
    public void alterTable(
            ObjectPath path,
            CatalogBaseTable definition,
            List<TableChange> changes,
            boolean ignoreIfNotExists)
            throws TableNotExistException {
        if (!checkTableExists(path, ignoreIfNotExists)) {
            return;
        }
        ResolvedCatalogTable table = requireStorableTable(definition);
        TableDdl ddl = createDdl(path.getDatabaseName(), path.getObjectName(), Map.of());
        if (changes.stream().allMatch(TableChange.AddColumn.class::isInstance)) {
            // The existing columns give the new ones their positions.
            ddl.run(Ddl.ADD_COLUMNS, table.getResolvedSchema().getColumns());
            return;
        }
        List<Column> droppedColumns = new ArrayList<>();
        for (TableChange change : changes) {
            if (!(change instanceof TableChange.DropColumn)) {
                throw createUnsupportedError();
            }
            String name = ((TableChange.DropColumn) change).getColumnName();
            droppedColumns.add(Column.physical(name, DataTypes.STRING()));
        }
        ddl.run(Ddl.DROP_COLUMNS, droppedColumns);
    }

    @Override
    public void dropTable(ObjectPath path, boolean ignoreIfNotExists)
            throws TableNotExistException {
        if (!checkTableExists(path, ignoreIfNotExists)) {
            return;
        }
        if (!isViewOrDictionary(path)) {
            createDdl(path.getDatabaseName(), path.getObjectName(), Map.of()).run(Ddl.DROP_TABLE);
        } else if (!ignoreIfNotExists) {
            // IF EXISTS skips them, as it does for Flink's own views and did in 0.1.0.
            throw new ValidationException(
                    path + " is a view or a dictionary, not a table. Drop it in ClickHouse.");
        }
    }

    private boolean checkTableExists(ObjectPath path, boolean ignoreIfNotExists)
            throws TableNotExistException {
        boolean exists = tableExists(path);
        if (!exists && !ignoreIfNotExists) {
            throw new TableNotExistException(getName(), path);
        }
        return exists;
    }

    private TableDdl createDdl(String database, String table, Map<String, String> withOptions) {
        Map<String, String> options = new HashMap<>(getEngineOptions());
        options.putAll(withOptions);
        options.put("database", database);
        options.put("table", table);
        return new TableDdl(options, true);
    }

    private ResolvedCatalogTable requireStorableTable(CatalogBaseTable definition) {
        if (!(definition instanceof ResolvedCatalogTable)) {
            throw createUnsupportedError();
        }
        ResolvedSchema schema = ((ResolvedCatalogTable) definition).getResolvedSchema();
        if (!schema.getColumns().stream().allMatch(Column::isPhysical)
                || !schema.getWatermarkSpecs().isEmpty()) {
            throw new ValidationException(
                    "ClickHouse cannot store Flink's computed columns, metadata columns or"
                            + " watermarks. Declare them in a TEMPORARY table with LIKE, or define"
                            + " a MATERIALIZED column in 'table.columns'.");
        }
        return (ResolvedCatalogTable) definition;
    }

    /** The message has no value, because one may be a secret. */
    private void checkOptionKeys(Set<String> keys, String allowedPrefix) {
        List<String> otherKeys =
                keys.stream()
                        .filter(key -> !key.startsWith(allowedPrefix))
                        .sorted()
                        .collect(Collectors.toList());
        if (!otherKeys.isEmpty()) {
            throw new ValidationException(
                    String.format(
                            "The catalog %s stores no options, so it cannot accept %s. Set them on"
                                    + " the catalog or in an OPTIONS hint, or make the table"
                                    + " TEMPORARY. This statement takes only '%s'.",
                            getName(), otherKeys, allowedPrefix.replaceFirst("\\.$", ".*")));
        }
    }
}
