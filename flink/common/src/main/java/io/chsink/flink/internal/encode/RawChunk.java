package io.chsink.flink.internal.encode;

import io.chsink.flink.internal.memory.UnsupportedValueException;
import io.chsink.flink.internal.vector.BytesVector;
import io.chsink.flink.internal.vector.VectorContext;
import java.io.IOException;

/** Records that are already in one of ClickHouse's formats, as String or byte[]. */
final class RawChunk<T> extends VectorChunk<T, BytesVector> {
    RawChunk(VectorContext context) {
        super(context, new BytesVector(context, "z", null));
    }

    @Override
    void appendRecord(T record) {
        if (record instanceof String) {
            root.addText((String) record);
        } else {
            root.addBytes((byte[]) record);
        }
    }

    @Override
    void exportRows(Target target) throws IOException {
        target.writeRaw(root.data.getAddress(), root.getOffsetsAddress(), root.length);
    }

    @Override
    BadRowException createBadRowException(T record, UnsupportedValueException error) {
        // A byte[] is rejected only for its size, which a dead letter could not hold either.
        return new BadRowException(
                error.getMessage(),
                record instanceof String ? escapeUnpairedSurrogates((String) record) : "");
    }

    /** Replaces each unpaired surrogate, which UTF-8 cannot encode, with its JSON escape. */
    private static String escapeUnpairedSurrogates(String text) {
        StringBuilder escaped = new StringBuilder();
        for (int codePoint : text.codePoints().toArray()) {
            if (Character.getType(codePoint) == Character.SURROGATE) {
                escaped.append("\\u").append(Integer.toHexString(codePoint));
            } else {
                escaped.appendCodePoint(codePoint);
            }
        }
        return escaped.toString();
    }
}
