package io.chsink.flink.internal.jni;

import org.apache.flink.annotation.Internal;

/** The engine's histogram metrics, in the order of {@code chsink_sample}. */
@Internal
public enum Sample {
    WRITE_MS,
    FAILED_WRITE_MS,
    BATCH_RECORDS,
    BATCH_BYTES,
    BATCH_BUFFERED_MS
}
