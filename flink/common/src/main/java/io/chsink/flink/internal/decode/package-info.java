/**
 * Converts between the engine's rows and the records of a job. The engine delivers rows in Flink's
 * binary format, on the heap, so a row stays valid for as long as Flink keeps it.
 */
package io.chsink.flink.internal.decode;
