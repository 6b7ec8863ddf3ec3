package io.chsink.flink.internal.memory;

/**
 * Thrown if a value or a type cannot be encoded. Chunks convert it to BadRowException, and mappings
 * to IllegalArgumentException. It has no stack trace.
 */
public final class UnsupportedValueException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnsupportedValueException(String reason) {
        super(reason, null, false, false);
    }

    public UnsupportedValueException withFieldName(String name) {
        return new UnsupportedValueException("field " + name + ": " + getMessage());
    }
}
