/* CREATE TABLE from declared columns and the table.* options, and the other DDL statements. */
#include <pthread.h>
#include <stdio.h>

#include "support/arrow_builder.h"
#include "support/fixture.h"

#define CREATE_TABLE "sink.create-table=true"
#define TABLE_FILTER "database = currentDatabase() AND "

/* `columns` has alternating names and types. */
static void open_sink(const char *const *columns, const char *const *options) {
    close_sink();
    assert_ok(create_sink(options, &fixture.sink));
    const char *names[8];
    const char *types[8];
    size_t count = 0;
    for (; columns[2 * count] != NULL; count++) {
        names[count] = columns[2 * count];
        types[count] = columns[2 * count + 1];
    }
    assert_ok(chsink_set_input_columns(fixture.sink, names, types, count, &error));
}

#define run_ddl(kind) chsink_run_ddl(fixture.sink, CHSINK_##kind, NULL, &error)

static void assert_statement(chsink_ddl kind, const char *expected) {
    chsink_result *statement = NULL;
    assert_ok(chsink_build_ddl(fixture.sink, kind, &(chsink_stream_options){.database = "db"},
                               &statement, &error));
    assert_string_equal(chsink_result_cell(statement, 0, 0).data, expected);
    chsink_result_free(statement);
}

static void assert_columns(const char *expected) {
    assert_sql(expected, "SELECT name, type FROM system.columns WHERE " TABLE_FILTER
                         "table = 't' ORDER BY position FORMAT TSVRaw");
}

static void test_default_table_supports_exactly_once(void **state) {
    (void)state;
    open_sink(OPTIONS("n", "Int64", "at", "DateTime64(3, 'UTC')"), OPTIONS(CREATE_TABLE));
    assert_ok(chsink_stream_open(fixture.sink, NULL, &fixture.stream, &error));
    assert_ok(set_fields(fixture.stream, "n"));
    assert_ok(write_numbers(0, 3));
    assert_ok(flush_sink());
    assert_numbers("t", 3);
    assert_sql("MergeTree\tat",
               "SELECT engine, sorting_key FROM system.tables WHERE " TABLE_FILTER "name = 't'");
    assert_check(OPTIONS(EXACTLY_ONCE, "sink.writers=64"), "exactly-once", "ok", "");
}

static void test_check_accepts_a_table_that_the_sink_will_create(void **state) {
    (void)state;
    assert_check(NO_OPTIONS, "table", "failed", "does not exist");
    assert_check(OPTIONS(CREATE_TABLE), "table", "ok", "sink.create-table will create it");
    assert_check(OPTIONS(CREATE_TABLE, "database=chsink_missing_database"), "table", "ok",
                 "will create it");
    assert_check(OPTIONS(CREATE_TABLE), "dead-letters", "ok", "fails the job");
    assert_sql("0", "EXISTS TABLE t");
}

static void test_primary_key_table_accepts_deletes(void **state) {
    (void)state;
    open_sink(OPTIONS("userId", "Nullable(Int64)", "name", "Nullable(String)"),
              OPTIONS(CREATE_TABLE, "sink.primary-key=userId"));
    assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.changes = 15},
                                 &fixture.stream, &error));
    assert_ok(set_fields(fixture.stream, "userId,name"));
    assert_ok(write_row(INT(1), TEXT("old")));
    assert_ok(write_row(INT(2), NULL_VALUE));
    assert_ok(flush_sink());
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("new")));
    assert_ok(write_change(CHSINK_DELETE, INT(2), NULL_VALUE));
    assert_ok(flush_sink());
    assert_sql("1\tnew", "SELECT userId, name FROM t FINAL");
    assert_columns("userId\tInt64\nname\tNullable(String)\n_version\tUInt64\n_is_deleted\tUInt8");
    assert_check(OPTIONS(EXACTLY_ONCE), "exactly-once", "ok", "");
}

