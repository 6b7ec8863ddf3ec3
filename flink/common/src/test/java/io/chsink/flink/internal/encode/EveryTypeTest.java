package io.chsink.flink.internal.encode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.UUID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One value of each ClickHouse type, and one of each Java type. */
class EveryTypeTest extends EncoderTestBase {
    private static final Instant NOON = Instant.parse("2025-01-15T12:00:00.123456789Z");

    @Retention(RetentionPolicy.RUNTIME)
    @interface Stored {
        String type();

        String expected();
    }

    enum Shade {
        DARK {
            @Override
            public String toString() {
                return "not its name";
            }
        }
    }

    static final class Address {
        String city = "Bern";
        int zipCode = 1000;
    }

    static final class ColumnTypes {
        @Stored(type = "Bool", expected = "true")
        boolean bool = true;

        @Stored(type = "Int8", expected = "-128")
        byte int8 = Byte.MIN_VALUE;

        @Stored(type = "Int16", expected = "-32768")
        short int16 = Short.MIN_VALUE;

        @Stored(type = "Int32", expected = "-2147483648")
        int int32 = Integer.MIN_VALUE;

        @Stored(type = "Int64", expected = "-9223372036854775808")
        long int64 = Long.MIN_VALUE;

        @Stored(type = "Int128", expected = "-170141183460469231731687303715884105728")
        BigInteger int128 = BigInteger.TWO.pow(127).negate();

        @Stored(
                type = "Int256",
                expected =
                        "-57896044618658097711785492504343953926634992332820282019728792003956564819968")
        BigInteger int256 = BigInteger.TWO.pow(255).negate();

        @Stored(type = "UInt8", expected = "255")
        int uint8 = 255;

        @Stored(type = "UInt16", expected = "65535")
        int uint16 = 65535;

        @Stored(type = "UInt32", expected = "4294967295")
        long uint32 = 4294967295L;

        @Stored(type = "UInt64", expected = "18446744073709551615")
        BigInteger uint64 = getMaxUnsigned(64);

        @Stored(type = "UInt128", expected = "340282366920938463463374607431768211455")
        BigInteger uint128 = getMaxUnsigned(128);

        @Stored(
                type = "UInt256",
                expected =
                        "115792089237316195423570985008687907853269984665640564039457584007913129639935")
        BigInteger uint256 = getMaxUnsigned(256);

        @Stored(type = "BFloat16", expected = "1.5")
        float bfloat16 = 1.5f;

        @Stored(type = "Float32", expected = "0.1")
        float float32 = 0.1f;

        @Stored(type = "Float64", expected = "0.1")
        double float64 = 0.1;

        @Stored(type = "Decimal32(2)", expected = "-1.23")
        BigDecimal decimal32 = new BigDecimal("-1.239");

        @Stored(type = "Decimal64(4)", expected = "1.5")
        BigDecimal decimal64 = new BigDecimal("1.5");

        @Stored(type = "Decimal128(10)", expected = "1000000000000000000000000000")
        BigDecimal decimal128 = new BigDecimal("1E+27");

        @Stored(
                type = "Decimal256(60)",
                expected = "-0.000000000000000000000000000000000000000000000000000000000001")
        BigDecimal decimal256 = new BigDecimal("-1E-60");

        @Stored(type = "String", expected = "é世")
        String string = "é世";

        @Stored(type = "FixedString(3)", expected = "abc")
        String fixedString = "abc";

        @Stored(type = "String", expected = "hi")
        byte[] bytes = {104, 105};

        @Stored(type = "Enum8('a' = 1, 'b' = -2)", expected = "b")
        String enum8 = "b";

        @Stored(type = "Enum16('MONDAY' = 1000)", expected = "MONDAY")
        DayOfWeek enum16 = DayOfWeek.MONDAY;

        @Stored(type = "Enum8('a' = 1, 'b' = -2)", expected = "b")
        int enumByNumber = -2;

        @Stored(type = "UUID", expected = "00000000-0000-0001-0000-000000000002")
        UUID uuid = new UUID(1, 2);

        @Stored(type = "IPv4", expected = "192.0.2.1")
        InetAddress ipv4 = parseAddress("192.0.2.1");

        @Stored(type = "IPv6", expected = "2001:db8::1")
        InetAddress ipv6 = parseAddress("2001:db8::1");

