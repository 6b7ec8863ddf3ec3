/* Overwriting tables and partitions through staging tables. */
#include <stdio.h>

#include "support/fixture.h"

#define WHOLE_TABLE "sink.overwrite=table"
#define PARTITIONS "sink.overwrite=partitions"

typedef struct table_name {
    char text[100];
} table_name;

/* The old rows have v = 0. */
static void create_partitioned_table(const char *key) {
    run_sql("CREATE OR REPLACE TABLE t (dt Date, hour UInt8, v Int32, CONSTRAINT c CHECK v < 100, "
            "INDEX i v TYPE minmax, PROJECTION p (SELECT hour, sum(v) GROUP BY hour)) "
            "ENGINE = MergeTree PARTITION BY %s ORDER BY v",
            key);
    run_sql("INSERT INTO t VALUES ('2024-01-01', 1, 0), ('2024-01-01', 2, 0), "
            "('2024-01-02', 1, 0)");
}

/* Each row is written as day/hour=v. */
static void assert_rows(const char *expected) {
    assert_sql(expected, "SELECT arrayStringConcat(arraySort(groupArray("
                         "format('{}/{}={}', toDayOfMonth(dt), hour, v))), ' ') FROM t");
}
#define OLD_ROWS "1/1=0 1/2=0 2/1=0"

static void assert_staging_table_count(const char *expected) {
    assert_sql(expected, "SELECT count() FROM system.tables WHERE database = currentDatabase() "
                         "AND startsWith(name, '_chsink')");
}

static chsink_status try_begin(const char *const *options, const char *job_id, table_name *name) {
    close_sink();
    chsink_status status = create_sink(options, &fixture.sink);
    const char *text = NULL;
    if (status == CHSINK_OK) status = chsink_begin_overwrite(fixture.sink, job_id, &text, &error);
    if (status == CHSINK_OK) (void)snprintf(name->text, sizeof name->text, "%s", text);
    return status;
}
#define assert_refused(options, status, message_part)                                              \
    assert_fails(try_begin(options, NULL, &(table_name){0}), status, message_part)

static table_name stage_rows(const char *const *options, const char *job_id, const char *csv) {
    table_name name;
    assert_ok(try_begin(options, job_id, &name));
    assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.format = "CSV"},
                                 &fixture.stream, &error));
    assert_ok(write_text("%s", csv));
    assert_ok(flush_sink());
    return name;
}

static chsink_status commit_table(const table_name *name) {
    return chsink_commit_overwrite(fixture.sink, &(const char *){name->text}, 1, &error);
}

static void overwrite_with(const char *const *options, const char *csv) {
    table_name name = stage_rows(options, NULL, csv);
    assert_ok(commit_table(&name));
    assert_ok(chsink_drop_staging_tables(fixture.sink, &(const char *){name.text}, 1, &error));
    assert_staging_table_count("0");
}

static void test_each_scope_replaces_exactly_its_rows(void **state) {
    (void)state;
    static const char row[] = "2024-01-01,1,7";
    static const struct {
        const char *key;
        const char *mode;
        const char *partition;
        const char *csv;
        const char *expected;
    } cases[] = {
        {"dt", WHOLE_TABLE, NULL, "2024-01-01,1,7\n2024-01-03,1,8", "1/1=7 3/1=8"},
        {"tuple()", WHOLE_TABLE, NULL, row, "1/1=7"},
        {"dt", WHOLE_TABLE, NULL, "", ""},
        {"(dt, hour)", PARTITIONS, NULL, row, "1/1=7 1/2=0 2/1=0"},
        {"dt", PARTITIONS, NULL, "", OLD_ROWS},
        {"tuple()", PARTITIONS, NULL, "", ""},
        {"(dt, hour)", PARTITIONS, "dt", row, "1/1=7 2/1=0"},
        {"(dt, hour)", PARTITIONS, "dt='2024-01-01', hour", row, "1/1=7 1/2=0 2/1=0"},
        {"tuple(toYYYYMMDD(dt), hour)", PARTITIONS, "DT=2024-01-01", row, "1/1=7 2/1=0"},
        {"(dt, hour, v)", PARTITIONS, "dt='2024-01-01', hour=02", "", "1/1=0 2/1=0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        create_partitioned_table(cases[i].key);
        char option[100];
        (void)snprintf(option, sizeof option, "sink.overwrite.partition=%s",
                       cases[i].partition != NULL ? cases[i].partition : "");
        overwrite_with(OPTIONS(cases[i].mode, option), cases[i].csv);
        assert_rows(cases[i].expected);
    }
}

static void test_partition_values_stay_text(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (`a,b` Nullable(String), v Int32) ENGINE = MergeTree "
            "PARTITION BY (`a,b`, v) ORDER BY v SETTINGS allow_nullable_key = 1");
    run_sql("INSERT INTO t VALUES ('x'' OR 1 {p0:String}', 1), ('y', 2), (NULL, 3)");
    overwrite_with(OPTIONS(PARTITIONS, "sink.overwrite.partition=`a,b`='x\\' OR 1 {p0:String}'"),
                   "");
    overwrite_with(OPTIONS(PARTITIONS, "sink.overwrite.partition=`a,b`"), "\\N,4");
    assert_sql("2\n4", "SELECT v FROM t ORDER BY v");
}

