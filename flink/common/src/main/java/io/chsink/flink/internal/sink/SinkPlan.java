package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.MetricVariables;
import io.chsink.flink.internal.jni.ServerColumn;
import io.chsink.flink.internal.jni.TableEngine;
import java.io.IOException;
import java.io.Serializable;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.RowKind;

/**
 * Records the properties of a job while Flink builds its graph, and selects the writer from them.
 * Flink serializes the sink afterwards.
 */
final class SinkPlan implements Serializable {
    private static final long serialVersionUID = 1L;

    private boolean isBatchMode;

    /** Whether a completed checkpoint follows every row, also the last of a bounded input. */
    private boolean isEveryRowCheckpointed;

    private boolean hasExactlyOnceCheckpoints;

    /** Null if the job configures none. */
    private String checkpointDirectory;

    private boolean hasCheckpoints;

    /** Whether the sink could not determine whether its input needs keying. */
    private boolean hasUnkeyedInput;

    private boolean isInputPartitioned;
    private boolean lacksKeyedState;

    /** The ids of the writer operators whose input is not keyed, because they have one subtask. */
    private final HashSet<String> singleWriterIds = new HashSet<>();

    /** Null unless the writer is responsible for deleting moved rows. */
    private TypeSerializer<?> recordSerializer;

    /** Returns the stream that the writer reads. */
    <T> DataStream<T> prepareInput(DataStream<T> input, SinkSpec<T> spec) {
        StreamExecutionEnvironment env = input.getExecutionEnvironment();
        if (spec.isAfterCheckpoint()) {
            CommitTopology.checkCommitCheckpoints(env, SinkSpec.AFTER_CHECKPOINT);
        }
        isBatchMode = CommitTopology.isBatchMode(env);
        hasCheckpoints = !isBatchMode && env.getCheckpointConfig().isCheckpointingEnabled();
        isEveryRowCheckpointed = hasCheckpoints && CommitTopology.hasFinalCheckpoint(env);
        hasExactlyOnceCheckpoints = FlinkCompat.hasExactlyOnceCheckpoints(env);
        checkpointDirectory = FlinkCompat.getCheckpointDirectory(env);

        if (spec.allowsMovedRows() && !(input instanceof TombstonedStream)) {
            recordSerializer = FlinkCompat.createSerializer(input);
        }

        // Flink calls this again for each graph, and adds to the ids only after the last call.
        singleWriterIds.clear();
        var partitioning = new KeyPartitioning<>(input, spec);
        var requirement = partitioning.getRequirement();
        boolean isRequired = requirement == KeyPartitioning.Requirement.REQUIRED;
        DataStream<T> output =
                isRequired ? partitioning.partition(isBatchMode, singleWriterIds) : input;
        hasUnkeyedInput |= requirement == KeyPartitioning.Requirement.UNKNOWN;
        isInputPartitioned |= isRequired;
        lacksKeyedState |= isBatchMode || !(output instanceof KeyedStream);
        return ShardPartitioner.shuffle(output, spec, isBatchMode);
    }

    <T> FlinkCompat.Writer<T> createWriter(
            SinkSpec<T> configuredSpec, TaskContext task, Collection<SinkState> states)
            throws IOException {
        checkParallelism(task);
        SinkSpec<T> spec =
                hasUnkeyedInput && task.parallelism > 1
                        ? acceptOnlyInserts(configuredSpec)
                        : configuredSpec;
        boolean usesDefaultGuarantee =
                isEveryRowCheckpointed
                        && spec.acceptsChanges()
                        && !spec.options.containsKey(SinkSpec.GUARANTEE);
        boolean hasSelector = spec.tableSelector != null;
        List<ServerColumn> columns =
                !hasSelector && (usesDefaultGuarantee || recordSerializer != null)
                        ? spec.describeTable(null)
                        : List.of();
        String guarantee = usesDefaultGuarantee ? findDefaultGuarantee(spec, columns) : null;
        if (guarantee != null) {
            spec = spec.withOption(SinkSpec.GUARANTEE, guarantee);
        }
        // A default is known only now, when the job graph has no Commit operator.
        boolean commitsInWriter = guarantee != null || spec.isAfterCheckpoint();
        boolean deletesMovedRows =
                recordSerializer != null
                        && (hasSelector
                                ? spec.isDeclaredChangelog
                                : TombstoneWriter.isRequired(spec, columns));
        spec.readsPrimaryKey = deletesMovedRows || (isInputPartitioned && task.parallelism > 1);
        if (!deletesMovedRows) {
            return createTableWriter(spec, commitsInWriter, task, states);
        }
        if (!hasSelector && !spec.options.containsKey(SinkSpec.PRIMARY_KEY)) {
            // Only with a declared key does the engine reject a new job if the table has rows.
            List<String> primaryKey = KeyColumns.ofPrimaryKey(spec, columns).getNames();
            spec = spec.withOption(SinkSpec.PRIMARY_KEY, SinkSpec.formatNameList(primaryKey));
        }
        return new TombstoneWriter<>(
                spec,
                createStoredRows(task),
                innerSpec -> createTableWriter(innerSpec, commitsInWriter, task, states));
    }

