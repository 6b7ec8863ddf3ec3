/**
 * Flink's runtime interfaces for reading: the scan source, the lookup functions and the loader of
 * the full cache. The engine plans, queries, converts and retries.
 */
package io.chsink.flink.internal.source;
