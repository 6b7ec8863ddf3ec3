/**
 * Every assumption about Flink that its public API does not guarantee: private fields, internal
 * classes, operator names and the order of initialization. Each class states its assumptions, and
 * names the test that asserts them. Those tests run on each Flink version of make matrix.
 */
package io.chsink.flink.internal.compat;
