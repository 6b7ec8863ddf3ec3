package io.chsink.bench.job;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads per-thread CPU time from /proc, which includes threads that the JVM does not report. */
final class ThreadCpuTime {
    private ThreadCpuTime() {}

    /** Sums the CPU time of the threads whose names start with a match of {@code namePattern}. */
    static long getNanos(String namePattern) throws IOException {
        long nanos = 0;
        for (File thread : new File("/proc/self/task").listFiles()) {
            Path directory = thread.toPath();
            try {
                if (Files.readString(directory.resolve("comm"))
                        .matches("(?s)(" + namePattern + ").*")) {
                    nanos +=
                            Long.parseLong(
                                    Files.readString(directory.resolve("schedstat")).split(" ")[0]);
                }
            } catch (IOException e) {
                // The thread exited after the directory was listed.
            }
        }
        if (nanos == 0) {
            throw new IOException(
                    "/proc/self/task reports no CPU time for threads that match " + namePattern);
        }
        return nanos;
    }
}
