/* A replayed dead letter stores what the original write would have stored. */
#include <stdio.h>

#include "base/files.h"
#include "native/samples.h"
#include "support/arrow_builder.h"
#include "support/fixture.h"

#define ON_ERROR_DEAD_LETTER "sink.on-error=dead-letter"

static const chs_files local_files = {&chs_local_filesystem, NULL};
static char path_option[320];
static char dead_letter_directory[280];

/* Returns the option that writes dead letters to a subdirectory of `fixture.directory`. */
static const char *get_path_option(void) {
    (void)snprintf(dead_letter_directory, sizeof dead_letter_directory, "%s/dead_letters",
                   fixture.directory);
    (void)snprintf(path_option, sizeof path_option, "sink.dead-letter.path=%s",
                   dead_letter_directory);
    return path_option;
}

static void read_dead_letter_files(chs_buffer *lines) {
    chs_string_list file_names = {0};
    chs_buffer path = {0};
    chs_buffer content = {0};
    assert_ok(chs_files_list(local_files, dead_letter_directory, &file_names, &error));
    for (size_t i = 0; i < chs_string_list_get_count(&file_names); i++) {
        const char *file_path = chs_format_path(&path, dead_letter_directory, "%s",
                                                chs_string_list_get(&file_names, i));
        chs_buffer_clear(&content);
        assert_ok(chs_files_read(local_files, file_path, &content, &error));
        assert_ok(chs_files_remove(local_files, file_path, &error));
        chs_buffer_append(lines, content.data, content.size);
    }
    chs_string_list_free(&file_names);
    chs_buffer_free(&path);
    chs_buffer_free(&content);
}

static void open_replay_stream(const chsink_stored_dead_letter *dead_letter) {
    chs_string_list options = {0};
    chs_buffer option = {0};
    for (const char *const *pair = dead_letter->options; *pair != NULL; pair += 2) {
        chs_buffer_clear(&option);
        chs_buffer_printf(&option, "%s=%s", pair[0], pair[1]);
        chs_string_list_add_bytes(&options, chs_buffer_get_bytes(&option));
    }
    const char *option_array[8] = {0};
    assert_in_range(chs_string_list_get_count(&options), 0, COUNT_OF(option_array) - 1);
    for (size_t i = 0; i < chs_string_list_get_count(&options); i++)
        option_array[i] = chs_string_list_get(&options, i);
    assert_ok(try_open_stream(dead_letter->stream, option_array));
    chs_string_list_free(&options);
    chs_buffer_free(&option);
}

/* Replays the files that the fixture's sink wrote, on a new sink with sink.on-error=fail. */
static chsink_status replay_files(size_t expected_count, bool is_inexact_allowed) {
    chs_buffer lines = {0};
    read_dead_letter_files(&lines);
    assert_int_equal(count_lines(&lines), expected_count);
    chsink_status status = CHSINK_OK;
    const char *text = chs_buffer_get_string(&lines);
    for (const char *line = text; *line != '\0' && status == CHSINK_OK;
         line = strchr(line, '\n') + 1) {
        chsink_stored_dead_letter *dead_letter = NULL;
        assert_ok(chsink_parse_dead_letter((chsink_bytes){line, strcspn(line, "\n")}, &dead_letter,
                                           &error));
        if (line == text) open_replay_stream(dead_letter);
        status = chsink_replay_dead_letter(fixture.stream, dead_letter, is_inexact_allowed, &error);
        chsink_stored_dead_letter_free(dead_letter);
    }
    chs_buffer_free(&lines);
    return status == CHSINK_OK ? flush_sink() : status;
}

enum { MAX_COLUMNS = 64, MAX_ROWS = 6 };

typedef struct test_table {
    const char *types[MAX_COLUMNS];
    chsink_value rows[MAX_ROWS][1 + MAX_COLUMNS];
    size_t column_count;
} test_table;

