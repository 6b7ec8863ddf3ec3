/*
 * Sample values for each scalar type, each with the literal that must store the same value, or
 * BAD_ROW.
 */
#pragma once

#include <float.h>
#include <math.h>

#include "support/server.h"
#include "support/values.h"

typedef struct sample {
    chsink_value value;
    const char *literal;
} sample;

typedef struct sample_set {
    const char *type;
    const sample *samples;
    size_t count;
} sample_set;

#define ALL_BITS UINT64_MAX
#define HIGH_BIT (UINT64_C(1) << 63)
#define BAD_ROW NULL
#define SAMPLE_UUID "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"

/* clang-format off */
#define SAMPLE_SET(type, ...) {type, (const sample[]){__VA_ARGS__}, COUNT_OF((const sample[]){__VA_ARGS__})}

static const sample_set sample_sets[] = {
    SAMPLE_SET("Int8", {V_INT(-128), "-128"}, {V_INT(127), "127"}, {V_INT(128), BAD_ROW}, {V_INT(-129), BAD_ROW},
        {V_BOOL(true), "1"}, {V_STRING("-7"), "-7"}, {V_STRING("7x"), BAD_ROW}, {V_STRING(""), BAD_ROW},
        {V_STRING(" 7"), BAD_ROW}, {V_STRING("1.5"), BAD_ROW}, {V_DECIMAL(500, 2), "5"},
        {V_DECIMAL(501, 2), BAD_ROW}, {V_DECIMAL(-128, 0), "-128"}, {V_DECIMAL(128, 0), BAD_ROW},
        {V_UINT(ALL_BITS), BAD_ROW}, {V_DOUBLE(1), BAD_ROW}, {V_EMPTY(LIST), BAD_ROW}),
    SAMPLE_SET("UInt8", {V_INT(0), "0"}, {V_INT(255), "255"}, {V_INT(300), BAD_ROW}, {V_INT(-1), BAD_ROW},
        {V_INT(4294967301), BAD_ROW}, {V_STRING("-0"), "0"}, {V_STRING("-1"), BAD_ROW}),
    SAMPLE_SET("Int16", {V_INT(INT16_MIN), "-32768"}, {V_INT(INT16_MAX), "32767"}, {V_INT(32768), BAD_ROW}),
    SAMPLE_SET("UInt16", {V_INT(65535), "65535"}, {V_UINT(7), "7"}, {V_INT(65536), BAD_ROW}),
    SAMPLE_SET("Int32", {V_INT(INT32_MIN), "-2147483648"}, {V_INT(INT32_MAX), "2147483647"},
        {V_INT(2147483648), BAD_ROW}, {V_INT(INT64_MIN), BAD_ROW}, {V_INT(INT64_MAX), BAD_ROW}),
    SAMPLE_SET("UInt32", {V_INT(UINT32_MAX), "4294967295"}, {V_INT(4294967296), BAD_ROW}, {V_INT(-1), BAD_ROW}),
    SAMPLE_SET("Int64", {V_INT(INT64_MIN), "-9223372036854775808"}, {V_INT(5000000001), "5000000001"},
        {V_INT(INT64_MAX), "9223372036854775807"}, {V_UINT(HIGH_BIT), BAD_ROW}, {V_BIG_DECIMAL(0, HIGH_BIT, 0), BAD_ROW},
        {V_STRING("-9223372036854775809"), BAD_ROW}, {V_DECIMAL(5, -3), "5000"}),
    SAMPLE_SET("UInt64", {V_UINT(ALL_BITS), "18446744073709551615"}, {V_INT(INT64_MAX), "9223372036854775807"},
        {V_BIG_DECIMAL(0, ALL_BITS, 0), "18446744073709551615"}, {V_BIG_DECIMAL(0, 0, 1), BAD_ROW}, {V_INT(-1), BAD_ROW},
        {V_INT(INT64_MIN), BAD_ROW}, {V_DECIMAL(-1, 0), BAD_ROW}),
    SAMPLE_SET("Int128", {V_INT(-1), "-1"}, {V_UINT(ALL_BITS), "18446744073709551615"},
        {V_BIG_DECIMAL(0, 0, HIGH_BIT), "-170141183460469231731687303715884105728"},
        {V_BIG_DECIMAL(0, ALL_BITS, ALL_BITS >> 1), "170141183460469231731687303715884105727"},
        {V_BIG_DECIMAL(0, 0, HIGH_BIT, 0), BAD_ROW}, {V_BIG_DECIMAL(0, ALL_BITS, ALL_BITS >> 1, ALL_BITS), BAD_ROW}),
    SAMPLE_SET("UInt128", {V_BIG_DECIMAL(0, ALL_BITS, ALL_BITS, 0), "340282366920938463463374607431768211455"},
        {V_INT(1), "1"}, {V_BIG_DECIMAL(0, 0, 0, 1), BAD_ROW}, {V_INT(-1), BAD_ROW}),
    SAMPLE_SET("Int256", {V_INT(-2), "-2"}, {V_DECIMAL(-3, 0), "-3"}, {V_BIG_DECIMAL(0, 0, 0, 0, HIGH_BIT),
         "-57896044618658097711785492504343953926634992332820282019728792003956564819968"},
        {V_BIG_DECIMAL(0, 0, 0, 0, HIGH_BIT, 0), BAD_ROW}),
    SAMPLE_SET("UInt256", {V_BIG_DECIMAL(0, ALL_BITS, ALL_BITS, ALL_BITS, ALL_BITS, 0),
         "115792089237316195423570985008687907853269984665640564039457584007913129639935"},
        {V_BIG_DECIMAL(0, 0, 0, 0, 0, 1), BAD_ROW}, {V_DECIMAL(1, INT32_MIN), BAD_ROW}, {V_STRING("1e78"), BAD_ROW}),
    SAMPLE_SET("Bool", {V_BOOL(true), "true"}, {V_BOOL(false), "false"}, {V_INT(1), "true"},
        {V_INT(2), BAD_ROW}, {V_STRING("true"), "true"}, {V_STRING("false"), "false"},
        {V_STRING("0"), "false"}, {V_STRING("2"), BAD_ROW}, {V_STRING("fals"), BAD_ROW}),
    SAMPLE_SET("Float64", {V_DOUBLE(0.1), "0.1"}, {V_DOUBLE(-DBL_MAX), "-1.7976931348623157e308"},
        {V_DOUBLE(5e-324), "5e-324"}, {V_DOUBLE(NAN), "nan"}, {V_DOUBLE(-INFINITY), "-inf"},
        {V_DOUBLE(-0.0), "-0.0"}, {V_FLOAT(0.1F), "0.1"}, {V_FLOAT(3e38F), "3e38"},
        {V_INT(9007199254740993), "9007199254740993"}, {V_DECIMAL(-125, 2), "-1.25"},
        {V_STRING("1e-3"), "0.001"}, {V_STRING("Infinity"), "inf"}, {V_STRING("1e999"), BAD_ROW},
        {V_STRING("1,5"), BAD_ROW}, {V_STRING("0x10"), BAD_ROW}),
    SAMPLE_SET("Float32", {V_FLOAT(0.1F), "0.1"}, {V_FLOAT(FLT_MAX), "3.4028235e38"},
        {V_DOUBLE(3.4028235e38), "3.4028235e38"}, {V_DOUBLE(0.1), "0.1"}, {V_DOUBLE(1e39), BAD_ROW},
        {V_DOUBLE(INFINITY), "inf"}, {V_DOUBLE(1e-50), "1e-50"}, {V_INT(16777217), "16777217"},
        {V_DOUBLE(1.0000000596046448), "1.0000000596046448"}),
    SAMPLE_SET("BFloat16", {V_FLOAT(1.015F), "1.015"}, {V_DOUBLE(-3.4e38), "-3.4e38"}, {V_INT(257), "257"},
        {V_DOUBLE(1e39), BAD_ROW}),
    SAMPLE_SET("Decimal(5, 2)", {V_DECIMAL(99999, 2), "999.99"}, {V_DECIMAL(-1239, 3), "-1.239"},
        {V_DECIMAL(12345678, 2), BAD_ROW}, {V_DECIMAL(-1000, 0), BAD_ROW}, {V_DECIMAL(1, -2), "100"},
        {V_DECIMAL(0, INT32_MIN), "0"}, {V_DECIMAL(7, INT32_MAX), "0"}, {V_INT(999), "999"},
        {V_INT(1000), BAD_ROW}, {V_UINT(ALL_BITS), BAD_ROW}, {V_DOUBLE(0.29), "0.29"}, {V_FLOAT(0.7F), "0.7"},
        {V_DOUBLE(-1.005), "-1.005"}, {V_DOUBLE(999.999), "999.999"}, {V_DOUBLE(NAN), BAD_ROW},
        {V_STRING("1.5e1"), "15"}, {V_STRING("."), BAD_ROW}),
    SAMPLE_SET("Decimal(18, 4)", {V_DECIMAL(-125, 2), "-1.25"}, {V_DECIMAL(100000000000000, 0), BAD_ROW},
        {V_DECIMAL(999999999999999999, 4), "99999999999999.9999"},
        {V_DOUBLE(1234567890123.45), "1234567890123.45"}),
    SAMPLE_SET("Decimal(38, 0)", {V_BIG_DECIMAL(0, HIGH_BIT + 5, 1), "27670116110564327429"},
        {V_STRING("-99999999999999999999999999999999999999"),
         "-99999999999999999999999999999999999999"},
        {V_DECIMAL(1, -38), BAD_ROW}, {V_DOUBLE(1e23), "100000000000000000000000"}),
    SAMPLE_SET("Decimal(76, 20)", {V_DECIMAL(-1, 20), "-0.00000000000000000001"}, {V_DECIMAL(1, -56), BAD_ROW},
        {V_DECIMAL(9, -55), "90000000000000000000000000000000000000000000000000000000"},
        {V_DOUBLE(0.1), "0.1"}, {V_INT(INT64_MIN), "-9223372036854775808"}),
    SAMPLE_SET("String", {V_STRING(""), "''"}, {V_STRING("a\0\"\\\n"), "'a\\0\"\\\\\\n'"},
        {V_STRING("żółw 🐢"), "'żółw 🐢'"}, {V_BINARY("\xff\xfe"), "'\\xff\\xfe'"},
        {V_STRING("a string of more than thirty-two bytes"),
         "'a string of more than thirty-two bytes'"},
        {V_INT(-5), "'-5'"}, {V_DECIMAL(-5, 3), "'-0.005'"}, {V_DATE(1), "'1970-01-02'"},
        {V_UUID(SAMPLE_UUID), "'00112233-4455-6677-8899-aabbccddeeff'"}, {V_INSTANT(0, 0), BAD_ROW}),
    SAMPLE_SET("FixedString(3)", {V_STRING("ab"), "'ab'"}, {V_STRING("abcd"), BAD_ROW}, {V_STRING(""), "''"},
        {V_STRING("xyz"), "'xyz'"}, {V_BINARY("\0\xff"), "'\\0\\xff'"}, {V_STRING("żó"), BAD_ROW}),
    SAMPLE_SET("Enum8('b' = -128, '' = 0, 'it\\'s' = 5, '7' = 127)", {V_STRING("b"), "'b'"},
        {V_STRING("it's"), "'it\\'s'"}, {V_STRING(""), "''"}, {V_STRING("7"), "'7'"},
        {V_INT(5), "'it\\'s'"}, {V_INT(7), BAD_ROW}, {V_INT(261), BAD_ROW}, {V_STRING("B"), BAD_ROW}),
    SAMPLE_SET("Enum16('x' = -300, 'y' = 300)", {V_STRING("y"), "'y'"}, {V_INT(-300), "'x'"},
        {V_INT(0), BAD_ROW}),
    SAMPLE_SET("UUID", {V_UUID(SAMPLE_UUID), "'00112233-4455-6677-8899-aabbccddeeff'"},
        {V_STRING("00112233445566778899AABBCCDDEEFF"), "'00112233-4455-6677-8899-aabbccddeeff'"},
        {V_STRING("00112233-4455-6677-8899-aabbccddeef0"),
         "'00112233-4455-6677-8899-aabbccddeef0'"},
        {V_STRING("g0112233-4455-6677-8899-aabbccddeeff"), BAD_ROW},
        {V_STRING("00112233+4455-6677-8899-aabbccddeeff"), BAD_ROW}),
    SAMPLE_SET("IPv4", {V_IP("\1\2\3\4"), "'1.2.3.4'"}, {V_STRING("255.0.0.1"), "'255.0.0.1'"},
        {V_STRING("::ffff:1.2.3.4"), "'1.2.3.4'"}, {V_STRING("::1"), BAD_ROW}, {V_STRING("1.2.3"), BAD_ROW},
        {V_STRING("1.2.3.256"), BAD_ROW}, {V_STRING("1.2.3.4\0"), BAD_ROW}, {V_IP("\1\2\3"), BAD_ROW}),
    SAMPLE_SET("IPv6", {V_IP(SAMPLE_UUID), "'11:2233:4455:6677:8899:aabb:ccdd:eeff'"},
        {V_IP("\1\2\3\4"), "'1.2.3.4'"}, {V_STRING("2001:db8::1"), "'2001:db8::1'"},
        {V_STRING("2001:::1"), BAD_ROW}),
    SAMPLE_SET("Date", {V_DATE(0), "'1970-01-01'"}, {V_DATE(65535), "'2149-06-06'"}, {V_DATE(-1), BAD_ROW},
        {V_DATE(65536), BAD_ROW}, {V_INT(19000), "'2022-01-08'"}, {V_STRING("2024-02-29"), "'2024-02-29'"},
        {V_STRING("2025-02-29"), BAD_ROW}, {V_STRING("2100-02-29"), BAD_ROW}, {V_STRING("2025-1-5"), "'2025-01-05'"},
        {V_STRING("01/05/2025"), BAD_ROW},
        {V_DATETIME(86399, 999999999), "'1970-01-01'"}, {V_DATETIME(-1, 0), BAD_ROW}),
    SAMPLE_SET("Date32", {V_DATE(-25567), "'1900-01-01'"}, {V_DATE(120529), "'2299-12-31'"},
        {V_DATE(-719163), BAD_ROW}, {V_DATE(2932897), BAD_ROW}, {V_DATETIME(-1, 0), "'1969-12-31'"}),
    SAMPLE_SET("DateTime('UTC')", {V_DATETIME(1736942400, 0), "'2025-01-15 12:00:00'"},
        {V_INSTANT(1736942400, 999999999), "1736942400"}, {V_INSTANT(4294967295, 0), "4294967295"},
        {V_INSTANT(4294967296, 0), BAD_ROW}, {V_INSTANT(-1, 999999999), BAD_ROW},
        {V_INSTANT(INT64_MAX, 0), BAD_ROW}, {V_INSTANT(5, 1000000000), BAD_ROW},
        {V_INT(1736942400), "1736942400"}, {V_DATE(20103), "'2025-01-15 00:00:00'"},
        {V_STRING("2025-01-15T13:30:00.5+01:30"), "'2025-01-15 12:00:00'"},
        {V_STRING("2025-01-15 24:00:00"), "'2025-01-16 00:00:00'"},
        {V_STRING("2025-01-15 24:00:01"), BAD_ROW}, {V_STRING("yesterday"), BAD_ROW}, {V_TIME(5, 0), BAD_ROW}),
    SAMPLE_SET("DateTime64(3, 'UTC')", {V_DATETIME(1736942400, 789999999), "'2025-01-15 12:00:00.789999'"},
        {V_INSTANT(-1, 999600000), "'1969-12-31 23:59:59.9996'"},
        {V_INT(1736942400123), "'2025-01-15 12:00:00.123'"},
        {V_INSTANT(-2208988800, 0), "'1900-01-01 00:00:00'"},
        {V_INSTANT(10413791999, 999999999), "'2299-12-31 23:59:59.999'"},
        {V_INSTANT(253402300800, 0), BAD_ROW}, {V_INT(INT64_MIN), BAD_ROW},
        {V_STRING("2025-01-15T12:00"), "'2025-01-15 12:00:00'"}),
    SAMPLE_SET("DateTime64(9, 'UTC')", {V_INSTANT(9223372036, 854775807), "'2262-04-11 23:47:16.854775807'"},
        {V_INSTANT(9223372036, 854775808), BAD_ROW}, {V_INSTANT(-1, 1), "'1969-12-31 23:59:59.000000001'"}),
    SAMPLE_SET("Time", {V_TIME(3599999, 999999999), "'999:59:59'"}, {V_TIME(3600000, 0), BAD_ROW},
        {V_TIME(-3599999, 0), "'-999:59:59'"}, {V_TIME(-3600000, 0), BAD_ROW}, {V_INT(3661), "'1:01:01'"},
        {V_TIME(-2, 500000000), "'-00:00:01'"}, {V_STRING("1:02:03"), "'01:02:03'"},
        {V_STRING("12:30"), BAD_ROW}, {V_STRING("01:60:00"), BAD_ROW}),
    SAMPLE_SET("Time64(3)", {V_TIME(43200, 789999999), "'12:00:00.789999'"},
        {V_TIME(-2, 765500000), "'-00:00:01.2345'"}, {V_STRING("-00:00:00.2345"), "'-00:00:00.2345'"},
        {V_TIME(-3600000, 1000000), "'-999:59:59.999'"}),
};
/* clang-format on */

static inline bool server_has_type(const sample_set *set) {
    if (strcmp(set->type, "BFloat16") == 0) return !server_is_before(24, 11);
    return strncmp(set->type, "Time", strlen("Time")) != 0 || !server_is_before(25, 6);
}

/* Before 26.7, input formats parse these literals to a float adjacent to the nearest one. */
static inline bool is_parsed_imprecisely(const char *literal) {
    return server_is_before(26, 7) &&
           (strcmp(literal, "5e-324") == 0 || strcmp(literal, "3.4028235e38") == 0 ||
            strcmp(literal, "1.0000000596046448") == 0);
}
