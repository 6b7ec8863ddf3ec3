/**
 * The adapters of Avro, Protobuf, Jackson and Gson. It depends on {@code reflect}, {@code vector}
 * and {@code memory}.
 */
package io.chsink.flink.internal.encode.library;
