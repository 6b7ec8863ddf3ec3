/* Inserts, updates and deletes into a ReplacingMergeTree. */
#include "support/fixture.h"

enum {
    ALL_CHANGES = 15,
    APPENDS = 1 << CHSINK_INSERT,
    UPSERTS = APPENDS | 1 << CHSINK_UPDATE_AFTER
};

#define PRIMARY_KEY "sink.primary-key=id"

static void create_replacing_table(const char *keys) {
    run_sql("CREATE OR REPLACE TABLE t (id Int32, status String, v UInt64, tombstone UInt8) "
            "ENGINE = ReplacingMergeTree(v, tombstone) %s",
            keys);
}

static chsink_status try_open_changelog(unsigned changes, const char *const *options) {
    CHS_TRY(try_open_stream((chsink_stream_options){.changes = changes}, options));
    return set_fields(fixture.stream, "id,status");
}

static void assert_final_rows(const char *expected) {
    assert_sql(expected, "SELECT id, status FROM t FINAL ORDER BY id");
}

static void test_last_change_of_a_key_wins(void **state) {
    (void)state;
    create_replacing_table("ORDER BY id");
    for (int replay = 0; replay < 2; replay++) {
        assert_ok(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)));
        assert_ok(write_change(CHSINK_INSERT, INT(5), TEXT("a")));
        assert_ok(write_change(CHSINK_DELETE, INT(5), TEXT("a")));
        assert_ok(write_change(CHSINK_INSERT, INT(5), TEXT("b")));
        assert_ok(write_change(CHSINK_INSERT, INT(6), TEXT("c")));
        assert_ok(write_change(CHSINK_DELETE, INT(6), NULL_VALUE));
        assert_ok(flush_sink());
        assert_final_rows("5\tb");
    }
}

static void test_delayed_insert_does_not_overwrite_a_newer_change(void **state) {
    (void)state;
    create_replacing_table("ORDER BY id");
    enable_proxy();
    proxy_schedule_fault(fixture.proxy, FAULT_HOLD_REQUEST, 1);
    assert_ok(try_open_changelog(APPENDS, OPTIONS("sink.buffer-flush.max-rows=1")));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("old")));
    poll_until(proxy_get_held_count(fixture.proxy) == 1);
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("new")));
    poll_until(get_metric(RECORDS_SENT) == 1);
    proxy_release_requests(fixture.proxy);
    assert_ok(flush_sink());
    assert_final_rows("1\tnew");
}

static void test_versions_start_above_stored_versions(void **state) {
    (void)state;
    const char *const types[][2] = {{"UInt64", "8000000000000000000"},
                                    {"UInt128", "8000000000000000000"},
                                    {"DateTime64(9, 'UTC')", "'2200-01-01 00:00:00'"}};
    for (size_t i = 0; i < 3; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, status String, v %s) ENGINE = "
                "ReplacingMergeTree(v) ORDER BY id",
                types[i][0]);
        run_sql("INSERT INTO t VALUES (1, 'from a clock that ran ahead', %s)", types[i][1]);
        assert_ok(try_open_changelog(UPSERTS, OPTIONS(PRIMARY_KEY)));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("now")));
        assert_ok(flush_sink());
        assert_final_rows("1\tnow");
    }
}

static void test_versions_start_above_staged_versions(void **state) {
    (void)state;
    create_replacing_table("ORDER BY id" WITH_DEDUPLICATION_WINDOW);
    run_sql("INSERT INTO t VALUES (9, '', 8000000000000000000, 1)");
    uint8_t committables[2][512];
    size_t committable_sizes[2];
    for (size_t attempt = 0; attempt < 2; attempt++) {
        assert_ok(try_open_changelog(UPSERTS, OPTIONS("sink.delivery-guarantee=exactly-once")));
        for (size_t i = attempt; i < 2; i++)
            assert_ok(
                write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT(attempt == 0 ? "old" : "new")));
        chsink_bytes committable;
        assert_ok(chsink_prepare(fixture.sink, &committable, &error));
        memcpy(committables[attempt], committable.data,
               committable_sizes[attempt] = committable.size);
    }
    for (size_t attempt = 2; attempt-- > 0;)
        assert_ok(chsink_commit(fixture.sink,
                                (chsink_bytes){committables[attempt], committable_sizes[attempt]},
                                &error));
    assert_final_rows("1\tnew");
}

static void test_sorting_key_wider_than_primary_key_requires_update_before(void **state) {
    (void)state;
    create_replacing_table("ORDER BY (status, id)");
    assert_ok(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)));
    for (int id = 1; id <= 2; id++) {
        assert_ok(write_change(CHSINK_INSERT, INT(id), TEXT("new")));
        assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(id), TEXT("new")));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(id), TEXT("paid")));
    }
    assert_ok(write_change(CHSINK_DELETE, INT(1), TEXT("paid")));
    assert_ok(flush_sink());
    assert_final_rows("2\tpaid");
    assert_fails(write_change(CHSINK_DELETE, INT(2), NULL_VALUE), CHSINK_ERR_BAD_ROW, "status");

    run_sql("TRUNCATE TABLE t");
    assert_ok(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)));
    assert_fails(write_change(CHSINK_UPDATE_AFTER, INT(2), TEXT("sent")), CHSINK_ERR_SCHEMA,
                 "UPDATE_BEFORE");
}

