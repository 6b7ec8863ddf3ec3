package io.chsink.bench.data;

import static io.chsink.bench.data.ColumnType.of;
import static io.chsink.bench.data.ColumnType.ofBigInteger;
import static io.chsink.bench.data.ColumnType.ofChoices;
import static io.chsink.bench.data.ColumnType.ofDecimal;
import static io.chsink.bench.data.ColumnType.ofInstant;
import static io.chsink.bench.data.ColumnType.ofLateInstant;
import static io.chsink.bench.data.ColumnType.ofString;
import static org.apache.flink.table.api.DataTypes.BIGINT;
import static org.apache.flink.table.api.DataTypes.BOOLEAN;
import static org.apache.flink.table.api.DataTypes.DATE;
import static org.apache.flink.table.api.DataTypes.DOUBLE;
import static org.apache.flink.table.api.DataTypes.FLOAT;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.SMALLINT;
import static org.apache.flink.table.api.DataTypes.STRING;
import static org.apache.flink.table.api.DataTypes.TIME;
import static org.apache.flink.table.api.DataTypes.TIMESTAMP;
import static org.apache.flink.table.api.DataTypes.TINYINT;

import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;

/** The columns of the workloads. The first is always `id`, the row's index in the pool. */
final class TableSchemas {
    private static final String ASCII = "abcdefghijklmnopqrstuvwxyz0123456789";
    private static final ColumnType INT32 =
            of("Int32", Integer.class, INT(), random -> random.nextInt(1_000_000));
    private static final ColumnType INT64 =
            of("Int64", Long.class, BIGINT(), random -> random.nextLong(1L << 40));
    private static final ColumnType UINT32 =
            of("UInt32", Long.class, BIGINT(), random -> random.nextLong(5_000_000));
    private static final ColumnType FLOAT32 =
            of("Float32", Float.class, FLOAT(), random -> random.nextFloat());
    private static final ColumnType FLOAT64 =
            of("Float64", Double.class, DOUBLE(), random -> random.nextDouble());
    private static final ColumnType BOOL =
            of("Bool", Boolean.class, BOOLEAN(), random -> random.nextBoolean());
    private static final ColumnType DATE_TYPE =
            of(
                    "Date",
                    LocalDate.class,
                    DATE(),
                    random -> LocalDate.ofEpochDay(random.nextInt(30_000)));
    private static final ColumnType UUID_TYPE =
            of(
                    "UUID",
                    UUID.class,
                    STRING(),
                    random -> new UUID(random.nextLong(), random.nextLong()));
    private static final ColumnType SHORT_STRING = createStringType(ASCII, 4, 10);
    private static final ColumnType TAG =
            ofChoices("new", "sale", "mobile", "promo", "beta", "eu", "vip");
    private static final Column ID = new Column("id", INT64.withClickHouseType("UInt64", "UInt64"));

    static final List<Column> EVENTS =
            List.of(
                    ID,
                    new Column("ts", ofInstant("DateTime64(3)", 1)),
                    new Column("user_id", UINT32),
                    new Column(
                            "country",
                            ofChoices(
                                            "US DE FR GB ES IT NL PL SE BR MX CA IN JP KR AU ZA NG TR ID"
                                                    .split(" "))
                                    .toLowCardinality()),
                    new Column(
                            "event_type",
                            ofChoices("view", "click", "search", "add_to_cart", "purchase", "login")
                                    .toLowCardinality()),
                    new Column(
                            "url",
                            ofString(
                                    random ->
                                            "https://shop.example.com/products/%s/%d?ref=%s"
                                                    .formatted(
                                                            generateString(random, ASCII, 8),
                                                            random.nextInt(1_000_000),
                                                            generateString(random, ASCII, 6)))),
                    new Column("session", UUID_TYPE),
                    new Column("amount", ofDecimal(18, 4, 100_000_000)),
                    new Column("score", FLOAT64),
                    new Column("ref", INT32.toNullable(0.3)),
                    new Column("flag", BOOL),
                    new Column("tags", TAG.toArray(3)));

