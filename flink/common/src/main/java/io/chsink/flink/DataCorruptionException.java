package io.chsink.flink;

import org.apache.flink.annotation.PublicEvolving;

/** A bad row failed the job. A restart that reads the same record fails again. */
@PublicEvolving
public class DataCorruptionException extends FlinkWriteException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception without a cause. */
    public DataCorruptionException(String message) {
        super(message);
    }

    /** Creates an exception with a message and a cause. */
    public DataCorruptionException(String message, Throwable cause) {
        super(message, cause);
    }

    /** Creates an exception with the message of {@code cause}. */
    public DataCorruptionException(Throwable cause) {
        super(cause);
    }
}
