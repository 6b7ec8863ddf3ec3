package io.chsink.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.chsink.flink.testing.Cluster;
import io.chsink.flink.testing.Database;
import io.chsink.flink.testing.Jobs;
import io.chsink.flink.testing.NumberSource;
import io.chsink.flink.testing.NumberedRow;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.connector.base.sink.writer.AsyncSinkWriterStateSerializer;
import org.apache.flink.connector.base.sink.writer.BufferedRequestState;
import org.apache.flink.connector.base.sink.writer.RequestEntryWrapper;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The official connector keeps its unsent rows in the state of Flink's AsyncSinkBase. */
class OfficialSavepointTest {
    @RegisterExtension final Database db = new Database();
    @TempDir Path directory;

    private void restoreFromSavepoint(List<RequestEntryWrapper<String>> unsentRows)
            throws Exception {
        NumberedRow.createTable(db, "t", 0);
        NumberSource numbers = new NumberSource(directory);
        byte[] state =
                SimpleVersionedSerialization.writeVersionAndSerialize(
                        new RowSerializer(), new BufferedRequestState<>(unsentRows));
        var firstEnv = Cluster.createEnv();
        numbers.createStream(firstEnv).map(new WriterWithState(state)).uid("sink");
        var restoredEnv =
                Cluster.createEnv(
                        Cluster.getRestoreOptions(
                                Jobs.stopWithSavepoint(firstEnv.executeAsync(), directory)));

        numbers.finishAt(5);
        var sink = db.createSinkBuilder(NumberedRow.class, "t").build();
        numbers.createStream(restoredEnv).map(NumberedRow::of).sinkTo(sink).uid("sink");
        restoredEnv.execute();
    }

    @Test
    void rejectsSavepointWithUnsentRows() {
        var row = new RequestEntryWrapper<>("1,a", 3);
        assertThatThrownBy(() -> restoreFromSavepoint(List.of(row, row)))
                .rootCause()
                .hasMessageContainingAll("2 unsent rows", "flink stop --drain");
        assertThat(db.queryLong("SELECT count() FROM t")).isZero();
    }

    @Test
    void restoresDrainedSavepoint() throws Exception {
        restoreFromSavepoint(List.of());
        assertThat(NumberedRow.countLost(db, "t", 5)).isZero();
    }

    private static final class RowSerializer extends AsyncSinkWriterStateSerializer<String> {
        @Override
        public int getVersion() {
            return 2;
        }

        @Override
        protected void serializeRequestToStream(String row, DataOutputStream out)
                throws IOException {
            out.writeUTF(row);
        }

        @Override
        protected String deserializeRequestFromStream(long size, DataInputStream in)
                throws IOException {
            return in.readUTF();
        }
    }

    /** Stores its state where Flink's sink writer operator does. */
    private static final class WriterWithState
            implements MapFunction<Long, Long>, CheckpointedFunction {
        private static final long serialVersionUID = 1L;
        private final byte[] state;
        private transient ListState<byte[]> listState;

        WriterWithState(byte[] state) {
            this.state = state;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            var descriptor =
                    new ListStateDescriptor<>(
                            "writer_raw_states", BytePrimitiveArraySerializer.INSTANCE);
            listState = context.getOperatorStateStore().getListState(descriptor);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            listState.update(List.of(state));
        }

        @Override
        public Long map(Long n) {
            return n;
        }
    }
}
