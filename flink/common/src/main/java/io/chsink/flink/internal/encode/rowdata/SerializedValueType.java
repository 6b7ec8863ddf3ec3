package io.chsink.flink.internal.encode.rowdata;

import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeDuplicator;

/**
 * Marks a STRING whose bytes are a value that the engine has serialized with its ClickHouse type.
 * Only a scan and a sink see this type; Flink's operators see a STRING.
 */
public final class SerializedValueType {
    public static final String EXTENSION_NAME = "chsink.value";

    private static final ObjectIdentifier IDENTIFIER =
            ObjectIdentifier.of("chsink", "internal", "serialized_value");

    private static final LogicalTypeDuplicator STRING_REPLACER =
            new LogicalTypeDuplicator() {
                @Override
                public LogicalType visit(VarCharType type) {
                    return DistinctType.newBuilder(IDENTIFIER, type).build();
                }
            };

    private SerializedValueType() {}

    public static boolean isInstance(LogicalType type) {
        return type instanceof DistinctType
                && IDENTIFIER.equals(((DistinctType) type).getObjectIdentifier().orElse(null));
    }

    /** Returns {@code type} with this type for each STRING in the fields at those indexes. */
    public static RowType applyToFields(RowType type, Collection<Integer> fieldIndexes) {
        List<RowType.RowField> fields =
                IntStream.range(0, type.getFieldCount())
                        .mapToObj(
                                i ->
                                        fieldIndexes.contains(i)
                                                ? applyToField(type.getFields().get(i))
                                                : type.getFields().get(i))
                        .collect(Collectors.toList());
        return new RowType(type.isNullable(), fields);
    }

    private static RowType.RowField applyToField(RowType.RowField field) {
        return new RowType.RowField(field.getName(), field.getType().accept(STRING_REPLACER));
    }
}
