package io.chsink.flink.internal.jni;

import io.chsink.flink.engine.SinkException;

/**
 * Declares the functions of jni/native.c. Strings are passed as UTF-8. Only {@link Engine} may hold
 * a handle.
 */
final class NativeMethods {
    private NativeMethods() {}

    static native void validateOptions(byte[][] keysAndValues) throws SinkException;

    /** Returns null if {@code index} is past the last option. */
    static native byte[] getOptionKey(int index);

    static native long open(Host host, byte[][] keysAndValues, boolean hasDeadLetterHandler)
            throws SinkException;

    static native void close(long handle, Host host);

    static native void logConfiguration(long handle, Host host);

    static native long getMetric(long handle, int metric);

    static native long getFlushIntervalMs(long handle, Host host);

    static native long poll(long handle, Host host) throws SinkException;

    static native void flush(long handle, Host host) throws SinkException;

    static native byte[] prepareCommit(long handle, Host host) throws SinkException;

    static native void startCommit(long handle, Host host, byte[] committable) throws SinkException;

    static native void finishCommits(long handle, Host host) throws SinkException;

    static native int getPendingCommitCount(long handle, Host host);

    /** {@code committable} has one element. */
    static native boolean isCommitted(long handle, Host host, byte[][] committable)
            throws SinkException;

    static native void claimCommit(
            long handle, Host host, byte[][] jobIdAndCommittable, int writerIndex, int writerCount)
            throws SinkException;

    static native byte[][][] sweep(Host host, byte[][] directoryAndAge, int flags)
            throws SinkException;

    /** {@code target} is the database, the table and the format. */
    static native long openStream(
            long handle, Host host, byte[][] target, int changes, boolean isResumed)
            throws SinkException;

    static native void closeStream(long handle, Host host, long stream) throws SinkException;

    static native void writeArrow(
            long handle,
            Host host,
            long stream,
            long schemaAddress,
            long arrayAddress,
            long changesAddress)
            throws SinkException;

    static native void writeRaw(
            long handle,
            Host host,
            long stream,
            long dataAddress,
            long offsetsAddress,
            int recordCount)
            throws SinkException;

    static native void writeBadRow(long handle, Host host, long stream, byte[][] recordAndReason)
            throws SinkException;

    static native void writeBadArrow(
            long handle,
            Host host,
            long stream,
            long schemaAddress,
            long arrayAddress,
            long changesAddress,
            byte[][] reason)
            throws SinkException;

    static native byte[] getLayout(long stream);

    static native void backdate(long stream, long waitedMs);

    /** chsink_stream_room: the row count in the upper 32 bits, and the byte count in the lower. */
    static native long getRemainingCapacity(long stream);

    /** {@code text} has one element. */
    static native byte[][][] parseNames(byte[][] text) throws SinkException;

    static native int findColumn(byte[][] fieldAndColumnNames) throws SinkException;

    static native byte[][][] query(long handle, Host host, byte[][] sqlAndParameters)
            throws SinkException;

    /** chsink_check if {@code isCheck}, else chsink_describe. */
    static native byte[][][] inspectTable(
            long handle, Host host, byte[][] target, int changes, boolean isCheck)
            throws SinkException;

    static native void setInputSchema(long handle, Host host, long schemaAddress)
            throws SinkException;

    static native void runDdl(long handle, Host host, int kind, byte[][] target)
            throws SinkException;

    /** Passes data to a chsink_receiver, from inside a callback. */
    static native boolean receive(long receiver, byte[] data, int size);
}
