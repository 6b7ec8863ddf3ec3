/* Sorting, gathering and compressing the rows of a block, against the server's own order. */
#include <stdlib.h>

#include "format/native/gather.h"
#include "format/native/sort.h"
#include "support/encoding.h"
#include "write/batch/compressed_rows.h"

enum { ROW_COUNT = 1500, SEGMENT_ROW_COUNT = 400 };

static chsink_error error;

/* Each is an expression of `h`, a hash of the row's number with many repeated values. */
static const char *const sortable_values[] = {
    "toInt8(h)",
    "toUInt16(h)",
    "toInt32(h)",
    "h",
    "toInt64(h)",
    "toInt128(toInt64(h)) * 100000",
    "toUInt256(h) * h * h",
    "toDecimal64(toInt32(h), 3)",
    "toBool(h % 2)",
    "toDate(h % 60000)",
    "toDate32('1970-01-01') + toInt16(h) % 20000",
    "toDateTime(h % 4000000000, 'UTC')",
    "toDateTime64(toInt32(h), 3, 'UTC')",
    "CAST(toInt8(h % 3) - 1, 'Enum8(''z'' = -1, ''a'' = 0, ''m'' = 1)')",
    "reinterpretAsUUID(sipHash128(h))",
    "toIPv4(toUInt32(h))",
    "CAST(sipHash128(h), 'IPv6')",
    "sipHash128(h)",
    "concat(repeat('a', h % 9), repeat('\\0', h % 4), if(h % 5 = 0, reinterpretAsString(h), ''))",
    "if(h % 7 = 0, NULL, toInt16(h))",
    "if(h % 7 = 0, NULL, toString(h % 20))",
    "toLowCardinality(toString(h))",
    "toLowCardinality(if(h % 7 = 0, NULL, substring(toString(h), 1, h % 3)))"};

/* Returns a block with the rows of `t`, in the order of `n`. */
static chs_block *read_table(chs_schema *schema) {
    chs_block *decoded = NULL;
    chs_block *block = NULL;
    assert_ok(
        chs_block_decode(server_query_bytes("SELECT * FROM t FORMAT Native"), &decoded, &error));
    assert_ok(chs_block_copy_rows(decoded, NULL, ROW_COUNT, schema, &block, &error));
    chs_block_free(decoded);
    return block;
}

static void gather_block(chs_block *destination, chs_block *source, const uint32_t *rows,
                         size_t row_count) {
    for (size_t i = 0; i < chs_block_get_column_count(source); i++) {
        assert_true(chs_column_build_row_index(&chs_block_get_columns(source)[i]));
        chs_column_gather_rows(&chs_block_get_columns(destination)[i],
                               &chs_block_get_columns(source)[i], rows, row_count);
    }
    chs_block_set_row_count(destination, row_count);
}

static void create_source_table(const char *select_list) {
    run_sql("CREATE OR REPLACE TABLE t ENGINE = Memory AS SELECT toUInt32(number) AS n, %s FROM "
            "(SELECT number, cityHash64(cityHash64(number) %% 300) AS h FROM numbers(%d))",
            select_list, ROW_COUNT);
}

static void test_order_is_stable_and_equals_the_servers(void **state) {
    (void)state;
    chs_buffer text = {0};
    chs_buffer_append_string(&text, "toUInt8(cityHash64(number, 1) % 3) AS tie_breaker");
    for (size_t i = 0; i < COUNT_OF(sortable_values); i++)
        chs_buffer_printf(&text, ", %s AS c%zu", sortable_values[i], i);
    create_source_table(chs_buffer_get_string(&text));
    chs_schema *schema = load_schema(NULL);
    chs_block *block = read_table(schema);
    chs_column *columns = chs_block_get_columns(block);
    for (size_t i = 0; i < COUNT_OF(sortable_values); i++) {
        assert_true(chs_type_is_sortable(columns[2 + i].type));
        assert_true(chs_column_build_row_index(&columns[2 + i]));
        uint32_t order[ROW_COUNT];
        assert_true(chs_sort_rows((const chs_column *[]){&columns[2 + i], &columns[1]}, 2,
                                  ROW_COUNT, order));
        chs_buffer_clear(&text);
        for (size_t row = 0; row < ROW_COUNT; row++)
            chs_buffer_printf(&text, row > 0 ? "\n%u" : "%u", order[row]);
        if (strcmp(run_sql("SELECT n FROM t ORDER BY c%zu, tie_breaker, n", i),
                   chs_buffer_get_string(&text)) != 0)
            fail_msg("The order differs for %s", sortable_values[i]);
    }
    chs_buffer_free(&text);
    chs_block_free(block);
    chs_schema_release(schema);
}

static void test_gathered_and_compressed_rows_keep_their_values(void **state) {
    (void)state;
    create_source_table(
        "toLowCardinality(if(h % 7 = 0, NULL, toString(h))) AS keys, repeat('x', h % 40) AS text, "
        "arrayMap(i -> range(i), range(h % 9)) AS lists, CAST(map(toString(h % 4), h), "
        "'Map(LowCardinality(String), Nullable(UInt64))') AS entries, (toInt128(h), "
        "toFixedString('abc', 3), [toString(n)]) AS fields, if(h % 3 = 0, NULL, h / 7) AS "
        "number_or_null");
    run_sql("CREATE TABLE copy AS t");
    chs_schema *schema = load_schema(NULL);
    chs_block *source = read_table(schema);
    uint32_t rows[ROW_COUNT];
    for (uint32_t i = 0; i < ROW_COUNT; i++) rows[i] = i * 7 % ROW_COUNT;

    chs_block *block = NULL;
    chs_compressed_rows earlier_rows = {0};
    assert_ok(chs_block_new_like(source, &block, &error));
    size_t start = 0;
    for (; start + SEGMENT_ROW_COUNT < ROW_COUNT; start += SEGMENT_ROW_COUNT) {
        gather_block(block, source, rows + start, SEGMENT_ROW_COUNT);
        assert_ok(chs_compressed_rows_add_block(&earlier_rows, block, &error));
    }
    gather_block(block, source, rows + start, ROW_COUNT - start);
    size_t max_size = 0;
    assert_true(chs_block_get_encoded_size(block, ROW_COUNT - start, &max_size));
    max_size += earlier_rows.max_encoded_size + chs_block_get_max_index_growth(block);
    for (size_t i = 0; i < chs_block_get_column_count(block); i++)
        assert_ok(chs_compressed_rows_restore_column(&earlier_rows, i,
                                                     &chs_block_get_columns(block)[i], &error));
    chs_block_set_row_count(block, ROW_COUNT);
    size_t size = 0;
    assert_true(chs_block_get_encoded_size(block, ROW_COUNT, &size));
    assert_in_range(size, max_size * 3 / 4, max_size);

    insert_block("copy", block);
    assert_sql("1", "SELECT groupArray(n) = arrayMap(i -> i * 7 %% %d, range(%d)) FROM copy",
               ROW_COUNT, ROW_COUNT);
    assert_sql("1", "SELECT (SELECT sum(cityHash64(toString(tuple(*)))) FROM t) = "
                    "(SELECT sum(cityHash64(toString(tuple(*)))) FROM copy)");
    chs_compressed_rows_free(&earlier_rows);
    chs_block_free(block);
    chs_block_free(source);
    chs_schema_release(schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_order_is_stable_and_equals_the_servers),
        cmocka_unit_test(test_gathered_and_compressed_rows_keep_their_values)};
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