        @Stored(type = "JSON", expected = "{\"a\":{\"b\":1}}")
        String json = "{\"a\":{\"b\":1}}";

        @Stored(type = "Date", expected = "2149-06-06")
        LocalDate date = LocalDate.of(2149, 6, 6);

        @Stored(type = "Date32", expected = "1900-01-01")
        LocalDate date32 = LocalDate.of(1900, 1, 1);

        @Stored(type = "DateTime('Asia/Tokyo')", expected = "2025-01-15 21:00:00")
        Instant dateTime = Instant.ofEpochSecond(1736942400);

        @Stored(type = "DateTime64(6, 'Asia/Tokyo')", expected = "1969-12-31 23:59:59.123456")
        LocalDateTime dateTime64 = LocalDateTime.parse("1969-12-31T23:59:59.123456");

        @Stored(type = "Time", expected = "23:59:58")
        LocalTime time = LocalTime.of(23, 59, 58);

        @Stored(type = "Time64(3)", expected = "-100:00:00.250")
        Duration time64 = Duration.ofHours(-100).minusMillis(250);

        @Stored(type = "Array(Array(UInt8))", expected = "[[1,2],[]]")
        List<List<Integer>> array = List.of(List.of(1, 2), List.of());

        @Stored(type = "Map(LowCardinality(String), Array(Int64))", expected = "{'k':[7]}")
        Map<String, long[]> map = Map.of("k", new long[] {7});

        @Stored(type = "Tuple(Int8, String)", expected = "(1,'x')")
        Tuple2<Integer, String> tuple = Tuple2.of(1, "x");

        @Stored(type = "Tuple(zip_code UInt32, city String)", expected = "(1000,'Bern')")
        Address namedTuple = new Address();

        @Stored(type = "Tuple(a Int8, b String)", expected = "(1,'x')")
        Object[] arrayTuple = {1, "x"};

        @Stored(type = "Nullable(String)", expected = "\\N")
        String nullable = null;

        @Stored(type = "LowCardinality(Nullable(String))", expected = "low")
        String lowCardinality = "low";

        @Stored(type = "Variant(String, Int64, Array(Int64))", expected = "[5]")
        Object variant = List.of(5L);

        @Stored(type = "Dynamic", expected = "2025-01-15")
        Object dynamic = LocalDate.of(2025, 1, 15);

        @Stored(type = "Point", expected = "(1.5,2)")
        double[] point = {1.5, 2};

        @Stored(type = "Ring", expected = "[(0,0),(1,2)]")
        double[][] ring = {{0, 0}, {1, 2}};

        @Stored(type = "LineString", expected = "[(3,4)]")
        double[][] lineString = {{3, 4}};

        @Stored(type = "MultiLineString", expected = "[[(3,4)]]")
        double[][][] multiLineString = {{{3, 4}}};

        @Stored(type = "Polygon", expected = "[[(5,6)],[]]")
        double[][][] polygon = {{{5, 6}}, {}};

        @Stored(type = "MultiPolygon", expected = "[[[(7,8)]]]")
        double[][][][] multiPolygon = {{{{7, 8}}}};

        @Stored(type = "SimpleAggregateFunction(sum, UInt64)", expected = "9")
        long sum = 9;
    }

    static final class JavaTypes {
        @Stored(type = "Bool", expected = "false")
        Boolean boxedBoolean = false;

        @Stored(type = "Int8", expected = "-1")
        Byte boxedByte = -1;

        @Stored(type = "Int16", expected = "-2")
        Short boxedShort = -2;

        @Stored(type = "Int32", expected = "-3")
        Integer boxedInt = -3;

        @Stored(type = "Int64", expected = "-4")
        Long boxedLong = -4L;

        @Stored(type = "Float32", expected = "nan")
        Float boxedFloat = Float.NaN;

        @Stored(type = "Float64", expected = "-0")
        Double boxedDouble = -0.0;

        @Stored(type = "Int8", expected = "7")
        Number number = 7;

        @Stored(type = "String", expected = "é")
        char character = 'é';

        @Stored(type = "FixedString(1)", expected = "x")
        Character boxedCharacter = 'x';

        @Stored(type = "String", expected = "ab")
        char[] characters = {'a', 'b'};

        @Stored(type = "String", expected = "sb")
        CharSequence builder = new StringBuilder("sb");

