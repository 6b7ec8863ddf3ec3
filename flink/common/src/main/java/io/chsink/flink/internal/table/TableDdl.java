package io.chsink.flink.internal.table;

import io.chsink.flink.internal.encode.rowdata.RowDataSchema;
import io.chsink.flink.internal.jni.Ddl;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.sink.InputSchema;
import io.chsink.flink.internal.sink.SinkSpec;
import io.chsink.flink.internal.vector.ArrowExport;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.types.logical.LogicalType;

/** Passes a Flink table's definition to the engine, which builds and runs the statement. */
final class TableDdl {
    private final Map<String, String> options;
    private final boolean recordsFlinkTypes;

    /** With {@code recordsFlinkTypes}, column comments get the suffix of {@link DeclaredTypes}. */
    TableDdl(Map<String, String> options, boolean recordsFlinkTypes) {
        this.options = new HashMap<>(options);
        this.recordsFlinkTypes = recordsFlinkTypes;
    }

    /**
     * Applies sink.create-table while a statement is planned, and removes it from {@code options}:
     * the job knows only the columns that its statement lists.
     */
    static void applyCreateTableOption(Map<String, String> options, ResolvedCatalogTable table) {
        if (InputSchema.isEnabled(options, InputSchema.CREATE_TABLE)) {
            options.remove(InputSchema.CREATE_TABLE);
            new TableDdl(options, false).createTable(table);
        }
    }

    void createTable(ResolvedCatalogTable table) {
        table.getResolvedSchema()
                .getPrimaryKey()
                .ifPresent(
                        key ->
                                options.put(
                                        SinkSpec.PRIMARY_KEY,
                                        SinkSpec.formatNameList(key.getColumns())));
        options.putIfAbsent(
                "table.partition-by", SinkSpec.formatNameList(table.getPartitionKeys()));
        if (table.getComment() != null) {
            options.putIfAbsent("table.comment", table.getComment());
        }
        if (options.containsKey("sink.parallelism")) {
            options.putIfAbsent("sink.writers", options.get("sink.parallelism"));
        }
        run(Ddl.CREATE_TABLE, table.getResolvedSchema().getColumns());
    }

    void run(Ddl kind) {
        run(kind, List.of());
    }

    /** Only the physical ones of {@code columns} take part. */
    void run(Ddl kind, List<Column> columns) {
        try (ArrowExport exporter = new ArrowExport()) {
            ArrowExport.Node schema = exporter.createNode("+s", 0, 0);
            for (Column column : columns) {
                if (column.isPhysical()) {
                    schema.addChild(column.getName(), describeColumn(exporter, column));
                }
            }
            new MetadataClient(options).runDdl(kind, schema.exportSchema());
        }
    }

    private ArrowExport.Node describeColumn(ArrowExport exporter, Column column) {
        LogicalType type = column.getDataType().getLogicalType();
        String comment = column.getComment().orElse("");
        try {
            if (!ArrowExport.isValidFieldName(column.getName())) {
                throw new UnsupportedValueException(
                        "the name is empty, or contains a NUL or an unpaired surrogate");
            }
            return RowDataSchema.describeType(exporter, type)
                    .withComment(
                            recordsFlinkTypes
                                    ? DeclaredTypes.addToComment(comment, type)
                                    : comment);
        } catch (UnsupportedValueException e) {
            throw new ValidationException(
                    "Cannot create the column " + column.getName() + ": " + e.getMessage() + ".");
        }
    }
}
