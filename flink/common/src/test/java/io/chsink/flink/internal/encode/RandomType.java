package io.chsink.flink.internal.encode;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.types.Row;

/** A ClickHouse type, with values near its limits as Java objects and as literals. */
final class RandomType {
    /** One value, as a Java object and as an SQL literal. */
    static final class Value {
        final Object javaValue;
        final String literal;

        Value(Object javaValue, String literal) {
            this.javaValue = javaValue;
            this.literal = literal;
        }
    }

    private static final String[] ZONES = {"UTC", "Europe/Madrid", "Australia/Lord_Howe"};
    private static final DateTimeFormatter DATE_TIME_FORMAT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS", Locale.ROOT);

    final String name;
    final TypeInformation<?> declaredType;
    final Supplier<Value> valueGenerator;

    private RandomType(
            String name, TypeInformation<?> declaredType, Supplier<Value> valueGenerator) {
        this.name = name;
        this.declaredType = declaredType;
        this.valueGenerator = valueGenerator;
    }

    static RandomType generateType(Random random, int maxDepth) {
        switch (random.nextInt(maxDepth == 0 ? 4 : 8)) {
            case 0:
                return createNullableType(random, generateScalarType(random));
            case 1:
                RandomType keyType = generateKeyType(random);
                RandomType innerType =
                        random.nextBoolean() ? keyType : createNullableType(random, keyType);
                return new RandomType(
                        "LowCardinality(" + innerType.name + ")",
                        innerType.declaredType,
                        innerType.valueGenerator);
            case 2:
            case 3:
                return random.nextInt(10) == 0
                        ? createVariantType(random)
                        : generateScalarType(random);
            case 4:
            case 5:
                return createArrayType(random, generateType(random, maxDepth - 1));
            case 6:
                return createMapType(
                        random, generateKeyType(random), generateType(random, maxDepth - 1));
            default:
                return createTupleType(
                        random,
                        generateType(random, maxDepth - 1),
                        generateType(random, maxDepth - 1));
        }
    }

    private static RandomType generateKeyType(Random random) {
        switch (random.nextInt(4)) {
            case 0:
                return generateIntegerType(random);
            case 1:
                return createQuotedType(
                        "UUID",
                        UUID.class,
                        () -> new UUID(random.nextLong(), random.nextLong()),
                        UUID::toString);
            case 2:
                boolean isDate32 = random.nextBoolean();
                return createQuotedType(
                        isDate32 ? "Date32" : "Date",
                        LocalDate.class,
                        () ->
                                LocalDate.ofEpochDay(
                                        isDate32
                                                ? generateInRange(random, -25567, 120529)
                                                : generateInRange(random, 0, 65535)),
                        LocalDate::toString);
            default:
                return createQuotedType(
                        random.nextBoolean() ? "String" : "FixedString(40)",
                        String.class,
                        () -> generateText(random),
                        text -> text);
        }
    }

    private static RandomType generateScalarType(Random random) {
        switch (random.nextInt(11)) {
            case 0:
                return createUnquotedType("Bool", Boolean.class, random::nextBoolean);
            case 1:
                return createUnquotedType(
                        "Float64",
                        Double.class,
                        () ->
                                chooseRandom(
                                        random,
                                        -0.0,
                                        Double.MIN_VALUE,
                                        Double.MAX_VALUE,
                                        Double.NEGATIVE_INFINITY,
                                        Double.NaN,
                                        random.nextGaussian()));
            case 2:
                return createUnquotedType(
                        chooseRandom(random, "Float32", "BFloat16"),
                        Float.class,
                        () ->
                                chooseRandom(
                                        random,
                                        -0f,
                                        Float.MIN_NORMAL,
                                        Float.MAX_VALUE,
                                        Float.NaN,
                                        random.nextFloat()));
            case 3:
                return generateDecimalType(random);
            case 4:
                return createQuotedType(
                        "Enum16('MONDAY' = -32768, 'FRIDAY' = 32767)",
                        DayOfWeek.class,
                        () -> chooseRandom(random, DayOfWeek.MONDAY, DayOfWeek.FRIDAY),
                        DayOfWeek::name);
            case 5:
                boolean isIpv6 = random.nextBoolean();
                return createQuotedType(
                        isIpv6 ? "IPv6" : "IPv4",
                        InetAddress.class,
                        () -> generateAddress(random, isIpv6 ? 16 : 4),
                        InetAddress::getHostAddress);
            case 6:
                return generateDateTimeType(random);
            case 7:
                return createQuotedType(
                        "Time64(" + random.nextInt(10) + ")",
                        LocalTime.class,
                        () ->
                                LocalTime.ofNanoOfDay(
                                        generateInRange(random, 0, LocalTime.MAX.toNanoOfDay())),
                        DateTimeFormatter.ISO_LOCAL_TIME::format);
            default:
                return generateKeyType(random);
        }
    }