        @Stored(type = "String", expected = "bc")
        ByteBuffer buffer = ByteBuffer.wrap(new byte[] {'a', 'b', 'c'}, 1, 2);

        @Stored(type = "String", expected = "DARK")
        Shade constantWithBody = Shade.DARK;

        @Stored(type = "DateTime64(9, 'UTC')", expected = "2025-01-15 12:00:00.123456789")
        ZonedDateTime zoned = NOON.atZone(ZoneId.of("Asia/Kolkata"));

        @Stored(type = "DateTime64(3, 'UTC')", expected = "2025-01-15 12:00:00.123")
        OffsetDateTime offset = NOON.atOffset(ZoneOffset.MIN);

        @Stored(type = "String", expected = "12:00+01:00")
        OffsetTime offsetTime = OffsetTime.parse("12:00+01:00");

        @Stored(type = "String", expected = "P1Y2M3D")
        Period period = Period.of(1, 2, 3);

        @Stored(type = "UInt16", expected = "2025")
        Year year = Year.of(2025);

        @Stored(type = "String", expected = "2025-01")
        YearMonth yearMonth = YearMonth.of(2025, 1);

        @Stored(type = "String", expected = "--01-15")
        MonthDay monthDay = MonthDay.of(1, 15);

        @Stored(type = "String", expected = "Asia/Tokyo")
        ZoneId zone = ZoneId.of("Asia/Tokyo");

        @Stored(type = "Date", expected = "2025-01-15")
        java.sql.Date sqlDate = java.sql.Date.valueOf("2025-01-15");

        @Stored(type = "Time64(3)", expected = "01:02:03.045")
        Time sqlTime = new Time(Time.valueOf("01:02:03").getTime() + 45);

        @Stored(type = "DateTime64(9, 'UTC')", expected = "2025-01-15 12:00:00.123456789")
        Timestamp sqlTimestamp = Timestamp.from(NOON);

        @Stored(type = "DateTime64(3, 'UTC')", expected = "1969-12-31 23:59:59.999")
        Date utilDate = new Date(-1);

        @Stored(type = "Date", expected = "2025-01-15")
        Date sqlDateAsUtilDate = java.sql.Date.valueOf("2025-01-15");

        @Stored(type = "Array(Bool)", expected = "[true,false]")
        boolean[] booleans = {true, false};

        @Stored(type = "Array(Int16)", expected = "[-1,2]")
        short[] shorts = {-1, 2};

        @Stored(type = "Array(Int32)", expected = "[]")
        int[] ints = {};

        @Stored(type = "Array(Float32)", expected = "[0.5]")
        float[] floats = {0.5f};

        @Stored(type = "Array(Nullable(String))", expected = "['a',NULL]")
        String[] strings = {"a", null};

        @Stored(type = "Array(Int8)", expected = "[1,2]")
        Set<? extends Number> set = new TreeSet<>(List.of(2, 1));

        @Stored(type = "Array(Nullable(Int64))", expected = "[1,2,NULL,3,10]")
        LinkedList<Object> mixed =
                new LinkedList<>(Arrays.asList(1, 2L, null, "3", BigInteger.TEN));

        @Stored(type = "Array(Tuple(city String, zip_code Int32))", expected = "[('Bern',1000)]")
        List<Address> addresses = List.of(new Address());

        @Stored(type = "JSON", expected = "{\"city\":\"Bern\",\"zipCode\":1000}")
        Address addressAsJson = new Address();

        @Stored(type = "JSON", expected = "{\"a\":{\"b\":[1,2]}}")
        Map<String, Object> mapAsJson = Map.of("a", Map.of("b", List.of(1, 2)));

        @Stored(type = "String", expected = "x")
        Optional<String> present = Optional.of("x");

        @Stored(type = "Nullable(DateTime)", expected = "\\N")
        Optional<Instant> empty = Optional.empty();

        @Stored(type = "Int8", expected = "3")
        Optional<?> anyOptional = Optional.of(Optional.of(3));

        @Stored(type = "Int8", expected = "1")
        OptionalInt optionalInt = OptionalInt.of(1);

        @Stored(type = "Nullable(Int8)", expected = "\\N")
        OptionalLong optionalLong = OptionalLong.empty();

        @Stored(type = "Float64", expected = "0.5")
        OptionalDouble optionalDouble = OptionalDouble.of(0.5);

