/**
 * Converts records to chunks of Arrow rows or raw bytes; {@link
 * io.chsink.flink.internal.encode.Mapping} is the entry point. It depends on its subpackages, which
 * never import it.
 */
package io.chsink.flink.internal.encode;