static void test_other_changelog_engines_get_their_columns(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"table.engine=VersionedCollapsingMergeTree(_sign, _version)", "true"},
        {"sink.delete-column=removed", "NOT removed"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        open_sink(OPTIONS("id", "Int64"),
                  OPTIONS(CREATE_TABLE, EXACTLY_ONCE, "sink.primary-key=id", cases[i][0]));
        assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.changes = 15},
                                     &fixture.stream, &error));
        assert_ok(set_fields(fixture.stream, "id"));
        assert_ok(write_row(INT(1)));
        assert_ok(write_row(INT(2)));
        assert_ok(write_change(CHSINK_DELETE, INT(1)));
        save_checkpoint();
        assert_ok(commit_checkpoint());
        assert_sql("2", "SELECT id FROM t FINAL WHERE %s", cases[i][1]);
        assert_ok(run_ddl(DROP_TABLE));
    }
}

static void test_each_of_many_streams_creates_its_table(void **state) {
    (void)state;
    open_sink(OPTIONS("n", "Int64"), OPTIONS(CREATE_TABLE));
    for (int i = 0; i < 20; i++) {
        char name[] = {'t', (char)('a' + i), '\0'};
        assert_ok(chsink_stream_open(fixture.sink, &(chsink_stream_options){.table = name},
                                     &fixture.stream, &error));
        assert_ok(set_fields(fixture.stream, "n"));
        assert_ok(write_row(INT(i)));
    }
    assert_ok(flush_sink());
    assert_sql("20\t190", "SELECT uniqExact(_table), sum(n) FROM merge('^t')");
}

static void test_options_define_the_table(void **state) {
    (void)state;
    open_sink(OPTIONS("id", "Int64", "countryCode", "Nullable(String)", "day", "Nullable(Date32)",
                      "tag", "LowCardinality(Nullable(String))"),
              OPTIONS("sink.primary-key=id,tag", "table.order-by=(country_code, tag)",
                      "table.partition-by=toYYYYMM(day)", "table.ttl=toDate(day) + INTERVAL 9 YEAR",
                      "table.columns=country_code Nullable(FixedString(2)), x Int8 DEFAULT 7",
                      "table.settings.index_granularity=1024", "table.comment=it's",
                      "table.settings.storage_policy=default"));
    assert_statement(CHSINK_CREATE_TABLE,
                     "CREATE TABLE IF NOT EXISTS `db`.`t` (\n"
                     "    `id` Int64,\n"
                     "    `country_code` Nullable(FixedString(2)),\n"
                     "    `day` Date32,\n"
                     "    `tag` LowCardinality(String),\n"
                     "    `x` Int8 DEFAULT 7,\n"
                     "    `_version` UInt64,\n"
                     "    `_is_deleted` UInt8\n"
                     ") ENGINE = ReplacingMergeTree(_version, _is_deleted)\n"
                     "PARTITION BY toYYYYMM(day)\n"
                     "ORDER BY (country_code, tag, `id`)\n"
                     "TTL toDate(day) + INTERVAL 9 YEAR\n"
                     "SETTINGS non_replicated_deduplication_window = 10000, allow_nullable_key = "
                     "1, index_granularity = 1024, storage_policy = 'default'\n"
                     "COMMENT 'it\\'s'");
    assert_ok(run_ddl(CREATE_TABLE));
    assert_sql("country_code, tag, id",
               "SELECT sorting_key FROM system.tables WHERE " TABLE_FILTER "name = 't'");
}

/* The test servers cannot run ON CLUSTER, so they only parse these statements. */
static void test_cluster_is_in_each_statement(void **state) {
    (void)state;
    static const char create_table_sql[] =
        "CREATE TABLE IF NOT EXISTS `db`.`t` ON CLUSTER '{cluster}' (\n    `n` Int8\n) ENGINE = "
        "ReplicatedMergeTree\nORDER BY tuple()\nSETTINGS replicated_deduplication_window = 12800";
    static const char *const expected[] = {
        "CREATE DATABASE IF NOT EXISTS `db` ON CLUSTER '{cluster}'",
        create_table_sql,
        "ALTER TABLE `db`.`t` ON CLUSTER '{cluster}'\n    ADD COLUMN IF NOT EXISTS `n` Int8",
        "ALTER TABLE `db`.`t` ON CLUSTER '{cluster}'\n    DROP COLUMN IF EXISTS `n`",
        "TRUNCATE TABLE IF EXISTS `db`.`t` ON CLUSTER '{cluster}'",
        "DROP TABLE IF EXISTS `db`.`t` ON CLUSTER '{cluster}' SYNC",
        "DROP DATABASE IF EXISTS `db` ON CLUSTER '{cluster}' SYNC"};
    open_sink(OPTIONS("n", "Int8"), OPTIONS("table.cluster={cluster}", "sink.writers=100"));
    for (size_t kind = 0; kind <= CHSINK_DROP_DATABASE; kind++) {
        assert_statement((chsink_ddl)kind, expected[kind]);
        assert_contains(run_sql("SELECT formatQuery($$%s$$)", expected[kind]), "ON CLUSTER");
    }
}

