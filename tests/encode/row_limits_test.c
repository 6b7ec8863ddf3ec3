/* The row and byte limits are exact, and bad rows are rolled back completely. */
#include <stdio.h>

#include "support/encoding.h"

enum { ROW_COUNT = 3000, FIELD_COUNT = 4 };
static const char *const names[FIELD_COUNT] = {"i", "s", "l", "a"};
static chsink_error error;

static chs_schema *create_schema(void) {
    return SCHEMA("i", "UInt16", "s", "String", "l", "LowCardinality(Nullable(String))", "a",
                  "Array(LowCardinality(String))");
}

static chsink_value make_string(size_t size, size_t number) {
    char *bytes = arrow_allocate(size + 24, 1);
    (void)snprintf(bytes, 24, "%zu", number);
    return (chsink_value){CHSINK_STRING, .as.bytes = {bytes, size}};
}

static chsink_value *make_rows(void) {
    chsink_value *values = arrow_allocate(ROW_COUNT * FIELD_COUNT, sizeof *values);
    for (size_t i = 0; i < ROW_COUNT; i++) {
        chsink_value *row = &values[i * FIELD_COUNT];
        row[0] = (chsink_value)V_INT((int64_t)i);
        row[1] = make_string(i * 37 % 200, i);
        row[2] = i % 5 == 0 ? (chsink_value)V_NULL : make_string(4 + i % 2 * 20, i % 700);
        row[3] = (chsink_value){CHSINK_LIST, .as.items = {&row[2], NULL, i % 5 != 0}};
    }
    return values;
}

static size_t get_block_size(chs_block *block) {
    chs_buffer bytes = {0};
    append_block_bytes(block, &bytes);
    size_t size = bytes.size;
    chs_buffer_free(&bytes);
    return size;
}

static size_t get_size_of_rows(const chsink_value *values, size_t row_count, encoding *scratch) {
    encode_rows(scratch, INPUT_VALUES, names, FIELD_COUNT, values, row_count);
    size_t reported_size = chs_encoder_get_encoded_size(scratch->encoder);
    chs_block *block = chs_encoder_take_block(scratch->encoder);
    assert_int_equal(get_block_size(block), reported_size);
    chs_encoder_recycle_block(scratch->encoder, block);
    return reported_size;
}

static size_t bind_batch(encoding *run, const arrow *batch) {
    size_t row_count = 0;
    chs_encoder_input input = {.arrow_schema = &batch->schema, .arrow_array = &batch->array};
    assert_ok(chs_encoder_bind(run->encoder, &input, &row_count, &error));
    return row_count;
}

static void test_blocks_fill_up_to_the_byte_limit(void **state) {
    (void)state;
    const size_t limits[] = {1000, 4321, 50000};
    for (size_t limit_index = 0; limit_index < COUNT_OF(limits); limit_index++) {
        encoding *run =
            encoding_new(create_schema(), &(chs_encoder_options){.max_bytes = limits[limit_index]});
        encoding scratch = *encoding_new(create_schema(), NULL);
        const chsink_value *values = make_rows();
        encode_rows(run, limit_index == 1 ? INPUT_ARROW_UNIONS : INPUT_ARROW, names, FIELD_COUNT,
                    values, ROW_COUNT);
        encoding_finish(run);
        size_t first_row = 0;
        for (size_t i = 0; i < run->block_count; i++) {
            size_t row_count = chs_block_get_row_count(run->blocks[i]);
            assert_in_range(get_block_size(run->blocks[i]), 1, limits[limit_index]);
            if (first_row + row_count < ROW_COUNT)
                assert_true(get_size_of_rows(values + first_row * FIELD_COUNT, row_count + 1,
                                             &scratch) > limits[limit_index]);
            first_row += row_count;
        }
        assert_int_equal(first_row, ROW_COUNT);
        encoding_free(run);
        encoding_free(&scratch);
    }
}

static void test_append_stops_at_the_row_limit(void **state) {
    (void)state;
    encoding *run = encoding_new(create_schema(), &(chs_encoder_options){.max_rows = 1000});
    assert_int_equal(
        bind_batch(run, arrow_from_rows(names, FIELD_COUNT, make_rows(), ROW_COUNT, false)),
        ROW_COUNT);
    size_t appended_count = 0;
    chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
    assert_ok(chs_encoder_append_rows(run->encoder, 0, 999, &appended_count, &stop_reason, &error));
    assert_int_equal(stop_reason, CHS_ENCODER_INPUT_CONSUMED);
    assert_ok(chs_encoder_append_rows(run->encoder, 999, 1, &appended_count, &stop_reason, &error));
    assert_int_equal(stop_reason, CHS_ENCODER_ROW_LIMIT);
    assert_ok(
        chs_encoder_append_rows(run->encoder, 1000, 5, &appended_count, &stop_reason, &error));
    assert_int_equal(stop_reason, CHS_ENCODER_ROW_LIMIT);
    assert_int_equal(appended_count, 0);
    assert_int_equal(chs_encoder_get_row_count(run->encoder), 1000);
    encoding_free(run);
}