    private static RandomType generateIntegerType(Random random) {
        int bitCount = 8 << random.nextInt(6);
        boolean isSigned = random.nextBoolean();
        BigInteger min = isSigned ? BigInteger.TWO.pow(bitCount - 1).negate() : BigInteger.ZERO;
        BigInteger max = min.add(BigInteger.TWO.pow(bitCount)).subtract(BigInteger.ONE);
        String name = (isSigned ? "Int" : "UInt") + bitCount;
        if (max.bitLength() < Integer.SIZE) {
            return createUnquotedType(
                    name, Integer.class, () -> generateInRange(random, min, max).intValue());
        } else if (max.bitLength() < Long.SIZE) {
            return createUnquotedType(
                    name, Long.class, () -> generateInRange(random, min, max).longValue());
        }
        return createUnquotedType(name, BigInteger.class, () -> generateInRange(random, min, max));
    }

    /** Values have up to two fraction digits more than the column keeps. */
    private static RandomType generateDecimalType(Random random) {
        int precision = chooseRandom(random, 1, 9, 10, 18, 19, 38, 39, 76);
        int scale = random.nextInt(precision + 1);
        return createType(
                "Decimal(" + precision + ", " + scale + ")",
                BigDecimal.class,
                () -> {
                    int extraDigitCount = random.nextInt(3);
                    BigInteger max =
                            BigInteger.TEN
                                    .pow(precision + extraDigitCount)
                                    .subtract(BigInteger.ONE);
                    return new BigDecimal(
                            generateInRange(random, max.negate(), max), scale + extraDigitCount);
                },
                BigDecimal::toPlainString);
    }

    private static RandomType generateDateTimeType(Random random) {
        String zone = chooseRandom(random, ZONES);
        if (random.nextBoolean()) {
            return createType(
                    "DateTime('" + zone + "')",
                    Instant.class,
                    () -> Instant.ofEpochSecond(generateInRange(random, 0, 4294967295L)),
                    time -> Long.toString(time.getEpochSecond()));
        }
        // From 1901 to 2261, or around Madrid's two daylight saving transitions of 2025.
        Supplier<Long> secondsGenerator =
                () ->
                        chooseRandom(
                                random,
                                generateInRange(random, -2177452800L, 9183110400L),
                                generateInRange(random, 1743296400L, 1743307200L),
                                generateInRange(random, 1761440400L, 1761451200L));
        return createQuotedType(
                "DateTime64(" + random.nextInt(10) + ", '" + zone + "')",
                LocalDateTime.class,
                () ->
                        LocalDateTime.ofEpochSecond(
                                secondsGenerator.get(),
                                (int) generateInRange(random, 0, 999_999_999),
                                ZoneOffset.UTC),
                DATE_TIME_FORMAT::format);
    }

    private static RandomType createVariantType(Random random) {
        return new RandomType(
                "Variant(String, Int64, Array(Int64))",
                Types.GENERIC(Object.class),
                () -> {
                    long number = random.nextLong();
                    return chooseRandom(
                            random,
                            new Value(null, "NULL"),
                            new Value(number, "" + number),
                            new Value("x" + number, "'x" + number + "'"),
                            new Value(new long[] {number}, "[" + number + "]"));
                });
    }

    private static RandomType createNullableType(Random random, RandomType innerType) {
        return new RandomType(
                "Nullable(" + innerType.name + ")",
                innerType.declaredType,
                () ->
                        random.nextInt(3) == 0
                                ? new Value(null, "NULL")
                                : innerType.valueGenerator.get());
    }

