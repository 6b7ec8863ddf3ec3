package io.chsink.flink.internal.decode;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.binary.BinaryRowData;

/**
 * Iterates over the output of jni/binary_rows.c. Each row is a view of a heap array that is never
 * reused, so a row that Flink keeps without copying it stays valid, and retains that array.
 */
@Internal
public final class RowBatch {
    private static final int HEADER_BYTES = 8;

    private final byte[][] segments;
    private final int fieldCount;
    private int segmentIndex;

    /** The segment of the next row, as a row refers to it. Null after the last row. */
    private MemorySegment[] currentSegment;

    private int offset;

    /** No segment is empty. */
    public RowBatch(byte[][] segments, int fieldCount) {
        this.segments = segments;
        this.fieldCount = fieldCount;
        openSegment();
    }

    private void openSegment() {
        offset = 0;
        currentSegment =
                segmentIndex < segments.length
                        ? new MemorySegment[] {MemorySegmentFactory.wrap(segments[segmentIndex])}
                        : null;
    }

    public long getSizeInBytes() {
        return Arrays.stream(segments).mapToLong(segment -> segment.length).sum();
    }

    public boolean hasNext() {
        return currentSegment != null;
    }

    /** In a lookup's result, the index of the key that the next row matches. */
    public int getNextKeyIndex() {
        return currentSegment[0].getInt(offset + Integer.BYTES);
    }

    public BinaryRowData next() {
        int size = currentSegment[0].getInt(offset);
        BinaryRowData row = new BinaryRowData(fieldCount);
        row.pointTo(currentSegment, offset + HEADER_BYTES, size);
        offset += HEADER_BYTES + size;
        if (offset == currentSegment[0].size()) {
            segmentIndex++;
            openSegment();
        }
        return row;
    }
}
