package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/** The official connector's names for two values of {@code sink.on-error}. */
@PublicEvolving
public enum BatchFailureStrategy {
    /** {@code skip}: only the bad rows are dropped, and the rest of their batch is stored. */
    DROP_BATCH,
    /** {@code fail}, the default. */
    STOP_FLINK
}
