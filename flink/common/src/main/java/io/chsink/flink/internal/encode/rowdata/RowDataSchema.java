package io.chsink.flink.internal.encode.rowdata;

import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.VectorContext;
import java.util.List;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Describes Flink SQL types as an Arrow schema, from which the engine chooses column types. Unlike
 * the schema of a chunk, it has each type's precision and nullability.
 */
public final class RowDataSchema {
    private RowDataSchema() {}

    /** Describes the fields of the row type {@code type} at {@code fieldIndexes}. */
    public static ArrowExport.Node describeRow(
            ArrowExport exporter, LogicalType type, int[] fieldIndexes) {
        List<String> names = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> types = LogicalTypeChecks.getFieldTypes(type);
        ArrowExport.Node row = exporter.createNode("+s", 0, 0);
        for (int index : fieldIndexes) {
            row.addChild(names.get(index), describeType(exporter, types.get(index)));
        }
        return row;
    }

    /** Throws UnsupportedValueException for a type that cannot be written. */
    public static ArrowExport.Node describeType(ArrowExport exporter, LogicalType type) {
        return describeValues(exporter, RowDataAccess.unwrapDistinctType(type))
                .withNullable(type.isNullable());
    }

    private static ArrowExport.Node describeValues(ArrowExport exporter, LogicalType type) {
        switch (type.getTypeRoot()) {
            case DECIMAL:
                int precision = LogicalTypeChecks.getPrecision(type);
                return exporter.createNode(
                        "d:" + precision + "," + LogicalTypeChecks.getScale(type), 0, 0);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return exporter.createNode("ts" + getTimeUnit(type) + ":", 0, 0);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return exporter.createNode("ts" + getTimeUnit(type) + ":UTC", 0, 0);
            case ARRAY:
                return exporter.createNode("+l", 0, 0)
                        .addChild("item", describeType(exporter, type.getChildren().get(0)));
            case MAP:
            case MULTISET:
                ArrowExport.Node entries =
                        exporter.createNode("+s", 0, 0)
                                .addChild("key", describeType(exporter, type.getChildren().get(0)))
                                .addChild(
                                        "value",
                                        describeType(
                                                exporter, RowDataAccess.getMapValueType(type)));
                return exporter.createNode("+m", 0, 0).addChild("entries", entries);
            case ROW:
            case STRUCTURED_TYPE:
                return describeRow(exporter, type, RowDataAccess.getAllFieldIndexes(type));
            default:
                return RowDataEncoders.createValueEncoder(type)
                        .describe(exporter, new VectorContext(null));
        }
    }

    /** The coarsest of Arrow's units that holds the type's fraction digits. */
    private static char getTimeUnit(LogicalType type) {
        return "smun".charAt((LogicalTypeChecks.getPrecision(type) + 2) / 3);
    }
}