static void test_commit_combines_writers_and_omits_failed_attempts(void **state) {
    (void)state;
    create_partitioned_table("dt");
    (void)stage_rows(OPTIONS(PARTITIONS), "job", "2024-01-01,1,7");
    table_name other_job = stage_rows(OPTIONS(PARTITIONS), "other job", "2024-01-02,5,5");
    table_name first = stage_rows(OPTIONS(PARTITIONS), "job", "2024-01-01,1,7");
    table_name second = stage_rows(OPTIONS(PARTITIONS), "job", "2024-01-01,1,7\n2024-01-03,1,8");
    assert_rows(OLD_ROWS);
    const char *names[] = {first.text, second.text};
    for (int i = 0; i < 2; i++) {
        assert_ok(chsink_commit_overwrite(fixture.sink, names, 2, &error));
        assert_rows("1/1=7 1/1=7 2/1=0 3/1=8");
    }
    assert_ok(chsink_drop_staging_tables(fixture.sink, names, 2, &error));
    assert_staging_table_count("1");
    assert_ok(commit_table(&other_job));
    assert_rows("1/1=7 1/1=7 2/5=5 3/1=8");
}

static void test_retried_insert_is_staged_once_without_a_window_in_the_target(void **state) {
    (void)state;
    create_partitioned_table("dt");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    overwrite_with(OPTIONS(WHOLE_TABLE, EXACTLY_ONCE), "2024-01-01,1,7");
    assert_int_equal(get_metric(RETRIES), 1);
    assert_rows("1/1=7");
}

static void test_flush_fails_if_a_retry_may_have_duplicated_rows(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (n Int64, r UInt8 MATERIALIZED rand() %% 2) ENGINE = MergeTree "
            "PARTITION BY r ORDER BY n");
    enable_proxy();
    table_name name = stage_rows(OPTIONS(WHOLE_TABLE), NULL, "");
    proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
    assert_ok(write_text("1"));
    assert_fails(commit_table(&name), CHSINK_ERR_UNAVAILABLE, "may have them twice");
    assert_sql("0", "SELECT count() FROM t");
}

static void test_rejected_commit_leaves_the_old_rows(void **state) {
    (void)state;
    create_partitioned_table("dt");
    table_name name = stage_rows(OPTIONS(PARTITIONS, "sink.overwrite.partition=dt='2024-01-01'"),
                                 NULL, "2024-01-01,1,7\n2024-01-02,1,7");
    assert_fails(commit_table(&name), CHSINK_ERR_BAD_ROW, "1 rows are outside the partition");

    name = stage_rows(OPTIONS(WHOLE_TABLE), NULL, "2024-01-01,1,7");
    run_sql("CREATE MATERIALIZED VIEW view ENGINE = Memory AS SELECT v FROM t");
    assert_fails(commit_table(&name), CHSINK_ERR_SCHEMA, ".view reads it");
    run_sql("DROP TABLE view");
    run_sql("ALTER TABLE t ADD COLUMN added String");
    assert_fails(commit_table(&name), CHSINK_ERR_SERVER, "different structure");
    run_sql("DROP TABLE %s", name.text);
    assert_fails(commit_table(&name), CHSINK_ERR_SCHEMA, "no longer exists");
    assert_fails(chsink_drop_staging_tables(fixture.sink, &(const char *){"t"}, 1, &error),
                 CHSINK_ERR_CONFIG, "not a staging table");
    assert_rows(OLD_ROWS);
}

