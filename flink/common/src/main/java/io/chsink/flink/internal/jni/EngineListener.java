package io.chsink.flink.internal.jni;

import org.apache.flink.annotation.Internal;

/** Receives an engine's progress and samples, on the thread that calls the engine. */
@Internal
public interface EngineListener {
    EngineListener NONE = new EngineListener() {};

    /** The engine's counters may have increased: a call has returned, or is still blocking. */
    default void onProgress() {}

    /** Reports one value for a histogram. */
    default void onSample(Sample sample, long value) {}
}