static void test_oversized_rows_are_bad_rows(void **state) {
    (void)state;
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        encoding *run = encoding_new(create_schema(), &(chs_encoder_options){.max_row_bytes = 102});
        const chsink_value *values = make_rows();
        chsink_value *pairs = arrow_allocate(ROW_COUNT * 2, sizeof *pairs);
        for (size_t i = 0; i < ROW_COUNT; i++)
            memcpy(pairs + 2 * i, values + FIELD_COUNT * i, 2 * sizeof *pairs);
        encode_rows(run, mode, names, 2, pairs, ROW_COUNT);
        /* Two bytes, one for the string's size, and 0 to 199 for the string. */
        assert_int_equal(run->bad_row_count, ROW_COUNT / 2);
        assert_contains(run->error.message, "t.s: the row is larger than sink.record.max-bytes");
        encoding_free(run);
    }
    /* The header takes 11 bytes. */
    encoding *run = encoding_new(create_schema(), &(chs_encoder_options){.max_bytes = 20});
    ENCODE(run, INPUT_ARROW, NAMES("s"), V_STRING("1"), V_STRING("123456789"),
           V_STRING("12345678"));
    assert_contains(run->error.message, "the row alone is larger than sink.buffer-flush.max-bytes");
    assert_string_equal(encoding_get_json(run), "{\"s\":\"1\"}\n{\"s\":\"12345678\"}");
    encoding_free(run);
}

static void test_new_field_respects_the_byte_limit(void **state) {
    (void)state;
    encoding *run = encoding_new(SCHEMA("i", "Int8", "w", "FixedString(100)"),
                                 &(chs_encoder_options){.max_bytes = 250});
    ENCODE(run, INPUT_ARROW, NAMES("i"), V_INT(1), V_INT(2), V_INT(3));
    ENCODE(run, INPUT_ARROW, NAMES("w"), V_STRING("x"));
    assert_string_equal(encoding_get_json(run), "{\"i\":1}\n{\"i\":2}\n{\"i\":3}\n{\"w\":\"x\"}");
    encoding_free(run);
}

static void test_bad_rows_are_rolled_back(void **state) {
    (void)state;
    static const char *const reversed_names[FIELD_COUNT] = {"a", "l", "s", "i"};
    encoding *run = encoding_new(create_schema(), NULL);
    const chsink_value *values = make_rows();
    chsink_value *all_values = arrow_allocate(ROW_COUNT * FIELD_COUNT, sizeof *all_values);
    chsink_value *good_values = arrow_allocate(ROW_COUNT * FIELD_COUNT, sizeof *good_values);
    size_t good_row_count = 0;
    for (size_t i = 0; i < ROW_COUNT; i++) {
        for (size_t field_index = 0; field_index < FIELD_COUNT; field_index++)
            all_values[i * FIELD_COUNT + field_index] =
                values[i * FIELD_COUNT + FIELD_COUNT - 1 - field_index];
        if (i % 97 == 0 || (i > 1000 && i < 1500))
            all_values[i * FIELD_COUNT + FIELD_COUNT - 1].as.int64 = -1;
        else
            memcpy(good_values + good_row_count++ * FIELD_COUNT, all_values + i * FIELD_COUNT,
                   FIELD_COUNT * sizeof *all_values);
    }
    chs_buffer bytes[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        encode_rows(run, INPUT_ARROW, reversed_names, FIELD_COUNT,
                    i == 0 ? all_values : good_values, i == 0 ? ROW_COUNT : good_row_count);
        encoding_finish(run);
        append_block_bytes(run->blocks[i], &bytes[i]);
    }
    assert_int_equal(run->bad_row_count, ROW_COUNT - good_row_count);
    assert_int_equal(bytes[0].size, bytes[1].size);
    assert_memory_equal(bytes[0].data, bytes[1].data, bytes[0].size);
    for (size_t i = 0; i < 2; i++) chs_buffer_free(&bytes[i]);
    encoding_free(run);
}

static void test_oversized_batch_allocates_within_the_limit(void **state) {
    (void)state;
    enum { MAX_BLOCK_BYTES = 100000 };
    encoding *run = encoding_new(SCHEMA("a", "Array(Nullable(FixedString(10000)))"),
                                 &(chs_encoder_options){.max_bytes = MAX_BLOCK_BYTES});
    const int32_t offsets[] = {0, 1, 2000000000, 2000000002};
    arrow *list =
        arrow_add_child(ARROW("+l", 3, NULL, offsets), "item", arrow_new("n", 2000000002, 0, NULL));
    size_t row_count = bind_batch(run, arrow_add_child(ARROW("+s", 3, NULL), "a", list));
    size_t appended_count = 0;
    chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
    assert_int_equal(
        chs_encoder_append_rows(run->encoder, 0, row_count, &appended_count, &stop_reason, &error),
        CHSINK_ERR_BAD_ROW);
    assert_int_equal(appended_count, 1);
    assert_in_range(chs_encoder_get_memory_size(run->encoder), 10000, MAX_BLOCK_BYTES);
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blocks_fill_up_to_the_byte_limit),
        cmocka_unit_test(test_append_stops_at_the_row_limit),
        cmocka_unit_test(test_oversized_rows_are_bad_rows),
        cmocka_unit_test(test_new_field_respects_the_byte_limit),
        cmocka_unit_test(test_bad_rows_are_rolled_back),
        cmocka_unit_test(test_oversized_batch_allocates_within_the_limit),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
