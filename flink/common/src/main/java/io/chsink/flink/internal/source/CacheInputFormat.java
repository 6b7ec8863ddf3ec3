package io.chsink.flink.internal.source;

import io.chsink.flink.internal.decode.RowBatch;
import io.chsink.flink.internal.jni.NativeSource;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.table.data.RowData;

/**
 * Loads Flink's full lookup cache, which accepts only an InputFormat, with one scan of all rows.
 */
@Internal
public final class CacheInputFormat extends GenericInputFormat<RowData>
        implements NonParallelInput {
    private static final long serialVersionUID = 1L;

    private final ReadSpec spec;
    private transient NativeSource source;

    /** Null after the last batch. */
    private transient RowBatch rows;

    public CacheInputFormat(ReadSpec spec) {
        this.spec = spec;
    }

    @Override
    public void open(GenericInputSplit split) throws IOException {
        source = spec.openSource();
        source.startScan(new byte[0], SplitFetcher.BATCH_ROW_COUNT);
        readBatch();
    }

    @Override
    public boolean reachedEnd() {
        return rows == null;
    }

    @Override
    public RowData nextRecord(RowData reuse) throws IOException {
        RowData row = rows.next();
        if (!rows.hasNext()) {
            readBatch();
        }
        return row;
    }

    private void readBatch() throws IOException {
        byte[][] batch = source.readBatch(new byte[1][]);
        rows = batch == null ? null : new RowBatch(batch, spec.rowType.getFieldCount());
    }

    @Override
    public void close() throws IOException {
        if (source != null) {
            source.close();
        }
    }
}
