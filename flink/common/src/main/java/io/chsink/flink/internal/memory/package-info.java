/** Native memory, and copying from the heap to it. This is the only package that uses Unsafe. */
package io.chsink.flink.internal.memory;
