/* Changelogs into tables without the sink's own ascending versions. */
#include <math.h>

#include "base/result.h"
#include "support/delivery.h"
#include "support/values.h"

enum {
    ALL_CHANGES = 15,
    APPENDS = 1 << CHSINK_INSERT,
    UPSERTS = APPENDS | 1 << CHSINK_UPDATE_AFTER
};

#define PRIMARY_KEY "sink.primary-key=id"
#define IMMUTABLE "sink.immutable-key-columns=true"
#define SUMMING ") ENGINE = SummingMergeTree ORDER BY id"

static void create_changelog_table(const char *definition) {
    run_sql("CREATE OR REPLACE TABLE t (id Int32, %s", definition);
}

static chsink_status try_open_changelog(unsigned changes, const char *fields,
                                        const char *const *options) {
    CHS_TRY(try_open_stream((chsink_stream_options){.changes = changes}, options));
    return set_fields(fixture.stream, fields);
}

static void assert_final_rows(const char *columns, const char *expected) {
    assert_ok(flush_sink());
    assert_sql(expected, "SELECT %s FROM t FINAL ORDER BY id", columns);
}

/* On 26.12, FINAL keeps a SummingMergeTree's all-zero row until a merge. */
static bool does_final_keep_zero_rows(const char *definition) {
    return strstr(definition, "SummingMergeTree") != NULL && !server_is_before(26, 8);
}

enum { KEY_COUNT = 12, CHECKPOINT_COUNT = 6, CHANGES_PER_CHECKPOINT = 25 };

typedef struct model_row {
    bool exists;
    int64_t group;
    int64_t amount;
} model_row;

typedef struct random_table {
    const char *name;
    const char *definition;
    const char *filter;
} random_table;

static const random_table random_tables[] = {
    {"unversioned", ", gone Int8) ENGINE = ReplacingMergeTree", "NOT gone"},
    {"clock", ", v DateTime DEFAULT now(), gone UInt8) ENGINE = ReplacingMergeTree(v, gone)", "1"},
    {"collapsing", ", sign Int8) ENGINE = CollapsingMergeTree(sign)", "1"},
    {"versioned", ", sign Int8, v UInt64) ENGINE = VersionedCollapsingMergeTree(sign, v)", "1"},
    {"summing", ") ENGINE = SummingMergeTree", "1"}};
enum { RANDOM_TABLE_COUNT = sizeof random_tables / sizeof random_tables[0], FLAG_TABLE_COUNT = 2 };

static int64_t draw_number(uint64_t *seed, int64_t limit) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(*seed >> 33) % limit;
}

static void write_model_row(int64_t id, model_row row, chsink_change change) {
    assert_ok(write_change(change, INT(id), INT(row.group), INT(row.amount)));
}

static void write_random_changes(model_row *rows, uint64_t *seed) {
    for (int i = 0; i < CHANGES_PER_CHECKPOINT; i++) {
        int64_t id = draw_number(seed, KEY_COUNT);
        model_row next = {draw_number(seed, 4) != 0, draw_number(seed, 2), 0};
        next.amount = 1 + draw_number(seed, 3);
        if (rows[id].exists)
            write_model_row(id, rows[id], next.exists ? CHSINK_UPDATE_BEFORE : CHSINK_DELETE);
        if (next.exists)
            write_model_row(id, next, rows[id].exists ? CHSINK_UPDATE_AFTER : CHSINK_INSERT);
        rows[id] = next;
    }
}

static void assert_model_rows(const random_table *table, const model_row *rows) {
    chs_buffer expected = {0};
    for (int id = 0; id < KEY_COUNT; id++)
        if (rows[id].exists)
            chs_buffer_printf(&expected, "%s%d\t%d\t%d", expected.size > 0 ? "\n" : "", id,
                              (int)rows[id].group, (int)rows[id].amount);
    assert_sql(chs_buffer_get_string(&expected),
               "SELECT id, grp, amount FROM %s FINAL WHERE %s ORDER BY id", table->name,
               does_final_keep_zero_rows(table->definition) ? "amount != 0" : table->filter);
    chs_buffer_free(&expected);
}

