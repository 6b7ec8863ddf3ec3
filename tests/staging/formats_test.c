/*
 * Every release must read the staged files of earlier releases. Each format-N directory holds three
 * commits, one per codec, that were interrupted after their first batch. Never modify those files.
 */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "support/fixture.h"
#include "support/private_server.h"
#include "write/commit/batch_file.h"
#include "write/commit/committable.h"
#include "write/commit/envelope.h"

#define ATTEMPT "0123456789abcdef0123456789abcdef"

static void test_interrupted_format_1_commits_are_completed(void **state) {
    (void)state;
    static const char *const committable_names[] = {"none.committable", "lz4.committable",
                                                    "zstd.committable"};
    run_sql("DROP DATABASE IF EXISTS chsink_format_1 SYNC");
    run_sql("CREATE DATABASE chsink_format_1");
    run_sql("CREATE TABLE chsink_format_1.t (n Int64, e Enum8('a' = 1, 'b' = 2), s "
            "LowCardinality(String) "
            "DEFAULT 'none', a Array(Nullable(Float64))) ENGINE = MergeTree ORDER BY "
            "n" WITH_DEDUPLICATION_WINDOW);
    char original_directory[PATH_MAX];
    assert_non_null(getcwd(original_directory, sizeof original_directory));
    copy_directory("tests/staging/format-1/.", fixture.directory);
    assert_int_equal(chdir(fixture.directory), 0);
    assert_ok(create_sink(NO_OPTIONS, &fixture.sink));
    for (size_t i = 0; i < 3; i++) {
        chs_buffer committable = {0};
        assert_ok(chs_files_read(chs_files_from_host(&(chsink_host){0}), committable_names[i],
                                 &committable, &error));
        assert_ok(chsink_commit(fixture.sink, chs_buffer_get_bytes(&committable), &error));
        chs_buffer_free(&committable);
    }
    assert_int_equal(chdir(original_directory), 0);
    assert_numbers("chsink_format_1.t", 12);
    assert_sql(
        "0\ta\ttyped\t[1,NULL]\n1\tb\tnone\t[1,NULL]\n2\ta\traw\t[1,NULL]\n3\tb\tnone\t[1,NULL]",
        "SELECT DISTINCT n %% 4, e, s, a FROM chsink_format_1.t ORDER BY 1");
    run_sql("DROP DATABASE chsink_format_1 SYNC");
}

static void test_later_format_version_is_rejected(void **state) {
    (void)state;
    chs_buffer committable = {0};
    chs_envelope_begin(&committable, CHS_ENVELOPE_COMMITTABLE);
    committable.data[committable.size - 1] = 200;
    chs_envelope_end(&committable);
    assert_ok(create_sink(NO_OPTIONS, &fixture.sink));
    assert_fails(chsink_commit(fixture.sink, chs_buffer_get_bytes(&committable), &error),
                 CHSINK_ERR_CONFIG, "format version 200");
    chs_buffer_free(&committable);
}

static void test_committable_whose_range_overflows_is_rejected(void **state) {
    (void)state;
    chs_committable batches = {"staging", {ATTEMPT}, .first_number = UINT64_MAX, .end_number = 1};
    chs_buffer serialized = {0};
    chs_buffer directory = {0};
    assert_ok(chs_committable_write(&batches, &serialized, &error));
    assert_fails(
        chs_committable_read(chs_buffer_get_bytes(&serialized), &batches, &directory, &error),
        CHSINK_ERR_IO, "is damaged");
    chs_buffer_free(&serialized);
    chs_buffer_free(&directory);
}

/* Stages a Native block of two rows and one column under the given header, and decodes the file. */
static chsink_status stage_and_decode_block(size_t row_count, size_t column_count,
                                            size_t sent_type_count) {
    chs_batch batch = {.token = {ATTEMPT}, .row_count = row_count};
    chs_buffer_append_string(&batch.body, "\1\2\1n\4Int8\5\6");
    batch.size = batch.body.size;
    for (size_t i = 0; i < column_count; i++) {
        chs_string_list_add(&batch.column_names, "n");
        chs_string_list_add(&batch.column_types, "Int8");
        if (i < sent_type_count) chs_string_list_add(&batch.sent_types, "Int8");
    }
    chs_files files = chs_files_from_host(&(chsink_host){0});
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/1.batch", fixture.directory);
    assert_ok(chs_batch_file_write(files, path, "d", "t", &batch, CHS_CODEC_NONE, (chsink_bytes){0},
                                   &error));
    chs_batch_free(&batch);
    chs_string_list database_and_table = {0};
    chsink_status status =
        chs_batch_file_read(files, path, &batch, &database_and_table, &(bool){false}, &error);
    if (status == CHSINK_OK) status = chs_batch_decode(&batch, &error);
    chs_string_list_free(&database_and_table);
    chs_batch_free(&batch);
    return status;
}

static void test_typed_batch_without_sent_types_is_rejected(void **state) {
    (void)state;
    assert_ok(stage_and_decode_block(2, 1, 1));
    assert_fails(stage_and_decode_block(2, 1, 0), CHSINK_ERR_IO, "is damaged");
}

static void test_block_that_differs_from_its_header_is_rejected(void **state) {
    (void)state;
    assert_fails(stage_and_decode_block(3, 1, 1), CHSINK_ERR_IO, "rows=3 and columns=1, but");
    assert_fails(stage_and_decode_block(2, 2, 2), CHSINK_ERR_IO, "has rows=2 and columns=1.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_interrupted_format_1_commits_are_completed),
        SINK_TEST(test_later_format_version_is_rejected),
        SINK_TEST(test_committable_whose_range_overflows_is_rejected),
        SINK_TEST(test_typed_batch_without_sent_types_is_rejected),
        SINK_TEST(test_block_that_differs_from_its_header_is_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
