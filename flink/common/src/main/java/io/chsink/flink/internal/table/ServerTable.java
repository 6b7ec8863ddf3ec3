package io.chsink.flink.internal.table;

import io.chsink.flink.internal.compat.CatalogCallers;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;

/**
 * A ClickHouse table as the catalog exposes it. Flink 1 and 2 have no common CatalogTable factory.
 */
final class ServerTable implements CatalogTable {
    /** The constraint name of a primary key that the table does not enforce. Plans store it. */
    static final String INFERRED_KEY_NAME = "chsink_inferred_key";

    private final Schema schema;
    private final List<String> partitionKeys;
    private final ServerTableOptions options;

    ServerTable(
            List<ServerColumn> columns,
            Map<String, String> options,
            Map<String, String> catalogOptions) {
        this(
                createSchema(columns),
                listPartitionKeys(columns),
                new ServerTableOptions(
                        options, catalogOptions, PolymorphicColumns.getTypesByName(columns)));
    }

    ServerTable(Schema schema, List<String> partitionKeys, ServerTableOptions options) {
        this.schema = schema;
        this.partitionKeys = partitionKeys;
        this.options = options;
    }

    private static Schema createSchema(List<ServerColumn> columns) {
        List<ServerColumn> keyColumns =
                columns.stream()
                        .filter(column -> column.isInPrimaryKey || column.isInInferredKey)
                        .collect(Collectors.toList());
        // Flink's primary keys cannot be nullable.
        boolean hasPrimaryKey =
                TableEngine.of(columns).replacesRows()
                        && !keyColumns.isEmpty()
                        && keyColumns.stream()
                                .allMatch(
                                        column ->
                                                column.isWritable
                                                        && !column.type.contains("Nullable("));
        Schema.Builder schema = Schema.newBuilder();
        for (ServerColumn column : columns) {
            if (column.isWritable && !(hasPrimaryKey && isFilledBySink(column))) {
                var type =
                        DataTypes.of(DeclaredTypes.findInComment(column.comment, column.sqlType));
                schema.column(
                        column.name,
                        hasPrimaryKey && keyColumns.contains(column) ? type.notNull() : type);
                String comment = DeclaredTypes.removeFromComment(column.comment);
                if (!comment.isEmpty()) {
                    schema.withComment(comment);
                }
            }
        }
        if (hasPrimaryKey) {
            List<String> names =
                    keyColumns.stream().map(column -> column.name).collect(Collectors.toList());
            if (!keyColumns.get(0).isInInferredKey) {
                schema.primaryKey(names);
            } else if (!CatalogCallers.isResolvingQueryInput()) {
                // Stored rows can share this key, and the planner would omit a GROUP BY on it.
                schema.primaryKeyNamed(INFERRED_KEY_NAME, names);
            }
        }
        return schema.build();
    }

    private static List<String> listPartitionKeys(List<ServerColumn> columns) {
        return columns.stream()
                .filter(
                        column ->
                                column.isPartitionColumn
                                        && column.isWritable
                                        && !isFilledBySink(column))
                .map(column -> column.name)
                .collect(Collectors.toList());
    }

    /** A version of another type, such as updated_at, is the user's data. */
    private static boolean isFilledBySink(ServerColumn column) {
        return column.isDeleted || (column.isVersion && column.type.equals("UInt64"));
    }

    @Override
    public Schema getUnresolvedSchema() {
        return schema;
    }

    @Override
    public Map<String, String> getOptions() {
        return options;
    }

    @Override
    public CatalogTable copy(Map<String, String> newOptions) {
        return new ServerTable(schema, partitionKeys, options.withEntries(newOptions));
    }

    @Override
    public CatalogTable copy() {
        return copy(options);
    }

    @Override
    public boolean isPartitioned() {
        return !partitionKeys.isEmpty();
    }

    @Override
    public List<String> getPartitionKeys() {
        return partitionKeys;
    }

    @Override
    public String getComment() {
        return "";
    }

    @Override
    public Optional<String> getDescription() {
        return Optional.empty();
    }

    @Override
    public Optional<String> getDetailedDescription() {
        return Optional.empty();
    }
}
