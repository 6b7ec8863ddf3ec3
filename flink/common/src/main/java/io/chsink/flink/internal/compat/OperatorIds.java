package io.chsink.flink.internal.compat;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;

/**
 * Keeps the operator ids that a job has when its sinks do not key their input.
 *
 * <p>Flink derives the id of an operator without a uid from its chained outputs and its inputs'
 * ids. Keying unchains the writer, which would orphan the state of the operator before it and of
 * everything downstream of that. Those operators get a uid that hashes to their unkeyed id.
 *
 * <p>setUidHash is not enough, because Flink stores new state under the generated id. A job could
 * then not restore after a submission in which the client could not read the table, and did not
 * key. OperatorIdsTest asserts the ids for random jobs.
 */
@Internal
public final class OperatorIds {
    private OperatorIds() {}

    /** {@code wasForwardEdge} selects the edges that were forward edges before keying. */
    public static void preserve(StreamGraph graph, Predicate<StreamEdge> wasForwardEdge) {
        Map<StreamEdge, StreamPartitioner<?>> partitioners = new IdentityHashMap<>();
        graph.getStreamNodes().stream()
                .flatMap(node -> node.getInEdges().stream())
                .filter(wasForwardEdge)
                .forEach(edge -> partitioners.put(edge, edge.getPartitioner()));
        partitioners.keySet().forEach(edge -> edge.setPartitioner(new ForwardPartitioner<>()));
        Map<Integer, byte[]> expectedIds = generateIds(graph);
        partitioners.forEach(StreamEdge::setPartitioner);

        // A uid can change the order in which Flink visits other nodes, and thereby their ids.
        List<StreamNode> changedNodes;
        do {
            changedNodes = findChangedNodes(graph, expectedIds);
            for (StreamNode node : changedNodes) {
                String uid = Murmur3Preimage.find(expectedIds.get(node.getId()));
                graph.setTransformationUID(node.getId(), uid);
            }
        } while (!changedNodes.isEmpty());
    }

    /** Returns the id of the operator {@code nodeId}, as {@link MetricVariables} gives it. */
    public static String getOperatorId(StreamGraph graph, int nodeId) {
        return new OperatorID(generateIds(graph).get(nodeId)).toString();
    }

    private static List<StreamNode> findChangedNodes(
            StreamGraph graph, Map<Integer, byte[]> expectedIds) {
        Map<Integer, byte[]> ids = generateIds(graph);
        return graph.getStreamNodes().stream()
                .filter(node -> node.getTransformationUID() == null)
                .filter(
                        node ->
                                !Arrays.equals(
                                        ids.get(node.getId()), expectedIds.get(node.getId())))
                .collect(Collectors.toList());
    }

    private static Map<Integer, byte[]> generateIds(StreamGraph graph) {
        return new StreamGraphHasherV2().traverseStreamGraphAndGenerateHashes(graph);
    }
}
