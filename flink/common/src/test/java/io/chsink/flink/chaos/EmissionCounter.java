package io.chsink.flink.chaos;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.Row;

/**
 * Counts each row id in Flink's state, and writes one byte for each id to a file at the end of the
 * input. It needs parallelism 1.
 */
final class EmissionCounter extends AbstractStreamOperator<Void>
        implements OneInputStreamOperator<Row, Void> {
    private static final long serialVersionUID = 1L;

    private final String outputFile;
    private final int idCount;
    private transient ListState<byte[]> state;
    private transient byte[] counts;

    EmissionCounter(Path outputFile, int idCount) {
        this.outputFile = outputFile.toString();
        this.idCount = idCount;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        state =
                context.getOperatorStateStore()
                        .getListState(new ListStateDescriptor<>("counts", byte[].class));
        counts = context.isRestored() ? state.get().iterator().next() : new byte[idCount];
    }

    @Override
    public void processElement(StreamRecord<Row> record) {
        counts[record.getValue().<Integer>getFieldAs(0)]++;
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        state.update(List.of(counts));
    }

    @Override
    public void finish() throws Exception {
        Files.write(Path.of(outputFile), counts);
    }
}
