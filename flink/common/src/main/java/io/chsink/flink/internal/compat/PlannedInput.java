package io.chsink.flink.internal.compat;

import java.util.Arrays;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.types.RowKind;

/**
 * Reads what the planner knows about a sink's input, which no API exposes: from private fields of
 * the plan node that the ProviderContext references, and from operator names.
 * PlannerAssumptionsTest asserts both.
 */
@Internal
public final class PlannedInput {
    private static final String SINK_NODE_CLASS =
            "org.apache.flink.table.planner.plan.nodes.exec.stream.StreamExecSink";

    private PlannedInput() {}

    /**
     * Whether each change replaces or deletes the only row of its primary key: the query only
     * inserts, or its upsert key is within {@code primaryKey}.
     */
    public static boolean isUpsertStream(ProviderContext context, int[] primaryKey) {
        var mode = (ChangelogMode) readSinkNodeField(context, "inputChangelogMode");
        return mode != null
                && (mode.containsOnly(RowKind.INSERT)
                        || isWithin(getUpsertKey(context), primaryKey));
    }

    /** The kinds that reach the sink. A compiled plan has them too. */
    public static Set<RowKind> getRowKinds(ProviderContext context) {
        var mode = (ChangelogMode) readSinkNodeField(context, "inputChangelogMode");
        return mode != null ? mode.getContainedKinds() : Set.of(RowKind.INSERT);
    }

    /** Field indexes; none if the query has no upsert key. */
    public static int[] getUpsertKey(ProviderContext context) {
        var upsertKey = (int[]) readSinkNodeField(context, "inputUpsertKey");
        return upsertKey != null ? upsertKey : new int[0];
    }

    /** Returns null in a batch plan. */
    private static Object readSinkNodeField(ProviderContext context, String name) {
        try {
            Class<?> type =
                    Class.forName(SINK_NODE_CLASS, false, context.getClass().getClassLoader());
            Object node = FlinkInternals.findField(context, type, 0);
            return node != null ? FlinkInternals.getField(type, name).get(node) : null;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(
                    "Cannot read the query's upsert key in this Flink version.", e);
        }
    }

    /**
     * Whether {@code input} comes from Flink's upsert materializer. An operator that sets
     * timestamps may follow that.
     */
    public static boolean isMaterialized(Transformation<?> input) {
        boolean setsTimestamps = input.getName().startsWith("StreamRecordTimestampInserter");
        Transformation<?> producer = setsTimestamps ? input.getInputs().get(0) : input;
        return producer.getName().startsWith("SinkMaterializer");
    }

    /** An empty {@code upsertKey} means that the query has none. */
    private static boolean isWithin(int[] upsertKey, int[] primaryKey) {
        return upsertKey.length > 0
                && Arrays.stream(upsertKey)
                        .allMatch(field -> Arrays.stream(primaryKey).anyMatch(key -> key == field));
    }
}
