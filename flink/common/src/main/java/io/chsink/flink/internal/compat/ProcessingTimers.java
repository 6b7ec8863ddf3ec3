package io.chsink.flink.internal.compat;

import java.util.concurrent.ScheduledFuture;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.concurrent.NeverCompleteFuture;

/**
 * Detects a finishing task. Flink quiesces an operator's timer service before the operator
 * finishes, and then returns a NeverCompleteFuture for each new timer. TaskAssumptionsTest asserts
 * that.
 */
@Internal
public final class ProcessingTimers {
    private ProcessingTimers() {}

    /** {@code timer} is a result of ProcessingTimeService.registerTimer. */
    public static boolean canFire(ScheduledFuture<?> timer) {
        return !(timer instanceof NeverCompleteFuture);
    }
}
