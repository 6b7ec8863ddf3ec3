/*
 * The buffers of jni/binary_rows.c, which has no bounds checks and relies on a computed maximum
 * size. The sanitizers check that here, and BinaryRowsTest compares the bytes with Flink's.
 */
#include <stdio.h>

#include "support/reading.h"
#include "support/values.h"

/* After the engine's headers, which also define the Arrow flags. */
#include "binary_rows.h"

typedef struct value_type {
    const char *format;
    const char *extension;
    const char *expression; /* of the integer n */
} value_type;

/* '$' stands for the nested value. */
typedef struct container_type {
    const char *format;
    const char *expression;
} container_type;

static arrow *make_field(const char *format) {
    arrow *field = arrow_new(format, 0, 0, NULL);
    field->schema.flags = ARROW_FLAG_NULLABLE;
    return field;
}

static arrow *wrap_field(const char *format, arrow *child) {
    if (strcmp(format, "+m") == 0) {
        arrow *entries = arrow_new("+s", 0, 0, NULL);
        arrow_add_child(entries, "key", arrow_new("c", 0, 0, NULL))->schema.flags = 0;
        arrow_add_child(entries, "value", child);
        entries->schema.flags = 0;
        child = entries;
    }
    arrow *field = make_field(format);
    arrow_add_child(field, "a", child);
    return field;
}

static const char *wrap_expression(const char *template, const char *value) {
    size_t size = strlen(template) + strlen(value);
    char *text = arrow_allocate(size, 1);
    const char *marker = strchr(template, '$');
    (void)snprintf(text, size, "%.*s%s%s", (int)(marker - template), template, value, marker + 1);
    return text;
}

/* Appends the segments of all batches of `source`, and returns how many there are. */
static size_t convert_rows(const arrow *schema, size_t batch_row_count, chs_buffer *rows) {
    chsink_scan *scan = NULL;
    chsink_scan_options options = {.batch_row_count = batch_row_count};
    assert_ok(chsink_scan_open(source, &options, &scan, &error));
    size_t total_count = 0;
    for (;;) {
        struct ArrowArray batch;
        assert_ok(chsink_scan_read_batch(scan, &batch, NULL, &error));
        if (batch.release == NULL) break;
        /* A new writer has no spare capacity that could hide an overflow. */
        chs_binary_writer *writer = chs_binary_writer_new(&schema->schema);
        assert_non_null(writer);
        for (size_t i = chs_binary_writer_start_batch(writer, &batch); i > 0; i--, total_count++) {
            chsink_bytes segment;
            assert_int_equal(chs_binary_writer_convert_segment(writer, &segment), CHSINK_OK);
            chs_binary_header first;
            memcpy(&first, segment.data, sizeof first);
            assert_true(segment.size <= CHS_MAX_SEGMENT_SIZE ||
                        segment.size == sizeof first + (size_t)first.size);
            chs_buffer_append(rows, segment.data, segment.size);
        }
        chs_binary_writer_free(writer);
        batch.release(&batch);
    }
    chsink_scan_close(scan);
    return total_count;
}

/* Checks that rows have the same bytes alone as in a batch. Returns the batch's segment count. */
static size_t check_conversion(arrow *field, const char *expression, size_t row_count) {
    run_sql("CREATE OR REPLACE TABLE t ENGINE = MergeTree ORDER BY n AS "
            "SELECT toInt64(number) AS n, %s AS v FROM numbers(%zu)",
            expression, row_count);
    arrow *schema = arrow_new("+s", 0, 0, NULL);
    arrow_add_child(schema, "v", field);
    assert_ok(try_open_source((chsink_source_options){.schema = &schema->schema}, NO_OPTIONS));
    chs_buffer expected = {0};
    chs_buffer actual = {0};
    assert_int_equal(convert_rows(schema, 1, &expected), row_count);
    size_t segment_count = convert_rows(schema, row_count, &actual);
    if (expected.size != actual.size || memcmp(expected.data, actual.data, actual.size) != 0)
        fail_msg("The rows of %s depend on their batch.", expression);
    chs_buffer_free(&expected);
    chs_buffer_free(&actual);
    return segment_count;
}

static void test_each_shape_fits_its_buffer(void **state) {
    (void)state;
    static const value_type values[] = {
        {"c", NULL, "toInt8(n)"},
        {"g", NULL, "n / (n % 2)"},
        {"u", NULL, "repeat('x', n % 4 * 8 + 1)"}, /* with the most padding */
        {"d:38,0", NULL, "toInt128(n)"},
        {"w:16", "chsink.instant", "toDateTime64(n, 9)"}};
    static const container_type containers[] = {
        {"+l", "arrayMap(i -> $, range(n % 3 * (n % 17)))"},
        {"+m",
         "mapFromArrays(arrayMap(i -> toInt8(i), range(n % 3)), arrayWithConstant(n % 3, $))"},
        {"+s", "tuple($)"}};
    enum { COUNT = COUNT_OF(containers) };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        /* Each container alone, and then inside each container. */
        for (size_t j = 0; j < (size_t)COUNT * (COUNT + 1); j++) {
            arrow *field = make_field(values[i].format);
            if (values[i].extension != NULL) arrow_set_extension(field, values[i].extension);
            const char *expression =
                wrap_expression("if(n % 7 = 3, NULL, $)", values[i].expression);
            field = wrap_field(containers[j % COUNT].format, field);
            expression = wrap_expression(containers[j % COUNT].expression, expression);
            if (j >= COUNT) {
                field = wrap_field(containers[j / COUNT - 1].format, field);
                expression = wrap_expression(containers[j / COUNT - 1].expression, expression);
            }
            assert_int_equal(check_conversion(field, expression, 70), 1);
        }
    }
}

static void test_large_batch_becomes_several_segments(void **state) {
    (void)state;
    /* Each empty string takes one byte in the response, and eight in a row. */
    arrow *strings = wrap_field("+l", make_field("u"));
    assert_true(check_conversion(strings, "arrayWithConstant(if(n = 50, 70000, n * 20), '')", 99) >=
                3);
}

int main(void) {
    const struct CMUnitTest tests[] = {READ_TEST(test_each_shape_fits_its_buffer),
                                       READ_TEST(test_large_batch_becomes_several_segments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
