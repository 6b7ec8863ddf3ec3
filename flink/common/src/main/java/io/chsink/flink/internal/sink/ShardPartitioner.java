package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.OperatorIds;
import io.chsink.flink.internal.compat.StreamGraphHook;
import io.chsink.flink.internal.compat.Transformations;
import io.chsink.flink.internal.encode.KeyValues;
import io.chsink.flink.internal.encode.Mapping;
import io.chsink.flink.internal.jni.Engine;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.ShardShuffle;
import io.chsink.flink.internal.jni.TableEngine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.flink.runtime.io.network.api.writer.SubtaskStateMapper;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * sink.shard-shuffle: sends each record to one of the few writers of its shard. The writers still
 * route every row themselves, so this affects only the size of their batches.
 */
final class ShardPartitioner<T> extends StreamPartitioner<T> {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(Engine.LOGGER_NAME);
    private static final String OPTION = "sink.shard-shuffle";

    /** Whether the writer would have a forward input edge without the shuffle. */
    final boolean replacesForwardEdge;

    private final SinkSpec<T> spec;
    private final RowFieldNames<T> rowFieldNames;
    private transient Map<String, ToIntFunction<T>> selectorsByTable;

    private ShardPartitioner(
            SinkSpec<T> spec, RowFieldNames<T> rowFieldNames, boolean replacesForwardEdge) {
        this.spec = spec;
        this.rowFieldNames = rowFieldNames;
        this.replacesForwardEdge = replacesForwardEdge;
    }

    /** Returns {@code input} itself unless the option is set and applies. */
    static <T> DataStream<T> shuffle(DataStream<T> input, SinkSpec<T> spec, boolean isBatchMode) {
        if (!spec.options.getOrDefault(OPTION, "").matches("(?i)true|1")) {
            return input;
        }
        if (spec.mapping.getKind() != Mapping.Kind.TYPED
                || input instanceof TombstonedStream
                || Transformations.isPartitionedByUser(input)) {
            LOG.warn(
                    "{} has no effect on {}, because its input is raw records, a keyed changelog or"
                            + " already partitioned.",
                    OPTION,
                    spec.options.get("table"));
            return input;
        }
        boolean isForward = Transformations.isForwardEdge(input.getTransformation());
        if (isForward && !isBatchMode) {
            StreamGraphHook.runAfterGeneration(
                    input.getExecutionEnvironment(),
                    graph -> OperatorIds.preserve(graph, KeyPartitioning::wasForwardEdge));
        }
        var partitioner =
                new ShardPartitioner<>(spec, new RowFieldNames<>(input.getType()), isForward);
        return new DataStream<>(
                input.getExecutionEnvironment(),
                new PartitionTransformation<>(input.getTransformation(), partitioner));
    }

    @Override
    public int selectChannel(SerializationDelegate<StreamRecord<T>> delegate) {
        if (numberOfChannels == 1) {
            return 0;
        }
        if (selectorsByTable == null) {
            selectorsByTable = new HashMap<>();
        }
        T record = delegate.getInstance().getValue();
        return selectorsByTable
                .computeIfAbsent(spec.selectTable(record), this::createSelector)
                .applyAsInt(rowFieldNames.addTo(record));
    }

    /** It runs in the task, because the client that builds the job may not reach the server. */
    private ToIntFunction<T> createSelector(String table) {
        try (Engine engine = spec.openEngine()) {
            ShardShuffle shuffle = new ShardShuffle(engine, table);
            List<ServerColumn> columns = engine.describeTable(null, table);
            ToIntFunction<T> primaryKeySelector = createPrimaryKeySelector(columns);
            if (primaryKeySelector != null && shuffle.getColumns().isEmpty()) {
                return primaryKeySelector;
            }
            KeyColumns key = KeyColumns.ofNames(spec, columns, shuffle.getColumns());
            int[] valueIndexes =
                    shuffle.getColumns().stream().mapToInt(key::findKeyIndex).toArray();
            Function<T, Object[]> reader = spec.mapping.newKeyReader(key);
            return record -> {
                Object[] values = reader.apply(record);
                Arrays.setAll(values, i -> KeyValues.normalize(values[i]));
                if (primaryKeySelector != null && !areScalars(values)) {
                    return primaryKeySelector.applyAsInt(record);
                }
                return shuffle.selectWriter(values, valueIndexes, numberOfChannels);
            };
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Selects the writer of a record whose shard is unknown, where round-robin would reorder the
     * rows of a key. Returns null if the table's engine does not depend on that order.
     */
    private ToIntFunction<T> createPrimaryKeySelector(List<ServerColumn> columns) {
        TableEngine engine = TableEngine.of(columns);
        if (engine == TableEngine.OTHER || engine.isCommutative()) {
            return null;
        }
        Function<T, Object[]> reader =
                spec.mapping.newKeyReader(KeyColumns.ofPrimaryKey(spec, columns));
        return record -> Math.floorMod(KeyValues.hash(reader.apply(record)), numberOfChannels);
    }

    /** Whether {@link ShardShuffle} can convert each of the normalized {@code values}. */
    private static boolean areScalars(Object[] values) {
        for (Object value : values) {
            if (!(value == null
                    || value instanceof Number
                    || value instanceof String
                    || value instanceof byte[]
                    || value instanceof UUID
                    || value instanceof Temporal
                    || value instanceof Boolean)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public StreamPartitioner<T> copy() {
        return new ShardPartitioner<>(spec, rowFieldNames, replacesForwardEdge);
    }

    /** Any writer can take any record, so in-flight records need no filter after a rescale. */
    @Override
    public SubtaskStateMapper getDownstreamSubtaskStateMapper() {
        return SubtaskStateMapper.ROUND_ROBIN;
    }

    @Override
    public boolean isPointwise() {
        return false;
    }

    @Override
    public String toString() {
        return "SHARD";
    }
}
