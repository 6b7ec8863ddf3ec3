package io.chsink.flink.internal.encode;

/** Thrown if a record holds a value that cannot be encoded without loss. */
public final class BadRowException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final String recordText;

    BadRowException(String reason, String recordText) {
        super(reason);
        this.recordText = recordText;
    }

    /** Returns the error message, which names the field. */
    public String getReason() {
        return getMessage();
    }

    /**
     * Returns the dead letter's record if {@link Chunk#addBadRow} returns false: a raw record with
     * its unpaired surrogates escaped, or "null" for a typed record.
     */
    public String getRecordText() {
        return recordText;
    }
}
