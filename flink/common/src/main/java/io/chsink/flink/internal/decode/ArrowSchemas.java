package io.chsink.flink.internal.decode;

import io.chsink.flink.internal.encode.rowdata.SerializedValueType;
import io.chsink.flink.internal.vector.ArrowExport;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Maps SQL types to the Arrow types that are requested from the engine. Where Flink's binary format
 * has a fixed-width value, the Arrow type has the same bytes. jni/binary_rows.c converts the
 * others.
 */
@Internal
public final class ArrowSchemas {
    private final ArrowExport exporter;

    private ArrowSchemas(ArrowExport exporter) {
        this.exporter = exporter;
    }

    /**
     * Returns the address of an ArrowSchema that {@code exporter} owns. Throws
     * IllegalArgumentException for a field that cannot be read.
     */
    public static long exportSchema(RowType type, ArrowExport exporter) {
        return new ArrowSchemas(exporter).createStruct(type).exportSchema();
    }

    private ArrowExport.Node createStruct(LogicalType type) {
        ArrowExport.Node struct = createNode("+s");
        List<String> names = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> types = LogicalTypeChecks.getFieldTypes(type);
        for (int i = 0; i < names.size(); i++) {
            String name = names.get(i);
            if (!ArrowExport.isValidFieldName(name)) {
                throw new IllegalArgumentException(
                        "A field name is empty, or contains a NUL or an unpaired surrogate.");
            }
            struct.addChild(name, createField(name, types.get(i)));
        }
        return struct;
    }

    private ArrowExport.Node createField(String name, LogicalType type) {
        return createType(name, type).withNullable(type.isNullable());
    }

    private ArrowExport.Node createType(String name, LogicalType type) {
        List<LogicalType> children = type.getChildren();
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return createNode("c").withExtension("arrow.bool8");
            case TINYINT:
                return createNode("c");
            case SMALLINT:
                return createNode("s");
            case INTEGER:
            case INTERVAL_YEAR_MONTH:
                return createNode("i");
            case BIGINT:
                return createNode("l");
            case FLOAT:
                return createNode("f");
            case DOUBLE:
                return createNode("g");
            case DECIMAL:
                return createDecimal((DecimalType) type);
            case CHAR:
            case VARCHAR:
                return createNode("u");
            case BINARY:
            case VARBINARY:
                return createNode("z");
            case DATE:
                return createNode("tdD");
            case TIME_WITHOUT_TIME_ZONE:
                return createNode("ttm");
            case INTERVAL_DAY_TIME:
                return createNode("tDm");
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return createTimestamp(type, "tsm:", "chsink.datetime");
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return createTimestamp(type, "tsm:UTC", "chsink.instant");
            case ARRAY:
                return createNode("+l").addChild("item", createField(name, children.get(0)));
            case MAP:
                return createMap(name, children.get(0), children.get(1));
            case MULTISET:
                return createMap(name, children.get(0), new IntType(false));
            case ROW:
            case STRUCTURED_TYPE:
                return createStruct(type);
            case DISTINCT_TYPE:
                return SerializedValueType.isInstance(type)
                        ? createNode("u").withExtension(SerializedValueType.EXTENSION_NAME)
                        : createType(name, ((DistinctType) type).getSourceType());
            default:
                throw new IllegalArgumentException(
                        String.format(
                                "The field %s cannot be read as %s. Declare it as STRING, and"
                                        + " convert it in the query.",
                                name, type.asSummaryString()));
        }
    }

    private ArrowExport.Node createDecimal(DecimalType type) {
        String bitWidth = DecimalData.isCompact(type.getPrecision()) ? ",64" : "";
        return createNode("d:" + type.getPrecision() + "," + type.getScale() + bitWidth);
    }

    private ArrowExport.Node createTimestamp(
            LogicalType type, String millisFormat, String extensionName) {
        return TimestampData.isCompact(LogicalTypeChecks.getPrecision(type))
                ? createNode(millisFormat)
                : createNode("w:16").withExtension(extensionName);
    }

    private ArrowExport.Node createMap(String name, LogicalType key, LogicalType value) {
        ArrowExport.Node entries =
                createNode("+s")
                        .withNullable(false)
                        .addChild("key", createType(name, key).withNullable(false))
                        .addChild("value", createField(name, value));
        return createNode("+m").addChild("entries", entries);
    }

    private ArrowExport.Node createNode(String format) {
        return exporter.createNode(format, 0, 0);
    }
}