        @Stored(type = "Tuple(Int8, String)", expected = "(1,'x')")
        Row row = Row.of(1, "x");

        @Stored(type = "String", expected = "x")
        scala.Option<String> scalaSome = scala.Option.apply("x");

        @Stored(type = "Nullable(String)", expected = "\\N")
        scala.Option<String> scalaNone = scala.Option.empty();

        @Stored(type = "Array(Int8)", expected = "[4]")
        Object scalaList = scala.Option.apply(4).toList();

        @Stored(type = "Map(String, Int8)", expected = "{'k':1}")
        scala.collection.Map<String, Integer> scalaMap =
                new scala.collection.immutable.Map.Map1<>("k", 1);

        @Stored(type = "Tuple(a Int8, b String)", expected = "(1,'x')")
        scala.Tuple2<Integer, String> scalaTuple = new scala.Tuple2<>(1, "x");

        @Stored(type = "Tuple(Int8, Int8)", expected = "(3,4)")
        scala.Tuple2<Object, Object> specializedTuple = new scala.Tuple2$mcII$sp(3, 4);

        @Stored(type = "Int8", expected = "6")
        int withDollar$ = 6;

        @Stored(type = "Decimal(5, 2)", expected = "1.25")
        scala.math.BigDecimal scalaDecimal = scala.math.BigDecimal.exact("1.25");

        @Stored(type = "Int128", expected = "5")
        scala.math.BigInt scalaBigInt = scala.math.BigInt.apply(5);
    }

    @Test
    void writesEveryColumnTypeWithAutomaticMapping() throws Exception {
        assertBothMappings(new ColumnTypes());
    }

    @ParameterizedTest
    @ValueSource(strings = {"Pacific/Kiritimati", "America/Denver"})
    void writesEveryJavaTypeInAnyTimeZoneAndLocale(String zone) throws Exception {
        runInTimeZone(zone, () -> assertBothMappings(new JavaTypes()));
    }

    @Test
    void writesEveryColumnTypeWithDataWriter() throws Exception {
        ColumnTypes row = new ColumnTypes();
        Map<String, String> expected = createTableForClass(ColumnTypes.class);
        assertStoredValues(
                expected,
                writeWithDataWriter(
                        w -> {
                            w.writeBoolean("bool", row.bool);
                            w.writeInt8("int8", row.int8);
                            w.writeInt16("int16", row.int16);
                            w.writeInt32("int32", row.int32);
                            w.writeInt64("int64", row.int64);
                            w.writeInt128("int128", row.int128);
                            w.writeInt256("int256", row.int256);
                            w.writeUInt8("uint8", row.uint8);
                            w.writeUInt16("uint16", row.uint16);
                            w.writeUInt32("uint32", row.uint32);
                            w.writeUInt64("uint64", row.uint64);
                            w.writeUInt128("uint128", row.uint128);
                            w.writeUInt256("uint256", row.uint256);
                            w.writeBFloat16("bfloat16", row.bfloat16);
                            w.writeFloat32("float32", row.float32);
                            w.writeFloat64("float64", row.float64);
                            w.writeDecimal("decimal32", row.decimal32);
                            w.writeDecimal("decimal64", row.decimal64);
                            w.writeDecimal("decimal128", row.decimal128);
                            w.writeDecimal("decimal256", row.decimal256);
                            w.writeString("string", row.string);
                            w.writeFixedString("fixedString", row.fixedString);
                            w.writeBytes("bytes", row.bytes);
                            w.writeEnum("enum8", row.enum8);
                            w.writeEnum("enum16", row.enum16);
                            w.writeInt8("enumByNumber", row.enumByNumber);
                            w.writeUUID("uuid", row.uuid);
                            w.writeIPv4("ipv4", row.ipv4);
                            w.writeIPv6("ipv6", row.ipv6);
                            w.writeJSON("json", row.json);
                            w.writeDate("date", row.date);
                            w.writeDate32("date32", row.date32);
                            w.writeDateTime("dateTime", row.dateTime);
                            w.writeDateTime64("dateTime64", row.dateTime64);
                            w.writeTime("time", row.time);
                            w.writeTime64("time64", row.time64);
                            w.writeArray("array", row.array);
                            w.writeMap("map", row.map);
                            w.writeTuple("tuple", row.tuple);
                            w.writeTuple("namedTuple", row.namedTuple);
                            w.writeTuple("arrayTuple", row.arrayTuple);
                            w.writeString("nullable", row.nullable);
                            w.writeString("lowCardinality", row.lowCardinality);
                            w.writeVariant("variant", row.variant);
                            w.writeDynamic("dynamic", row.dynamic);
                            w.writePoint("point", row.point[0], row.point[1]);
                            w.writeArray("ring", row.ring);
                            w.writeArray("lineString", row.lineString);
                            w.writeArray("multiLineString", row.multiLineString);
                            w.writeArray("polygon", row.polygon);
                            w.writeArray("multiPolygon", row.multiPolygon);
                            w.writeUInt64("sum", row.sum);
                        }));
    }

