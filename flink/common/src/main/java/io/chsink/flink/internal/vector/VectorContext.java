package io.chsink.flink.internal.vector;

import io.chsink.flink.internal.memory.NativeBuffer;
import io.chsink.flink.internal.memory.UnsupportedValueException;

/** The state that the vectors of one chunk share, and one vector's nesting depth. */
public final class VectorContext {
    /**
     * The maximum depth of nested collections, arrays, maps and objects, excluding the record
     * itself.
     */
    public static final int MAX_NESTING_DEPTH = 30;

    /** The state that is common to all nesting levels. */
    public static final class ChunkState {
        /** The estimated size of a value, in addition to its string or binary data. */
        static final int VALUE_BYTES = 8;

        public final NativeBuffer.Accounting memory = new NativeBuffer.Accounting();

        /** The estimated size of the chunk's rows. */
        public long rowBytes;

        /** Set while a bad record is encoded again, for its dead letter. */
        public boolean allowsUnpairedSurrogates;
    }

    public final ChunkState chunkState;
    final EncoderResolver resolver;
    private final int depth;

    public VectorContext(EncoderResolver resolver) {
        this(new ChunkState(), resolver, -1);
    }

    private VectorContext(ChunkState chunkState, EncoderResolver resolver, int depth) {
        this.chunkState = chunkState;
        this.resolver = resolver;
        this.depth = depth;
    }

    VectorContext createChildContext() {
        if (depth == MAX_NESTING_DEPTH) {
            throw new UnsupportedValueException(
                    "the value has a reference cycle, or is nested more than "
                            + MAX_NESTING_DEPTH
                            + " levels deep");
        }
        return new VectorContext(chunkState, resolver, depth + 1);
    }

    /** Creates a buffer that counts toward the chunk's allocated memory. */
    NativeBuffer newBuffer() {
        return new NativeBuffer(chunkState.memory);
    }
}
