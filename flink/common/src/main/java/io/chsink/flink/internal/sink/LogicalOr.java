package io.chsink.flink.internal.sink;

import org.apache.flink.api.common.functions.AggregateFunction;

/** Sets or reads a flag in the JobManager, where it survives task failures. */
final class LogicalOr implements AggregateFunction<Void, Boolean, Boolean> {
    private static final long serialVersionUID = 1L;

    private final boolean operand;

    LogicalOr(boolean operand) {
        this.operand = operand;
    }

    @Override
    public Boolean createAccumulator() {
        return false;
    }

    @Override
    public Boolean add(Void unused, Boolean accumulator) {
        return accumulator || operand;
    }

    @Override
    public Boolean getResult(Boolean accumulator) {
        return accumulator;
    }

    @Override
    public Boolean merge(Boolean first, Boolean second) {
        return first || second;
    }
}