    @Test
    void writesNestedColumnAsSubcolumnsOrListOfObjects() throws Exception {
        createTable("n Nested(city String, zip_code Int32)");
        String expected = "['Bern']\t[1000]";
        assertThat(
                        writeRecords(
                                OBJECT_CONVERTOR,
                                List.of(
                                        createMap(
                                                "n.city",
                                                List.of("Bern"),
                                                "n.zip_code",
                                                new int[] {1000}))))
                .containsExactly(expected);
        assertThat(writeRecords(OBJECT_CONVERTOR, List.of(createMap("n", List.of(new Address())))))
                .containsExactly(expected);
    }

    @Test
    void leavesComputedColumnsToServer() throws Exception {
        createTable(
                "raw String EPHEMERAL, size UInt64 DEFAULT length(raw), twice UInt64 MATERIALIZED 2 * size, same UInt64 ALIAS size");
        writeWithDataWriter(w -> w.writeString("raw", "abc"));
        assertThat(db.executeSql("SELECT size, twice, same FROM t")).isEqualTo("3\t6\t3");
        assertThatThrownBy(() -> writeWithDataWriter(w -> w.writeUInt64("twice", 1)))
                .hasMessageContainingAll("twice", "MATERIALIZED");
    }

    @Test
    void preservesTypePerRowInVariantAndDynamic() throws Exception {
        for (String type : List.of("Variant(String, Int64, Bool, Array(Int64))", "Dynamic")) {
            assertThat(
                            writeColumn(
                                    type,
                                    Types.GENERIC(Object.class),
                                    "1",
                                    1L,
                                    null,
                                    true,
                                    List.of(1L)))
                    .containsExactly("1", "1", "\\N", "true", "[1]");
            String typeFunction = type.equals("Dynamic") ? "dynamicType" : "variantType";
            assertThat(db.queryRows("SELECT " + typeFunction + "(v) FROM t"))
                    .containsExactly("String", "Int64", "None", "Bool", "Array(Int64)");
        }
    }

    /** Writes {@code row} by its declared types, and then by each value's runtime class. */
    private Void assertBothMappings(Object row) throws Exception {
        Map<String, String> expected = createTableForClass(row.getClass());
        assertStoredValues(expected, writeObjects(row));
        assertStoredValues(expected, writeRecords(OBJECT_CONVERTOR, List.of(row)));
        return null;
    }

    private Map<String, String> createTableForClass(Class<?> type) {
        Map<String, String> expected = new LinkedHashMap<>();
        StringJoiner columns = new StringJoiner(", ");
        for (Field field : type.getDeclaredFields()) {
            Stored stored = field.getAnnotation(Stored.class);
            if (!db.supportsType(stored.type())) {
                ignoresUnknownColumns = true;
                continue;
            }
            columns.add("`" + field.getName() + "` " + stored.type());
            expected.put(field.getName(), stored.expected());
        }
        createTable(columns.toString());
        return expected;
    }

    private void assertStoredValues(Map<String, String> expected, List<String> rows) {
        assertThat(getErrorMessages()).isEmpty();
        assertThat(rows).hasSize(1);
        Map<String, String> actual = new LinkedHashMap<>();
        String[] cells = rows.get(0).split("\t");
        expected.keySet().forEach(name -> actual.put(name, cells[actual.size()]));
        assertThat(actual).containsAllEntriesOf(expected);
    }

    private static BigInteger getMaxUnsigned(int bitCount) {
        return BigInteger.TWO.pow(bitCount).subtract(BigInteger.ONE);
    }

    private static InetAddress parseAddress(String literal) {
        try {
            return InetAddress.getByName(literal);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException(e);
        }
    }
}
