/* Decoding blocks, and copying them for a table whose schema has changed. */
#include "support/encoding.h"

static chsink_error error;

/*
 * Encodes the values for a table with `old_columns`, and stores a copy in one with `new_columns`.
 */
static chsink_status migrate_block(const char *old_columns, const char *new_columns,
                                   const chsink_value *values, size_t row_count) {
    create_table("t", old_columns);
    encoding *run = encoding_new(load_schema(NULL), NULL);
    encode_rows(run, INPUT_VALUES, NAMES("v"), 1, values, row_count);
    encoding_finish(run);
    chs_buffer bytes = {0};
    append_block_bytes(run->blocks[0], &bytes);
    chs_block *decoded = NULL;
    assert_ok(chs_block_decode(chs_buffer_get_bytes(&bytes), &decoded, &error));
    create_table("t", new_columns);
    chs_schema *new_schema = load_schema(NULL);
    chs_block *copy = NULL;
    chsink_status status = chs_block_copy_rows(decoded, NULL, row_count, new_schema, &copy, &error);
    chs_schema_release(new_schema);
    if (status == CHSINK_OK) insert_block("t", copy);
    chs_block_free(copy);
    chs_block_free(decoded);
    chs_buffer_free(&bytes);
    encoding_free(run);
    return status;
}

#define MIGRATE(old_columns, new_columns, ...)                                                     \
    migrate_block(old_columns, new_columns, VALUES(__VA_ARGS__), COUNT_OF(VALUES(__VA_ARGS__)))

static void test_copy_converts_values_to_a_changed_schema(void **state) {
    (void)state;
    assert_ok(MIGRATE("v Int8", "w Int8 DEFAULT 4, v Nullable(Int256)", V_INT(-128)));
    assert_sql("4\t-128", "SELECT * FROM t");
    assert_ok(MIGRATE("v Array(Enum8('a' = 1, 'b' = 2))",
                      "v Array(Enum16('c' = 0, 'b' = 1, 'a' = 2))",
                      V_LIST(V_STRING("a"), V_INT(2))));
    assert_sql("['a','b']", "SELECT * FROM t FORMAT TSVRaw");
    assert_ok(
        MIGRATE("v DateTime('Asia/Tokyo')", "v DateTime64(3, 'UTC')", V_DATETIME(1736942400, 0)));
    assert_sql("2025-01-15 03:00:00.000", "SELECT * FROM t");
    assert_ok(MIGRATE("v Tuple(a Decimal(5, 2), b FixedString(4))",
                      "v Tuple(b LowCardinality(String), c Int8, a Decimal(40, 4))",
                      V_LIST(V_DECIMAL(-15, 1), V_STRING("x"))));
    assert_sql("('x',0,-1.5)", "SELECT * FROM t FORMAT TSVRaw");
    assert_ok(MIGRATE("v Int8 DEFAULT 7", "v Int8 DEFAULT 7", V_NULL, V_INT(1)));
    assert_sql("7\n1", "SELECT * FROM t");
    assert_ok(MIGRATE("v LowCardinality(String) DEFAULT 'd'", "v String DEFAULT 'e'", V_DEFAULT,
                      V_STRING("")));
    assert_sql("e\n", "SELECT * FROM t");
}

static void test_incompatible_schema_change_names_the_column(void **state) {
    (void)state;
    assert_int_equal(MIGRATE("v Int16", "v Int8", V_INT(1), V_INT(300)), CHSINK_ERR_SCHEMA);
    assert_string_equal(error.message, "t.v: 300 does not fit Int8.");
    assert_int_equal(MIGRATE("v Int8", "V Int8", V_INT(1)), CHSINK_ERR_SCHEMA);
    assert_contains(error.message, "t.v: rows are waiting for this column, but it is gone.");
    assert_int_equal(MIGRATE("v Nullable(Int8)", "v Int8", V_NULL), CHSINK_ERR_SCHEMA);
    assert_int_equal(MIGRATE("v Enum8('1' = 2)", "v Enum8('a' = 1, 'b' = 2)", V_INT(2)),
                     CHSINK_ERR_SCHEMA);
    assert_int_equal(MIGRATE("v Tuple(a Int8)", "v Tuple(b Int8)", V_LIST(V_INT(1))),
                     CHSINK_ERR_SCHEMA);
}

static void test_corrupt_blocks_are_rejected_or_safe_to_read(void **state) {
    (void)state;
    encoding *run = encoding_new(
        SCHEMA("a", "Map(LowCardinality(String), Array(Nullable(Decimal(9, 2))))", "v",
               "Variant(Int8, String)", "d", "Dynamic", "j", "Tuple(JSON, Enum8('a' = 1))"),
        NULL);
    ENCODE(run, INPUT_VALUES, NAMES("a", "v", "d", "j"),
           V_MAP(V_STRING("k"), V_LIST(V_INT(1), V_NULL)), V_STRING("s"),
           V_LIST(V_INT(1), V_STRING("x")), V_LIST(V_JSON("{}"), V_INT(1)), V_NULL, V_INT(1),
           V_INSTANT(1, 1), V_DEFAULT);
    encoding_finish(run);
    chs_buffer bytes = {0};
    append_block_bytes(run->blocks[0], &bytes);
    chs_block *decoded = NULL;
    for (size_t size = 0; size < bytes.size; size++) {
        void *prefix = memcpy(arrow_allocate(size, 1), bytes.data, size);
        assert_int_equal(chs_block_decode((chsink_bytes){prefix, size}, &decoded, &error),
                         CHSINK_ERR_IO);
    }
    size_t accepted_count = 0;
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        uint8_t *corrupted = memcpy(arrow_allocate(bytes.size, 1), bytes.data, bytes.size);
        corrupted[bit / 8] ^= (uint8_t)(1 << bit % 8);
        if (chs_block_decode((chsink_bytes){corrupted, bytes.size}, &decoded, &error) != CHSINK_OK)
            continue;
        for (size_t row = 0; row < chs_block_get_row_count(decoded); row++)
            assert_ok(chs_block_write_row_json(decoded, row, &run->dead_letters, &error));
        chs_block_free(decoded);
        accepted_count++;
    }
    assert_in_range(accepted_count, 1, 4 * bytes.size);
    chs_buffer_append_byte(&bytes, 0);
    assert_int_equal(chs_block_decode(chs_buffer_get_bytes(&bytes), &decoded, &error),
                     CHSINK_ERR_IO);
    assert_int_equal(
        chs_block_copy_rows(run->blocks[0], (uint32_t[]){2}, 1, run->schema, &decoded, &error),
        CHSINK_ERR_IO);
    chs_buffer_free(&bytes);
    encoding_free(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_copy_converts_values_to_a_changed_schema),
        cmocka_unit_test(test_incompatible_schema_change_names_the_column),
        cmocka_unit_test(test_corrupt_blocks_are_rejected_or_safe_to_read),

    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