/* A failed attempt stages other changes than its replay does, and commits its checkpoint again. */
static void run_random_changelog(size_t table_index) {
    const random_table *table = &random_tables[table_index];
    run_sql("CREATE TABLE %s (id Int32, grp Int32, amount UInt16%s ORDER BY (grp, "
            "id)" WITH_DEDUPLICATION_WINDOW,
            table->name, table->definition);
    const char *const *options =
        OPTIONS(PRIMARY_KEY, EXACTLY_ONCE, "sink.buffer-flush.max-rows=11",
                table_index < FLAG_TABLE_COUNT ? "sink.delete-column=gone" : PRIMARY_KEY);
    model_row rows[KEY_COUNT] = {0};
    uint64_t seed = 1;
    chs_buffer_clear(&fixture.committable);
    for (int checkpoint = 0; checkpoint < CHECKPOINT_COUNT; checkpoint++) {
        if (checkpoint % 3 == 0) {
            chsink_stream_options stream = {
                .table = table->name, .changes = ALL_CHANGES, .resumed = checkpoint > 0};
            assert_ok(try_open_stream(stream, options));
            assert_ok(set_fields(fixture.stream, "id,grp,amount"));
            assert_ok(commit_checkpoint());
        }
        write_random_changes(rows, &seed);
        save_checkpoint();
        if (checkpoint == 1) proxy_schedule_fault(fixture.proxy, FAULT_DROP_RESPONSE, 1);
        assert_ok(commit_checkpoint());
        assert_model_rows(table, rows);
        if (checkpoint % 3 != 2) continue;
        model_row lost_rows[KEY_COUNT];
        memcpy(lost_rows, rows, sizeof rows);
        write_random_changes(lost_rows, &seed);
        assert_ok(flush_sink());
    }
    run_sql("OPTIMIZE TABLE %s FINAL", table->name);
    assert_model_rows(table, rows);
}

static void test_random_changelog_survives_failures(void **state) {
    (void)state;
    enable_proxy();
    for (size_t i = 0; i < RANDOM_TABLE_COUNT; i++) run_random_changelog(i);
}

static void test_upserts_need_no_version(void **state) {
    (void)state;
    const char *const tables[] = {
        ") ENGINE = ReplacingMergeTree",
        ", v DateTime DEFAULT now()) ENGINE = ReplacingMergeTree(v)",
        ", v DateTime64(3) MATERIALIZED now64()) ENGINE = ReplacingMergeTree(v)"};
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, s String%s ORDER BY id", tables[i]);
        assert_ok(try_open_changelog(UPSERTS, "id,s", OPTIONS("sink.buffer-flush.max-rows=2")));
        for (int count = 1; count <= 9; count++)
            assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT(count < 9 ? "old" : "new")));
        assert_final_rows("id, s", "1\tnew");
        assert_fails(write_change(CHSINK_DELETE, INT(1), TEXT("new")), CHSINK_ERR_SCHEMA,
                     "sink.delete-column");
    }
}

static void test_delete_column_flags_deletes(void **state) {
    (void)state;
    const char *const types[][2] = {{"Int8 DEFAULT 0", "1\t1\n2\t0"},
                                    {"Nullable(Bool)", "1\ttrue\n2\tfalse"},
                                    {"LowCardinality(String)", "1\ttrue\n2\tfalse"}};
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, s String, gone %s, v Int64) ENGINE = "
                "ReplacingMergeTree(v) ORDER BY id",
                types[i][0]);
        assert_ok(try_open_changelog(ALL_CHANGES, "id,s", OPTIONS("sink.delete-column=gone")));
        for (int id = 1; id <= 2; id++) {
            assert_ok(write_change(CHSINK_INSERT, INT(id), TEXT("a")));
            assert_ok(write_change(CHSINK_DELETE, INT(id), NULL_VALUE));
        }
        assert_ok(write_change(CHSINK_INSERT, INT(2), TEXT("b")));
        assert_final_rows("id, gone", types[i][1]);
    }
}

