package io.chsink.flink.internal.source;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.chsink.flink.internal.jni.NativeSource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;

/** The rows of one planned split that are not emitted yet. Any subtask can read them. */
@Internal
public final class ScanSplit implements SourceSplit {
    private static final int FORMAT_VERSION = 1;

    private final int index;

    /** The engine's description of the rows, which has its own format version. */
    final byte[] range;

    /** 0 if it is unknown. */
    final long estimatedRowCount;

    private ScanSplit(int index, byte[] range, long estimatedRowCount) {
        this.index = index;
        this.range = range;
        this.estimatedRowCount = estimatedRowCount;
    }

    static List<ScanSplit> planSplits(ReadSpec spec, int parallelism) throws IOException {
        try (NativeSource source = spec.openSource()) {
            List<ScanSplit> splits = new ArrayList<>();
            for (byte[][] cells : source.planSplits(parallelism)) {
                long rowCount = Long.parseLong(new String(cells[1], US_ASCII));
                splits.add(new ScanSplit(splits.size(), cells[0], rowCount));
            }
            return splits;
        }
    }

    @Override
    public String splitId() {
        return Integer.toString(index);
    }

    /** Omits the range, which contains values of the table. */
    @Override
    public String toString() {
        return "split " + index;
    }

    ScanSplit withRemainder(byte[] remainder, int emittedRowCount) {
        return new ScanSplit(index, remainder, Math.max(0, estimatedRowCount - emittedRowCount));
    }

    void writeTo(DataOutputView out) throws IOException {
        out.writeInt(index);
        out.writeLong(estimatedRowCount);
        out.writeInt(range.length);
        out.write(range);
    }

    static ScanSplit readFrom(DataInputView in) throws IOException {
        int index = in.readInt();
        long estimatedRowCount = in.readLong();
        byte[] range = new byte[in.readInt()];
        in.readFully(range);
        return new ScanSplit(index, range, estimatedRowCount);
    }

    /** The base class of the serializers of a split, and of the enumerator's state. */
    abstract static class VersionedSerializer<T> implements SimpleVersionedSerializer<T> {
        abstract void writeValue(T value, DataOutputView out) throws IOException;

        abstract T readValue(DataInputView in) throws IOException;

        @Override
        public int getVersion() {
            return FORMAT_VERSION;
        }

        @Override
        public byte[] serialize(T value) throws IOException {
            DataOutputSerializer out = new DataOutputSerializer(256);
            writeValue(value, out);
            return out.getCopyOfBuffer();
        }

        @Override
        public T deserialize(int version, byte[] bytes) throws IOException {
            if (version != FORMAT_VERSION) {
                throw new IOException(
                        "The source's state has format "
                                + version
                                + ", which needs a newer chsink.");
            }
            return readValue(new DataInputDeserializer(bytes));
        }
    }

    static final class Serializer extends VersionedSerializer<ScanSplit> {
        @Override
        void writeValue(ScanSplit split, DataOutputView out) throws IOException {
            split.writeTo(out);
        }

        @Override
        ScanSplit readValue(DataInputView in) throws IOException {
            return readFrom(in);
        }
    }
}
