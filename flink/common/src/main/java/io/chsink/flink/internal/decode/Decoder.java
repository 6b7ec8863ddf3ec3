package io.chsink.flink.internal.decode;

import java.util.function.Function;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/** The SQL type to request for a Java type, and the conversion of its values to that Java type. */
final class Decoder {
    interface ElementReader {
        Object readElement(ArrayData array, int index);
    }

    final LogicalType type;
    private final Function<Object, Object> conversion;
    private final Object nullValue;

    /** {@code conversion} receives Flink's internal representation of a value, and never null. */
    <S> Decoder(LogicalType type, Class<S> internalClass, Function<S, Object> conversion) {
        this(type, value -> conversion.apply(internalClass.cast(value)), (Object) null);
    }

    private Decoder(LogicalType type, Function<Object, Object> conversion, Object nullValue) {
        this.type = type;
        this.conversion = conversion;
        this.nullValue = nullValue;
    }

    /** For a type whose internal representation is the Java value. */
    static Decoder createIdentity(LogicalType type) {
        return new Decoder(type, Object.class, value -> value);
    }

    /** Makes the engine reject a NULL. */
    Decoder toNotNull() {
        return new Decoder(type.copy(false), conversion, nullValue);
    }

    /** Applies {@code wrapper} to each decoded value, including null. */
    Decoder wrap(Function<Object, Object> wrapper) {
        return new Decoder(type, conversion.andThen(wrapper), wrapper.apply(nullValue));
    }

    /** It captures no {@code this}, whose fields the JIT compiler would not treat as constants. */
    Function<Object, Object> createDecoding() {
        Function<Object, Object> capturedConversion = conversion;
        Object capturedNullValue = nullValue;
        return value -> value == null ? capturedNullValue : capturedConversion.apply(value);
    }

    Function<RowData, Object> createFieldReader(int fieldIndex) {
        RowData.FieldGetter getter = RowData.createFieldGetter(type, fieldIndex);
        Function<Object, Object> decoding = createDecoding();
        return row -> decoding.apply(getter.getFieldOrNull(row));
    }

    ElementReader createElementReader() {
        ArrayData.ElementGetter getter = ArrayData.createElementGetter(type);
        Function<Object, Object> decoding = createDecoding();
        return (array, index) -> decoding.apply(getter.getElementOrNull(array, index));
    }
}