static void test_ignored_deletes_keep_the_last_row(void **state) {
    (void)state;
    create_changelog_table("s String) ENGINE = ReplacingMergeTree ORDER BY id");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,s", OPTIONS("sink.ignore-delete=true")));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("a")));
    assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(1), TEXT("a")));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("b")));
    assert_ok(write_change(CHSINK_DELETE, INT(1), NULL_VALUE));
    assert_ok(write_change(CHSINK_DELETE, INT(2), TEXT("never inserted")));
    assert_final_rows("id, s", "1\tb");
    assert_int_equal(get_metric(RECORDS_SENT), 2);
}

static void test_coalescing_table_takes_partial_updates(void **state) {
    (void)state;
    if (server_is_before(25, 8)) skip();
    create_changelog_table("a Nullable(Int32), b Nullable(String), gone UInt8) ENGINE = "
                           "CoalescingMergeTree ORDER BY id");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,a,b", OPTIONS("sink.delete-column=gone")));
    assert_ok(write_change(CHSINK_INSERT, INT(1), INT(1), TEXT("kept")));
    assert_ok(write_change(CHSINK_INSERT, INT(2), INT(2), NULL_VALUE));
    assert_ok(flush_sink());
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), INT(5), NULL_VALUE));
    assert_ok(write_change(CHSINK_DELETE, INT(2), NULL_VALUE, NULL_VALUE));
    assert_final_rows("*", "1\t5\tkept\t0\n2\t2\t\\N\t1");

    run_sql("SYSTEM STOP MERGES t");
    run_sql("TRUNCATE TABLE t");
    assert_ok(write_change(CHSINK_INSERT, INT(1), INT(1), TEXT("kept")));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), INT(5), NULL_VALUE));
    assert_final_rows("*", "1\t5\tkept\t0");
    assert_sql("2", "SELECT count() FROM t"); /* the insert has not merged its rows */

    create_changelog_table(
        "a Nullable(Int32), b Nullable(String)) ENGINE = CoalescingMergeTree(a) ORDER BY id");
    assert_fails(try_open_changelog(UPSERTS, "id,a,b", NO_OPTIONS), CHSINK_ERR_SCHEMA, "column b");
}

static void test_retraction_negates_each_summed_type(void **state) {
    (void)state;
    create_changelog_table(
        "u UInt8, i Int64 DEFAULT 0, w UInt256, d Decimal(20, 2), f Float32, n Nullable(Int16), "
        "hitsMap Nested(page Int32, pageType Int8, hits UInt32), "
        "m SimpleAggregateFunction(sumMap, Map(Int32, Int64)), name String" SUMMING);
    assert_ok(try_open_changelog(
        ALL_CHANGES, "id,u,i,w,d,f,n,`hitsMap.page`,`hitsMap.pageType`,`hitsMap.hits`,m,name",
        OPTIONS(AT_LEAST_ONCE, IMMUTABLE)));
    assert_contains(chs_buffer_get_string(&fixture.warnings), "count twice");
    assert_contains(chs_buffer_get_string(&fixture.warnings), "row of zeros");
    const chsink_change changes[] = {CHSINK_INSERT, CHSINK_UPDATE_BEFORE, CHSINK_UPDATE_AFTER};
    for (size_t i = 0; i < 3; i++) {
        chsink_value n = INT(i < 2 ? 200 : 3);
        assert_ok(write_change(changes[i], INT(1), n, n, n, n, n, n, V_LIST(INT(7)), V_LIST(INT(8)),
                               V_LIST(n), V_MAP(INT(9), n), TEXT("a")));
        assert_ok(flush_sink());
    }
    assert_final_rows("*", "1\t3\t3\t3\t3\t3\t3\t[7]\t[8]\t[3]\t{9:3}\ta");
}

