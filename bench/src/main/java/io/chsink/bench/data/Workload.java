package io.chsink.bench.data;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rows that a job writes, and the conditions under which it writes them. */
public enum Workload {
    // These pools are larger than any batch, since sorting would make repeated rows compress
    // better.
    PARTITIONED(TableSchemas.LATE_EVENTS, 2_000_000),
    PARTITIONED_JSON(TableSchemas.LATE_EVENTS, 2_000_000),
    SHARDED(TableSchemas.LATE_EVENTS, 2_000_000),
    EVENTS(TableSchemas.EVENTS, 200_000),
    TABLES(TableSchemas.EVENTS, 200_000),
    ORDERS(TableSchemas.ORDERS, 200_000),
    WIDE(TableSchemas.WIDE, 200_000),
    CSV(TableSchemas.EVENTS, 200_000),
    JSON(TableSchemas.EVENTS, 200_000),
    AVRO(TableSchemas.EVENTS, 200_000),
    PROTOBUF(TableSchemas.EVENTS, 200_000),
    JACKSON(TableSchemas.EVENTS, 200_000),
    GSON(TableSchemas.EVENTS, 200_000),
    TYPES(TableSchemas.TYPES, 20_000),
    MORE_TYPES(TableSchemas.MORE_TYPES, 20_000),
    UNICODE(TableSchemas.UNICODE, 50_000),
    LONG_STRINGS(TableSchemas.LONG_STRINGS, 1_000),
    MOSTLY_NULL(TableSchemas.MOSTLY_NULL, 50_000),
    HIGH_CARDINALITY(TableSchemas.HIGH_CARDINALITY, 200_000),
    NESTED(TableSchemas.NESTED, 20_000),
    THOUSAND_COLUMNS(TableSchemas.THOUSAND_COLUMNS, 2_000),
    BATCH_10(TableSchemas.EVENTS, 50_000),
    BATCH_MILLION(TableSchemas.EVENTS, 50_000),
    PARALLEL(TableSchemas.EVENTS, 50_000),
    DISTANT(TableSchemas.EVENTS, 50_000);

    /** The distance between bad rows, in a pool that includes them. */
    private static final int BAD_ROW_PERIOD = 10_000;

    public final List<Column> columns;
    private final int poolRowCount;

    Workload(List<Column> columns, int poolRowCount) {
        this.columns = columns;
        this.poolRowCount = poolRowCount;
    }

    /** Returns the format of raw records, or null for typed rows. */
    public TextFormat getTextFormat() {
        return this == CSV
                ? TextFormat.CSV
                : this == JSON || this == PARTITIONED_JSON ? TextFormat.JSON : null;
    }

    /** Whether the records come from a serialization library instead of generated POJOs. */
    public boolean hasLibraryRecords() {
        return this == AVRO || this == PROTOBUF || this == JACKSON || this == GSON;
    }

    /** Returns the fixed number of rows per batch, or 0 if the workload does not set one. */
    public int getBatchRowCount() {
        return this == BATCH_10 ? 10 : this == BATCH_MILLION ? 1_000_000 : 0;
    }

    public boolean isPartitioned() {
        return this == PARTITIONED || this == PARTITIONED_JSON || this == SHARDED;
    }

    /** Returns the key clauses of the workload's MergeTree table. */
    public String getKeys() {
        return isPartitioned()
                ? "PARTITION BY toDate(ts) ORDER BY (event_type, user_id, ts)"
                : "ORDER BY id";
    }

    /** Returns the number of tables over which a table selector spreads the rows. */
    public int getTableCount() {
        return this == TABLES ? 2_000 : 1;
    }

    public int getParallelism() {
        return this == PARALLEL ? 2 : 1;
    }

    public int getRoundTripMillis() {
        return this == DISTANT ? 20 : 0;
    }

    public String getColumnDefinitions() {
        return columns.stream()
                .map(column -> column.name() + " " + column.type().clickHouseType())
                .collect(joining(", "));
    }

    /**
     * Generates rows deterministically. A bad row has a negative id, or a non-numeric one in text
     * formats.
     */
    public Stream<Object[]> generatePool(boolean includesBadRows) {
        SplittableRandom random = new SplittableRandom(1);
        return IntStream.range(0, poolRowCount)
                .mapToObj(
                        index -> {
                            Object[] values =
                                    columns.stream()
                                            .map(column -> column.type().generator().apply(random))
                                            .toArray();
                            values[0] = (long) index;
                            if (includesBadRows && countBadRows(index + 1) > countBadRows(index)) {
                                values[0] = getTextFormat() == null ? (Object) (-1L) : "unknown";
                            }
                            return values;
                        });
    }

    /**
     * Counts the bad rows in the first {@code rowCount} rows replayed from a pool that includes bad
     * rows.
     */
    public static long countBadRows(long rowCount) {
        return rowCount / BAD_ROW_PERIOD;
    }
}
