package io.chsink.flink.internal.source;

import io.chsink.flink.internal.decode.RecordDecoder;
import io.chsink.flink.internal.lineage.LineageTable;
import io.chsink.flink.internal.lineage.SourceLineage;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** The bounded, parallel scan that SQL and ClickHouseSource share. */
@Internal
public class ScanSource<T>
        implements Source<T, ScanSplit, EnumeratorState>, ResultTypeQueryable<T>, SourceLineage {
    private static final long serialVersionUID = 1L;

    private final ReadSpec spec;
    private final RecordDecoder<T> decoder;

    public ScanSource(ReadSpec spec, RecordDecoder<T> decoder) {
        this.spec = spec;
        this.decoder = decoder;
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public TypeInformation<T> getProducedType() {
        return decoder.typeInfo;
    }

    /** The tables of a query are not known. */
    @Override
    public List<LineageTable> getLineageTables() {
        return spec.options.containsKey(ReadSpec.QUERY)
                ? List.of()
                : LineageTable.fromOptions(spec.options);
    }

    @Override
    public SourceReader<T, ScanSplit> createReader(SourceReaderContext context) {
        return new ScanReader<>(spec, decoder.createConversion(), context);
    }

    @Override
    public SplitEnumerator<ScanSplit, EnumeratorState> createEnumerator(
            SplitEnumeratorContext<ScanSplit> context) {
        return restoreEnumerator(context, EnumeratorState.INITIAL);
    }

    @Override
    public SplitEnumerator<ScanSplit, EnumeratorState> restoreEnumerator(
            SplitEnumeratorContext<ScanSplit> context, EnumeratorState state) {
        return new ScanEnumerator(spec, context, state);
    }

    @Override
    public SimpleVersionedSerializer<ScanSplit> getSplitSerializer() {
        return new ScanSplit.Serializer();
    }

    @Override
    public SimpleVersionedSerializer<EnumeratorState> getEnumeratorCheckpointSerializer() {
        return new EnumeratorState.Serializer();
    }
}
