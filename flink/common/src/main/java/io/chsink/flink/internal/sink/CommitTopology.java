package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.Transformations;
import java.util.Collection;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/**
 * Adds the Commit operator to a job graph, and validates the checkpoint settings that staged
 * commits need.
 */
@Internal
public final class CommitTopology {
    /** Its constant moved between Flink releases. */
    private static final ConfigOption<Boolean> FINAL_CHECKPOINT =
            ConfigOptions.key("execution.checkpointing.checkpoints-after-tasks-finish")
                    .booleanType()
                    .defaultValue(true)
                    .withDeprecatedKeys(
                            "execution.checkpointing.checkpoints-after-tasks-finish.enabled");

    private CommitTopology() {}

    /** Rejects an exactly-once job that might never commit, or commit twice. */
    public static void checkCheckpointing(StreamExecutionEnvironment env) {
        checkCommitCheckpoints(env, "Exactly-once");
        if (!isBatchMode(env) && !FlinkCompat.hasExactlyOnceCheckpoints(env)) {
            throw new IllegalStateException(
                    "Exactly-once needs checkpoints that hold each record once. Set"
                            + " execution.checkpointing.mode=EXACTLY_ONCE.");
        }
    }

    /** Rejects a job that might never commit. {@code guarantee} names it in the message. */
    static void checkCommitCheckpoints(StreamExecutionEnvironment env, String guarantee) {
        if (isBatchMode(env)) {
            return;
        }
        if (!env.getCheckpointConfig().isCheckpointingEnabled()) {
            throw new IllegalStateException(
                    guarantee
                            + " needs checkpoints. Set execution.checkpointing.interval, or run"
                            + " a bounded job with execution.runtime-mode=BATCH.");
        }
        if (!hasFinalCheckpoint(env)) {
            throw new IllegalStateException(
                    guarantee
                            + " commits a job's last rows at its final checkpoint. Set "
                            + FINAL_CHECKPOINT.key()
                            + ".enabled=true.");
        }
    }

    static boolean hasFinalCheckpoint(StreamExecutionEnvironment env) {
        return env.getConfiguration().get(FINAL_CHECKPOINT);
    }

    public static DataStream<CommittableMessage<byte[]>> addCommitOperator(
            DataStream<CommittableMessage<byte[]>> committables, SinkSpec<?> spec) {
        boolean isBatchMode = isBatchMode(committables.getExecutionEnvironment());
        var commitOperator =
                committables
                        .flatMap(new CommitFunction(spec, isBatchMode), committables.getType())
                        .name("Commit");
        // Flink prefixes a uid here with the sink's, and refuses one if the sink has none.
        return Transformations.hasSinkUid(committables)
                ? commitOperator.uid("chsink-commit")
                : commitOperator;
    }

    /** Flink requires a committer, but {@link CommitFunction} passes it no committables. */
    static Committer<byte[]> createNoOpCommitter() {
        return new Committer<>() {
            @Override
            public void commit(Collection<CommitRequest<byte[]>> requests) {
                if (!requests.isEmpty()) {
                    throw new IllegalStateException(
                            "This state holds another sink's uncommitted transactions. Stop that"
                                    + " sink with a savepoint, then give this one a new uid.");
                }
            }

            @Override
            public void close() {}
        };
    }

    static boolean isBatchMode(StreamExecutionEnvironment env) {
        RuntimeExecutionMode mode = env.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
        if (mode != RuntimeExecutionMode.AUTOMATIC) {
            return mode == RuntimeExecutionMode.BATCH;
        }
        return env.getTransformations().stream()
                .flatMap(transformation -> transformation.getTransitivePredecessors().stream())
                .filter(WithBoundedness.class::isInstance)
                .map(source -> ((WithBoundedness) source).getBoundedness())
                .allMatch(Boundedness.BOUNDED::equals);
    }
}
