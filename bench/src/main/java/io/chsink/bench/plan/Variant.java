package io.chsink.bench.plan;

/** The sink or program that writes or reads the rows, and its configuration. */
public enum Variant {
    /** The official connector, or the baseline if that is unavailable. */
    PEER,
    /** chsink's DataStream sink, with automatic mapping or raw strings. */
    CHSINK,
    /** The same, with sink.shard-routing=client. */
    CLIENT_ROUTING,
    DATA_WRITER,
    ROW,
    /** Flink SQL on binary rows, as they come from a shuffle or from state. */
    SQL,
    /** Flink SQL on GenericRowData. */
    SQL_GENERIC,
    /** A sink that only reads each object's fields: the upper bound for any sink. */
    READ,
    /** The same for SQL's generic rows. */
    READ_GENERIC,
    /** Updates and deletes with the sink's versions. ChangelogTable defines it and the next six. */
    CHANGELOG,
    UNVERSIONED,
    CLOCK_VERSION,
    COALESCING,
    COLLAPSING,
    VERSIONED_COLLAPSING,
    SUMMING,
    /** At-least-once under the same checkpoints as exactly-once. */
    CHECKPOINTED,
    EXACTLY_ONCE,
    /** 100 bad rows per million, which are dead-lettered. */
    BAD_ROWS,
    /** One row at a time, to measure latency and idle CPU usage. */
    TRICKLE,
    /** A scan in Flink SQL. This one and those up to LOOKUP_JDBC read instead of writing. */
    SCAN,
    SCAN_UNCOMPRESSED,
    /** A scan in DataStream, as instances of the workload's class. */
    SCAN_OBJECTS,
    SCAN_JDBC,
    /** A lookup join on random ids, on Flink's defaults. */
    LOOKUP,
    /** The same with a larger table.exec.async-lookup.buffer-capacity. */
    LOOKUP_BUFFERED,
    LOOKUP_FULL_CACHE,
    LOOKUP_JDBC,
    C_ROWS,
    C_ARROW,
    C_RAW,
    /** `chsink insert` on a file of 1 GB. */
    COMMAND,
    CURL;

    public boolean usesFlink() {
        return compareTo(C_ROWS) < 0;
    }

    public boolean readsTable() {
        return compareTo(SCAN) >= 0 && compareTo(LOOKUP_JDBC) <= 0;
    }

    public boolean storesRows() {
        return this != READ && this != READ_GENERIC;
    }

    public boolean usesCheckpoints() {
        return this == CHECKPOINTED || this == EXACTLY_ONCE;
    }
}
