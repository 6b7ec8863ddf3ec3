package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeBuffer;
import io.chsink.flink.internal.memory.NativeMemory;
import io.chsink.flink.internal.memory.UnsupportedValueException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/**
 * A vector of values whose class is known only at run time: a dense union with one child per
 * encoder that the chunk uses. While all values have one encoder, no type ids or offsets are
 * written.
 */
public class UnionVector extends Vector {
    private static final int MAX_CHILDREN = 127; // Arrow's type ids are bytes
    private static final int FLUSH_CHILD_COUNT = 64;

    private final VectorContext context;
    private final Encoder declaredEncoder;
    private final List<Encoder> encoders = new ArrayList<>();
    private final List<Vector> children = new ArrayList<>();
    private final NativeBuffer childOffsets;

    /** The encoder of every value so far, or null once they differ. */
    private Encoder uniformEncoder;

    private Vector uniformChild;

    /** A NULL goes to the child of the previous value, so that the union stays uniform. */
    private Encoder nullEncoder;

    private Class<?> lastClass;
    private Encoder lastEncoder;

    /**
     * If {@code declaredEncoderOrNull} is set, each value is of its type, NULL or a DEFAULT marker.
     */
    public UnionVector(VectorContext context, Encoder declaredEncoderOrNull) {
        super(context, 1);
        this.context = context;
        declaredEncoder = declaredEncoderOrNull;
        nullEncoder = declaredEncoder == null ? ScalarEncoders.NULL : declaredEncoder;
        childOffsets = context.newBuffer();
    }

    public final void put(Object value) {
        if (declaredEncoder == null || value == null) {
            putByClass(value);
            return;
        }
        declaredEncoder.writer.write(selectChild(declaredEncoder), value);
        length++;
    }

    /** Adds null, or a value that need not be of the declared type. */
    public final void putByClass(Object value) {
        if (value == null) {
            addNull();
            return;
        }
        if (value.getClass() != lastClass) {
            if (context.resolver.tryPutByValue(this, value)) {
                return;
            }
            lastEncoder = context.resolver.getClassEncoder(value.getClass());
            lastClass = value.getClass();
        }
        Encoder encoder = lastEncoder;
        encoder.writer.write(selectChild(encoder), value);
        length++;
    }

    public final void addBoolean(boolean value) {
        ((FixedVector) selectChild(ScalarEncoders.BOOLEAN)).add(value);
        length++;
    }

    public final void addLong(long value) {
        ((FixedVector) selectChild(ScalarEncoders.LONG)).add(value);
        length++;
    }

    public final void addDouble(double value) {
        ((FixedVector) selectChild(ScalarEncoders.DOUBLE)).add(value);
        length++;
    }

    public final void addText(String value) {
        ((BytesVector) selectChild(ScalarEncoders.TEXT)).addText(value);
        length++;
    }

    /**
     * Returns the child for the next value. The caller adds it there, then increments {@code
     * length}.
     */
    public final Vector selectChild(Encoder encoder) {
        return encoder == uniformEncoder ? uniformChild : switchChild(encoder);
    }

    private Vector switchChild(Encoder encoder) {
        int typeId = encoders.indexOf(encoder);
        if (typeId < 0) {
            typeId = addChild(encoder);
        }
        if (encoder != ScalarEncoders.DEFAULT) {
            nullEncoder = encoder;
        }
        Vector child = children.get(typeId);
        if (length == 0) {
            uniformEncoder = encoder;
            uniformChild = child;
        } else {
            materializeTypeIds();
            setTypeIdAndOffset(length, typeId, child.length);
        }
        return child;
    }

    private int addChild(Encoder encoder) {
        if (children.size() == MAX_CHILDREN) {
            throw new UnsupportedValueException(
                    "the field has values of more than " + MAX_CHILDREN + " classes");
        }
        if (children.size() >= FLUSH_CHILD_COUNT) {
            // Forces a flush, so that no record is rejected for the classes of earlier records.
            context.chunkState.rowBytes += 1 << 20;
        }
        children.add(encoder.newVector(context));
        encoders.add(encoder);
        return children.size() - 1;
    }

    private void materializeTypeIds() {
        if (uniformEncoder != null) {
            int typeId = encoders.indexOf(uniformEncoder);
            for (int i = 0; i < length; i++) {
                setTypeIdAndOffset(i, typeId, i);
            }
            uniformEncoder = null;
        }
    }

    private void setTypeIdAndOffset(int index, int typeId, int childOffset) {
        NativeMemory.putByte(slots.reserve(index, 1), (byte) typeId);
        NativeMemory.putInt(childOffsets.reserve(4L * index, 4), childOffset);
    }

    @Override
    public final void addNull() {
        selectChild(nullEncoder).addNull();
        length++;
    }

    @Override
    public final void addPlaceholder() {
        selectChild(ScalarEncoders.DEFAULT).addPlaceholder();
        length++;
    }

    @Override
    public final void truncate(int newLength) {
        int[] childLengths = children.stream().mapToInt(child -> child.length).toArray();
        for (int i = length - 1; i >= newLength; i--) {
            childLengths[
                    uniformEncoder != null
                            ? encoders.indexOf(uniformEncoder)
                            : NativeMemory.getByte(slots.reserve(i, 1))]--;
        }
        for (int typeId = 0; typeId < childLengths.length; typeId++) {
            children.get(typeId).truncate(childLengths[typeId]);
        }
        length = Math.min(length, newLength);
    }

    @Override
    public final void clear(boolean shouldFree) {
        for (int typeId = children.size() - 1; typeId >= 0; typeId--) {
            boolean shouldRemove = shouldFree || children.get(typeId).length == 0;
            children.get(typeId).clear(shouldRemove);
            if (shouldRemove) {
                children.remove(typeId);
                encoders.remove(typeId);
            }
        }
        // The next chunk probably uses the same encoder, and then stays on the fast path.
        if (!encoders.contains(uniformEncoder)) {
            uniformEncoder = null;
            uniformChild = null;
        }
        releaseBuffer(childOffsets, 4L * length, shouldFree);
        super.clear(shouldFree);
    }

    @Override
    public final ArrowExport.Node export(ArrowExport exporter) {
        if (length == 0) {
            selectChild(declaredEncoder == null ? ScalarEncoders.DEFAULT : declaredEncoder);
        }
        if (uniformEncoder == null) {
            return exportDenseUnion(exporter);
        } else if (uniformEncoder == declaredEncoder) {
            return uniformChild.export(exporter);
        }
        // Exported as a union, so that a class that is incompatible with its column causes bad rows
        // instead of failing the job.
        NativeMemory.setMemory(slots.reserve(0, length), length, (byte) 0);
        return exporter.createNode("+us:0", length, 0, slots.getAddress())
                .addChild("", uniformChild.export(exporter));
    }

    private ArrowExport.Node exportDenseUnion(ArrowExport exporter) {
        StringJoiner format = new StringJoiner(",", "+ud:", "");
        List<Vector> usedChildren = new ArrayList<>();
        for (int typeId = 0; typeId < children.size(); typeId++) {
            if (children.get(typeId).length > 0) {
                format.add(Integer.toString(typeId));
                usedChildren.add(children.get(typeId));
            }
        }
        ArrowExport.Node node =
                exporter.createNode(
                        format.toString(),
                        length,
                        0,
                        slots.getAddress(),
                        childOffsets.getAddress());
        usedChildren.forEach(child -> node.addChild("", child.export(exporter)));
        return node;
    }
}