static void test_each_statement_is_idempotent_and_quotes_names(void **state) {
    (void)state;
    const char *name = "a`'\\ {p0:String}); -- é";
    char database[128];
    (void)snprintf(database, sizeof database, "database=%s `'", server_get_database());
    const char *const *options = OPTIONS(database, "table=t`; DROP TABLE x");
    const char *query = "SELECT groupArray(name) FROM system.columns WHERE database = "
                        "currentDatabase() || ' `\\''";
    open_sink(OPTIONS(name, "Int8", "b", "Int8"), options);
    for (int i = 0; i < 2; i++) assert_ok(run_ddl(CREATE_TABLE));
    open_sink(OPTIONS("first", "Int8", name, "Int8", "middle", "String"), options);
    for (int i = 0; i < 2; i++) assert_ok(run_ddl(ADD_COLUMNS));
    assert_sql("['first','a`\\'\\\\ {p0:String}); -- é','middle','b']", "%s", query);
    open_sink(OPTIONS(name, "Int8"), options);
    for (int i = 0; i < 2; i++) assert_ok(run_ddl(DROP_COLUMNS));
    assert_sql("['first','middle','b']", "%s", query);
    for (int i = 0; i < 2; i++) assert_ok(run_ddl(DROP_TABLE));
    assert_ok(run_ddl(TRUNCATE_TABLE));
    assert_sql("[]", "%s", query);
    for (int i = 0; i < 2; i++) assert_ok(run_ddl(DROP_DATABASE));
    assert_sql("0",
               "SELECT count() FROM system.databases WHERE name = currentDatabase() || ' `\\''");
}

static arrow *add_field(arrow *parent, const char *name, const char *format, bool is_nullable) {
    arrow *field = arrow_new(format, 0, 0, NULL);
    field->schema.flags = is_nullable ? ARROW_FLAG_NULLABLE : 0;
    arrow_add_child(parent, name, field);
    return field;
}

static void test_arrow_types_map_to_column_types(void **state) {
    (void)state;
    arrow *batch = arrow_new("+s", 0, 0, NULL);
    add_field(batch, "a", "S", false);
    add_field(batch, "b", "d:12,2", true);
    add_field(batch, "c", "tsu:Europe/Madrid", false);
    add_field(batch, "d", "tdD", true);
    arrow_set_extension(add_field(batch, "e", "w:16", false), "arrow.uuid");
    add_field(batch, "f", "w:3", false);
    add_field(add_field(batch, "g", "+l", true), "item", "g", true);
    arrow *entries = add_field(add_field(batch, "h", "+m", true), "entries", "+s", false);
    add_field(entries, "key", "u", true);
    add_field(entries, "value", "b", false);
    add_field(add_field(batch, "i", "+s", true), "x y", "l", true);
    add_field(batch, "j", "i", true)->schema.dictionary = &arrow_new("u", 0, 0, NULL)->schema;
    open_sink(NO_OPTIONS, OPTIONS(CREATE_TABLE, "table.order-by=tuple()"));
    assert_ok(chsink_set_input_schema(fixture.sink, &batch->schema, &error));
    assert_ok(chsink_stream_open(fixture.sink, NULL, &fixture.stream, &error));
    assert_sql(
        "UInt16\tNullable(Decimal(12, 2))\tDateTime64(6, 'UTC')\tNullable(Date32)\tUUID\t"
        "FixedString(3)\tArray(Nullable(Float64))\tMap(String, Bool)\t"
        "Tuple(`x y` Nullable(Int64))\tLowCardinality(Nullable(String))",
        "SELECT arrayStringConcat(groupArray(type), '\\t') FROM system.columns WHERE " TABLE_FILTER
        "table = 't' FORMAT TSVRaw");
    assert_ok(set_fields(fixture.stream, "a,g,i"));
    assert_ok(write_row(INT(1), NULL_VALUE, NULL_VALUE));
    assert_ok(flush_sink());
    assert_sql("1\t[]\t(NULL)", "SELECT a, g, i FROM t");

    add_field(batch, "months", "tiM", false);
    assert_fails(chsink_set_input_schema(fixture.sink, &batch->schema, &error), CHSINK_ERR_SCHEMA,
                 "the field months");
    arrow_release_all();
}