static void test_retraction_that_cannot_be_negated_is_a_bad_row(void **state) {
    (void)state;
    create_changelog_table("f Float64, n Int32 DEFAULT 1" SUMMING);
    assert_ok(try_open_changelog(ALL_CHANGES, "id,f,n", OPTIONS(AT_LEAST_ONCE)));
    assert_ok(write_change(CHSINK_INSERT, INT(1), INT(1), NULL_VALUE));
    assert_fails(write_change(CHSINK_DELETE, INT(1), INT(1), NULL_VALUE), CHSINK_ERR_BAD_ROW,
                 "cannot negate the column's DEFAULT");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,f,n", OPTIONS(AT_LEAST_ONCE)));
    assert_fails(write_change(CHSINK_DELETE, INT(1), V_DOUBLE(INFINITY), INT(1)),
                 CHSINK_ERR_BAD_ROW, "NaN or infinity");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,f,n", OPTIONS(AT_LEAST_ONCE)));
    assert_fails(write_change(CHSINK_DELETE, INT(1), NULL_VALUE, INT(1)), CHSINK_ERR_BAD_ROW, ".f");
}

static void test_added_summed_column_is_negated(void **state) {
    (void)state;
    create_changelog_table("a Int32" SUMMING);
    assert_ok(try_open_changelog(ALL_CHANGES, "id,a", OPTIONS(AT_LEAST_ONCE)));
    assert_ok(write_change(CHSINK_INSERT, INT(1), INT(1)));
    run_sql("ALTER TABLE t ADD COLUMN b Int32");
    assert_ok(set_fields(fixture.stream, "id,a,b"));
    assert_ok(write_change(CHSINK_INSERT, INT(2), INT(2), INT(2)));
    assert_ok(write_change(CHSINK_DELETE, INT(2), INT(2), INT(2)));
    assert_final_rows("*", "1\t1\t0");
}

static void test_row_hash_distinguishes_each_change_and_survives_a_new_column(void **state) {
    (void)state;
    create_changelog_table(
        "n Nullable(Int32), l LowCardinality(Nullable(String)), a Array(String), m Map(String, "
        "Int8), p Tuple(Int8, Int8), d Nullable(Int8) DEFAULT 7, sign Int8, v Int64 DEFAULT 1) "
        "ENGINE = VersionedCollapsingMergeTree(sign, v) ORDER BY id");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,n,l,a,m,p,d", OPTIONS(AT_LEAST_ONCE)));
    chsink_value row[] = {INT(1),
                          NULL_VALUE,
                          NULL_VALUE,
                          V_LIST(TEXT("a"), TEXT("b")),
                          V_MAP(TEXT("a"), INT(1), TEXT("b"), INT(2)),
                          V_STRUCT(NULL, INT(1), INT(2)),
                          V_DEFAULT,
                          V_DEFAULT};
    const chsink_value updates[] = {INT(1),
                                    INT(0),
                                    TEXT(""),
                                    V_LIST(TEXT("b"), TEXT("a")),
                                    V_MAP(TEXT("a"), INT(2), TEXT("b"), INT(1)),
                                    V_STRUCT(NULL, INT(2), INT(1)),
                                    NULL_VALUE,
                                    TEXT("x")};
    assert_ok(chsink_write_row(fixture.stream, row, CHSINK_INSERT, &error));
    for (size_t i = 1; i < sizeof row / sizeof row[0]; i++) {
        assert_ok(flush_sink());
        if (i == 7) {
            run_sql("ALTER TABLE t ADD COLUMN added String AFTER id");
            assert_ok(set_fields(fixture.stream, "id,n,l,a,m,p,d,added"));
        }
        assert_ok(chsink_write_row(fixture.stream, row, CHSINK_UPDATE_BEFORE, &error));
        row[i] = updates[i];
        assert_ok(chsink_write_row(fixture.stream, row, CHSINK_UPDATE_AFTER, &error));
    }
    assert_final_rows("* EXCEPT v", "1\tx\t0\t\t['b','a']\t{'a':2,'b':1}\t(2,1)\t\\N\t1");
}

