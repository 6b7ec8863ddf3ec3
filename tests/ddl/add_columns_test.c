/* sink.add-columns, for typed rows and raw JSON. */
#include <pthread.h>
#include <stdio.h>

#include "support/arrow_builder.h"
#include "support/fixture.h"

#define ADD_COLUMNS "sink.add-columns=true"
#define JSON(text) ((chsink_value){CHSINK_JSON, .as.bytes = chs_string_to_bytes(text)})
#define DOUBLE(number) ((chsink_value){CHSINK_DOUBLE, .as.float64 = (number)})
#define ABSENT ((chsink_value){CHSINK_DEFAULT, .as.int64 = 0})

static void create_numbered_table(void) {
    run_sql("CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n" WITH_DEDUPLICATION_WINDOW);
}

static void assert_columns(const char *expected) {
    assert_sql(
        expected,
        "SELECT arrayStringConcat(groupArray(name || ' ' || type), ', ') FROM system.columns "
        "WHERE database = currentDatabase() AND table = 't' FORMAT TSVRaw");
}

static void test_json_fields_get_columns_for_all_values_of_their_batch(void **state) {
    (void)state;
    create_numbered_table();
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, "table.columns=user_id UInt32"));
    assert_ok(write_text("{\"n\":0,\"late\":null}"));
    assert_ok(flush_sink());
    assert_columns("n Int64");
    assert_ok(write_text("{\"n\":1,\"price\":10,\"ok\":true,\"o\":{\"a\":[1]},\"tags\":[],"
                         "\"mixed\":1,\"userId\":7,\"id\":18446744073709551615,\"rows\":[{\"a\":1},"
                         "[2]],\"big\":123456789012345678901234567890}"));
    assert_ok(
        write_text("{\"n\":2,\"price\":10.5,\"late\":-3,\"tags\":[[1,null]],\"mixed\":[\"x\"],"
                   "\"a`b \\u00e9\":\"z\"}"));
    assert_ok(flush_sink());
    assert_columns("n Int64, price Nullable(Float64), ok Nullable(Bool), o Nullable(String), tags "
                   "Array(Array(Nullable(Int64))), mixed Nullable(String), user_id UInt32, id "
                   "Nullable(UInt64), rows Array(Nullable(String)), big Nullable(String), late "
                   "Nullable(Int64), a`b é Nullable(String)");
    assert_sql("0\t\\N\t\\N\t\\N\t[]\t\\N\t0\t\\N\t[]\t\\N\t\\N\t\\N\n"
               "1\t10\ttrue\t{\"a\":[1]}\t[]\t1\t7\t18446744073709551615\t['{\"a\":1}','[2]']\t"
               "123456789012345678901234567890\t\\N\t\\N\n"
               "2\t10.5\t\\N\t\\N\t[[1,NULL]]\t[\"x\"]\t0\t\\N\t[]\t\\N\t-3\tz",
               "SELECT * FROM t ORDER BY n");
}

