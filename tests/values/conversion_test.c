/* Value conversions: numbers, calendar dates, JSON and UUIDs. */
#include <ctype.h>
#include <stdlib.h>

#include "support/server.h"
#include "support/values.h"
#include "types/values/calendar.h"
#include "types/values/json.h"
#include "types/values/number.h"
#include "types/values/uuid_ip.h"

static uint64_t generate_random_bits(void) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed ^ seed >> 32;
}

/* Returns an arbitrary bit pattern (1 in 8), or a number with few decimal digits. */
static chsink_value generate_random_float(bool is_float32) {
    chsink_value value = {is_float32 ? CHSINK_FLOAT : CHSINK_DOUBLE,
                          .as.uint64 = generate_random_bits()};
    int64_t digits = (int64_t)generate_random_bits();
    digits %= chs_powers_of_ten[generate_random_bits() % 18];
    double number = (double)digits / (double)chs_powers_of_ten[generate_random_bits() % 12];
    if (generate_random_bits() % 8 == 0) return value;
    return is_float32 ? (chsink_value)V_FLOAT((float)number) : (chsink_value)V_DOUBLE(number);
}

static void test_float_fast_paths_match_text_conversion(void **state) {
    (void)state;
    chs_buffer text = {0};
    for (int i = 0; i < 20000; i++) {
        chsink_value value = generate_random_float(i % 2 == 0);
        if (!isfinite(i % 2 == 0 ? value.as.float32 : value.as.float64)) continue;
        chs_buffer_clear(&text);
        chs_format_number(&text, &value);
        const char *digits = chs_buffer_get_string(&text);
        double number = 0;
        assert_true(chs_value_to_float(&value, false, &number));
        if (number != strtod(digits, NULL))
            fail_msg("%s was converted to the double %.17g", digits, number);
        assert_int_equal(chs_value_to_float(&value, true, &number),
                         isfinite(strtof(digits, NULL)) != 0);
        if (number != strtof(digits, NULL))
            fail_msg("%s was converted to the float %.9g", digits, number);

        unsigned scale = (unsigned)(generate_random_bits() % 20);
        chs_int256 scaled[2];
        bool is_truncated[2];
        bool is_in_range =
            chs_parse_scaled(chs_buffer_get_bytes(&text), scale, &scaled[0], &is_truncated[0]);
        assert_int_equal(chs_value_to_scaled(&value, scale, &scaled[1], &is_truncated[1]),
                         is_in_range);
        if (is_in_range &&
            (memcmp(scaled[0].limbs, scaled[1].limbs, sizeof scaled[0].limbs) != 0 ||
             scaled[0].is_negative != scaled[1].is_negative || is_truncated[0] != is_truncated[1]))
            fail_msg("the conversions of %s differ at scale %u", digits, scale);
    }
    chs_buffer_free(&text);
}

static void test_every_epoch_day_round_trips(void **state) {
    (void)state;
    chs_date date = {1, 1, 1};
    for (int64_t day = CHS_EPOCH_DAY_0001; day < CHS_EPOCH_DAY_10000; day++) {
        chs_date actual = chs_epoch_days_to_date(day);
        if (actual.year != date.year || actual.month != date.month || actual.day != date.day ||
            chs_date_to_epoch_days(date) != day)
            fail_msg("epoch day %lld does not round-trip", (long long)day);
        bool is_leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
        unsigned month_day_count =
            date.month == 2 ? 28U + is_leap : 30 + (date.month + date.month / 8) % 2;
        if (++date.day <= month_day_count) continue;
        date = (chs_date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    assert_int_equal(date.year, 10000);
    assert_int_equal(chs_date_to_epoch_days((chs_date){1970, 1, 1}), 0);
}

static void test_values_are_written_as_valid_json(void **state) {
    (void)state;
    const chsink_value value = V_LIST(
        V_DOUBLE(100), V_DOUBLE(1e21), V_DOUBLE(-1.5e-8), V_FLOAT(-INFINITY), V_DECIMAL(0, -2),
        V_DECIMAL(12, 1000), V_STRING("\x01\t\x7f"), V_TIME(-1, 500000000), V_DATETIME(-1, 1000),
        V_JSON("[1,\n2]"), V_JSON("{"), V_MAP(V_INT(-1), V_NULL, V_STRING("omitted"), V_DEFAULT));
    chs_buffer json = {0};
    assert_true(chs_json_write_value(&json, &value));
    assert_string_equal(
        chs_buffer_get_string(&json),
        "[100.0,1e21,-1.5e-8,\"-inf\",0,1.2e-999,\"\\u0001\\t\x7f\",\"-00:00:00.500\","
        "\"1969-12-31 23:59:59.000001\",[1, 2],\"{\",{\"-1\":null}]");
    assert_true(chs_json_is_valid(chs_buffer_get_bytes(&json)));
    chs_buffer_free(&json);
}

static void test_malformed_json_is_rejected(void **state) {
    (void)state;
    const char *const texts[] = {
        "",  " ",  "{",   "{\"a\"}", "{\"a\":1,}",  "{a:1}",    "[1 2]", "01",   "1.",
        "-", "1e", "nul", "\"\\x\"", "\"\\u12g4\"", "\"a\nb\"", "\"a",   "{} x", "[}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (chs_json_is_valid(chs_string_to_bytes(texts[i])))
            fail_msg("expected invalid JSON: %s", texts[i]);
    static char nested_arrays[1000000];
    memset(nested_arrays, '[', sizeof nested_arrays / 2);
    memset(nested_arrays + sizeof nested_arrays / 2, ']', sizeof nested_arrays / 2);
    assert_false(chs_json_is_valid((chsink_bytes){nested_arrays, sizeof nested_arrays}));
}

static void test_uuid_parser_checks_every_byte_at_every_index(void **state) {
    (void)state;
    const char *templates[] = {"00000000-0000-0000-0000-000000000000",
                               "00000000000000000000000000000000"};
    for (size_t template_index = 0; template_index < 2; template_index++) {
        size_t size = strlen(templates[template_index]);
        for (size_t index = 0, digit_index = 0; index < size;
             digit_index += templates[template_index][index++] == '0') {
            for (int byte = 0; byte < 256; byte++) {
                char text[36];
                memcpy(text, templates[template_index], size);
                text[index] = (char)byte;
                bool is_digit = templates[template_index][index] == '0';
                bool is_valid = is_digit ? isxdigit(byte) != 0 : byte == '-';
                uint8_t uuid[16];
                assert_int_equal(chs_parse_uuid((chsink_bytes){text, size}, uuid), is_valid);
                if (!is_valid || !is_digit) continue;
                uint8_t expected[16] = {0};
                long value = strtol((char[]){(char)byte, 0}, NULL, 16);
                expected[digit_index / 2] = (uint8_t)(digit_index % 2 == 0 ? value << 4 : value);
                assert_memory_equal(uuid, expected, sizeof uuid);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_float_fast_paths_match_text_conversion),
        cmocka_unit_test(test_uuid_parser_checks_every_byte_at_every_index),
        cmocka_unit_test(test_every_epoch_day_round_trips),
        cmocka_unit_test(test_values_are_written_as_valid_json),
        cmocka_unit_test(test_malformed_json_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
