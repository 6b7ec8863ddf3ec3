package io.chsink.flink.internal.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;

/**
 * Removes the shuffle from edges that connect one subtask to one subtask. Flink chains no other
 * edge than a forward one, so it would serialize each record although there is only one receiver.
 * SingleWriterTest asserts the resulting chains.
 */
@Internal
public final class SingleSubtaskEdges {
    private SingleSubtaskEdges() {}

    /** Whether {@code config} lets Flink run a vertex at another parallelism than its graph has. */
    public static boolean allowsRescaling(ReadableConfig config) {
        return getText(config, "jobmanager.scheduler").equalsIgnoreCase("adaptive")
                || getText(config, "scheduler-mode").equalsIgnoreCase("reactive")
                || getText(config, "pipeline.jobvertex-parallelism-overrides").contains(":");
    }

    /** Whether {@code edge} is its target's only input, and both its ends have parallelism 1. */
    public static boolean isSingleSubtaskEdge(StreamGraph graph, StreamEdge edge) {
        StreamNode target = graph.getTargetVertex(edge);
        return target.getInEdges().size() == 1
                && target.getParallelism() == 1
                && graph.getSourceVertex(edge).getParallelism() == 1;
    }

    public static void makeForward(StreamEdge edge) {
        edge.setPartitioner(new ForwardPartitioner<>());
        // As the generator does for each forward edge, whose in-flight data cannot be rescaled.
        edge.setSupportsUnalignedCheckpoints(false);
    }

    /** By key, because the types of these options differ between Flink versions. */
    private static String getText(ReadableConfig config, String key) {
        return config.get(ConfigOptions.key(key).stringType().defaultValue(""));
    }
}