static void test_typed_rows_keep_the_first_values_of_a_new_field(void **state) {
    (void)state;
    create_numbered_table();
    open_typed_stream("n,a,b", OPTIONS(ADD_COLUMNS));
    assert_ok(write_row(INT(0), NULL_VALUE, ABSENT));
    assert_ok(write_row(INT(1), INT(5), NULL_VALUE));
    chsink_value point = {CHSINK_STRUCT,
                          .as.items = {(chsink_value[]){INT(1), TEXT("y")}, OPTIONS("x", "y"), 2}};
    assert_ok(write_row(INT(2), NULL_VALUE, point));
    assert_ok(write_row(INT(3), INT(6), NULL_VALUE));
    chsink_value map = {CHSINK_MAP, .as.items = {(chsink_value[]){TEXT("k"), INT(1)}, NULL, 1}};
    const chsink_value rows[] = {INT(4), INT(1),      ABSENT, JSON("[1,[2]]"), NULL_VALUE,
                                 INT(5), DOUBLE(1.5), map,    JSON("[]"),      ABSENT};
    arrow *batch = arrow_from_rows(OPTIONS("n", "c", "d", "e", "f"), 5, rows, 2, true);
    assert_ok(chsink_write_arrow(fixture.stream, &batch->schema, &batch->array, NULL, &error));
    arrow_release_all();
    assert_ok(flush_sink());
    assert_columns("n Int64, a Nullable(Int64), b Tuple(x Nullable(Int64), y Nullable(String)), c "
                   "Nullable(Float64), d Map(String, Int64), e Array(Nullable(String))");
    assert_sql("0\t\\N\t(NULL,NULL)\t\\N\t{}\t[]\n1\t5\t(NULL,NULL)\t\\N\t{}\t[]\n"
               "2\t\\N\t(1,'y')\t\\N\t{}\t[]\n3\t6\t(NULL,NULL)\t\\N\t{}\t[]\n"
               "4\t\\N\t(NULL,NULL)\t1\t{}\t['1','[2]']\n5\t\\N\t(NULL,NULL)\t1.5\t{'k':1}\t[]",
               "SELECT * FROM t ORDER BY n");
}

static void test_fractions_widen_inferred_integer_columns(void **state) {
    (void)state;
    create_numbered_table();
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, EXACTLY_ONCE));
    assert_ok(write_text("{\"n\":0,\"unit_price\":10,\"line\":[[1,2]],\"count\":1}"));
    save_checkpoint();
    assert_ok(commit_checkpoint());
    assert_ok(write_text("{\"n\":1,\"unit_price\":-11}"));
    save_checkpoint();
    /* The mark is in the table, so it outlives the sink. The staged integers are converted. */
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS));
    assert_ok(write_text("{\"n\":2,\"unitPrice\":10.5,\"line\":[[3,1e-30]],\"count\":2}"));
    assert_ok(flush_sink());
    close_sink();
    assert_ok(create_sink(OPTIONS(EXACTLY_ONCE), &fixture.sink));
    assert_ok(commit_checkpoint());
    assert_columns("n Int64, unit_price Nullable(Float64), line Array(Array(Nullable(Float64))), "
                   "count Nullable(Int64)");
    assert_sql("0\t10\t[[1,2]]\t1\n1\t-11\t[]\t\\N\n2\t10.5\t[[3,1e-30]]\t2",
               "SELECT * FROM t ORDER BY n");
}

static void test_typed_fractions_widen_scalars_and_members(void **state) {
    (void)state;
    create_numbered_table();
    open_typed_stream("n,a,b,c", OPTIONS(ADD_COLUMNS));
    chsink_value members[] = {INT(1), INT(2)};
    chsink_value point = {CHSINK_STRUCT, .as.items = {members, OPTIONS("x", "y z"), 2}};
    assert_ok(write_row(INT(0), INT(10), point, INT(1)));
    members[1] = DOUBLE(2.5);
    assert_ok(write_row(INT(1), DOUBLE(10.5), point, INT(2)));
    const chsink_value rows[] = {INT(2), INT(3), INT(3), DOUBLE(0.1)};
    arrow *batch = arrow_from_rows(OPTIONS("n", "c"), 2, rows, 2, true);
    assert_ok(chsink_write_arrow(fixture.stream, &batch->schema, &batch->array, NULL, &error));
    arrow_release_all();
    assert_ok(flush_sink());
    assert_sql("0\t10\t(1,2)\t1\n1\t10.5\t(1,2.5)\t2\n2\t\\N\t(NULL,NULL)\t3\n"
               "3\t\\N\t(NULL,NULL)\t0.1",
               "SELECT * FROM t ORDER BY n");
}

