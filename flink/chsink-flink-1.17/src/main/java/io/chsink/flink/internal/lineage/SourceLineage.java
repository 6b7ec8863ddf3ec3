package io.chsink.flink.internal.lineage;

import java.util.List;
import org.apache.flink.annotation.Internal;

/** The Flink 1.x version of this interface. No 1.x release collects lineage from connectors. */
@Internal
public interface SourceLineage {
    List<LineageTable> getLineageTables();
}
