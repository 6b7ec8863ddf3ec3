/**
 * Finds the fields and getters of user classes, and compiles them to writers. It depends on {@code
 * vector} and {@code memory}.
 */
package io.chsink.flink.internal.encode.reflect;
