package io.chsink.bench.data;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.DataType;

/**
 * A column's type in each API, and a generator of random values.
 *
 * @param javaType the type of the POJO field, as source code
 * @param writerMethod the name of the DataWriter method, without the prefix "write"
 */
public record ColumnType(
        String clickHouseType,
        String javaType,
        String writerMethod,
        TypeInformation<?> flinkType,
        DataType sqlType,
        Function<SplittableRandom, Object> generator) {

    private static final Map<Class<?>, String> PRIMITIVE_NAMES =
            Map.of(
                    Boolean.class,
                    "boolean",
                    Byte.class,
                    "byte",
                    Short.class,
                    "short",
                    Integer.class,
                    "int",
                    Long.class,
                    "long",
                    Float.class,
                    "float",
                    Double.class,
                    "double");

    static <T> ColumnType of(
            String clickHouseType,
            Class<T> javaClass,
            DataType sqlType,
            Function<SplittableRandom, T> generator) {
        return new ColumnType(
                clickHouseType,
                PRIMITIVE_NAMES.getOrDefault(javaClass, javaClass.getName()),
                clickHouseType
                        .replaceAll("^(Bool)$", "$1ean")
                        .replaceAll("(?<=Enum)\\d+|\\(.*", ""),
                TypeInformation.of(javaClass),
                sqlType,
                generator::apply);
    }

    static ColumnType ofString(Function<SplittableRandom, String> generator) {
        return of("String", String.class, DataTypes.STRING(), generator);
    }

    static ColumnType ofChoices(String... choices) {
        return ofString(random -> choices[random.nextInt(choices.length)]);
    }

    static ColumnType ofInstant(String clickHouseType, long stepMillis) {
        return of(
                clickHouseType,
                Instant.class,
                DataTypes.TIMESTAMP_LTZ(3),
                random ->
                        Instant.ofEpochMilli(
                                1_767_225_600_000L
                                        + random.nextLong(86_400_000 / stepMillis) * stepMillis));
    }

    /** Like {@link #ofInstant}, but 2% of the values are one to seven days earlier. */
    static ColumnType ofLateInstant() {
        ColumnType onTime = ofInstant("DateTime64(3)", 1);
        return of(
                onTime.clickHouseType(),
                Instant.class,
                onTime.sqlType(),
                random ->
                        ((Instant) onTime.generator().apply(random))
                                .minus(
                                        Duration.ofDays(
                                                random.nextInt(50) == 0
                                                        ? random.nextInt(1, 8)
                                                        : 0)));
    }

    static ColumnType ofDecimal(int precision, int scale, long bound) {
        return of(
                "Decimal(%d, %d)".formatted(precision, scale),
                BigDecimal.class,
                DataTypes.DECIMAL(precision, scale),
                random -> BigDecimal.valueOf(random.nextLong(bound), scale));
    }

    static ColumnType ofBigInteger(String clickHouseType) {
        return of(
                clickHouseType,
                BigInteger.class,
                DataTypes.DECIMAL(38, 0),
                random -> BigInteger.valueOf(random.nextLong(Long.MAX_VALUE)).shiftLeft(60));
    }

    ColumnType toLowCardinality() {
        return new ColumnType(
                "LowCardinality(" + clickHouseType + ")",
                javaType,
                writerMethod,
                flinkType,
                sqlType,
                generator);
    }

    ColumnType toNullable(double nullFraction) {
        return new ColumnType(
                "Nullable(" + clickHouseType + ")",
                getBoxedJavaType(),
                writerMethod,
                flinkType,
                sqlType,
                random -> random.nextDouble() < nullFraction ? null : generator.apply(random));
    }

    ColumnType toArray(int maxLength) {
        return new ColumnType(
                "Array(" + clickHouseType + ")",
                getBoxedJavaType() + "[]",
                "Array",
                Types.OBJECT_ARRAY(flinkType),
                DataTypes.ARRAY(sqlType),
                random -> {
                    Object[] items =
                            (Object[])
                                    Array.newInstance(
                                            flinkType.getTypeClass(),
                                            random.nextInt(maxLength + 1));
                    for (int i = 0; i < items.length; i++) {
                        items[i] = generator.apply(random);
                    }
                    return items;
                });
    }

    ColumnType toList(int maxLength) {
        ColumnType array = toArray(maxLength);
        return new ColumnType(
                array.clickHouseType,
                "java.util.List<" + getBoxedJavaType() + ">",
                array.writerMethod,
                Types.LIST(flinkType),
                array.sqlType.bridgedTo(List.class),
                random -> new ArrayList<>(Arrays.asList((Object[]) array.generator.apply(random))));
    }

    /** Returns the same column type with a wrapper class as its field's type. */
    ColumnType toBoxed() {
        return new ColumnType(
                clickHouseType, getBoxedJavaType(), writerMethod, flinkType, sqlType, generator);
    }

    ColumnType toMap(ColumnType valueType, int maxSize) {
        return new ColumnType(
                "Map(%s, %s)".formatted(clickHouseType, valueType.clickHouseType),
                "java.util.Map<%s, %s>".formatted(getBoxedJavaType(), valueType.getBoxedJavaType()),
                "Map",
                Types.MAP(flinkType, valueType.flinkType),
                DataTypes.MAP(sqlType, valueType.sqlType),
                random -> {
                    Map<Object, Object> map = new HashMap<>();
                    for (int remainingCount = random.nextInt(maxSize + 1);
                            remainingCount > 0;
                            remainingCount--) {
                        map.put(generator.apply(random), valueType.generator.apply(random));
                    }
                    return map;
                });
    }

    ColumnType toTuple(ColumnType secondType) {
        return new ColumnType(
                "Tuple(%s, %s)".formatted(clickHouseType, secondType.clickHouseType),
                "%s<%s, %s>"
                        .formatted(
                                Tuple2.class.getName(),
                                getBoxedJavaType(),
                                secondType.getBoxedJavaType()),
                "Tuple",
                Types.TUPLE(flinkType, secondType.flinkType),
                DataTypes.ROW(sqlType, secondType.sqlType),
                random -> Tuple2.of(generator.apply(random), secondType.generator.apply(random)));
    }

    /** Returns a type with the same generator, for a different ClickHouse type. */
    ColumnType withClickHouseType(String newClickHouseType, String newWriterMethod) {
        return new ColumnType(
                newClickHouseType, javaType, newWriterMethod, flinkType, sqlType, generator);
    }

    String getBoxedJavaType() {
        return PRIMITIVE_NAMES.containsValue(javaType)
                ? flinkType.getTypeClass().getName()
                : javaType;
    }
}