static void test_refuses_what_partitions_cannot_express(void **state) {
    (void)state;
    create_partitioned_table("(toYYYYMM(dt), hour)");
    assert_refused(OPTIONS(PARTITIONS, "sink.overwrite.partition=dt='2024-01-01'"),
                   CHSINK_ERR_SCHEMA, "one partition can hold several values of dt");
    assert_refused(OPTIONS(PARTITIONS, "sink.overwrite.partition=day"), CHSINK_ERR_SCHEMA,
                   "lacks the partition column day");
    assert_refused(OPTIONS(PARTITIONS, "sink.overwrite.partition=hour=257"), CHSINK_ERR_CONFIG,
                   "'257' is not a valid UInt8");
    assert_refused(OPTIONS(PARTITIONS, "sink.overwrite.partition=hour='1"), CHSINK_ERR_CONFIG,
                   "is not a list");
    assert_refused(OPTIONS(WHOLE_TABLE, "sink.overwrite.partition=hour"), CHSINK_ERR_CONFIG,
                   "requires sink.overwrite=partitions");
    char urls[300];
    (void)snprintf(urls, sizeof urls, "url=%s,%s", server_get_url(), server_get_url());
    assert_refused(OPTIONS(WHOLE_TABLE, urls), CHSINK_ERR_SCHEMA, "Set url to one server");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS(WHOLE_TABLE)),
                 CHSINK_ERR_CONFIG, "call chsink_begin_overwrite");
    create_table("t", "n Int64");
    assert_refused(OPTIONS(WHOLE_TABLE), CHSINK_ERR_SCHEMA, "Its engine is Memory");
    assert_staging_table_count("0");
}

static void test_staging_table_has_the_engine_and_the_constraints_of_the_target(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (k Int32, v Int32, CONSTRAINT c CHECK v < 100) "
            "ENGINE = ReplacingMergeTree(v) ORDER BY k SETTINGS index_granularity = 7");
    overwrite_with(
        OPTIONS(WHOLE_TABLE, "sink.on-error=dead-letter", "sink.dead-letter.table=rejected"),
        "1,5\n1,3\n2,100\n3,4");
    assert_sql("1\t5\n3\t4", "SELECT * FROM t FINAL ORDER BY k");
    assert_sql("t\t2,100", "SELECT table, record FROM rejected");
}

static void test_begin_drops_only_expired_staging_tables(void **state) {
    (void)state;
    create_partitioned_table("dt");
    (void)stage_rows(OPTIONS(WHOLE_TABLE, "sink.overwrite.staging-ttl=1s"), NULL, "2024-01-01,1,7");
    table_name kept = stage_rows(OPTIONS(WHOLE_TABLE), NULL, "2024-01-01,1,8");
    run_sql("SELECT sleep(2)");
    (void)stage_rows(OPTIONS(WHOLE_TABLE, "sink.overwrite.staging-ttl=1s"), NULL, "");
    assert_staging_table_count("2");
    assert_sql("8", "SELECT v FROM %s", kept.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_each_scope_replaces_exactly_its_rows),
        SINK_TEST(test_partition_values_stay_text),
        SINK_TEST(test_commit_combines_writers_and_omits_failed_attempts),
        SINK_TEST(test_retried_insert_is_staged_once_without_a_window_in_the_target),
        SINK_TEST(test_flush_fails_if_a_retry_may_have_duplicated_rows),
        SINK_TEST(test_rejected_commit_leaves_the_old_rows),
        SINK_TEST(test_refuses_what_partitions_cannot_express),
        SINK_TEST(test_staging_table_has_the_engine_and_the_constraints_of_the_target),
        SINK_TEST(test_begin_drops_only_expired_staging_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
