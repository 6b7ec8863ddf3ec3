package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeMemory;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Map;

/** The encoders of collections, arrays and maps. */
public final class ContainerEncoders {
    private ContainerEncoders() {}

    /**
     * Creates an encoder of lists, or of maps if {@code valueEncoderOrNull} is set. {@code writer}
     * must call {@link ListVector#endList}.
     */
    public static <T> Encoder create(
            Encoder itemEncoder, Encoder valueEncoderOrNull, Encoder.Writer<ListVector, T> writer) {
        return new Encoder(
                context -> new ListVector(context, itemEncoder, valueEncoderOrNull), writer);
    }

    public static Encoder forCollection(Encoder itemEncoder) {
        Encoder.Writer<Vector, Object> writer = itemEncoder.writer;
        return create(
                itemEncoder,
                null,
                (ListVector list, Object value) -> {
                    if (value instanceof ArrayList) {
                        ArrayList<?> items = (ArrayList<?>) value;
                        for (int i = 0; i < items.size(); i++) {
                            putItem(writer, list.items, items.get(i));
                        }
                    } else {
                        for (Object element : (Collection<?>) value) {
                            putItem(writer, list.items, element);
                        }
                    }
                    list.endList();
                });
    }

    public static Encoder forObjectArray(Encoder itemEncoder) {
        Encoder.Writer<Vector, Object> writer = itemEncoder.writer;
        return create(
                itemEncoder,
                null,
                (ListVector list, Object[] items) -> {
                    for (Object element : items) {
                        putItem(writer, list.items, element);
                    }
                    list.endList();
                });
    }

    /** The most common item types get a direct call, which the JIT compiler can inline. */
    private static void putItem(Encoder.Writer<Vector, Object> writer, Vector items, Object item) {
        if (writer == ScalarEncoders.TEXT.writer && item != null) {
            ((BytesVector) items).addText((String) item);
        } else if (writer == ScalarEncoders.INT.writer && item != null) {
            ((FixedVector) items).add((int) (Integer) item);
        } else if (writer == ScalarEncoders.LONG.writer && item != null) {
            ((FixedVector) items).add((long) (Long) item);
        } else {
            Encoder.putNullable(writer, items, item);
        }
    }

    public static Encoder forPrimitiveArray(Class<?> arrayClass) {
        long baseOffset = NativeMemory.getArrayBaseOffset(arrayClass);
        Encoder itemEncoder = ScalarEncoders.findEncoder(arrayClass.getComponentType());
        return new Encoder(
                context -> {
                    ListVector list = new ListVector(context, itemEncoder, null);
                    list.hasNullableItems = false;
                    return list;
                },
                (ListVector list, Object items) -> {
                    ((FixedVector) list.items)
                            .addAll(arrayClass.cast(items), baseOffset, Array.getLength(items));
                    list.endList();
                });
    }

    public static Encoder forMap(Encoder keyEncoder, Encoder valueEncoder) {
        Encoder.Writer<Vector, Object> keyWriter = keyEncoder.writer;
        Encoder.Writer<Vector, Object> valueWriter = valueEncoder.writer;
        return create(
                keyEncoder,
                valueEncoder,
                (ListVector list, Map<?, ?> entries) -> {
                    for (Map.Entry<?, ?> entry : entries.entrySet()) {
                        Encoder.putNullable(keyWriter, list.items, entry.getKey());
                        Encoder.putNullable(valueWriter, list.values, entry.getValue());
                    }
                    list.endList();
                });
    }
}