/* Repeats `values` to fill MAX_ROWS rows. */
static void add_column(test_table *table, const char *type, const chsink_value *values,
                       size_t count) {
    assert_in_range(count, 1, MAX_ROWS);
    assert_in_range(table->column_count, 0, MAX_COLUMNS - 1);
    table->types[table->column_count++] = type;
    for (size_t row = 0; row < MAX_ROWS; row++)
        table->rows[row][table->column_count] = values[row % count];
}
#define ADD_COLUMN(table, type, ...)                                                               \
    add_column(table, type, VALUES(__VA_ARGS__), COUNT_OF(VALUES(__VA_ARGS__)))

static void write_table_rows(test_table *table, const char *fields, int64_t first_id,
                             const char *option) {
    open_typed_stream(fields, OPTIONS(ON_ERROR_DEAD_LETTER, get_path_option(), option));
    for (size_t row = 0; row < MAX_ROWS; row++) {
        table->rows[row][0] = INT(first_id + (int64_t)row);
        assert_ok(chsink_write_row(fixture.stream, table->rows[row], CHSINK_INSERT, &error));
    }
    assert_ok(flush_sink());
}

/* Writes each row three times: to be stored, rejected by the server, and rejected by the sink. */
static void assert_exact_replay(test_table *table, const char *option) {
    chs_buffer columns = {0};
    chs_buffer fields = {0};
    chs_buffer_append_string(&fields, "id");
    for (size_t i = 0; i < table->column_count; i++) {
        chs_buffer_printf(&columns, ", c%zu %s", i, table->types[i]);
        chs_buffer_printf(&fields, ",c%zu", i);
    }
    run_sql("CREATE TABLE t (id UInt8%s, CONSTRAINT small CHECK id < 100) ENGINE = MergeTree "
            "ORDER BY tuple()",
            chs_buffer_get_string(&columns));
    const int64_t first_ids[] = {0, 100, 300};
    for (size_t i = 0; i < COUNT_OF(first_ids); i++) {
        write_table_rows(table, chs_buffer_get_string(&fields), first_ids[i], option);
        if (i == 0) assert_string_equal(chs_buffer_get_string(&fixture.warnings), "");
    }
    run_sql("ALTER TABLE t DROP CONSTRAINT small");
    run_sql("ALTER TABLE t MODIFY COLUMN id UInt16 SETTINGS mutations_sync = 1");
    assert_ok(replay_files(2 * (size_t)MAX_ROWS, false));
    /* RowBinary exposes every bit, and the member type of each Variant and Dynamic value. */
    chs_buffer_clear(&columns);
    for (size_t i = 0; i < table->column_count; i++)
        chs_buffer_printf(&columns,
                          "%sif(uniqExact(formatRow('RowBinary', c%zu)) = 1, '', 'c%zu of row ' || "
                          "toString(id %% 100))",
                          i > 0 ? " || " : "", i, i);
    assert_sql("3\t", "SELECT DISTINCT count(), %s FROM t GROUP BY id %% 100",
               chs_buffer_get_string(&columns));
    chs_buffer_free(&columns);
    chs_buffer_free(&fields);
}

static void test_every_scalar_type_replays_exactly(void **state) {
    (void)state;
    static test_table table;
    for (const sample_set *set = sample_sets; set < sample_sets + COUNT_OF(sample_sets); set++) {
        chsink_value values[MAX_ROWS];
        size_t count = 0;
        for (size_t i = 0; i < set->count && count < MAX_ROWS; i++)
            if (set->samples[i].literal != NULL) values[count++] = set->samples[i].value;
        if (server_has_type(set)) add_column(&table, set->type, values, count);
    }
    assert_exact_replay(&table, NULL);
}