static void test_widening_never_alters_a_value(void **state) {
    (void)state;
    create_numbered_table();
    run_sql("ALTER TABLE t ADD COLUMN declared Nullable(Int64)");
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, EXACTLY_ONCE));
    assert_ok(write_text("{\"n\":0,\"staged\":1,\"stored\":1,\"viewed\":1,\"mixed\":0.5}\n"
                         "{\"n\":1,\"first\":9007199254740993,\"mixed\":9007199254740993}"));
    save_checkpoint();
    assert_ok(write_text("{\"n\":2,\"staged\":-9007199254740993}"));
    save_checkpoint();
    run_sql("INSERT INTO t (n, stored) SELECT 3, 9007199254740993");
    run_sql("CREATE MATERIALIZED VIEW v ENGINE = Memory AS SELECT viewed FROM t");
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, "sink.on-error=skip"));
    assert_ok(write_text("{\"declared\":0.5}\n{\"staged\":0.5}\n{\"stored\":0.5}\n"
                         "{\"viewed\":0.5}\n{\"first\":0.5}"));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 5);
    assert_columns("n Int64, declared Nullable(Int64), staged Nullable(Int64), stored "
                   "Nullable(Int64), viewed Nullable(Int64), mixed Nullable(String), first "
                   "Nullable(Int64)");
}

static void test_rejected_widening_leaves_a_bad_row(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (a Nullable(Int64) COMMENT 'chsink inferred this type, and may widen "
            "it') ENGINE = MergeTree ORDER BY a SETTINGS allow_nullable_key = 1");
    open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, "sink.on-error=skip"));
    assert_ok(write_text("{\"a\":0.5}\n{\"a\":1}"));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "cannot alter the column a");
    assert_sql("1", "SELECT * FROM t");
}

static void test_another_sink_commits_the_first_values_exactly_once(void **state) {
    (void)state;
    create_numbered_table();
    for (int is_raw = 0; is_raw < 2; is_raw++) {
        if (is_raw) {
            open_raw_stream("JSONEachRow", OPTIONS(ADD_COLUMNS, EXACTLY_ONCE));
            assert_ok(write_text("{\"n\":2,\"unset\":null}\n{\"n\":3,\"raw\":\"second\"}"));
        } else {
            open_typed_stream("n,typed", OPTIONS(ADD_COLUMNS, EXACTLY_ONCE));
            assert_ok(write_row(INT(0), NULL_VALUE));
            assert_ok(write_row(INT(1), TEXT("first")));
        }
        save_checkpoint();
        for (int attempt = 0; attempt < 2; attempt++) {
            close_sink();
            assert_ok(create_sink(OPTIONS(ADD_COLUMNS, EXACTLY_ONCE), &fixture.sink));
            assert_ok(commit_checkpoint());
        }
    }
    assert_sql("0\t\\N\t\\N\n1\tfirst\t\\N\n2\t\\N\t\\N\n3\t\\N\tsecond",
               "SELECT * FROM t ORDER BY n");
}

static void test_fields_beyond_the_limit_are_unknown_fields(void **state) {
    (void)state;
    create_numbered_table();
    open_typed_stream("n,a,b", OPTIONS(ADD_COLUMNS, "sink.add-columns-limit=2"));
    assert_fails(write_row(INT(0), INT(1), INT(2)), CHSINK_ERR_SCHEMA,
                 "\"b\": the table would have more than 2 columns");
    open_typed_stream("n,a,b", OPTIONS(ADD_COLUMNS, "sink.add-columns-limit=2",
                                       "sink.ignore-unknown-columns=true"));
    assert_ok(write_row(INT(0), INT(1), INT(2)));
    assert_ok(flush_sink());
    assert_contains(chs_buffer_get_string(&fixture.warnings), "sink.add-columns-limit");
    open_raw_stream("JSONEachRow",
                    OPTIONS(ADD_COLUMNS, "sink.add-columns-limit=3", "sink.on-error=skip"));
    assert_ok(write_text("{\"n\":1,\"_row_exists\":1}\n{\"n\":2,\"\":1}\n{\"n\":3,\"c\":4}\n"
                         "{\"n\":4,\"d\":5}\n{\"n\":5,\"e\":}"));
    assert_ok(flush_sink());
    assert_int_equal(get_metric(DROPPED_RECORDS), 4);
    assert_sql("0\t1\t\\N\n3\t\\N\t4", "SELECT * FROM t ORDER BY n");
}

