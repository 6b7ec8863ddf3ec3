package io.chsink.flink.internal.jni;

import org.apache.flink.annotation.Internal;

/** The engine's counters and gauges, in the order of {@code chsink_metric}. */
@Internal
public enum Metric {
    BYTES_SENT,
    RECORDS_SENT,
    REQUESTS,
    DROPPED_BATCHES,
    DROPPED_RECORDS,
    RETRIES,
    SEALED_BY_ROWS,
    SEALED_BY_BYTES,
    SEALED_BY_TIME,
    POSSIBLE_DUPLICATES,
    PARSED_RECORDS,
    MEMORY_BYTES,
    PEAK_MEMORY_BYTES,
    OLDEST_BATCH_MS,
    COMMIT_BACKLOG,
    DEGRADED_TABLES
}