    /** The events, of which 2% are up to a week late. */
    static final List<Column> LATE_EVENTS =
            EVENTS.stream()
                    .map(
                            column ->
                                    column.name().equals("ts")
                                            ? new Column("ts", ofLateInstant())
                                            : column)
                    .toList();

    /** Twelve columns of the types that business objects have, where events have primitives. */
    static final List<Column> ORDERS =
            List.of(
                    ID,
                    new Column(
                            "created_at",
                            of(
                                    "DateTime64(3)",
                                    LocalDateTime.class,
                                    TIMESTAMP(3),
                                    random ->
                                            LocalDateTime.of(2026, 1, 1, 0, 0)
                                                    .plusNanos(
                                                            random.nextLong(86_400_000)
                                                                    * 1_000_000))),
                    new Column("due_date", DATE_TYPE),
                    new Column("customer_id", INT64.toBoxed()),
                    new Column("quantity", INT32.toBoxed()),
                    new Column("weight", FLOAT64.toNullable(0.2)),
                    new Column("price", ofDecimal(12, 2, 10_000_000)),
                    new Column("tax", ofDecimal(18, 4, 100_000_000)),
                    new Column(
                            "status",
                            ofChoices("new", "paid", "shipped", "returned").toLowCardinality()),
                    new Column(
                            "city",
                            ofChoices(
                                    "London",
                                    "Paris",
                                    "Chicago",
                                    "München",
                                    "São Paulo",
                                    "Москва",
                                    "東京")),
                    new Column(
                            "note",
                            ofString(
                                    random ->
                                            generateString(
                                                    random,
                                                    random.nextInt(4) == 0
                                                            ? "абвгдежз иклмн"
                                                            : ASCII,
                                                    random.nextInt(10, 50)))),
                    new Column("item_ids", INT32.toList(5)));

    static final List<Column> WIDE = createColumns(100, INT64, FLOAT64, SHORT_STRING, INT32);
    static final List<Column> THOUSAND_COLUMNS =
            createColumns(1000, INT64, FLOAT64, SHORT_STRING, INT32);

    /** Every type that the official connector writes. */
    static final List<Column> TYPES =
            createColumnPerType(
                    of("Int8", Byte.class, TINYINT(), random -> (byte) random.nextInt()),
                    of("Int16", Short.class, SMALLINT(), random -> (short) random.nextInt()),
                    INT32,
                    INT64,
                    ofBigInteger("Int128"),
                    ofBigInteger("Int256"),
                    of("UInt8", Integer.class, INT(), random -> random.nextInt(256)),
                    of("UInt16", Integer.class, INT(), random -> random.nextInt(65_536)),
                    UINT32,
                    ofBigInteger("UInt128"),
                    ofBigInteger("UInt256"),
                    ofDecimal(9, 2, 1_000_000_000),
                    ofDecimal(18, 4, 1L << 50),
                    ofDecimal(38, 10, Long.MAX_VALUE),
                    ofDecimal(38, 20, Long.MAX_VALUE)
                            .withClickHouseType("Decimal(76, 20)", "Decimal"),
                    FLOAT32,
                    FLOAT64,
                    BOOL,
                    SHORT_STRING,
                    createStringType(ASCII, 8, 8)
                            .withClickHouseType("FixedString(8)", "FixedString"),
                    DATE_TYPE,
                    DATE_TYPE.withClickHouseType("Date32", "Date32"),
                    ofInstant("DateTime", 1000),
                    ofInstant("DateTime64(3)", 1),
                    UUID_TYPE,
                    ofString(random -> "{\"n\":" + random.nextInt(1000) + "}")
                            .withClickHouseType("JSON", "JSON"),
                    INT32.toArray(4),
                    TAG.toMap(INT64, 3),
                    SHORT_STRING.toTuple(FLOAT64),
                    INT64.toNullable(0.5),
                    TAG.toLowCardinality());

