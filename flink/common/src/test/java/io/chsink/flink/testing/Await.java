package io.chsink.flink.testing;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Polls a condition, with a timeout that is long enough for a loaded machine. */
public final class Await {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    private Await() {}

    public static void until(String description, Callable<Boolean> condition) throws Exception {
        long startNanos = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - startNanos > TIMEOUT.toNanos()) {
                throw new AssertionError("Timed out waiting until " + description);
            }
            Thread.sleep(20);
        }
    }
}
