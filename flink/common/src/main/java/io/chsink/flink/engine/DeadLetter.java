package io.chsink.flink.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;

/** A record that could not be stored, with the error. */
@PublicEvolving
public final class DeadLetter {
    /** The engine passes the metadata as the last line of the message. */
    private static final String METADATA_PREFIX = "\nreplay_metadata: ";

    private final String id;
    private final Instant time;
    private final String database;
    private final String table;
    private final String format;
    private final String columns;
    private final byte[] record;
    private final int errorCode;
    private final String errorMessage;
    private final String replayMetadata;

    /** For the connector, which copies the fields from the engine. */
    @Internal
    public DeadLetter(
            String id,
            Instant time,
            String database,
            String table,
            String format,
            String columns,
            byte[] record,
            int errorCode,
            String errorMessage) {
        this.id = id;
        this.time = time;
        this.database = database;
        this.table = table;
        this.format = format;
        this.columns = columns;
        this.record = record;
        this.errorCode = errorCode;
        int lastLineIndex = errorMessage.lastIndexOf('\n');
        boolean hasMetadata = errorMessage.startsWith(METADATA_PREFIX, lastLineIndex);
        this.errorMessage = hasMetadata ? errorMessage.substring(0, lastLineIndex) : errorMessage;
        replayMetadata =
                hasMetadata ? errorMessage.substring(lastLineIndex + METADATA_PREFIX.length()) : "";
    }

    /**
     * Returns an id that is the same when a staged batch is committed again, so that duplicates can
     * be detected.
     */
    public String getId() {
        return id;
    }

    /** Returns when the record was rejected. */
    public Instant getTime() {
        return time;
    }

    /** Returns the target database. */
    public String getDatabase() {
        return database;
    }

    /** Returns the target table. */
    public String getTable() {
        return table;
    }

    /** Returns a raw record's format, or JSONEachRow for a typed row. */
    public String getFormat() {
        return format;
    }

    /**
     * Returns a raw record's columns in the syntax of {@code sink.columns}; empty for a typed row.
     */
    public String getColumns() {
        return columns;
    }

    /** Returns a copy of the raw record, or a typed row as JSON. */
    public byte[] getRecord() {
        return record.clone();
    }

    /** Returns {@link #getRecord}, decoded as UTF-8. */
    public String getRecordAsString() {
        return new String(record, UTF_8);
    }

    /** Returns ClickHouse's error code, or 0 if the sink detected the error. */
    public int getErrorCode() {
        return errorCode;
    }

    /** Returns why the record was rejected. */
    public String getErrorMessage() {
        return errorMessage;
    }

    /**
     * Returns the JSON that {@code chsink replay} needs to restore the record exactly: the types of
     * its values, its row kind and the sink's options. It is empty if none is needed.
     */
    public String getReplayMetadata() {
        return replayMetadata;
    }

    @Override
    public String toString() {
        return "DeadLetter{" + id + ", " + errorMessage + "}";
    }
}