static void test_matching_and_generated_columns_are_not_confused(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (user_id Int64, my_items Nested(x Int8), _version UInt64, _is_deleted "
            "UInt8) ENGINE = ReplacingMergeTree(_version, _is_deleted) ORDER BY user_id");
    assert_ok(try_open_stream((chsink_stream_options){.changes = 15}, OPTIONS(ADD_COLUMNS)));
    assert_ok(set_fields(fixture.stream, "userId,myItems,isDeleted"));
    assert_ok(write_row(INT(1), ((chsink_value){CHSINK_LIST, .as.items = {0}}), INT(1)));
    assert_ok(flush_sink());
    assert_columns("user_id Int64, my_items.x Array(Int8), _version UInt64, _is_deleted UInt8, "
                   "isDeleted Nullable(Int64)");
    assert_sql("1\t1", "SELECT user_id, isDeleted FROM t FINAL");
}

static void test_unsupported_targets_are_rejected(void **state) {
    (void)state;
    run_sql("CREATE TABLE stored (n Int64) ENGINE = Memory");
    run_sql(
        "CREATE TABLE t AS stored ENGINE = Buffer(currentDatabase(), stored, 1, 1, 1, 1, 1, 1, 1)");
    assert_fails(try_open_stream((chsink_stream_options){.format = "CSV"}, OPTIONS(ADD_COLUMNS)),
                 CHSINK_ERR_CONFIG, "the format is CSV");
    open_typed_stream("n,a", OPTIONS(ADD_COLUMNS));
    assert_fails(write_row(INT(0), INT(1)), CHSINK_ERR_SCHEMA, "it is a Buffer table");
}

enum { THREAD_COUNT = 4, FIELD_COUNT = 4 };

/* Each row has a field of its own, in a batch of its own. */
static void *write_new_fields(void *sink) {
    chsink_error thread_error;
    chsink_stream *stream = NULL;
    chsink_status status = chsink_stream_open(
        sink, &(chsink_stream_options){.format = "JSONEachRow"}, &stream, &thread_error);
    for (int i = 0; status == CHSINK_OK && i < FIELD_COUNT; i++) {
        char row[64];
        int32_t offsets[] = {0, snprintf(row, sizeof row, "{\"n\":%d,\"f%d\":1}", i, i)};
        status = chsink_write_raw(stream, row, offsets, 1, &thread_error);
    }
    if (status != CHSINK_OK || chsink_flush(sink, &thread_error) != CHSINK_OK)
        print_error("%s\n", thread_error.message);
    chsink_close(sink);
    return NULL;
}

static void test_concurrent_sinks_add_each_column_once(void **state) {
    (void)state;
    create_numbered_table();
    chsink *sinks[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_ok(create_sink(OPTIONS(ADD_COLUMNS, "sink.buffer-flush.max-rows=1"), &sinks[i]));
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_new_fields, sinks[i]), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
    assert_sql("16\t4\t4\t4\t4", "SELECT count(), sum(f0), sum(f1), sum(f2), sum(f3) FROM t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_json_fields_get_columns_for_all_values_of_their_batch),
        SINK_TEST(test_typed_rows_keep_the_first_values_of_a_new_field),
        SINK_TEST(test_fractions_widen_inferred_integer_columns),
        SINK_TEST(test_typed_fractions_widen_scalars_and_members),
        SINK_TEST(test_widening_never_alters_a_value),
        SINK_TEST(test_rejected_widening_leaves_a_bad_row),
        SINK_TEST(test_another_sink_commits_the_first_values_exactly_once),
        SINK_TEST(test_fields_beyond_the_limit_are_unknown_fields),
        SINK_TEST(test_matching_and_generated_columns_are_not_confused),
        SINK_TEST(test_unsupported_targets_are_rejected),
        SINK_TEST(test_concurrent_sinks_add_each_column_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
