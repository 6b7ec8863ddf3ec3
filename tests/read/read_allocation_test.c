/* A failed allocation anywhere in reading is an error or harmless, and never changes the rows. */
#include "support/allocator.h"
#include "support/reading.h"
#include "support/values.h"

enum { ROW_COUNT = 12, STRIDE = 17 };

static const arrow *keys;

static chsink_status count_split_rows(chsink_bytes split, int64_t *row_count) {
    chsink_scan *scan = NULL;
    CHS_TRY(chsink_scan_open(source, &(chsink_scan_options){split, 5, false}, &scan, &error));
    struct ArrowArray batch;
    chsink_status status = CHSINK_OK;
    while ((status = chsink_scan_read_batch(scan, &batch, NULL, &error)) == CHSINK_OK &&
           batch.release != NULL) {
        *row_count += batch.length;
        batch.release(&batch);
    }
    chsink_scan_close(scan);
    return status;
}

static chsink_status open_and_scan(void) {
    chsink_source_close(source);
    CHS_TRY(chsink_source_open(fixture.sink, NULL, &source, &error));
    bool is_pushed = false;
    chsink_filter filter = {CHSINK_LESS, .values = VALUES(V_INT(ROW_COUNT)), .value_count = 1};
    CHS_TRY(chsink_source_add_filter(source, &filter, &is_pushed, &error));
    struct ArrowSchema schema;
    CHS_TRY(chsink_source_get_schema(source, &schema, &error));
    schema.release(&schema);
    chsink_result *splits = NULL;
    CHS_TRY(chsink_source_plan_splits(source, 1, &splits, &error));
    int64_t row_count = 0;
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chsink_result_rows(splits); i++)
        status = count_split_rows(chsink_result_cell(splits, i, 0), &row_count);
    chsink_result_free(splits);
    CHS_TRY(status);
    assert_int_equal(row_count, ROW_COUNT);
    struct ArrowArray rows;
    CHS_TRY(chsink_source_look_up_keys(source, (size_t[]){0}, &keys->schema, &keys->array, &rows,
                                       &error));
    assert_int_equal(rows.length, 2);
    rows.release(&rows);
    return CHSINK_OK;
}

static void test_failed_allocations(void **state) {
    (void)state;
    run_sql("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT number AS n, "
            "map('k', nullIf(n, 3)) AS m, toIPv4(n) AS ip FROM numbers(20)");
    keys = arrow_from_rows(NAMES("n"), 1, VALUES(V_INT(1), V_INT(2), V_INT(19)), 3, false);
    open_source(NULL, OPTIONS("scan.split.max-rows=8"));
    /* Each run takes several queries, so this samples the allocations. */
    size_t failure_count = 0;
    for (long index = 0;; index += STRIDE) {
        allocations_until_failure = index;
        chsink_status status = open_and_scan();
        if (atomic_exchange(&allocations_until_failure, -1) >= 0) break;
        if (status != CHSINK_OK && status != CHSINK_ERR_NO_MEMORY)
            fail_msg("Allocation %ld: %s", index, error.message);
        failure_count += status != CHSINK_OK;
    }
    assert_true(failure_count > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {READ_TEST(test_failed_allocations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
