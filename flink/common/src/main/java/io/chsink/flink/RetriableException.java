package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/** A transient error persisted beyond {@code sink.max-retries} or {@code sink.retry-timeout}. */
@PublicEvolving
public class RetriableException extends FlinkWriteException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception without a cause. */
    public RetriableException(String message) {
        super(message);
    }

    /** Creates an exception with a message and a cause. */
    public RetriableException(String message, Throwable cause) {
        super(message, cause);
    }

    /** Creates an exception with the message of {@code cause}. */
    public RetriableException(Throwable cause) {
        super(cause);
    }
}