static void test_row_hash_of_a_dynamic_does_not_depend_on_its_block(void **state) {
    (void)state;
    if (server_is_before(25, 8)) skip();
    create_changelog_table("d Dynamic, sign Int8, v UInt64) ENGINE = "
                           "VersionedCollapsingMergeTree(sign, v) ORDER BY id");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,d", OPTIONS(AT_LEAST_ONCE)));
    assert_ok(write_row(INT(1), TEXT("a")));
    assert_ok(write_row(INT(2), INT(7)));
    assert_ok(flush_sink());
    assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(2), INT(7)));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(2), TEXT("b")));
    assert_ok(write_change(CHSINK_DELETE, INT(1), TEXT("a")));
    assert_final_rows("id, d", "2\tb");
}

/* The writer splits such batches by partition, and sorts them. */
static void test_large_partitioned_batches_keep_their_retractions(void **state) {
    (void)state;
    enum { ID_COUNT = 9000, ROUND_COUNT = 3 };
    for (size_t i = FLAG_TABLE_COUNT; i < RANDOM_TABLE_COUNT; i++) {
        run_sql(
            "CREATE OR REPLACE TABLE t (id Int32, amount UInt16%s PARTITION BY id %% 2 ORDER BY "
            "id" WITH_DEDUPLICATION_WINDOW,
            random_tables[i].definition);
        assert_ok(try_open_changelog(ALL_CHANGES, "id,amount", OPTIONS(EXACTLY_ONCE)));
        for (int round = 1; round <= ROUND_COUNT; round++) {
            for (int id = ID_COUNT; id > 0; id--) {
                if (round > 1) assert_ok(write_change(CHSINK_DELETE, INT(id), INT(round - 1)));
                assert_ok(write_row(INT(id), INT(round)));
            }
        }
        save_checkpoint();
        assert_ok(commit_checkpoint());
        assert_sql("9000\t3\t3", "SELECT count(), min(amount), max(amount) FROM t FINAL");
    }
}

static void test_input_may_carry_the_sign_and_the_version(void **state) {
    (void)state;
    create_changelog_table("s String, sign Int8, v UInt8) ENGINE = "
                           "VersionedCollapsingMergeTree(sign, v) ORDER BY id");
    assert_ok(try_open_changelog(ALL_CHANGES, "id,s,sign,v", OPTIONS(AT_LEAST_ONCE)));
    assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("a"), INT(1), INT(1)));
    assert_ok(flush_sink());
    assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(1), TEXT("a"), INT(1), INT(1)));
    assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("b"), INT(1), INT(2)));
    assert_final_rows("*", "1\tb\t1\t2");
}

