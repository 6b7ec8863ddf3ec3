package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/**
 * In the cause chain of every failure that the sink reports. The class itself, as opposed to a
 * subclass, marks an error that is neither transient nor caused by a record: a missing table,
 * invalid credentials or an invalid option, for example.
 */
@PublicEvolving
public class FlinkWriteException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception without a cause. */
    public FlinkWriteException(String message) {
        super(message);
    }

    /** Creates an exception with a message and a cause. */
    public FlinkWriteException(String message, Throwable cause) {
        super(message, cause);
    }

    /** Creates an exception with the message of {@code cause}. */
    public FlinkWriteException(Throwable cause) {
        super(cause);
    }
}
