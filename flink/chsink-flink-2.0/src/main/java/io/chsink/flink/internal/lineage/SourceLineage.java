package io.chsink.flink.internal.lineage;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.streaming.api.lineage.LineageDataset;
import org.apache.flink.streaming.api.lineage.LineageVertex;
import org.apache.flink.streaming.api.lineage.LineageVertexProvider;
import org.apache.flink.streaming.api.lineage.SourceLineageVertex;

/** Reports the lineage of a bounded source. Each jar has its own version of this interface. */
@Internal
public interface SourceLineage extends LineageVertexProvider {
    List<LineageTable> getLineageTables();

    @Override
    default LineageVertex getLineageVertex() {
        List<LineageDataset> datasets = TableDataset.fromTables(getLineageTables());
        return new SourceLineageVertex() {
            @Override
            public List<LineageDataset> datasets() {
                return datasets;
            }

            @Override
            public Boundedness boundedness() {
                return Boundedness.BOUNDED;
            }
        };
    }
}