static void test_variant_members_defaults_and_time_zones_replay_exactly(void **state) {
    (void)state;
    test_table *table = test_calloc(1, sizeof *table);
    ADD_COLUMN(table, "Variant(Date, Enum8('a' = 1), String, UUID)", V_STRING("2025-01-15"),
               V_DATE(20103), V_INT(1), V_STRING("a"), V_UUID(SAMPLE_UUID), V_BINARY("\xff"));
    ADD_COLUMN(table, "Array(Variant(Decimal(9, 2), FixedString(1), Int128))",
               V_LIST(V_INT(5), V_DECIMAL(500, 2), V_BINARY("5"), V_STRING("5"), V_NULL));
    ADD_COLUMN(table, "Dynamic", V_FLOAT(1.5F), V_DOUBLE(1.5), V_DECIMAL(150, 2),
               V_DATETIME(1736942400, 1), V_IP("\1\2\3\4"), V_STRING("1.2.3.4"));
    ADD_COLUMN(table, "Dynamic", V_LIST(V_DATE(1), V_STRING("1970-01-02"), V_NULL),
               V_MAP(V_INT(1), V_BOOL(true)), V_MAP(V_STRING("a"), V_INT(1)),
               V_STRUCT(NAMES("a", "b"), V_INT(1), V_DEFAULT), V_STRUCT(NULL, V_INT(1)));
    ADD_COLUMN(table, "Nullable(Int32) DEFAULT 7", V_NULL, V_DEFAULT, V_INT(1));
    ADD_COLUMN(table, "String DEFAULT 'x'", V_NULL, V_JSON(" {\"a\":\n1}"), V_JSON("\"a\""),
               V_BINARY("\xed\xa0\x80"), V_DECIMAL(150, 2), V_STRING("AP8="));
    ADD_COLUMN(table, "Map(Array(UInt8), Bool)", V_MAP(V_LIST(V_INT(1)), V_BOOL(true)));
    ADD_COLUMN(table, "Map(String, Float32)", V_MAP(V_BINARY("\xff"), V_FLOAT(-0.0F)));
    ADD_COLUMN(table, "Tuple(a DateTime, b Date)",
               V_STRUCT(NAMES("B", "A"), V_INSTANT(1736982000, 0), V_DATETIME(1736942400, 0)));
    ADD_COLUMN(table, "JSON", V_JSON("{\"a\":\n1.50}"), V_MAP(V_STRING("a"), V_DATE(1)));
    if (server_is_before(25, 3)) table->column_count--;
    assert_exact_replay(table, "sink.timezone=Asia/Tokyo");
    test_free(table);
}

static void open_changelog(const char *fields) {
    run_sql("CREATE OR REPLACE TABLE t (id UInt8, n UInt8, s String, version UInt64 DEFAULT "
            "toUnixTimestamp64Micro(now64(6)), is_deleted UInt8, CONSTRAINT c CHECK n != 13) "
            "ENGINE = ReplacingMergeTree(version, is_deleted) ORDER BY id");
    assert_ok(try_open_stream((chsink_stream_options){.changes = 1U << CHSINK_UPDATE_AFTER},
                              OPTIONS(ON_ERROR_DEAD_LETTER, get_path_option())));
    assert_ok(set_fields(fixture.stream, fields));
}

static void fix_changelog_table(void) {
    assert_ok(flush_sink());
    run_sql("ALTER TABLE t DROP CONSTRAINT c");
    run_sql("ALTER TABLE t MODIFY COLUMN n UInt16 SETTINGS mutations_sync = 1");
}

static void test_old_changes_keep_their_kind_and_do_not_replace_newer_rows(void **state) {
    (void)state;
    open_changelog("id,n,s");
    /* The sink rejects 300 and the server 13. Keys 5 to 8 then get a newer row. */
    for (int id = 1; id <= 8; id++) {
        assert_ok(write_row(INT(id), INT(0), TEXT("first")));
        bool is_delete = id % 2 == 0;
        assert_ok(write_change(is_delete ? CHSINK_DELETE : CHSINK_UPDATE_AFTER, INT(id),
                               INT(id % 4 < 2 ? 300 : 13),
                               is_delete ? NULL_VALUE : TEXT("replayed")));
        if (id > 4) assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(id), INT(0), TEXT("newer")));
    }
    fix_changelog_table();
    assert_ok(replay_files(8, false));
    assert_sql("(1,300,'replayed'),(3,13,'replayed'),(5,0,'newer'),(6,0,'newer'),(7,0,'newer'),"
               "(8,0,'newer')",
               "SELECT id, n, s FROM t FINAL ORDER BY id FORMAT Values");
}

