/**
 * The encoders of Flink SQL's internal data structures. It depends on {@code reflect}, {@code
 * vector} and {@code memory}.
 */
package io.chsink.flink.internal.encode.rowdata;
