/* Seeded random filters select the same rows on the server as on the converted values. */
#include <math.h>

#include "format/arrow/view.h"
#include "read/source/source.h"
#include "support/reading.h"
#include "support/values.h"

enum { FILTER_COUNT = 150, ROW_COUNT = 300, COMPARISON_SCALE = 10 };

typedef enum truth { IS_FALSE, IS_UNKNOWN, IS_TRUE } truth;

static const char FIELDS[] = "id l;u8 l;i64 l;u64 d:38,9;dec d:38,6;f32 g;f64 g;s u;low u;fixed u;"
                             "label u;day tdD;instant w:16 chsink.instant;local tsm:;flag b";

static uint64_t random_state = 1;
static chs_arena arena;
static chs_arrow_view table;

static size_t draw(size_t bound) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % bound;
}

static chsink_value get_value(size_t field_index, size_t row) {
    chsink_value value;
    assert_true(chs_arrow_get_value(&table.children[field_index], row, &arena, &value));
    return value;
}

/* Numbers and times in units of 10^-COMPARISON_SCALE. */
static __int128_t scale_value(const chsink_value *value) {
    __int128_t number = value->kind == CHSINK_BOOL ? value->as.boolean : value->as.int64;
    int scale = 0;
    if (value->kind == CHSINK_DECIMAL) {
        memcpy(&number, value->as.decimal.unscaled.data, sizeof number);
        scale = value->as.decimal.scale;
    } else if (chs_kind_is_in(value->kind, CHS_TIME_KINDS)) {
        number = (__int128_t)value->as.time.seconds * 1000000000 + value->as.time.nanos;
        scale = 9;
    }
    for (; scale < COMPARISON_SCALE; scale++) number *= 10;
    return number;
}

/* A value of the column, or one next to it. */
static chsink_value draw_literal(size_t field_index) {
    static const chsink_value strings[] = {V_STRING(""),  V_STRING("a\0"), V_STRING("it's\\"),
                                           V_STRING("é"), V_STRING("🐢"),   V_STRING("1")};
    static const double doubles[] = {NAN, INFINITY, -0.0, 0.0, 0.1, 1e300};
    static const int64_t steps[] = {-70000, -300, -1, 1, 300, 70000};
    chsink_value value = get_value(field_index, draw(ROW_COUNT));
    size_t choice = draw(2 * COUNT_OF(steps));
    if (choice >= COUNT_OF(steps) || value.kind == CHSINK_NULL || value.kind == CHSINK_BOOL)
        return value;
    if (value.kind == CHSINK_STRING) return strings[choice];
    if (value.kind == CHSINK_DOUBLE) return (chsink_value)V_DOUBLE(doubles[choice]);
    if (value.kind == CHSINK_DATE) return (chsink_value)V_DATE(value.as.int64 + steps[choice]);
    if (chs_kind_is_in(value.kind, CHS_TIME_KINDS)) {
        value.as.time.seconds += steps[choice] * 6;
        value.as.time.nanos += (int32_t)draw(2);
        return value;
    }
    __int128_t *unscaled = arrow_allocate(1, sizeof *unscaled);
    *unscaled = scale_value(&value) + steps[choice] * (draw(2) ? 10000000000 : 1);
    return (chsink_value){CHSINK_DECIMAL,
                          .as.decimal = {{unscaled, sizeof *unscaled}, COMPARISON_SCALE}};
}

static chsink_filter draw_filter(unsigned depth) {
    chsink_filter filter = {.field_index = 1 + draw(table.child_count - 1)};
    if (draw(3) < depth) {
        filter.op = (chsink_operator)draw(CHSINK_NOT + 1);
        filter.operand_count = filter.op == CHSINK_NOT ? 1 : 2;
        chsink_filter *operands = arrow_allocate(filter.operand_count, sizeof *operands);
        for (size_t i = 0; i < filter.operand_count; i++) operands[i] = draw_filter(depth - 1);
        filter.operands = operands;
        return filter;
    }
    bool is_string = table.children[filter.field_index].kind == CHSINK_STRING;
    filter.op =
        (chsink_operator)(CHSINK_IS_NULL + draw(CHSINK_IN - CHSINK_IS_NULL + 1U + is_string));
    filter.value_count = filter.op == CHSINK_IN ? draw(5) : 1;
    chsink_value *values = arrow_allocate(filter.value_count, sizeof *values);
    for (size_t i = 0; i < filter.value_count; i++) values[i] = draw_literal(filter.field_index);
    filter.values = values;
    return filter;
}