static void test_invalid_definitions_are_rejected(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"table.order-by=a) SETTINGS x=(1", "parentheses"},
                                           {"table.engine=Memory; DROP TABLE t", "semicolon"},
                                           {"table.ttl=a -- b", "comment"},
                                           {"table.columns=`a Int8", "unterminated"},
                                           {"table.settings.a b=1", "valid name"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(create_sink(OPTIONS(cases[i][0]), &fixture.sink), CHSINK_ERR_CONFIG,
                     cases[i][1]);
    open_sink(NO_OPTIONS, NO_OPTIONS);
    assert_fails(run_ddl(CREATE_TABLE), CHSINK_ERR_CONFIG, "table.columns");
    assert_fails(
        chsink_set_input_columns(fixture.sink, OPTIONS("a"), OPTIONS("Int8, b Int8"), 1, &error),
        CHSINK_ERR_CONFIG, "one ClickHouse type");
    open_sink(OPTIONS("a", "Int8"), OPTIONS("sink.primary-key=id"));
    assert_fails(run_ddl(CREATE_TABLE), CHSINK_ERR_CONFIG, "no such field");
    open_sink(OPTIONS("a", "Int8"), OPTIONS("table.engine=SummingMergeTree"));
    assert_fails(run_ddl(CREATE_TABLE), CHSINK_ERR_CONFIG, "table.order-by");
    open_sink(OPTIONS("a", "Int8"), OPTIONS("table.order-by=missing"));
    assert_fails(run_ddl(CREATE_TABLE), CHSINK_ERR_SERVER, "ORDER BY missing");
    char urls[256];
    (void)snprintf(urls, sizeof urls, "url=%s,%s/", server_get_url(), server_get_url());
    open_sink(OPTIONS("a", "Int8"), OPTIONS(urls));
    assert_fails(run_ddl(CREATE_TABLE), CHSINK_ERR_CONFIG, "table.cluster");
    assert_sql("0", "EXISTS TABLE t");
}

static void *open_and_write(void *sink) {
    chsink_error thread_error;
    chsink_stream *stream = NULL;
    bool is_stored =
        chsink_stream_open(sink, &(chsink_stream_options){.format = "CSV"}, &stream,
                           &thread_error) == CHSINK_OK &&
        chsink_write_raw(stream, "1", (const int32_t[]){0, 1}, 1, &thread_error) == CHSINK_OK &&
        chsink_flush(sink, &thread_error) == CHSINK_OK;
    if (!is_stored) print_error("%s\n", thread_error.message);
    chsink_close(sink);
    return NULL;
}

static void test_concurrent_sinks_create_one_table(void **state) {
    (void)state;
    enum { THREAD_COUNT = 8 };
    chsink *sinks[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_ok(create_sink(OPTIONS(CREATE_TABLE, "table.columns=n Int8"), &sinks[i]));
    for (size_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, open_and_write, sinks[i]), 0);
    for (size_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
    assert_sql("8", "SELECT sum(n) FROM t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_default_table_supports_exactly_once),
        SINK_TEST(test_check_accepts_a_table_that_the_sink_will_create),
        SINK_TEST(test_primary_key_table_accepts_deletes),
        SINK_TEST(test_other_changelog_engines_get_their_columns),
        SINK_TEST(test_each_of_many_streams_creates_its_table),
        SINK_TEST(test_options_define_the_table),
        SINK_TEST(test_cluster_is_in_each_statement),
        SINK_TEST(test_each_statement_is_idempotent_and_quotes_names),
        SINK_TEST(test_arrow_types_map_to_column_types),
        SINK_TEST(test_invalid_definitions_are_rejected),
        SINK_TEST(test_concurrent_sinks_create_one_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
