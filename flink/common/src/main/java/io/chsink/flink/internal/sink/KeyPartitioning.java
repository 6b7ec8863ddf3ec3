package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.OperatorIds;
import io.chsink.flink.internal.compat.SingleSubtaskEdges;
import io.chsink.flink.internal.compat.StreamGraphHook;
import io.chsink.flink.internal.compat.Transformations;
import io.chsink.flink.internal.encode.Mapping;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends all changes of a key to one writer, because only a writer orders its own changes. */
final class KeyPartitioning<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);

    /** Whether the sink must partition its input. */
    enum Requirement {
        REQUIRED,
        NOT_REQUIRED,
        /** The writers then accept only inserts. */
        UNKNOWN
    }

    private final DataStream<T> input;
    private final SinkSpec<T> spec;

    /** At most one of these is set, once {@link #readColumns} has queried the server. */
    private List<ServerColumn> columns;

    private Throwable readError;

    KeyPartitioning(DataStream<T> input, SinkSpec<T> spec) {
        this.input = input;
        this.spec = spec;
    }

    Requirement getRequirement() {
        if (spec.mapping.getKind() != Mapping.Kind.TYPED
                || input instanceof KeyedStream
                || input instanceof TombstonedStream) {
            return Requirement.NOT_REQUIRED;
        }
        if (Transformations.isPartitionedByUser(input)) {
            return spec.isDeclaredChangelog && mayNeedKeyedState()
                    ? Requirement.REQUIRED
                    : Requirement.NOT_REQUIRED;
        }
        if (spec.isDeclaredChangelog) {
            return Requirement.REQUIRED;
        }
        if (!spec.acceptsChanges()) {
            return Requirement.NOT_REQUIRED;
        }
        return spec.tableSelector == null ? getTableRequirement() : Requirement.UNKNOWN;
    }

    /**
     * Uses keyBy only for keyed state. BATCH mode would sort it, and reorder a key's changes.
     *
     * <p>The writer's parallelism is known only once the stream graph is complete. If the shuffle
     * is then removed, the writer's operator id is added to {@code singleWriterIds}.
     */
    DataStream<T> partition(boolean isBatchMode, Set<String> singleWriterIds) {
        StreamExecutionEnvironment env = input.getExecutionEnvironment();
        boolean usesKeyedState = !isBatchMode && mayNeedKeyedState();
        var selector =
                new PrimaryKeySelector<>(
                        spec,
                        input.getType(),
                        Transformations.isForwardEdge(input.getTransformation()));
        if (!isBatchMode && selector.replacesForwardEdge) {
            // A chained writer would take its chain's max parallelism, which keyed state depends
            // on.
            boolean canRemoveShuffle =
                    !usesKeyedState && !SingleSubtaskEdges.allowsRescaling(env.getConfiguration());
            StreamGraphHook.runAfterGeneration(
                    env,
                    graph -> {
                        OperatorIds.preserve(graph, KeyPartitioning::wasForwardEdge);
                        if (canRemoveShuffle) {
                            removeShuffle(graph, selector, singleWriterIds);
                        }
                    });
        }
        if (usesKeyedState) {
            return input.keyBy(selector, Types.INT);
        }
        var partitioner =
                new KeyGroupStreamPartitioner<>(
                        selector, KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM);
        return new DataStream<>(
                env, new PartitionTransformation<>(input.getTransformation(), partitioner));
    }

    /** A stream of Row or RowData is a changelog only if its table can store updates. */
    private Requirement getTableRequirement() {
        if (!readColumns()) {
            LOG.warn(
                    "Cannot read the keys of {} from the client, so the sink does not key its"
                            + " input. Call setPrimaryKey for a changelog, or"
                            + " setExpectedRowKinds with no kinds for appends. {}",
                    spec.options.get("table"),
                    readError.getMessage());
            return Requirement.UNKNOWN;
        }
        TableEngine engine = TableEngine.of(columns);
        if (engine == TableEngine.OTHER || engine.isCommutative()) {
            return Requirement.NOT_REQUIRED;
        }
        // Most streams into a table without versions only append, and a shuffle would slow them.
        return columns.stream().anyMatch(column -> column.isVersion)
                        && columns.stream().anyMatch(column -> column.isInPrimaryKey)
                ? Requirement.REQUIRED
                : Requirement.UNKNOWN;
    }

    /** Whether the writer may be a {@link TombstoneWriter}. */
    private boolean mayNeedKeyedState() {
        return spec.allowsMovedRows()
                && (spec.tableSelector != null
                        || !readColumns()
                        || TombstoneWriter.isRequired(spec, columns));
    }

    /** Returns whether the client could read them. */
    private boolean readColumns() {
        if (columns == null && readError == null) {
            try {
                columns = spec.withOption("sink.max-retries", "0").describeTable(null);
            } catch (IOException | LinkageError e) {
                readError = e;
            }
        }
        return columns != null;
    }

    /** One subtask that feeds one writer already delivers each key's changes in order. */
    private static void removeShuffle(
            StreamGraph graph, PrimaryKeySelector<?> selector, Set<String> singleWriterIds) {
        for (StreamNode node : graph.getStreamNodes()) {
            for (StreamEdge edge : node.getInEdges()) {
                if (Transformations.findKeySelector(edge, PrimaryKeySelector.class) == selector
                        && SingleSubtaskEdges.isSingleSubtaskEdge(graph, edge)) {
                    SingleSubtaskEdges.makeForward(edge);
                    singleWriterIds.add(OperatorIds.getOperatorId(graph, node.getId()));
                }
            }
        }
    }

    /** Whether one of the sink's own shuffles has replaced a forward edge. */
    static boolean wasForwardEdge(StreamEdge edge) {
        if (edge.getPartitioner() instanceof ShardPartitioner) {
            return ((ShardPartitioner<?>) edge.getPartitioner()).replacesForwardEdge;
        }
        var selector = Transformations.findKeySelector(edge, PrimaryKeySelector.class);
        return selector != null && selector.replacesForwardEdge;
    }
}