static void test_new_changelog_with_mutable_sorting_key_requires_an_empty_table(void **state) {
    (void)state;
    create_replacing_table("ORDER BY (status, id)");
    run_sql("INSERT INTO t VALUES (2, 'deleted', 1, 1)");
    assert_ok(try_open_changelog(APPENDS, OPTIONS(PRIMARY_KEY)));
    run_sql("INSERT INTO t VALUES (1, 'new', 1, 0)");
    assert_fails(try_open_changelog(APPENDS, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                 "already has rows");
    assert_ok(try_open_stream((chsink_stream_options){.changes = ALL_CHANGES, .resumed = true},
                              OPTIONS(PRIMARY_KEY)));

    assert_ok(try_open_changelog(UPSERTS, OPTIONS(PRIMARY_KEY, "sink.immutable-key-columns=true")));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("new")));
    assert_ok(flush_sink());
    assert_final_rows("1\tnew");
}

static void test_new_changelog_may_move_rows_between_partitions(void **state) {
    (void)state;
    create_replacing_table("PARTITION BY status ORDER BY id");
    run_sql("INSERT INTO t VALUES (1, 'new', 1, 0)");
    assert_ok(try_open_changelog(APPENDS, OPTIONS(PRIMARY_KEY)));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("paid")));
    assert_ok(flush_sink());
    assert_final_rows("1\tpaid");
}

static void test_mutable_sorting_key_requires_an_is_deleted_column(void **state) {
    (void)state;
    const char *const engines[] = {"ReplacingMergeTree", "ReplacingMergeTree(v)", "MergeTree"};
    for (size_t i = 0; i < 3; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, status String, v UInt64) ENGINE = %s "
                "ORDER BY (status, id)",
                engines[i]);
        assert_ok(try_open_changelog(APPENDS, NO_OPTIONS));
        chsink_status status = try_open_changelog(APPENDS, OPTIONS(PRIMARY_KEY));
        if (strcmp(engines[i], "MergeTree") == 0)
            assert_ok(status);
        else
            assert_fails(status, CHSINK_ERR_SCHEMA, "sorts or shards by status");
    }
}

static void test_version_or_is_deleted_in_a_key_is_rejected(void **state) {
    (void)state;
    const char *const keys[][2] = {
        {"ORDER BY (id, v)", "version column v"},
        {"ORDER BY (id, tombstone)", "is_deleted column tombstone"},
        {"PARTITION BY v % 2 ORDER BY id", "version column v"},
        {"PARTITION BY tombstone ORDER BY id", "is_deleted column tombstone"}};
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++) {
        create_replacing_table(keys[i][0]);
        assert_fails(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                     keys[i][1]);
        assert_fails(try_open_changelog(ALL_CHANGES, NO_OPTIONS), CHSINK_ERR_SCHEMA, keys[i][1]);
        run_sql("DROP TABLE t");
        run_sql("%s", strstr(error.message, "CREATE TABLE"));
        assert_ok(try_open_changelog(ALL_CHANGES, NO_OPTIONS));
        assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("old")));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("new")));
        assert_ok(flush_sink());
        assert_final_rows("1\tnew");
    }
}

static void
test_version_in_the_sorting_key_accepts_only_explicitly_versioned_inserts(void **state) {
    (void)state;
    create_replacing_table("ORDER BY (id, v)");
    assert_fails(try_open_changelog(APPENDS, NO_OPTIONS), CHSINK_ERR_SCHEMA, "version column");
    chsink_stream_options insert_only_stream = {.changes = APPENDS};
    assert_fails(try_open_stream(insert_only_stream, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                 "version column v");
    assert_ok(try_open_stream(insert_only_stream, NO_OPTIONS));
    assert_ok(set_fields(fixture.stream, "id,status,v"));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("a"), INT(7)));
    assert_ok(flush_sink());
    assert_final_rows("1\ta");
}

static void test_incompatible_table_is_rejected_with_usable_suggested_ddl(void **state) {
    (void)state;
    const char *const tables[][2] = {
        {") ENGINE = MergeTree ORDER BY id", "its engine is MergeTree"},
        {") ENGINE = ReplacingMergeTree ORDER BY id", "no is_deleted column"},
        {", v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id", "no is_deleted column"},
        {", v UInt64, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY id % 10",
         "lacks the primary key's column id"},
        {", v DateTime, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY id", "too narrow"}};
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, status String%s", tables[i][0]);
        assert_fails(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                     tables[i][1]);
        run_sql("DROP TABLE t");
        run_sql("%s", strstr(error.message, "CREATE TABLE"));
        assert_ok(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)));
        assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("a")));
        assert_ok(write_change(CHSINK_INSERT, INT(2), TEXT("b")));
        assert_ok(write_change(CHSINK_DELETE, INT(1), NULL_VALUE));
        assert_ok(flush_sink());
        assert_final_rows("2\tb");
    }
}

