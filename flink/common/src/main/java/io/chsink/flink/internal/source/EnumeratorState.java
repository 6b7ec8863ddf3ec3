package io.chsink.flink.internal.source;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** The checkpoint of a {@link ScanEnumerator}. */
@Internal
public final class EnumeratorState {
    static final EnumeratorState INITIAL = new EnumeratorState(false, List.of());

    /** A second plan could overlap the splits that were assigned from the first. */
    final boolean isPlanned;

    final List<ScanSplit> unassignedSplits;

    EnumeratorState(boolean isPlanned, List<ScanSplit> unassignedSplits) {
        this.isPlanned = isPlanned;
        this.unassignedSplits = unassignedSplits;
    }

    static final class Serializer extends ScanSplit.VersionedSerializer<EnumeratorState> {
        @Override
        void writeValue(EnumeratorState state, DataOutputView out) throws IOException {
            out.writeBoolean(state.isPlanned);
            out.writeInt(state.unassignedSplits.size());
            for (ScanSplit split : state.unassignedSplits) {
                split.writeTo(out);
            }
        }

        @Override
        EnumeratorState readValue(DataInputView in) throws IOException {
            boolean isPlanned = in.readBoolean();
            List<ScanSplit> splits = new ArrayList<>();
            for (int count = in.readInt(); count > 0; count--) {
                splits.add(ScanSplit.readFrom(in));
            }
            return new EnumeratorState(isPlanned, splits);
        }
    }
}