static truth compare(const chsink_value *left, chsink_operator op, const chsink_value *right) {
    if (left->kind == CHSINK_NULL || right->kind == CHSINK_NULL) return IS_UNKNOWN;
    double a = left->as.float64;
    double b = right->as.float64;
    if (left->kind == CHSINK_STRING) {
        size_t left_size = left->as.bytes.size;
        size_t right_size = right->as.bytes.size;
        int order = memcmp(left->as.bytes.data, right->as.bytes.data,
                           left_size < right_size ? left_size : right_size);
        a = order;
        if (op == CHSINK_STARTS_WITH) return a == 0 && left_size >= right_size ? IS_TRUE : IS_FALSE;
        if (a == 0) a = (double)left_size - (double)right_size;
        b = 0;
    } else if (left->kind != CHSINK_DOUBLE) {
        a = (double)(scale_value(left) - scale_value(right));
        b = 0;
    }
    const bool results[] = {a == b, a != b, (a < b), (a <= b), (a > b), (a >= b)};
    return results[op - CHSINK_EQUAL] ? IS_TRUE : IS_FALSE;
}

static truth evaluate(const chsink_filter *filter, size_t row) {
    if (filter->op == CHSINK_NOT) return IS_TRUE - evaluate(filter->operands, row);
    if (filter->op < CHSINK_NOT) {
        truth a = evaluate(&filter->operands[0], row);
        truth b = evaluate(&filter->operands[1], row);
        return (a < b) == (filter->op == CHSINK_AND) ? a : b;
    }
    chsink_value value = get_value(filter->field_index, row);
    if (filter->op == CHSINK_IS_NULL) return value.kind == CHSINK_NULL ? IS_TRUE : IS_FALSE;
    if (filter->op != CHSINK_IN) return compare(&value, filter->op, filter->values);
    truth result = value.kind == CHSINK_NULL ? IS_UNKNOWN : IS_FALSE;
    for (size_t i = 0; i < filter->value_count; i++) {
        truth equality = compare(&value, CHSINK_EQUAL, &filter->values[i]);
        if (equality > result) result = equality;
    }
    return result;
}

static void create_filtered_table(void) {
    /* Keys and indexes make the server skip granules. `local` spans a daylight saving overlap. */
    run_sql(
        "CREATE TABLE t ENGINE = MergeTree PARTITION BY flag ORDER BY (low, u8, f32, local) "
        "SETTINGS allow_nullable_key = 1, index_granularity = 4 AS "
        "WITH [nan, -0., 0., 0.1, -inf, 2.5] AS floats, "
        "['', 'a', 'a\\0', 'ab', 'é', '\\xef\\xbf\\xbd', '🐢', 'it''s\\\\'] AS strings "
        "SELECT number AS id, nullIf(toUInt8(cityHash64(number, 1) %% 8 * 36), 36) AS u8, "
        "toInt64(cityHash64(number, 2) %% 9) - 4 AS i64, cityHash64(number %% 7) AS u64, "
        "toDecimal32(i64, 2) / 8 AS dec, toFloat32(floats[cityHash64(number, 3) %% 6 + 1]) AS f32, "
        "if(number %% 9 = 0, NULL, floats[cityHash64(number, 4) %% 6 + 1]) AS f64, "
        "strings[cityHash64(number, 5) %% 8 + 1] AS s, "
        "toLowCardinality(nullIf(strings[cityHash64(number, 6) %% 5 + 1], 'ab')) AS low, "
        "toFixedString(strings[number %% 4 + 1], 2) AS fixed, "
        "CAST(number %% 2 + 1, 'Enum(''b'' = 1, ''a'' = 2)') AS label, toDate(number %% 5) AS day, "
        "toDateTime64(dec, 3, 'Asia/Tokyo') AS instant, "
        "toDateTime(1729990800 + 1800 * i64, 'Europe/Madrid') AS local, "
        "CAST(cityHash64(number, 7) %% 2, 'Bool') AS flag FROM numbers(%d)",
        ROW_COUNT);
    run_sql("ALTER TABLE t ADD INDEX i (f64, dec, instant, s) TYPE minmax GRANULARITY 1, "
            "ADD INDEX j (label, fixed) TYPE set(9) GRANULARITY 1");
    run_sql("OPTIMIZE TABLE t FINAL");
}

