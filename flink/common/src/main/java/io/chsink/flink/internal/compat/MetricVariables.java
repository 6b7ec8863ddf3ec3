package io.chsink.flink.internal.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;

/**
 * Reads an operator's identity from its metric group, the only source that all supported versions
 * give a sink writer. TaskAssumptionsTest asserts the names and formats of the variables.
 */
@Internal
public final class MetricVariables {
    private MetricVariables() {}

    /** Returns null outside a Flink task. */
    public static String getJobId(MetricGroup group) {
        return group.getAllVariables().get("<job_id>");
    }

    /** Returns the OperatorID in hexadecimal, or null outside a Flink task. */
    public static String getOperatorId(MetricGroup group) {
        return group.getAllVariables().get("<operator_id>");
    }

    /** A job's id can be fixed across submissions, and a sink can serve several operators. */
    public static String getSinkInstanceId(String sinkId, MetricGroup group) {
        return String.join("/", sinkId, getJobId(group), getOperatorId(group));
    }

    /** Returns 0 outside a Flink task. */
    public static int getSubtaskIndex(MetricGroup group) {
        return Integer.parseInt(group.getAllVariables().getOrDefault("<subtask_index>", "0"));
    }
}
