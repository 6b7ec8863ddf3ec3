package io.chsink.flink.internal.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.streaming.runtime.partitioner.RebalancePartitioner;
import org.apache.flink.streaming.runtime.partitioner.RescalePartitioner;
import org.apache.flink.streaming.runtime.partitioner.ShufflePartitioner;

/**
 * Inspects Flink's internal Transformation and StreamPartitioner classes. OperatorIdsTest,
 * KeyPartitioningTest and ExactlyOnceTest assert the results.
 */
@Internal
public final class Transformations {
    private Transformations() {}

    /**
     * Whether {@code input} has no partitioner but forward. Chaining also requires equal
     * parallelisms, and no union of several streams.
     */
    public static boolean isForwardEdge(Transformation<?> input) {
        if (input instanceof SideOutputTransformation || input instanceof UnionTransformation) {
            return isForwardEdge(input.getInputs().get(0));
        }
        return !(input instanceof PartitionTransformation)
                || ((PartitionTransformation<?>) input).getPartitioner()
                        instanceof ForwardPartitioner;
    }

    /** As with forward, global or partitionCustom. */
    public static boolean isPartitionedByUser(DataStream<?> input) {
        if (!(input.getTransformation() instanceof PartitionTransformation)) {
            return false;
        }
        var partitioner = ((PartitionTransformation<?>) input.getTransformation()).getPartitioner();
        return !(partitioner instanceof RebalancePartitioner
                || partitioner instanceof RescalePartitioner
                || partitioner instanceof ShufflePartitioner);
    }

    /** Returns the key selector of an edge that is partitioned by a {@code type}, else null. */
    public static <S> S findKeySelector(StreamEdge edge, Class<S> type) {
        return FlinkInternals.findField(edge.getPartitioner(), type, 0);
    }

    /** Whether the sink has a uid. {@code committables} is the argument of addPreCommitTopology. */
    public static boolean hasSinkUid(DataStream<?> committables) {
        return committables.getTransformation().getInputs().get(0).getUid() != null;
    }
}
