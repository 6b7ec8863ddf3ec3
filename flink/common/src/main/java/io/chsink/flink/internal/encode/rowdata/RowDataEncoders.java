package io.chsink.flink.internal.encode.rowdata;

import io.chsink.flink.internal.encode.reflect.Getters;
import io.chsink.flink.internal.encode.reflect.UnrolledWriter;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.ArrowExport;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.ContainerEncoders;
import io.chsink.flink.internal.vector.Encoder;
import io.chsink.flink.internal.vector.FixedVector;
import io.chsink.flink.internal.vector.ListVector;
import io.chsink.flink.internal.vector.RowLayout;
import io.chsink.flink.internal.vector.ScalarEncoders;
import io.chsink.flink.internal.vector.StructVector;
import io.chsink.flink.internal.vector.Vector;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;

/** The encoders of Flink SQL's internal data structures. */
public final class RowDataEncoders {
    private static final Encoder TEXT = ScalarEncoders.TEXT.withWriter(StringDataWriter::addString);
    private static final Encoder SERIALIZED_VALUE =
            new Encoder(
                    context -> new BytesVector(context, "u", SerializedValueType.EXTENSION_NAME),
                    (BytesVector vector, StringData value) ->
                            StringDataWriter.addString(vector, value));
    private static final Encoder DECIMAL =
            ScalarEncoders.DECIMAL.withWriter(RowDataEncoders::addDecimal);
    private static final Encoder LOCAL_DATE_TIME =
            ScalarEncoders.LOCAL_DATE_TIME.withWriter(RowDataEncoders::addTimestamp);
    private static final Encoder INSTANT =
            ScalarEncoders.INSTANT.withWriter(RowDataEncoders::addTimestamp);
    private static final Encoder EPOCH_DAYS =
            ScalarEncoders.DATE.withWriter(
                    (FixedVector vector, Integer value) -> vector.add(value));
    private static final Encoder TIME_MILLIS =
            ScalarEncoders.createFixedWidth(
                    "ttm", null, 4, (FixedVector vector, Integer value) -> vector.add(value));
    private static final Encoder DURATION_MILLIS =
            ScalarEncoders.createFixedWidth(
                    "tDm", null, 8, (FixedVector vector, Long value) -> vector.add(value));

    private RowDataEncoders() {}

    static Encoder createValueEncoder(LogicalType declaredType) {
        LogicalType type = RowDataAccess.unwrapDistinctType(declaredType);
        switch (type.getTypeRoot()) {
            case NULL:
                return ScalarEncoders.NULL;
            case BOOLEAN:
                return ScalarEncoders.BOOLEAN;
            case TINYINT:
                return ScalarEncoders.BYTE;
            case SMALLINT:
                return ScalarEncoders.SHORT;
            case INTEGER:
            case INTERVAL_YEAR_MONTH:
                return ScalarEncoders.INT;
            case BIGINT:
                return ScalarEncoders.LONG;
            case FLOAT:
                return ScalarEncoders.FLOAT;
            case DOUBLE:
                return ScalarEncoders.DOUBLE;
            case DECIMAL:
                return DECIMAL;
            case CHAR:
            case VARCHAR:
                return SerializedValueType.isInstance(declaredType) ? SERIALIZED_VALUE : TEXT;
            case BINARY:
            case VARBINARY:
                return ScalarEncoders.BINARY;
            case DATE:
                return EPOCH_DAYS;
            case TIME_WITHOUT_TIME_ZONE:
                return TIME_MILLIS;
            case INTERVAL_DAY_TIME:
                return DURATION_MILLIS;
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return LOCAL_DATE_TIME;
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return INSTANT;
            case ARRAY:
                return createArrayEncoder(type.getChildren().get(0));
            case MAP:
            case MULTISET:
                return createMapEncoder(
                        type.getChildren().get(0), RowDataAccess.getMapValueType(type));
            case ROW:
            case STRUCTURED_TYPE:
                return createRowEncoder(type, RowDataAccess.getAllFieldIndexes(type));
            default:
                // VARIANT was added in Flink 2.1, which is newer than the compile-time dependency.
                if (type.getTypeRoot().name().equals("VARIANT")) {
                    return ScalarEncoders.JSON.compose(
                            Getters.createGetter(type.getDefaultConversion(), "toJson"));
                }
                throw new UnsupportedValueException(
                        type.asSummaryString()
                                + " has no ClickHouse equivalent; convert it in the query");
        }
    }

