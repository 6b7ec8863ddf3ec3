/**
 * Builders of Arrow arrays in native memory, and the encoders of scalars and containers. It depends
 * on {@code memory}.
 */
package io.chsink.flink.internal.vector;
