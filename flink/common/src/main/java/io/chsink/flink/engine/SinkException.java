package io.chsink.flink.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.chsink.flink.DataCorruptionException;
import io.chsink.flink.FlinkWriteException;
import io.chsink.flink.RetriableException;
import java.io.IOException;
import org.apache.flink.annotation.PublicEvolving;

/**
 * An error that the engine reports. Its cause is the {@code FlinkWriteException} that classifies
 * it. Its message never contains a secret.
 */
@PublicEvolving
public final class SinkException extends IOException {
    private static final long serialVersionUID = 1L;

    /**
     * The category of the error. The order is that of {@code chsink_status}, after {@code
     * CHSINK_OK}.
     */
    @PublicEvolving
    public enum Kind {

        /** An option, an argument or a server setting is invalid. */
        CONFIG,

        /** The input or the guarantee is incompatible with the table. */
        SCHEMA,

        /** A row cannot be stored. */
        BAD_ROW,

        /** The server returned an error that is not retriable. */
        SERVER,

        /** The retries are exhausted. */
        UNAVAILABLE,

        /** A file cannot be written or read, or is corrupt. */
        IO,

        /** A file does not exist. */
        NOT_FOUND,

        /** A native allocation failed. */
        NO_MEMORY,

        /** The call was interrupted, or the sink was closed. */
        CANCELLED
    }

    private final Kind kind;
    private final int serverCode;

    /** Called from native code. */
    private SinkException(int status, int serverCode, byte[] message) {
        super(new String(message, UTF_8));
        this.kind = Kind.values()[status - 1];
        this.serverCode = serverCode;
        initCause(createClassifiedCause());
    }

    private FlinkWriteException createClassifiedCause() {
        switch (kind) {
            case UNAVAILABLE:
                return new RetriableException(getMessage());
            case BAD_ROW:
                return new DataCorruptionException(getMessage());
            default:
                return new FlinkWriteException(getMessage());
        }
    }

    /** Returns the category of the error. */
    public Kind getKind() {
        return kind;
    }

    /** Returns ClickHouse's error code, or 0 if the sink detected the error. */
    public int getServerCode() {
        return serverCode;
    }
}