static void test_rejected_retraction_can_be_replayed(void **state) {
    (void)state;
    const char *const engines[] = {
        SUMMING,
        ", sign Int8, v UInt64) ENGINE = VersionedCollapsingMergeTree(sign, v) ORDER BY id"};
    for (size_t i = 0; i < 2; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, a UInt8, b UInt8%s", engines[i]);
        run_sql("DROP TABLE IF EXISTS dead");
        assert_ok(try_open_changelog(
            ALL_CHANGES, "id,a,b",
            OPTIONS(AT_LEAST_ONCE, "sink.on-error=dead-letter", "sink.dead-letter.table=dead")));
        assert_ok(write_change(CHSINK_INSERT, INT(1), INT(1), INT(1)));
        assert_ok(write_change(CHSINK_INSERT, INT(2), INT(2), INT(2)));
        assert_ok(write_change(CHSINK_INSERT, INT(3), INT(3), INT(3)));
        assert_ok(flush_sink());
        run_sql("ALTER TABLE t ADD CONSTRAINT c CHECK id != 1");
        /* The server rejects the first, and the sink the second. */
        assert_ok(write_change(CHSINK_DELETE, INT(1), INT(1), INT(1)));
        assert_ok(write_change(CHSINK_DELETE, INT(2), INT(2), INT(999)));
        assert_ok(flush_sink());
        run_sql("ALTER TABLE t DROP CONSTRAINT c");
        chsink_result *rows = server_query_rows(
            "SELECT replace(record, '999', '2'), replay_metadata, id, database FROM dead");
        assert_int_equal(chsink_result_rows(rows), 2);
        for (size_t row = 0; row < 2; row++) {
            chsink_dead_letter fields = {.id = chs_result_get_string(rows, row, 2),
                                         .database = chs_result_get_string(rows, row, 3),
                                         .table = "t",
                                         .format = "JSONEachRow",
                                         .columns = "",
                                         .record = chsink_result_cell(rows, row, 0),
                                         .error_message = "",
                                         .typed = true};
            chsink_stored_dead_letter *stored = NULL;
            assert_ok(chsink_load_dead_letter(&fields, chsink_result_cell(rows, row, 1), &stored,
                                              &error));
            assert_ok(try_open_stream(stored->stream, NO_OPTIONS));
            assert_ok(chsink_replay_dead_letter(fixture.stream, stored, false, &error));
            assert_ok(flush_sink());
            chsink_stored_dead_letter_free(stored);
        }
        chsink_result_free(rows);
        assert_ok(flush_sink());
        if (does_final_keep_zero_rows(engines[i])) run_sql("OPTIMIZE TABLE t FINAL");
        assert_final_rows("id, a, b", "3\t3\t3");
    }
}