/* Recreates `t` with the DDL that `error.message` suggests, and returns the new definition. */
static const char *apply_suggested_ddl(void) {
    run_sql("DROP TABLE t");
    run_sql("%s", strstr(error.message, "CREATE TABLE"));
    return run_sql("SELECT substring(create_table_query, position(create_table_query, '(')) FROM "
                   "system.tables WHERE database = currentDatabase() AND name = 't' FORMAT TSVRaw");
}

static void test_suggested_table_keeps_the_rest_of_the_definition(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (id Int32 CODEC(Delta(4), LZ4), status String COMMENT 'a, (b', day Date "
        "DEFAULT '2100-01-01', INDEX i status TYPE set(5) GRANULARITY 2, CONSTRAINT c CHECK id > "
        "0, "
        "PROJECTION p (SELECT * ORDER BY status)) ENGINE = MergeTree PARTITION BY toYYYYMM(day) "
        "PRIMARY KEY day ORDER BY (day, lower(status)) TTL day + toIntervalDay(3) "
        "SETTINGS index_granularity = 64 COMMENT 'mine'");
    assert_fails(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                 "MergeTree");
    const char *const expected_fragments[] = {
        "(`id` Int32 CODEC(Delta(4), LZ4), `status` String COMMENT 'a, (b', `day` Date DEFAULT "
        "'2100-01-01', `_version` UInt64, `_is_deleted` UInt8, INDEX i status TYPE set(5) "
        "GRANULARITY 2,",
        "CONSTRAINT c CHECK id > 0", "PROJECTION p (",
        "ENGINE = ReplacingMergeTree(_version, _is_deleted) PARTITION BY toYYYYMM(day) PRIMARY KEY "
        "day ORDER BY (day, lower(status), id) TTL day + toIntervalDay(3) SETTINGS "
        "index_granularity = 64",
        "COMMENT 'mine'"};
    const char *definition = apply_suggested_ddl();
    for (size_t i = 0; i < sizeof expected_fragments / sizeof expected_fragments[0]; i++)
        assert_contains(definition, expected_fragments[i]);
    assert_ok(
        try_open_stream((chsink_stream_options){.changes = ALL_CHANGES}, OPTIONS(PRIMARY_KEY)));
}

static void test_suggested_table_changes_only_the_incompatible_key(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int32, status String, v DateTime) ENGINE = ReplacingMergeTree(v) "
            "PARTITION BY length(status) ORDER BY (intDiv(id, 10), status, id)");
    assert_fails(try_open_changelog(APPENDS, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA, "by status");
    assert_contains(apply_suggested_ddl(), "ReplacingMergeTree(v, _is_deleted) PARTITION BY "
                                           "length(status) ORDER BY (intDiv(id, 10), id)");

    run_sql("CREATE OR REPLACE TABLE t (id Nullable(Int32), status String, _version String) "
            "ENGINE = Memory");
    assert_fails(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)), CHSINK_ERR_SCHEMA,
                 "Memory");
    assert_contains(apply_suggested_ddl(), "`status` String, `_version` UInt64, `_is_deleted`");
    assert_ok(try_open_changelog(ALL_CHANGES, OPTIONS(PRIMARY_KEY)));
}

static void test_undeclared_change_kind_is_validated_on_write(void **state) {
    (void)state;
    run_sql("CREATE TABLE t (id Int32, status String) ENGINE = MergeTree ORDER BY id");
    assert_ok(try_open_changelog(APPENDS, NO_OPTIONS));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("a")));
    assert_fails(write_change(CHSINK_DELETE, INT(1), TEXT("a")), CHSINK_ERR_SCHEMA,
                 "cannot take updates and deletes");
    assert_ok(try_open_changelog(0, NO_OPTIONS));
    assert_fails(write_change(CHSINK_DELETE, INT(1), TEXT("a")), CHSINK_ERR_CONFIG, "appends only");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_last_change_of_a_key_wins),
        SINK_TEST(test_delayed_insert_does_not_overwrite_a_newer_change),
        SINK_TEST(test_versions_start_above_stored_versions),
        SINK_TEST(test_versions_start_above_staged_versions),
        SINK_TEST(test_sorting_key_wider_than_primary_key_requires_update_before),
        SINK_TEST(test_new_changelog_with_mutable_sorting_key_requires_an_empty_table),
        SINK_TEST(test_new_changelog_may_move_rows_between_partitions),
        SINK_TEST(test_mutable_sorting_key_requires_an_is_deleted_column),
        SINK_TEST(test_version_or_is_deleted_in_a_key_is_rejected),
        SINK_TEST(test_version_in_the_sorting_key_accepts_only_explicitly_versioned_inserts),
        SINK_TEST(test_incompatible_table_is_rejected_with_usable_suggested_ddl),
        SINK_TEST(test_suggested_table_keeps_the_rest_of_the_definition),
        SINK_TEST(test_suggested_table_changes_only_the_incompatible_key),
        SINK_TEST(test_undeclared_change_kind_is_validated_on_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
