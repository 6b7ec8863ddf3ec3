package io.chsink.flink.internal.vector;

/**
 * A vector of lists, or of maps if {@link #values} is set. Add the items, then call {@link
 * #endList}.
 */
public final class ListVector extends Vector {
    public final Vector items;
    public final Vector values;
    private final VectorContext.ChunkState chunkState;
    private int itemCount;

    /** False for an array of primitives. */
    boolean hasNullableItems = true;

    ListVector(VectorContext context, Encoder itemEncoder, Encoder valueEncoderOrNull) {
        super(context, 4);
        VectorContext childContext = context.createChildContext();
        this.items = itemEncoder.newVector(childContext);
        values = valueEncoderOrNull == null ? null : valueEncoderOrNull.newVector(childContext);
        chunkState = context.chunkState;
    }

    public void endList() {
        int endOffset = items.length;
        addEndOffset(endOffset);
        chunkState.rowBytes +=
                (long) (endOffset - itemCount)
                        * (values == null ? 1 : 2)
                        * VectorContext.ChunkState.VALUE_BYTES;
        itemCount = endOffset;
    }

    @Override
    public void addPlaceholder() {
        endList();
    }

    @Override
    public void truncate(int newLength) {
        itemCount = getStartOffset(newLength);
        items.truncate(itemCount);
        if (values != null) {
            values.truncate(itemCount);
        }
        super.truncate(newLength);
    }

    @Override
    public void clear(boolean shouldFree) {
        itemCount = 0;
        items.clear(shouldFree);
        if (values != null) {
            values.clear(shouldFree);
        }
        super.clear(shouldFree);
    }

    @Override
    public ArrowExport.Node export(ArrowExport exporter) {
        if (values == null) {
            return createNode(exporter, "+l", getOffsetsAddress())
                    .addChild("item", items.export(exporter).withNullable(hasNullableItems));
        }
        ArrowExport.Node entries =
                exporter.createNode("+s", itemCount, 0, 0L)
                        .addChild("key", items.export(exporter))
                        .addChild("value", values.export(exporter));
        return createNode(exporter, "+m", getOffsetsAddress()).addChild("entries", entries);
    }
}