    private static RandomType createArrayType(Random random, RandomType itemType) {
        return new RandomType(
                "Array(" + itemType.name + ")",
                Types.LIST(itemType.declaredType),
                () -> {
                    List<Object> items = new ArrayList<>();
                    StringJoiner literal = new StringJoiner(",", "[", "]");
                    for (int i = random.nextInt(4); i > 0; i--) {
                        Value value = itemType.valueGenerator.get();
                        items.add(value.javaValue);
                        literal.add(value.literal);
                    }
                    return new Value(items, literal.toString());
                });
    }

    private static RandomType createMapType(
            Random random, RandomType keyType, RandomType valueType) {
        return new RandomType(
                "Map(" + keyType.name + ", " + valueType.name + ")",
                Types.MAP(keyType.declaredType, valueType.declaredType),
                () -> {
                    Map<Object, Object> entries = new LinkedHashMap<>();
                    StringJoiner literal = new StringJoiner(",", "{", "}");
                    for (int i = random.nextInt(4); i > 0; i--) {
                        Value key = keyType.valueGenerator.get();
                        Value value = valueType.valueGenerator.get();
                        if (!entries.containsKey(key.javaValue)) {
                            entries.put(key.javaValue, value.javaValue);
                            literal.add(key.literal + ":" + value.literal);
                        }
                    }
                    return new Value(entries, literal.toString());
                });
    }

    private static RandomType createTupleType(Random random, RandomType first, RandomType second) {
        boolean isNamed = random.nextBoolean();
        return new RandomType(
                isNamed
                        ? "Tuple(a " + first.name + ", b " + second.name + ")"
                        : "Tuple(" + first.name + ", " + second.name + ")",
                isNamed
                        ? Types.ROW_NAMED(
                                new String[] {"a", "b"}, first.declaredType, second.declaredType)
                        : Types.TUPLE(first.declaredType, second.declaredType),
                () -> {
                    Value a = first.valueGenerator.get();
                    Value b = second.valueGenerator.get();
                    return new Value(
                            isNamed
                                    ? Row.of(a.javaValue, b.javaValue)
                                    : Tuple2.of(a.javaValue, b.javaValue),
                            "(" + a.literal + "," + b.literal + ")");
                });
    }

    private static <T> RandomType createType(
            String name,
            Class<T> type,
            Supplier<T> valueGenerator,
            Function<T, String> literalFormatter) {
        return new RandomType(
                name,
                Types.GENERIC(type),
                () -> {
                    T value = valueGenerator.get();
                    return new Value(value, literalFormatter.apply(value));
                });
    }

    private static <T> RandomType createUnquotedType(
            String name, Class<T> type, Supplier<T> valueGenerator) {
        return createType(name, type, valueGenerator, String::valueOf);
    }

    private static <T> RandomType createQuotedType(
            String name,
            Class<T> type,
            Supplier<T> valueGenerator,
            Function<T, String> textFormatter) {
        return createType(
                name,
                type,
                valueGenerator,
                value ->
                        "'"
                                + textFormatter
                                        .apply(value)
                                        .replace("\\", "\\\\")
                                        .replace("'", "\\'")
                                + "'");
    }

    private static String generateText(Random random) {
        StringBuilder text = new StringBuilder();
        for (int i = random.nextInt(11); i > 0; i--) {
            text.append(
                    chooseRandom(random, "a", "bc", "defg", "'", "\\", "\0", "\n", "é", "世", "😀"));
        }
        return text.toString();
    }

    private static InetAddress generateAddress(Random random, int byteCount) {
        byte[] bytes = new byte[byteCount];
        random.nextBytes(bytes);
        try {
            return InetAddress.getByAddress(bytes);
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException(e);
        }
    }

    private static long generateInRange(Random random, long min, long max) {
        return generateInRange(random, BigInteger.valueOf(min), BigInteger.valueOf(max))
                .longValue();
    }

    /** Returns {@code min}, {@code max}, a uniformly random number, or one of random bit length. */
    private static BigInteger generateInRange(Random random, BigInteger min, BigInteger max) {
        BigInteger range = max.subtract(min).add(BigInteger.ONE);
        BigInteger uniform = new BigInteger(range.bitLength() + 8, random).mod(range).add(min);
        return chooseRandom(
                random,
                min,
                max,
                uniform,
                uniform.shiftRight(random.nextInt(range.bitLength())).max(min).min(max));
    }

    @SafeVarargs
    private static <T> T chooseRandom(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
