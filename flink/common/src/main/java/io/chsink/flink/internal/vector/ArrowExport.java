package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeMemory;
import io.chsink.flink.internal.memory.Utf8;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Builds the Arrow C Data Interface structs of vectors, for a 64-bit platform. The structs are
 * valid until {@link #close}.
 */
public final class ArrowExport implements AutoCloseable {
    private static final long ARROW_FLAG_NULLABLE = 2;

    /**
     * A non-NULL callback marks a struct as live. The engine only borrows structs, so never calls
     * it.
     */
    private static final long DUMMY_RELEASE_CALLBACK = 1;

    private static final int BLOCK_BYTES = 8192;

    /** An ArrowSchema and its ArrowArray. */
    public final class Node {
        private final String format;
        private final int length;
        private final int nullCount;
        private final long[] bufferAddresses;
        private final List<Node> children = new ArrayList<>(0);
        private String name = "";
        private String extensionName;
        private String comment = "";
        private boolean isNullable = true;

        private Node(String format, int length, int nullCount, long[] bufferAddresses) {
            this.format = format;
            this.length = length;
            this.nullCount = nullCount;
            this.bufferAddresses = bufferAddresses;
        }

        public Node withExtension(String nameOrNull) {
            extensionName = nameOrNull;
            return this;
        }

        public Node withNullable(boolean newIsNullable) {
            isNullable = newIsNullable;
            return this;
        }

        /** Sets the comment of the column that is created for this field. */
        public Node withComment(String newComment) {
            comment = newComment;
            return this;
        }

        public Node addChild(String childName, Node child) {
            child.name = childName;
            children.add(child);
            return this;
        }

        public long exportSchema() {
            long[] childAddresses = new long[children.size()];
            Arrays.setAll(childAddresses, i -> children.get(i).exportSchema());
            List<String> metadata = new ArrayList<>(0);
            if (extensionName != null) {
                metadata.addAll(List.of("ARROW:extension:name", extensionName));
            }
            if (!comment.isEmpty()) {
                metadata.addAll(List.of("comment", comment));
            }
            long metadataAddress = metadata.isEmpty() ? 0 : allocateMetadata(metadata);
            return allocateLongs(
                    allocateCString(format),
                    allocateCString(name),
                    metadataAddress,
                    isNullable ? ARROW_FLAG_NULLABLE : 0,
                    childAddresses.length,
                    allocateLongs(childAddresses),
                    0,
                    DUMMY_RELEASE_CALLBACK,
                    0);
        }

        public long exportArray() {
            long[] childAddresses = new long[children.size()];
            Arrays.setAll(childAddresses, i -> children.get(i).exportArray());
            return allocateLongs(
                    length,
                    nullCount,
                    0,
                    bufferAddresses.length,
                    childAddresses.length,
                    allocateLongs(bufferAddresses),
                    allocateLongs(childAddresses),
                    0,
                    DUMMY_RELEASE_CALLBACK,
                    0);
        }
    }

    private final List<Long> blockAddresses = new ArrayList<>();
    private long nextAddress;
    private long blockEndAddress;

    /**
     * Whether {@code name} round-trips as a UTF-8 C string. An empty name denotes a positional
     * field.
     */
    public static boolean isValidFieldName(String name) {
        return !name.isEmpty()
                && name.indexOf(0) < 0
                && StandardCharsets.UTF_8.newEncoder().canEncode(name);
    }

    public Node createNode(String format, int length, int nullCount, long... bufferAddresses) {
        return new Node(format, length, nullCount, bufferAddresses);
    }

    private long allocate(long byteCount) {
        long alignedByteCount = byteCount + 7 & ~7L;
        if (nextAddress + alignedByteCount >= blockEndAddress) {
            long blockBytes = Math.max(alignedByteCount, BLOCK_BYTES);
            nextAddress = NativeMemory.allocateMemory(blockBytes);
            blockEndAddress = nextAddress + blockBytes;
            blockAddresses.add(nextAddress);
        }
        nextAddress += alignedByteCount;
        return nextAddress - alignedByteCount;
    }

    private long allocateLongs(long... values) {
        long address = allocate(8L * values.length);
        for (int i = 0; i < values.length; i++) {
            NativeMemory.putLong(address + 8L * i, values[i]);
        }
        return address;
    }

    private long allocateCString(String text) {
        long address = allocate(3L * text.length() + Utf8.PADDING_BYTES);
        NativeMemory.putByte(address + Utf8.encode(text, address), (byte) 0);
        return address;
    }

    /** Layout: the int32 pair count, then each key and value with an int32 length prefix. */
    private long allocateMetadata(List<String> keysAndValues) {
        long maxBytes = 4;
        for (String text : keysAndValues) {
            maxBytes += 4 + 3L * text.length();
        }
        long address = allocate(maxBytes + Utf8.PADDING_BYTES);
        NativeMemory.putInt(address, keysAndValues.size() / 2);
        long cursor = address + 4;
        for (String text : keysAndValues) {
            int byteCount = Utf8.encode(text, cursor + 4);
            NativeMemory.putInt(cursor, byteCount);
            cursor += 4 + byteCount;
        }
        return address;
    }

    @Override
    public void close() {
        for (long blockAddress : blockAddresses) {
            NativeMemory.freeMemory(blockAddress);
        }
        blockAddresses.clear();
    }
}