static void test_random_filters_match_local_evaluation(void **state) {
    (void)state;
    create_filtered_table();
    open_source(FIELDS, NO_OPTIONS);
    chsink_scan *scan = NULL;
    struct ArrowArray batch;
    assert_ok(chsink_scan_open(source, NULL, &scan, &error));
    assert_ok(chsink_scan_read_batch(scan, &batch, NULL, &error));
    chsink_scan_close(scan);
    const arrow *schema = make_schema(FIELDS);
    chs_buffer rows = {0};
    assert_ok(chs_arrow_import(&schema->schema, &batch, &arena, &rows, &table, &error));
    assert_int_equal(table.length, ROW_COUNT);

    chsink_source_options options = {.schema = &schema->schema, .projection = (size_t[]){0}, 1};
    assert_ok(try_open_source(options, NO_OPTIONS));
    size_t pushed_count = 0;
    for (int i = 0; i < FILTER_COUNT; i++) {
        chsink_filter filter = draw_filter(3);
        bool is_pushed = false;
        chs_buffer_clear(&source->conditions);
        assert_ok(chsink_source_add_filter(source, &filter, &is_pushed, &error));
        assert_true(is_pushed == (source->conditions.size > 0));
        if (!is_pushed) continue;
        pushed_count++;
        chs_buffer_clear(&rows);
        for (size_t row = 0; row < ROW_COUNT; row++)
            if (evaluate(&filter, row) == IS_TRUE)
                chs_buffer_printf(&rows, "[%d]\n", (int)get_value(0, row).as.int64);
        if (strcmp(sort_rows(&rows), scan_all_rows()) != 0)
            fail_msg("Filter %d differs:%s", i, chs_buffer_get_string(&source->conditions));
    }
    assert_true(pushed_count > FILTER_COUNT / 2);
    chs_buffer_free(&rows);
    chs_arena_free(&arena);
    batch.release(&batch);
}

static bool try_push(size_t field_index, chsink_operator op, chsink_value value) {
    bool is_pushed = false;
    chsink_filter filter = {op, .field_index = field_index, .values = &value, .value_count = 1};
    assert_ok(chsink_source_add_filter(source, &filter, &is_pushed, &error));
    return is_pushed;
}

static void test_inexact_or_invalid_filter_changes_nothing(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = Memory AS SELECT 'x' AS s, toDateTime64(0.5, 6, 'UTC') AS t, "
            "0.1 AS f, [1] AS a");
    open_source("s u;t tss:UTC;f f;a u", NO_OPTIONS);
    assert_false(try_push(0, CHSINK_GREATER, (chsink_value)V_STRING("🐢")));
    assert_false(try_push(0, CHSINK_EQUAL, (chsink_value)V_INT(1)));
    assert_false(try_push(1, CHSINK_EQUAL, (chsink_value)V_INSTANT(0, 0)));
    assert_false(try_push(2, CHSINK_EQUAL, (chsink_value)V_FLOAT(0.1F)));
    assert_false(try_push(3, CHSINK_EQUAL, (chsink_value)V_STRING("[1]")));
    chsink_value large = {CHSINK_STRING, .as.bytes = {arrow_allocate(100000, 1), 100000}};
    assert_false(try_push(0, CHSINK_EQUAL, large));
    bool is_pushed = true;
    assert_fails(chsink_source_add_filter(source,
                                          &(chsink_filter){CHSINK_IS_NULL, .field_index = 4},
                                          &is_pushed, &error),
                 CHSINK_ERR_CONFIG, "field_index=4 of 4");
    assert_true(try_push(0, CHSINK_NOT_EQUAL, (chsink_value)V_STRING("\\' OR 1) -- {p0:String}")));
    assert_string_equal(scan_all_rows(), "[\"x\",\"1970-01-01T00:00:00Z\",0.1,\"[1]\"]\n");
}

/* On 24.8 and 25.8, the indexes apply toDate to a literal, and the result wraps around. */
static void test_literal_outside_the_range_of_date_skips_no_partition(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int8, t DateTime64(3), d Date32) ENGINE = MergeTree "
            "PARTITION BY (toDate(t), toDate(d)) ORDER BY t");
    run_sql("INSERT INTO t VALUES (1, '2025-01-01', '2025-01-01')");
    open_source("n c;t tsm:UTC;d tdD", NO_OPTIONS);
    const char *expected = scan_all_rows();
    assert_true(try_push(1, CHSINK_GREATER, (chsink_value)V_INSTANT(-315619200, 0)));
    assert_true(try_push(1, CHSINK_LESS, (chsink_value)V_INSTANT(7258118400, 0)));
    assert_true(try_push(2, CHSINK_GREATER, (chsink_value)V_DATE(-1)));
    assert_true(try_push(2, CHSINK_LESS, (chsink_value)V_DATE(84006)));
    assert_string_equal(scan_all_rows(), expected);

    run_sql("INSERT INTO t VALUES (0, '1960-01-01', '2025-01-01')");
    open_source("n c", NO_OPTIONS);
    size_t split_count = 0;
    assert_string_equal(scan_with_restarts(1, 1, NULL, &split_count), "[0]\n[1]\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        READ_TEST(test_random_filters_match_local_evaluation),
        READ_TEST(test_inexact_or_invalid_filter_changes_nothing),
        READ_TEST(test_literal_outside_the_range_of_date_skips_no_partition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