static void test_unsafe_changelog_is_rejected_with_its_reason(void **state) {
    (void)state;
    static const char collapsing[] =
        "x Int32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id";
    static const struct {
        const char *definition;
        unsigned changes;
        const char *option;
        const char *reason;
    } cases[] = {
        {collapsing, ALL_CHANGES, PRIMARY_KEY, "count twice"},
        {collapsing, ALL_CHANGES, "sink.delivery-guarantee=after-checkpoint", "count twice"},
        {collapsing, UPSERTS, AT_LEAST_ONCE, "must follow an UPDATE_BEFORE"},
        {collapsing, ALL_CHANGES, "sink.ignore-delete=true", "sink.ignore-delete does not apply"},
        {collapsing, ALL_CHANGES, "sink.delete-column=x", "sink.delete-column does not apply"},
        {"x Int32, sign Int8) ENGINE = CollapsingMergeTree(sign) PARTITION BY x ORDER BY id",
         ALL_CHANGES, AT_LEAST_ONCE, "partitioned by x"},
        {"x Int32, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (id, sign)", ALL_CHANGES,
         AT_LEAST_ONCE, "sign column sign is part of"},
        {"x Int32, sign Int8, v UInt32) ENGINE = VersionedCollapsingMergeTree(sign, v) ORDER BY id",
         ALL_CHANGES, AT_LEAST_ONCE, "only in 64 bits"},
        {"x String, n Int32" SUMMING, ALL_CHANGES, AT_LEAST_ONCE, "neither sorts by the column x"},
        {"x Map(String, Int32), n Int32" SUMMING, ALL_CHANGES, AT_LEAST_ONCE,
         "column x nor merges"},
        {"x Int32, n Int32) ENGINE = SummingMergeTree(n) ORDER BY id", ALL_CHANGES, AT_LEAST_ONCE,
         "column x nor merges"},
        {"x Bool, n Int32" SUMMING, ALL_CHANGES, AT_LEAST_ONCE, "cannot undo"},
        {"x Int32, n Int32 DEFAULT 1" SUMMING, ALL_CHANGES, AT_LEAST_ONCE, "sums the column n"},
        {"x Int32, n Int32 MATERIALIZED 1" SUMMING, ALL_CHANGES, AT_LEAST_ONCE, "MATERIALIZED"},
        {"x Int32) ENGINE = ReplacingMergeTree PARTITION BY x ORDER BY id", UPSERTS, PRIMARY_KEY,
         "partitioned by x"},
        {"x Int32, v DateTime DEFAULT now()) ENGINE = ReplacingMergeTree(v) PARTITION BY x ORDER "
         "BY id",
         UPSERTS, PRIMARY_KEY, "partitioned by x"},
        {"x Int32) ENGINE = ReplacingMergeTree ORDER BY id", UPSERTS, "sink.delete-column=y",
         "no such writable column"},
        {"x DateTime) ENGINE = ReplacingMergeTree ORDER BY (toDate(x), id)", ALL_CHANGES,
         "sink.ignore-delete=true", "would keep the old row"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        create_changelog_table(cases[i].definition);
        assert_int_not_equal(try_open_changelog(cases[i].changes, "id,x", OPTIONS(cases[i].option)),
                             CHSINK_OK);
        assert_contains(error.message, cases[i].reason);
    }
}

static void test_plain_appends_need_no_stronger_guarantee(void **state) {
    (void)state;
    create_changelog_table("n Int32, name String" SUMMING);
    assert_ok(try_open_changelog(APPENDS, "id,n,name", NO_OPTIONS));
    for (int i = 0; i < 2; i++) assert_ok(write_row(INT(1), INT(2), TEXT("a")));
    assert_final_rows("*", "1\t4\ta");
    assert_fails(write_change(CHSINK_DELETE, INT(1), INT(2), TEXT("a")), CHSINK_ERR_CONFIG,
                 "count twice");
}

static void test_partition_key_that_follows_the_sorting_key_is_accepted(void **state) {
    (void)state;
    const char *const keys[] = {"PARTITION BY toYYYYMM(ts) ORDER BY (toDate(ts), id)",
                                "PARTITION BY day ORDER BY (day, id)",
                                "PARTITION BY id % 2 ORDER BY id"};
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++) {
        run_sql("CREATE OR REPLACE TABLE t (id Int32, ts DateTime('UTC'), day Date MATERIALIZED "
                "toDate(ts), sign Int8) ENGINE = CollapsingMergeTree(sign) %s",
                keys[i]);
        assert_ok(try_open_changelog(ALL_CHANGES, "id,ts", OPTIONS(AT_LEAST_ONCE, PRIMARY_KEY)));
        assert_ok(write_change(CHSINK_INSERT, INT(1), TEXT("2024-02-01 00:00:00")));
        assert_ok(flush_sink());
        assert_ok(write_change(CHSINK_UPDATE_BEFORE, INT(1), TEXT("2024-02-01 00:00:00")));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), TEXT("2024-01-01 00:00:00")));
        assert_final_rows("id, day", "1\t2024-01-01");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_random_changelog_survives_failures),
        SINK_TEST(test_upserts_need_no_version),
        SINK_TEST(test_delete_column_flags_deletes),
        SINK_TEST(test_ignored_deletes_keep_the_last_row),
        SINK_TEST(test_coalescing_table_takes_partial_updates),
        SINK_TEST(test_retraction_negates_each_summed_type),
        SINK_TEST(test_retraction_that_cannot_be_negated_is_a_bad_row),
        SINK_TEST(test_added_summed_column_is_negated),
        SINK_TEST(test_row_hash_distinguishes_each_change_and_survives_a_new_column),
        SINK_TEST(test_row_hash_of_a_dynamic_does_not_depend_on_its_block),
        SINK_TEST(test_large_partitioned_batches_keep_their_retractions),
        SINK_TEST(test_input_may_carry_the_sign_and_the_version),
        SINK_TEST(test_rejected_retraction_can_be_replayed),
        SINK_TEST(test_unsafe_changelog_is_rejected_with_its_reason),
        SINK_TEST(test_plain_appends_need_no_stronger_guarantee),
        SINK_TEST(test_partition_key_that_follows_the_sorting_key_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