    static final List<Column> MORE_TYPES =
            createColumnPerType(
                    ofChoices("a", "b").withClickHouseType("Enum8('a' = 1, 'b' = 2)", "Enum"),
                    ofChoices("x", "y")
                            .withClickHouseType("Enum16('x' = 1000, 'y' = 2000)", "Enum"),
                    FLOAT32.withClickHouseType("BFloat16", "BFloat16"),
                    ofString(random -> "192.0.2." + random.nextInt(256))
                            .withClickHouseType("IPv4", "String"),
                    ofString(random -> "2001:db8::" + Integer.toHexString(random.nextInt(65_536)))
                            .withClickHouseType("IPv6", "String"),
                    of(
                            "Time",
                            LocalTime.class,
                            TIME(0),
                            random -> LocalTime.ofSecondOfDay(random.nextInt(86_400))),
                    of(
                            "Time64(3)",
                            LocalTime.class,
                            TIME(0),
                            random -> LocalTime.ofSecondOfDay(random.nextInt(86_400))),
                    INT64.withClickHouseType("Variant(Int64, String)", "Variant"),
                    SHORT_STRING.withClickHouseType("Dynamic", "Dynamic"),
                    FLOAT64.toTuple(FLOAT64).withClickHouseType("Point", "Tuple"),
                    FLOAT64.toTuple(FLOAT64).toArray(5).withClickHouseType("Ring", "Array"),
                    INT64.withClickHouseType("SimpleAggregateFunction(sum, Int64)", "Int64"));

    static final List<Column> UNICODE =
            createColumnPerType(
                    createStringType("àéîõüçñßabcde", 10, 30),
                            createStringType("абвгдежзиклмн", 10, 30),
                    createStringType("東京大阪名古屋札幌福岡", 5, 20), createStringType("😀🚀🌍ab", 5, 20));
    static final List<Column> LONG_STRINGS =
            createColumnPerType(createStringType(ASCII, 1000, 20_000));
    static final List<Column> MOSTLY_NULL =
            createColumns(
                    40,
                    INT64.toNullable(0.95),
                    FLOAT64.toNullable(0.95),
                    SHORT_STRING.toNullable(0.95));
    static final List<Column> HIGH_CARDINALITY =
            createColumns(4, createStringType(ASCII, 12, 20).toLowCardinality());
    static final List<Column> NESTED =
            createColumnPerType(
                    INT32.toArray(3).toArray(3).toArray(3).toArray(3),
                    TAG.toMap(TAG.toMap(SHORT_STRING.toArray(3), 2).toArray(2), 3));

    private TableSchemas() {}

    /** Returns `id` and one column of each of {@code types}. */
    private static List<Column> createColumnPerType(ColumnType... types) {
        return createColumns(types.length + 1, types);
    }

    /** Returns {@code columnCount} columns: `id`, then columns that cycle through {@code types}. */
    private static List<Column> createColumns(int columnCount, ColumnType... types) {
        List<Column> columns = new ArrayList<>(List.of(ID));
        for (int i = 1; i < columnCount; i++) {
            columns.add(new Column("c" + i, types[i % types.length]));
        }
        return columns;
    }

    private static ColumnType createStringType(String alphabet, int minLength, int maxLength) {
        return ofString(
                random ->
                        generateString(random, alphabet, random.nextInt(minLength, maxLength + 1)));
    }

    private static String generateString(SplittableRandom random, String alphabet, int length) {
        int alphabetSize = alphabet.codePointCount(0, alphabet.length());
        StringBuilder result = new StringBuilder();
        for (int i = 0; i < length; i++) {
            result.appendCodePoint(
                    alphabet.codePointAt(
                            alphabet.offsetByCodePoints(0, random.nextInt(alphabetSize))));
        }
        return result.toString();
    }
}