    /** Returns the encoder of the fields of {@code type} at {@code fieldIndexes}. */
    public static Encoder createRowEncoder(LogicalType type, int[] fieldIndexes) {
        List<String> allNames = LogicalTypeChecks.getFieldNames(type);
        List<LogicalType> allTypes = LogicalTypeChecks.getFieldTypes(type);
        List<String> names = new ArrayList<>();
        List<Encoder> encoders = new ArrayList<>();
        List<Encoder.Writer<StructVector, RowData>> writers = new ArrayList<>();
        RowLayout layout = new RowLayout(fieldIndexes.length);
        for (int index : fieldIndexes) {
            try {
                if (!ArrowExport.isValidFieldName(allNames.get(index))) {
                    throw new UnsupportedValueException(
                            "the name is empty, or contains a NUL or an unpaired surrogate");
                }
                Encoder encoder = createValueEncoder(allTypes.get(index));
                names.add(allNames.get(index));
                encoders.add(encoder);
                writers.add(
                        createFieldWriter(
                                allTypes.get(index), index, encoder, writers.size(), layout));
            } catch (UnsupportedValueException e) {
                throw e.withFieldName(allNames.get(index));
            }
        }
        Encoder.Writer<StructVector, RowData> getterWriter = UnrolledWriter.combineWriters(writers);
        var binaryWriter = BinaryRows.createWriter(allTypes, fieldIndexes, layout, writers);
        int arity = allTypes.size();
        return new Encoder(
                context -> new StructVector(context, names, encoders, layout, false),
                (StructVector struct, RowData row) -> {
                    StructVector.checkArity(row.getArity(), arity);
                    struct.beginRow();
                    if (row instanceof BinaryRowData) {
                        binaryWriter.write(struct, (BinaryRowData) row);
                    } else {
                        getterWriter.write(struct, row);
                    }
                    struct.endRow();
                });
    }

    /** The writer copies row field {@code sourceIndex} to struct field {@code targetIndex}. */
    private static Encoder.Writer<StructVector, RowData> createFieldWriter(
            LogicalType type, int sourceIndex, Encoder encoder, int targetIndex, RowLayout layout) {
        Encoder.Writer<StructVector, RowData> directWriter =
                createDirectWriter(type, sourceIndex, targetIndex, layout);
        if (directWriter != null) {
            return (struct, row) -> {
                struct.setCurrentField(targetIndex);
                if (row.isNullAt(sourceIndex)) {
                    struct.addNull(targetIndex);
                } else {
                    directWriter.write(struct, row);
                }
            };
        }
        RowData.FieldGetter getter = RowDataAccess.createFieldGetter(type, sourceIndex);
        Encoder.Writer<Vector, Object> writer = encoder.writer;
        return (struct, row) ->
                Encoder.putNullable(
                        writer, struct.selectChild(targetIndex), getter.getFieldOrNull(row));
    }

    /** Returns a writer that needs no FieldGetter, or null if {@code type} is not a common type. */
    private static Encoder.Writer<StructVector, RowData> createDirectWriter(
            LogicalType type, int sourceIndex, int targetIndex, RowLayout layout) {
        Class<?> internalClass = LogicalTypeUtils.toInternalConversionClass(type);
        if (internalClass == StringData.class) {
            int slotOffset = layout.addTextSlot(targetIndex);
            return (struct, row) ->
                    StringDataWriter.stageString(
                            struct, targetIndex, slotOffset, row.getString(sourceIndex));
        } else if (internalClass == Boolean.class || Number.class.isAssignableFrom(internalClass)) {
            return createPrimitiveWriter(
                    internalClass, sourceIndex, layout.addPrimitiveSlot(targetIndex));
        } else if (internalClass == DecimalData.class) {
            int precision = LogicalTypeChecks.getPrecision(RowDataAccess.unwrapDistinctType(type));
            int scale = LogicalTypeChecks.getScale(RowDataAccess.unwrapDistinctType(type));
            return (struct, row) ->
                    addDecimal(
                            (BytesVector) struct.selectChild(targetIndex),
                            row.getDecimal(sourceIndex, precision, scale));
        } else if (internalClass == TimestampData.class) {
            int precision = LogicalTypeChecks.getPrecision(RowDataAccess.unwrapDistinctType(type));
            return (struct, row) ->
                    addTimestamp(
                            (FixedVector) struct.selectChild(targetIndex),
                            row.getTimestamp(sourceIndex, precision));
        }
        return null;
    }

