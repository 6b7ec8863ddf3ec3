package io.chsink.flink.internal.sink;

import io.chsink.flink.internal.compat.ProcessingTimers;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.util.function.RunnableWithException;

/**
 * Keeps at most one processing-time timer, for the earliest requested deadline, so that an idle
 * writer has none. Only the task thread uses it.
 */
final class PollTimer {
    /** Prevents an overflow of the deadline. Firing early is harmless. */
    private static final long MAX_DELAY_MS = TimeUnit.DAYS.toMillis(1);

    private final ProcessingTimeService timeService;
    private final RunnableWithException action;
    private ScheduledFuture<?> timer;
    private long deadlineMs = Long.MAX_VALUE;

    PollTimer(ProcessingTimeService timeService, RunnableWithException action) {
        this.timeService = timeService;
        this.action = action;
    }

    /** Runs the action after {@code delayMs} at the latest. A negative delay schedules nothing. */
    void scheduleWithin(long delayMs) {
        long timeMs = timeService.getCurrentProcessingTime() + Math.min(delayMs, MAX_DELAY_MS);
        if (delayMs >= 0 && timeMs < deadlineMs) {
            cancel();
            deadlineMs = timeMs;
            timer = timeService.registerTimer(timeMs, ignored -> onTimer(timeMs));
        }
    }

    /**
     * Returns false if the action will never run, because Flink has quiesced the timers of a
     * finishing task.
     */
    boolean scheduleImmediately() {
        cancel();
        scheduleWithin(0);
        return ProcessingTimers.canFire(timer);
    }

    void cancel() {
        if (timer != null) {
            timer.cancel(false);
        }
        timer = null;
        deadlineMs = Long.MAX_VALUE;
    }

    /** A cancelled timer still fires if it was already in the task's mailbox. */
    private void onTimer(long timeMs) throws Exception {
        if (timeMs == deadlineMs) {
            cancel();
            action.run();
        }
    }
}
