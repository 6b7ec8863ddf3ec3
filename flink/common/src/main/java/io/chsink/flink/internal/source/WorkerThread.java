package io.chsink.flink.internal.source;

import org.apache.flink.util.function.ThrowingRunnable;

/** A thread that runs until it is interrupted, which also cancels a native call. */
final class WorkerThread {
    private final Thread thread;

    /** Starts the thread. */
    WorkerThread(String name, ThrowingRunnable<InterruptedException> task) {
        Runnable body =
                () -> {
                    try {
                        task.run();
                    } catch (InterruptedException stopped) {
                        // The regular way to end.
                    }
                };
        thread = new Thread(body, name + " for " + Thread.currentThread().getName());
        thread.setDaemon(true);
        thread.start();
    }

    /**
     * Waits even if Flink interrupts the caller, because the native library is unloaded with the
     * job's classes. The interrupt is repeated in case that user code has cleared it.
     */
    void stop() {
        boolean wasInterrupted = false;
        while (thread.isAlive()) {
            thread.interrupt();
            try {
                thread.join(100);
            } catch (InterruptedException e) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
