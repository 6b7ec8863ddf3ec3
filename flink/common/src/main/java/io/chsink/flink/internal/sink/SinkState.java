package io.chsink.flink.internal.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** A subtask's checkpoint state. It contains neither rows nor secrets. */
@Internal
public final class SinkState {
    /** All in one state element, so that rescaling keeps their order. */
    final List<byte[]> committables;

    /** The layouts of positional records, by target id. */
    final Map<String, RecordLayout> layouts;

    SinkState(List<byte[]> committables, Map<String, RecordLayout> layouts) {
        this.committables = committables;
        this.layouts = layouts;
    }

    /** It also receives the official connector's state, which has the same state name in Flink. */
    static final class Serializer implements SimpleVersionedSerializer<SinkState> {
        /** Chosen not to collide with other sinks' versions. */
        private static final int VERSION = 0x43480002;

        /** Release 0.1.0's, whose layouts have no deployment id. */
        private static final int VERSION_1 = 0x43480001;

        /** The state of a sink built on AsyncSinkBase starts with this, then a count of rows. */
        private static final long ASYNC_SINK_MARKER = -1;

        @Override
        public int getVersion() {
            return VERSION;
        }

        @Override
        public byte[] serialize(SinkState state) throws IOException {
            DataOutputSerializer out = new DataOutputSerializer(256);
            out.writeInt(state.committables.size());
            for (byte[] committable : state.committables) {
                writeBytes(out, committable);
            }
            out.writeInt(state.layouts.size());
            for (Map.Entry<String, RecordLayout> entry : state.layouts.entrySet()) {
                writeBytes(out, entry.getKey().getBytes(UTF_8));
                writeBytes(out, entry.getValue().text.getBytes(UTF_8));
                writeBytes(out, entry.getValue().deploymentId.getBytes(UTF_8));
            }
            return out.getCopyOfBuffer();
        }

        @Override
        public SinkState deserialize(int version, byte[] serialized) throws IOException {
            SinkState state = new SinkState(new ArrayList<>(), new HashMap<>());
            if (version != VERSION && version != VERSION_1) {
                requireDrained(version, ByteBuffer.wrap(serialized));
                return state;
            }
            DataInputDeserializer in = new DataInputDeserializer(serialized);
            for (int remainingCount = readSize(in); remainingCount > 0; remainingCount--) {
                state.committables.add(readBytes(in));
            }
            for (int remainingCount = readSize(in); remainingCount > 0; remainingCount--) {
                String targetId = new String(readBytes(in), UTF_8);
                String text = new String(readBytes(in), UTF_8);
                String deploymentId = version == VERSION_1 ? "" : new String(readBytes(in), UTF_8);
                state.layouts.put(targetId, new RecordLayout(text, deploymentId));
            }
            return state;
        }

        private static void writeBytes(DataOutputSerializer out, byte[] bytes) throws IOException {
            out.writeInt(bytes.length);
            out.write(bytes);
        }

        private static byte[] readBytes(DataInputDeserializer in) throws IOException {
            byte[] bytes = new byte[readSize(in)];
            in.readFully(bytes);
            return bytes;
        }

        private static int readSize(DataInputDeserializer in) throws IOException {
            int size = in.readInt();
            if (size < 0 || size > in.available()) {
                throw new IOException(
                        "The ClickHouse sink's state is damaged: expected a size of 0 to "
                                + in.available()
                                + ", but read "
                                + size
                                + ".");
            }
            return size;
        }

        private static void requireDrained(int version, ByteBuffer state) throws IOException {
            if (state.remaining() < Long.BYTES + Integer.BYTES
                    || state.getLong() != ASYNC_SINK_MARKER) {
                throw new IOException(
                        "This state (version "
                                + version
                                + ") was written by another sink or a newer chsink, and may hold"
                                + " unsent rows. Drain that sink, then give this one a new uid.");
            }
            int rowCount = state.getInt();
            if (rowCount != 0) {
                throw new IOException(
                        "This savepoint holds "
                                + rowCount
                                + " unsent rows of ClickHouse's own Flink connector, which chsink"
                                + " cannot send. Restore it with that connector, stop the job with"
                                + " `flink stop --drain`, and start chsink from the new"
                                + " savepoint.");
            }
        }
    }
}