    private static Encoder.Writer<StructVector, RowData> createPrimitiveWriter(
            Class<?> internalClass, int sourceIndex, int slotOffset) {
        if (internalClass == Boolean.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getBoolean(sourceIndex));
        } else if (internalClass == Byte.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getByte(sourceIndex));
        } else if (internalClass == Short.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getShort(sourceIndex));
        } else if (internalClass == Integer.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getInt(sourceIndex));
        } else if (internalClass == Long.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getLong(sourceIndex));
        } else if (internalClass == Float.class) {
            return (struct, row) -> struct.stage(slotOffset, row.getFloat(sourceIndex));
        }
        return (struct, row) -> struct.stage(slotOffset, row.getDouble(sourceIndex));
    }

    private static Encoder createArrayEncoder(LogicalType itemType) {
        Encoder itemEncoder = createValueEncoder(itemType);
        Encoder.Writer<Vector, ArrayData> itemsWriter = createItemsWriter(itemType, itemEncoder);
        return ContainerEncoders.create(
                itemEncoder,
                null,
                (ListVector list, ArrayData array) -> {
                    itemsWriter.write(list.items, array);
                    list.endList();
                });
    }

    private static Encoder createMapEncoder(LogicalType keyType, LogicalType valueType) {
        Encoder keyEncoder = createValueEncoder(keyType);
        Encoder valueEncoder = createValueEncoder(valueType);
        Encoder.Writer<Vector, ArrayData> keysWriter = createItemsWriter(keyType, keyEncoder);
        Encoder.Writer<Vector, ArrayData> valuesWriter = createItemsWriter(valueType, valueEncoder);
        return ContainerEncoders.create(
                keyEncoder,
                valueEncoder,
                (ListVector list, MapData map) -> {
                    keysWriter.write(list.items, map.keyArray());
                    valuesWriter.write(list.values, map.valueArray());
                    if (list.items.length != list.values.length) {
                        throw new UnsupportedValueException(
                                "the map has different numbers of keys ("
                                        + map.keyArray().size()
                                        + ") and values ("
                                        + map.valueArray().size()
                                        + ")");
                    }
                    list.endList();
                });
    }

    private static Encoder.Writer<Vector, ArrayData> createItemsWriter(
            LogicalType type, Encoder encoder) {
        ArrayData.ElementGetter getter = RowDataAccess.createElementGetter(type);
        Encoder.Writer<Vector, Object> writer = encoder.writer;
        boolean isText = encoder == TEXT;
        return (vector, array) -> {
            if (isText
                    && array instanceof BinaryArrayData
                    && BinaryRows.tryAddStrings((BytesVector) vector, (BinaryArrayData) array)) {
                return;
            }
            for (int i = 0, size = array.size(); i < size; i++) {
                if (isText && !array.isNullAt(i)) {
                    StringDataWriter.addString((BytesVector) vector, array.getString(i));
                } else {
                    Encoder.putNullable(writer, vector, getter.getElementOrNull(array, i));
                }
            }
        };
    }

    private static void addDecimal(BytesVector vector, DecimalData value) {
        if (value.isCompact()) {
            vector.addDecimal(value.toUnscaledLong(), value.scale());
        } else {
            vector.addDecimal(value.toBigDecimal());
        }
    }

    private static void addTimestamp(FixedVector vector, TimestampData value) {
        ScalarEncoders.addEpochMillis(vector, value.getMillisecond(), value.getNanoOfMillisecond());
    }
}
