package io.chsink.flink.internal.table;

import java.util.List;
import org.apache.flink.table.catalog.AbstractCatalog;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.CatalogDatabase;
import org.apache.flink.table.catalog.CatalogFunction;
import org.apache.flink.table.catalog.CatalogPartition;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.FunctionNotExistException;
import org.apache.flink.table.catalog.exceptions.PartitionNotExistException;
import org.apache.flink.table.catalog.stats.CatalogColumnStatistics;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.expressions.Expression;

/** The operations that the catalog lacks: it has no views, partitions, functions or statistics. */
abstract class BaseCatalog extends AbstractCatalog {
    BaseCatalog(String name) {
        super(name, "default");
    }

    @Override
    public List<String> listViews(String database) {
        return List.of();
    }

    @Override
    public List<String> listFunctions(String database) {
        return List.of();
    }

    @Override
    public boolean functionExists(ObjectPath path) {
        return false;
    }

    @Override
    public CatalogFunction getFunction(ObjectPath path) throws FunctionNotExistException {
        throw new FunctionNotExistException(getName(), path);
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath table) {
        return List.of();
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath table, CatalogPartitionSpec spec) {
        return List.of();
    }

    @Override
    public List<CatalogPartitionSpec> listPartitionsByFilter(
            ObjectPath table, List<Expression> filters) {
        return List.of();
    }

    @Override
    public boolean partitionExists(ObjectPath table, CatalogPartitionSpec spec) {
        return false;
    }

    @Override
    public CatalogPartition getPartition(ObjectPath table, CatalogPartitionSpec spec)
            throws PartitionNotExistException {
        throw new PartitionNotExistException(getName(), table, spec);
    }

    @Override
    public CatalogTableStatistics getTableStatistics(ObjectPath table) {
        return CatalogTableStatistics.UNKNOWN;
    }

    @Override
    public CatalogColumnStatistics getTableColumnStatistics(ObjectPath table) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public CatalogTableStatistics getPartitionStatistics(
            ObjectPath table, CatalogPartitionSpec spec) {
        return CatalogTableStatistics.UNKNOWN;
    }

    @Override
    public CatalogColumnStatistics getPartitionColumnStatistics(
            ObjectPath table, CatalogPartitionSpec spec) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public void alterDatabase(
            String database, CatalogDatabase definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterTable(
            ObjectPath table, CatalogBaseTable definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void renameTable(ObjectPath table, String newName, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void createPartition(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogPartition definition,
            boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterPartition(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogPartition definition,
            boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void dropPartition(
            ObjectPath table, CatalogPartitionSpec spec, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void createFunction(
            ObjectPath path, CatalogFunction definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterFunction(
            ObjectPath path, CatalogFunction definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void dropFunction(ObjectPath path, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterTableStatistics(
            ObjectPath table, CatalogTableStatistics definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterTableColumnStatistics(
            ObjectPath table, CatalogColumnStatistics definition, boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterPartitionStatistics(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogTableStatistics definition,
            boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    @Override
    public void alterPartitionColumnStatistics(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogColumnStatistics definition,
            boolean ignoresExistence) {
        throw createUnsupportedError();
    }

    final UnsupportedOperationException createUnsupportedError() {
        return new UnsupportedOperationException(
                "The catalog "
                        + getName()
                        + " only creates, drops and truncates tables, adds and drops columns, and creates and drops databases. Run the statement in ClickHouse, or make the object"
                        + " TEMPORARY.");
    }
}
