/* Time zone conversion matches the server's, including in DST gaps and overlaps. */
#include <stdlib.h>

#include "support/encoding.h"

static const int64_t JANUARY_15_NOON = 1736942400;

/*
 * Returns rows of (epoch seconds, local date-time, instant): every 1210 s around each offset
 * transition of `zone` in selected years, plus a sample of other days.
 */
static chsink_value *create_transition_rows(const char *zone, size_t *row_count) {
    char *cursor = (char *)run_sql(
        "WITH t -> toString(toDateTime64(t, 0, '%s'))::DateTime64(0, 'UTC')::Int64 - t AS shift "
        "SELECT day + 1210 * arrayJoin(if(shift(day) != shift(day + 86400) AND "
        "toYear(toDateTime64(day, 0, 'UTC')) "
        "IN (1941, 1972, 1981, 2011, 2018, 2025, 2299), range(-72, 144), range(day %% 1001 = 0))) "
        "FROM (SELECT -2208816000 + 86400 * toInt64(number) AS day FROM numbers(146090))",
        zone);
    chsink_value *rows = arrow_allocate(strlen(cursor), sizeof *rows);
    for (*row_count = 0; *cursor != '\0'; ++*row_count) {
        int64_t seconds = strtoll(cursor, &cursor, 10);
        const chsink_value row[] = {V_INT(seconds), V_DATETIME(seconds, 0), V_INSTANT(seconds, 0)};
        memcpy(rows + 3 * *row_count, row, sizeof row);
    }
    return rows;
}

static void test_zone_conversion_matches_the_server(void **state) {
    (void)state;
    const char *const zones[] = {"Europe/Madrid",  "America/Sao_Paulo", "Australia/Lord_Howe",
                                 "America/Havana", "Asia/Kathmandu",    "Africa/Monrovia"};
    create_table("t", "i Int64, local_time DateTime64(0, 'Asia/Tokyo'), day Date32");
    for (size_t zone_index = 0; zone_index < COUNT_OF(zones); zone_index++) {
        encoding *result =
            encoding_new(load_schema(&(chs_value_rules){.timezone = zones[zone_index]}), NULL);
        size_t row_count = 0;
        const chsink_value *rows = create_transition_rows(zones[zone_index], &row_count);
        assert_true(row_count > 100);
        encode_rows(result, zone_index % 2 == 0 ? INPUT_ARROW : INPUT_VALUES,
                    NAMES("i", "local_time", "day"), 3, rows, row_count);
        assert_int_equal(result->bad_row_count, 0);
        encoding_store(result);
        assert_sql("",
                   "WITH '%s' AS z SELECT z, * FROM t WHERE local_time != "
                   "toDateTime64(toString(toDateTime64(i, 0, 'UTC')), 0, z) "
                   "OR toString(day) != left(toString(toDateTime64(i, 0, z)), 10) LIMIT 3",
                   zones[zone_index]);
        encoding_free(result);
    }
}

static void test_each_column_uses_its_own_zone(void **state) {
    (void)state;
    create_table("t",
                 "a DateTime('UTC'), b Array(DateTime('Asia/Tokyo')), c DateTime('Asia/Tokyo'), "
                 "gap DateTime('Europe/Madrid'), overlap DateTime('Europe/Madrid')");
    encoding *result = encoding_new(load_schema(NULL), NULL);
    ENCODE(result, INPUT_ARROW, NAMES("a", "b", "c", "gap", "overlap"),
           V_DATETIME(JANUARY_15_NOON, 0), V_LIST(V_DATETIME(JANUARY_15_NOON, 0)),
           V_INSTANT(JANUARY_15_NOON, 0), V_STRING("2025-03-30 02:30:00"),
           V_STRING("2025-10-26 02:30:00"));
    assert_string_equal(encoding_get_json(result),
                        "{\"a\":\"2025-01-15T12:00:00Z\",\"b\":[\"2025-01-15T03:00:00Z\"],\"c\":"
                        "\"2025-01-15T12:00:00Z\","
                        "\"gap\":\"2025-03-30T00:30:00Z\",\"overlap\":\"2025-10-26T00:30:00Z\"}");
    encoding_free(result);
}

static void test_years_outside_1900_to_2299_are_exact_or_rejected(void **state) {
    (void)state;
    create_table("t", "s String, v DateTime64(3, 'America/New_York')");
    encoding *result = encoding_new(load_schema(NULL), NULL);
    const char *const texts[] = {
        "1899-07-01 00:00:00", "2300-03-11 01:59:59", "2300-03-11 02:30:00",  "2400-11-05 00:59:59",
        "2400-11-05 01:00:00", "2400-11-05 02:00:00", "9999-07-01 00:00:00.5"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        chsink_value text = {CHSINK_STRING, .as.bytes = chs_string_to_bytes(texts[i])};
        ENCODE(result, INPUT_VALUES, NAMES("s", "v"), text, text);
    }
    encoding_store(result);
    bool is_clamped_by_server =
        strcmp(run_sql("SELECT toYear(toDateTime64('2400-01-01', 0, 'UTC'))"), "2400") != 0;
    assert_int_equal(result->bad_row_count, is_clamped_by_server ? COUNT_OF(texts) : 1);
    assert_sql("", "SELECT * FROM t WHERE v != toDateTime64(s, 3, 'America/New_York')");
    encoding_free(result);

    result = encoding_new(SCHEMA("v", "DateTime64(3)"), NULL);
    ENCODE(result, INPUT_VALUES, NAMES("v"), V_STRING("2300-01-01"),
           V_STRING("1899-12-31 23:59:59.999"));
    assert_int_equal(result->bad_row_count, 2);
    encoding_free(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_zone_conversion_matches_the_server),
        cmocka_unit_test(test_each_column_uses_its_own_zone),
        cmocka_unit_test(test_years_outside_1900_to_2299_are_exact_or_rejected),
    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