    /** Returns null if the changelog needs no more than the engine's default. */
    private String findDefaultGuarantee(SinkSpec<?> spec, List<ServerColumn> columns) {
        if (TableEngine.of(columns).isAdditive()) {
            // A replay would count twice. Without exactly-once, the engine rejects a retraction.
            return spec.isDeclaredChangelog && hasExactlyOnceCheckpoints
                    ? SinkSpec.EXACTLY_ONCE
                    : null;
        }
        // A replay may not repeat a failed attempt's changes, and then never deletes that attempt's
        // rows. Flink does not report whether a stream has deletes, so the table decides.
        boolean canDeleteRows =
                spec.tableSelector != null
                        ? spec.isDeclaredChangelog
                        : columns.stream().anyMatch(column -> column.isDeleted);
        return canDeleteRows && !spec.ignoresDeletes() ? SinkSpec.AFTER_CHECKPOINT : null;
    }

    /** A cluster can rescale a job, by settings that its client did not see. */
    private void checkParallelism(TaskContext task) {
        if (task.parallelism > 1
                && singleWriterIds.contains(MetricVariables.getOperatorId(task.metrics))) {
            throw new SuppressRestartsException(
                    new IllegalStateException(
                            "The sink did not key its input, because the job was submitted with"
                                    + " parallelism 1, but it runs with parallelism "
                                    + task.parallelism
                                    + ", so an older change could win. Submit the job with that"
                                    + " parallelism, or with the cluster's jobmanager.scheduler or"
                                    + " pipeline.jobvertex-parallelism-overrides in its"
                                    + " configuration."));
        }
    }

    private <T> FlinkCompat.Writer<T> createTableWriter(
            SinkSpec<T> configuredSpec,
            boolean commitsInWriter,
            TaskContext task,
            Collection<SinkState> states)
            throws IOException {
        SinkSpec<T> spec = configuredSpec;
        if (commitsInWriter && !spec.options.containsKey(SinkSpec.STAGING_DIR)) {
            String directory = StagingDirectory.findForTask(checkpointDirectory, spec, task);
            spec = spec.withOption(SinkSpec.STAGING_DIR, directory);
        }
        if (spec.isExactlyOnce() && !commitsInWriter) {
            AfterCheckpointWriter.commitRestored(spec, task, states);
        }
        return commitsInWriter
                ? new AfterCheckpointWriter<>(spec, task, states, isBatchMode)
                : new ClickHouseWriter<>(spec, task, states);
    }

    @SuppressWarnings("unchecked")
    private <T> StoredRows<T> createStoredRows(TaskContext task) {
        var serializer = (TypeSerializer<T>) recordSerializer.duplicate();
        if (!lacksKeyedState && task.runtimeContext != null) {
            return StoredRows.inKeyedState(task.runtimeContext, serializer);
        }
        return hasCheckpoints ? StoredRows.unavailable() : StoredRows.onHeap(serializer);
    }

    private static <T> SinkSpec<T> acceptOnlyInserts(SinkSpec<T> spec) {
        var mapping = spec.mapping;
        return spec.withMapping(mapping.withRowKind(row -> requireInsert(mapping.getRowKind(row))));
    }

    private static RowKind requireInsert(RowKind kind) {
        if (kind == RowKind.INSERT) {
            return kind;
        }
        throw new SuppressRestartsException(
                new IllegalStateException(
                        "The sink received a row of kind "
                                + kind
                                + ", but could not key its input when the job was built, so an"
                                + " older change could win. Call setPrimaryKey on the builder."));
    }
}