static void test_update_without_version_is_rejected(void **state) {
    (void)state;
    const int64_t bad_values[] = {300, 13, 300};
    for (size_t i = 0; i < COUNT_OF(bad_values); i++) {
        open_changelog("id,n,s,version");
        assert_ok(
            write_change(CHSINK_UPDATE_AFTER, INT(1), INT(bad_values[i]), TEXT("old"), V_DEFAULT));
        assert_ok(write_change(CHSINK_UPDATE_AFTER, INT(1), INT(0), TEXT("newer"), V_DEFAULT));
        fix_changelog_table();
        bool is_inexact_allowed = i == 2;
        if (is_inexact_allowed)
            assert_ok(replay_files(1, true));
        else
            assert_fails(replay_files(1, false), CHSINK_ERR_BAD_ROW, "could replace a newer row");
        assert_sql(is_inexact_allowed ? "old" : "newer", "SELECT s FROM t FINAL");
    }
}

static void test_row_binary_record_keeps_its_types(void **state) {
    (void)state;
    run_sql(
        "CREATE TABLE t (n Int32, CONSTRAINT c CHECK n != 5) ENGINE = MergeTree ORDER BY tuple()");
    open_raw_stream("RowBinary", OPTIONS(ON_ERROR_DEAD_LETTER, get_path_option()));
    assert_ok(chsink_write_raw(fixture.stream, &(int32_t){5}, (int32_t[]){0, 4}, 1, &error));
    assert_ok(flush_sink());
    run_sql("ALTER TABLE t DROP CONSTRAINT c");
    run_sql("ALTER TABLE t MODIFY COLUMN n Float32");
    assert_ok(replay_files(1, false));
    assert_sql("5", "SELECT n FROM t");
}

static void test_description_of_a_row_is_rejected(void **state) {
    (void)state;
    create_table("t", "s String");
    open_typed_stream("s", OPTIONS(ON_ERROR_DEAD_LETTER, get_path_option()));
    assert_ok(
        chsink_write_bad_row(fixture.stream, chs_string_to_bytes("{\"s\":\"a\"}"), "No.", &error));
    assert_ok(flush_sink());
    assert_fails(replay_files(1, false), CHSINK_ERR_BAD_ROW, "only describes a row");
}

static chsink_status write_descriptions(size_t field_count, size_t row_count) {
    static const char *const names[] = {"not_a_column", "other"};
    const chsink_value values[] = {{.kind = CHSINK_STRING, .as.bytes = {"\xed\xa0\xbd", 3}},
                                   {.kind = CHSINK_NULL}};
    arrow *batch = arrow_from_rows(names, field_count, values, row_count, true);
    arrow_set_extension(batch, "chsink.description");
    chsink_status status =
        chsink_write_bad_arrow(fixture.stream, &batch->schema, &batch->array, NULL, "No.", &error);
    arrow_release_all();
    return status;
}

static void test_description_batch_becomes_inexact_dead_letters(void **state) {
    (void)state;
    create_table("t", "s String");
    open_typed_stream("s", OPTIONS(ON_ERROR_DEAD_LETTER, "sink.dead-letter.table=rejected"));
    assert_ok(write_descriptions(1, 2));
    assert_ok(flush_sink());
    assert_sql("1\t1\t2", "SELECT countIf(record = concat('\"', char(92), 'ud83d\"')), "
                          "countIf(record = 'null'), "
                          "countIf(JSONExtractRaw(replay_metadata, 'exact') = 'false') "
                          "FROM rejected");
    assert_fails(write_descriptions(2, 1), CHSINK_ERR_CONFIG, "must have 1 field, but has 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SINK_TEST(test_every_scalar_type_replays_exactly),
        SINK_TEST(test_variant_members_defaults_and_time_zones_replay_exactly),
        SINK_TEST(test_old_changes_keep_their_kind_and_do_not_replace_newer_rows),
        SINK_TEST(test_update_without_version_is_rejected),
        SINK_TEST(test_row_binary_record_keeps_its_types),
        SINK_TEST(test_description_of_a_row_is_rejected),
        SINK_TEST(test_description_batch_becomes_inexact_dead_letters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
