/* Differential tests: valid text gives the same table through the parser and through the server. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/result.h"
#include "format/native/mutable_block.h"
#include "format/text/parser.h"
#include "support/text_table.h"
#include "support/values.h"
#include "text/value_samples.h"

static const char *const formats[] = {"CSV", "TSV", "JSONEachRow"};

typedef struct test_batch {
    text_table *table;
    const char *format;
    chs_framer *framer;
    chs_parser *parser;
    chs_buffer body;
    chs_buffer row_ends;
} test_batch;

static test_batch batch_new(text_table *table, const char *format) {
    chsink_error error;
    test_batch created = {table, format, text_table_create_framer(table, format), NULL, {0}, {0}};
    size_t listed_count = chs_framer_has_field_names(created.framer) ? 0 : table->column_count;
    assert_ok(chs_parser_new(format, table->schema, table->column_names, listed_count,
                             text_table_get_settings(table), &created.parser, &error));
    return created;
}

static void batch_free(test_batch *rows) {
    chs_framer_free(rows->framer);
    chs_parser_free(rows->parser);
    chs_buffer_free(&rows->body);
    chs_buffer_free(&rows->row_ends);
}

static size_t get_row_count(const test_batch *rows) {
    return rows->row_ends.size / sizeof(uint32_t);
}

static chsink_bytes get_row(const test_batch *rows, size_t row) {
    const uint32_t *row_ends = (const uint32_t *)rows->row_ends.data;
    uint32_t start = row > 0 ? row_ends[row - 1] : 0;
    return (chsink_bytes){rows->body.data + start, row_ends[row] - start};
}

static bool append_record(test_batch *rows, chsink_bytes record) {
    chsink_error error;
    return chs_framer_append(rows->framer, record, &rows->body, &rows->row_ends, &error) ==
           CHSINK_OK;
}

static const chs_parse_result *parse_batch(test_batch *rows) {
    chsink_error error;
    const chs_parse_result *result = NULL;
    assert_ok(chs_parser_parse_rows(rows->parser, rows->body.data,
                                    (const uint32_t *)rows->row_ends.data, get_row_count(rows),
                                    SIZE_MAX, &result, &error));
    return result;
}

static void drop_invalid_rows(test_batch *rows) {
    test_batch original = *rows;
    rows->body = rows->row_ends = (chs_buffer){0};
    for (size_t row = 0; row < get_row_count(&original); row++) {
        chsink_error error;
        if (chs_parser_check_row(rows->parser, get_row(&original, row), &error) == CHSINK_OK)
            assert_true(append_record(rows, get_row(&original, row)));
    }
    chs_buffer_free(&original.body);
    chs_buffer_free(&original.row_ends);
}

static void fail_with_row(test_batch *rows, size_t row) {
    print_error("%s\n", chs_buffer_get_string(&rows->table->settings_clause));
    fail_msg("%s: %.*s", rows->format, (int)get_row(rows, row).size,
             (const char *)get_row(rows, row).data);
}

static chs_buffer get_native_block(test_batch *rows, chs_buffer *target) {
    chsink_error error;
    const chs_parse_result *result = parse_batch(rows);
    if (result->kind == CHS_PARSED_INVALID_ROWS) {
        uint32_t row = *(const uint32_t *)result->invalid_rows.data;
        (void)chs_parser_check_row(rows->parser, get_row(rows, row), &error);
        print_error("%s\n", error.message);
        fail_with_row(rows, row);
    }
    assert_int_equal(result->kind, CHS_PARSED_BLOCK);
    assert_non_null(result->block);
    chs_buffer segments = {0};
    assert_ok(chs_block_encode(result->block, &segments, &error));
    for (size_t i = 0; i < chs_block_get_column_count(result->block); i++)
        chs_buffer_printf(target, "%s`%s`", i == 0 ? "t (" : ", ",
                          chs_block_get_schema_column(result->block, i)->name);
    chs_buffer_append_string(target, ")");
    chs_buffer native = join_segments(&segments);
    chs_buffer_free(&segments);
    return native;
}

/* Loads `data`, and returns the first column and a hash of each stored row. */
static chsink_result *load_and_hash_rows(test_batch *rows, const char *target, const char *format,
                                         chsink_bytes data) {
    const char *failure = text_table_load(rows->table, target, format, data);
    if (failure != NULL) fail_msg("%s as %s: %.600s", rows->format, format, failure);
    chs_buffer query = {0};
    chs_buffer_printf(&query, "SELECT `%s`, cityHash64(formatRow('RowBinary', *)) FROM t",
                      rows->table->column_names[0]);
    chsink_result *stored = server_query_rows(chs_buffer_get_string(&query));
    chs_buffer_free(&query);
    return stored;
}

static bool is_equal_cell(const chsink_result *left, size_t left_row, const chsink_result *right,
                          size_t right_row, size_t column) {
    return strcmp(chs_result_get_string(left, left_row, column),
                  chs_result_get_string(right, right_row, column)) == 0;
}

/*
 * Compares each row that the server stores, and returns their count. If the settings let it skip
 * rows, the first column must identify them.
 */
static size_t compare_with_server(test_batch *rows) {
    chs_buffer target = {0};
    chs_buffer native = get_native_block(rows, &target);
    chsink_result *expected =
        load_and_hash_rows(rows, "t", rows->format, chs_buffer_get_bytes(&rows->body));
    chsink_result *actual = load_and_hash_rows(rows, chs_buffer_get_string(&target), "Native",
                                               chs_buffer_get_bytes(&native));
    assert_int_equal(chsink_result_rows(actual), get_row_count(rows));
    size_t count =
        *chs_result_get_string(expected, 0, 1) != '\0' ? chsink_result_rows(expected) : 0;
    for (size_t i = 0, row = 0; i < count; i++, row++) {
        while (count < get_row_count(rows) && row + 1 < get_row_count(rows) &&
               !is_equal_cell(expected, i, actual, row, 0))
            row++;
        if (!is_equal_cell(expected, i, actual, row, 1)) fail_with_row(rows, row);
    }
    chsink_result_free(expected);
    chsink_result_free(actual);
    chs_buffer_free(&native);
    chs_buffer_free(&target);
    return count;
}

static void assert_same_table(test_batch *rows) {
    assert_int_equal(compare_with_server(rows), get_row_count(rows));
}

/* A type, and a valid value that is written the same way in every format. */
static const struct column {
    const char *type;
    const char *valid_value;
} columns[] = {
    {"String", "\"a\""},
    {"Int8", "1"},
    {"UInt8", "1"},
    {"UInt16", "1"},
    {"Int32 DEFAULT c2 + 6", "1"},
    {"Nullable(UInt32)", "1"},
    {"Int64", "1"},
    {"UInt64", "1"},
    {"Int128", "1"},
    {"UInt256", "1"},
    {"Float32", "1"},
    {"Float64", "1"},
    {"Nullable(Float64) DEFAULT 7", "1"},
    {"Decimal(5, 2)", "1"},
    {"Decimal(4, 4)", "0"},
    {"Decimal(18, 4)", "1"},
    {"Decimal(38, 10)", "1"},
    {"Bool", "1"},
    {"Nullable(Bool)", "1"},
    {"Nullable(String)", "\"a\""},
    {"String DEFAULT 'none'", "\"a\""},
    {"FixedString(3)", "\"a\""},
    {"LowCardinality(String)", "\"a\""},
    {"LowCardinality(String) DEFAULT 'none'", "\"a\""},
    {"LowCardinality(Nullable(FixedString(3)))", "\"a\""},
    {"LowCardinality(Int32)", "1"},
    {"Enum8('a' = 3, '1' = -1, 'it''s' = 1, '' = 5)", "\"a\""},
    {"Nullable(Enum16('a' = 300, 'NULL' = 1))", "\"a\""},
    {"Date", "\"2020-01-01\""},
    {"Date32", "\"2020-01-01\""},
    {"DateTime", "\"2020-01-01\""},
    {"DateTime('Europe/Madrid')", "\"2020-01-01\""},
    {"DateTime64(0)", "\"2020-01-01\""},
    {"DateTime64(3, 'Europe/Madrid')", "\"2020-01-01\""},
    {"Nullable(DateTime64(9))", "\"2020-01-01\""},
    {"UUID", "\"00000000-0000-0000-0000-000000000001\""},
    {"IPv4", "\"1.1.1.1\""},
    {"IPv6", "\"::1\""},
    {"Array(Int16) DEFAULT [1]", "[]"},
    {"Array(Nullable(Float64))", "[]"},
    {"Array(Decimal(9, 2))", "[]"},
    {"Array(Bool)", "[]"},
    {"Array(String)", "[]"},
    {"Array(LowCardinality(Nullable(String)))", "[]"},
    {"Array(Enum8('a' = 1, '1' = 2))", "[]"},
    {"Array(Date)", "[]"},
    {"Array(DateTime)", "[]"},
    {"Array(DateTime64(3))", "[]"},
    {"Array(Nullable(UUID))", "[]"},
    {"Array(Array(UInt8))", "[]"},
    {"Array(Tuple(Int8, String))", "[]"},
    {"Array(Tuple(n Int8, s String))", "[]"},
    {"Map(String, Nullable(Int8))", "{}"},
    {"Map(Int8, String)", "{}"},
};

static void append_record_with_field(test_batch *rows, char delimiter, size_t column,
                                     chsink_bytes field) {
    bool is_json = chs_framer_has_field_names(rows->framer);
    chs_buffer row = {0};
    chs_buffer_printf(&row, is_json ? "{\"id\":%zu" : "%zu", get_row_count(rows));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        chs_buffer_append_byte(&row, (uint8_t)delimiter);
        if (is_json) chs_buffer_printf(&row, "\"c%zu\":", i);
        const char *valid_value = columns[i].valid_value;
        size_t quote_size = delimiter == '\t' && *valid_value == '"';
        if (i == column)
            chs_buffer_append(&row, field.data, field.size);
        else
            chs_buffer_append(&row, valid_value + quote_size, strlen(valid_value) - 2 * quote_size);
    }
    if (is_json) chs_buffer_append_byte(&row, '}');
    append_record(rows, chs_buffer_get_bytes(&row));
    chs_buffer_free(&row);
}

static void mutate_text(chs_buffer *text, uint64_t *seed) {
    static const char bytes[] = "0123456789012345678901234567890-+.:eETZ ,'\"\\[]{}()aN\t\r";
    if (text->size == 0) return;
    size_t index = generate_random_below(seed, text->size);
    text->data[index] = (uint8_t)bytes[generate_random_below(seed, sizeof bytes - 1)];
    if (generate_random_below(seed, 4) == 0) text->size = index + 1;
}

/* Cases in which the server alters the value, or in which its formats or releases disagree. */
static bool is_known_difference(const text_table *table, const char *type, const char *field) {
    const char *content = field + strspn(field, "[\"' ");
    bool is_missing = strchr("]\"'\r", *content) != NULL || strstr(field, "\\N") != NULL ||
                      strstr(field, "null") != NULL || strstr(field, "NULL") != NULL;
    if (is_missing) return true;
    if (strstr(type, "Float") != NULL)
        return server_is_before(26, 7) ||
               !chs_is_setting_enabled(text_table_get_settings(table), "precise_float_parsing",
                                       false) ||
               strstr(field, "-nan") != NULL;
    if (strstr(type, "LowCardinality") != NULL && strchr(field, ' ') != NULL) return true;
    /* The server fails, or corrupts its block, when it skips such a row. */
    if (strstr(type, "Enum") != NULL && server_is_before(25, 8)) return true;
    if (strstr(type, "Array(Decimal") != NULL) return strchr(field, '"') != NULL;
    if (strstr(type, "Date") == NULL) return false;
    /* Numbers, zero dates, and years that the server clamps before it applies a zone. */
    long year = strtol(content, NULL, 10);
    return strlen(content) < strlen("yyyy-MM-dd") || content[4] != '-' || year <= 1970 ||
           year >= 2106;
}

static void append_sample_records(test_batch *rows, char delimiter, uint64_t *seed,
                                  uint64_t sample_interval) {
    static const char *const wrappers[][2] = {{"", ""},       {"\"", "\""},    {"'", "'"},
                                              {"[", "]"},     {"['", "']"},    {"[\"", "\"]"},
                                              {"\"[", "]\""}, {"\"['", "']\""}};
    chs_buffer field = {0};
    for (size_t column = 0; column < COUNT_OF(columns); column++) {
        size_t wrapper_count = *columns[column].valid_value == '[' ? COUNT_OF(wrappers) : 3;
        for (size_t i = 0; i < COUNT_OF(value_samples) * wrapper_count * 2; i++) {
            if (generate_random_below(seed, sample_interval) != 0) continue;
            const char *const *wrapper = wrappers[i / 2 % wrapper_count];
            chs_buffer_clear(&field);
            chs_buffer_printf(&field, "%s%s%s", wrapper[0], value_samples[i / 2 / wrapper_count],
                              wrapper[1]);
            if (i % 2 == 1) mutate_text(&field, seed);
            if (!is_known_difference(rows->table, columns[column].type,
                                     chs_buffer_get_string(&field)))
                append_record_with_field(rows, delimiter, column, chs_buffer_get_bytes(&field));
        }
    }
    chs_buffer_free(&field);
}

#define SKIP_ERRORS "input_format_allow_errors_ratio = 1"

static uint64_t get_env_number(const char *variable, uint64_t default_value) {
    const char *text = getenv(variable);
    return text != NULL ? strtoull(text, NULL, 10) : default_value;
}

/* CHSINK_SEED selects other rows, and CHSINK_ONE_IN=1 tries every sample in every column. */
static void test_mutated_values_match_the_server(void **state) {
    (void)state;
    static const char *const settings[] = {
        SKIP_ERRORS,
        SKIP_ERRORS ", compatibility = '22.1', input_format_tsv_crlf_end_of_line = 1",
        SKIP_ERRORS
        ", format_csv_delimiter = ';', input_format_csv_trim_whitespaces = 0, "
        "date_time_input_format = 'best_effort_us', date_time_overflow_behavior = 'throw', "
        "input_format_csv_allow_variable_number_of_columns = 1, "
        "input_format_json_read_bools_as_numbers = 0, input_format_json_read_numbers_as_strings = "
        "0",
    };
    uint64_t seed = get_env_number("CHSINK_SEED", 1);
    chs_buffer definition = {0};
    chs_buffer_append_string(&definition, "id UInt32");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        chs_buffer_printf(&definition, ", c%zu %s", i, columns[i].type);
    for (size_t s = 0; s < COUNT_OF(settings); s++) {
        text_table table = text_table_create(chs_buffer_get_string(&definition), settings[s]);
        const char delimiters[] = {strstr(settings[s], "';'") != NULL ? ';' : ',', '\t', ','};
        for (size_t f = 0; f < COUNT_OF(formats); f++) {
            test_batch rows = batch_new(&table, formats[f]);
            append_sample_records(&rows, delimiters[f], &seed, get_env_number("CHSINK_ONE_IN", 6));
            drop_invalid_rows(&rows);
            assert_true(compare_with_server(&rows) > 100);
            batch_free(&rows);
        }
        text_table_free(&table);
    }
    chs_buffer_free(&definition);
}

/*
 * Appends a random valid value, in a random notation, of type `index` of
 * test_common_notations_match_the_server.
 */
static void append_common_value(chs_buffer *text, size_t index, uint64_t *seed) {
    static const char *const integers[] = {"%d", "%+d", "%07d"};
    static const char *const fractions[] = {"%.2f",   "%+.1f", "%.0f.", "%.4f",
                                            "%09.2f", "%.6e",  "%.6E"};
    static const char *const bools[] = {"true", "false", "1",       "0",      "t", "F",
                                        "True", "FALSE", "yes",     "No",     "Y", "n",
                                        "on",   "OFF",   "enabled", "disable"};
    static const char *const enums[] = {"a", "b c", "1", "7"};
    static const char *const dates[] = {"%F", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%-m-%-d"};
    static const char *const timestamps[] = {"%F %T",
                                             "%FT%T",
                                             "%FT%TZ",
                                             "%FT%T+05:30",
                                             "%F %T -0800",
                                             "%F %T+01",
                                             "%F %T UTC",
                                             "%F %T.123456",
                                             "%FT%T.5Z",
                                             "%F %R",
                                             "%F",
                                             "%Y/%m/%d %T",
                                             "%Y%m%d%H%M%S",
                                             "%Y%m%dT%H%M%SZ",
                                             "%F %I:%M:%S %p",
                                             "%d.%m.%Y %T",
                                             "%d-%b-%Y %T",
                                             "%d %B %Y",
                                             "%a, %d %b %Y %T GMT",
                                             "%a %b %e %T %Y",
                                             "%b %d, %Y %I:%M %p",
                                             "%d/%b/%Y:%T +0000",
                                             "%d-%b-%y %T",
                                             "%s",
                                             "%s123"};
#define PICK_RANDOM(list) list[generate_random_below(seed, COUNT_OF(list))]
    int number = (int)generate_random_below(seed, 60000) - 30000;
    time_t seconds = 1000000000 + (time_t)generate_random_below(seed, 2000000000);
    struct tm fields;
    char formatted[64];
    const char *pattern = NULL;
    switch (index) {
    case 0: chs_buffer_printf(text, PICK_RANDOM(integers), number); break;
    case 1: /* Older releases read an exponent imprecisely. */
        chs_buffer_printf(text, server_is_before(26, 7) ? "%+.2f" : PICK_RANDOM(fractions),
                          number / 4.0);
        break;
    case 2: chs_buffer_printf(text, PICK_RANDOM(fractions), number / 4.0); break;
    case 3: chs_buffer_append_string(text, PICK_RANDOM(bools)); break;
    case 4: chs_buffer_append_string(text, PICK_RANDOM(enums)); break;
    case 5:
        chs_buffer_printf(text, number > 0 ? "10.%u.0.1" : "010.%03u.000.001", number & 255);
        break;
    default:
        pattern = index == 6 ? PICK_RANDOM(dates) : PICK_RANDOM(timestamps);
        /* On older releases, the Apache log format fails the whole insert. */
        if (strstr(pattern, "%Y:%T") != NULL && server_is_before(26, 7)) pattern = "%F %T";
        assert_true(strftime(formatted, sizeof formatted, pattern, gmtime_r(&seconds, &fields)) >
                    0);
        chs_buffer_append_string(text, formatted);
    }
#undef PICK_RANDOM
}

/* The parser accepts every value, and agrees with the server on those that the server accepts. */
static void test_common_notations_match_the_server(void **state) {
    (void)state;
    static const char *const types[] = {"Int16",
                                        "Float64",
                                        "Decimal(9, 3)",
                                        "Nullable(Bool)",
                                        "Enum8('a' = 1, 'b c' = 7)",
                                        "IPv4",
                                        "Date",
                                        "DateTime('Asia/Kolkata')",
                                        "DateTime64(3, 'Europe/Madrid')"};
    static const char *const layouts[][3] = {{"CSV", "%zu,\"%s\""},
                                             {"CSV", "%zu, %s \r\n"},
                                             {"TSV", "%zu\t%s"},
                                             {"JSONEachRow", "{\"id\":%zu,\"v\":\"%s\"}"}};
    uint64_t seed = get_env_number("CHSINK_SEED", 1);
    chs_buffer value = {0};
    chs_buffer text = {0};
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        chs_buffer_clear(&text);
        chs_buffer_printf(&text, "id UInt32, v %s", types[type]);
        text_table table = text_table_create(chs_buffer_get_string(&text), SKIP_ERRORS
                                             ", date_time_input_format = 'best_effort'");
        size_t compared_count = 0;
        for (size_t layout = 0; layout < COUNT_OF(layouts); layout++) {
            test_batch rows = batch_new(&table, layouts[layout][0]);
            while (get_row_count(&rows) < 300) {
                chs_buffer_clear(&value);
                chs_buffer_clear(&text);
                append_common_value(&value, type, &seed);
                if (layout == 1 && strchr(chs_buffer_get_string(&value), ',') != NULL) continue;
                chs_buffer_printf(&text, layouts[layout][1], get_row_count(&rows),
                                  chs_buffer_get_string(&value));
                assert_true(append_record(&rows, chs_buffer_get_bytes(&text)));
            }
            compared_count += compare_with_server(&rows);
            batch_free(&rows);
        }
        if (compared_count < 250)
            fail_msg("%s: only %zu rows were compared", types[type], compared_count);
        text_table_free(&table);
    }
    chs_buffer_free(&value);
    chs_buffer_free(&text);
}

static void assert_server_output_is_read(const char *definition, const char *query) {
    static const char *const all_formats[] = {"CSV",
                                              "TSV",
                                              "TSKV",
                                              "JSONEachRow",
                                              "JSONStringsEachRow",
                                              "JSONCompactEachRow",
                                              "JSONCompactStringsEachRow"};
    text_table table = text_table_create(
        definition, "allow_experimental_variant_type = 1, allow_experimental_dynamic_type = 1");
    for (size_t f = 0; f < COUNT_OF(all_formats); f++) {
        test_batch rows = batch_new(&table, all_formats[f]);
        chs_buffer exported = text_table_export(query, all_formats[f]);
        assert_true(append_record(&rows, chs_buffer_get_bytes(&exported)));
        assert_same_table(&rows);
        chs_buffer_free(&exported);
        batch_free(&rows);
    }
    text_table_free(&table);
}

static void test_exported_rows_parse_as_on_the_server(void **state) {
    (void)state;
    assert_server_output_is_read(
        "a Float64",
        server_is_before(26, 7)
            ? "SELECT toFloat64(number * 7207) AS a FROM numbers(1000)"
            : "SELECT cityHash64(number) / 18446744073709551615 AS a FROM numbers(1000)");
    assert_server_output_is_read(
        "id UInt64, ts DateTime64(3), country LowCardinality(String), url String, session UUID, "
        "amount Decimal(18, 4), ref Nullable(Int32), flag Bool, tags Array(String)",
        "SELECT id, fromUnixTimestamp64Milli(toInt64(1700000000000 + id % 99999999999)) AS ts, "
        "country, 'https://a.example/é/' || path AS url, session, "
        "toDecimal64(id % 9999999 / 1e4 - 9, 4) AS amount, "
        "ref, flag, tags FROM generateRandom('id UInt64, country String, path String, "
        "session UUID, ref Nullable(Int32), flag Bool, tags Array(String)', 1, 60, 3) LIMIT 500");
    /* Few rows, since the server fails on a Time that straddles two of its buffers. */
    if (!server_is_before(25, 6))
        assert_server_output_is_read(
            "a Time, b Time64(3)",
            "SELECT CAST(number * 7207 AS Time) AS a, toTime64(number * 7207.25, 3) "
            "AS b FROM numbers(19)");
    assert_server_output_is_read(
        "p Point, n Tuple(a Int8, b Map(UUID, Array(Int256))), `x.a` Array(Int8)",
        "SELECT (15, -2) AS p, * FROM generateRandom("
        "'n Tuple(a Int8, b Map(UUID, Array(Int256))), `x.a` Array(Int8)', 1, 3, 3) LIMIT 100");
}

static void assert_text_matches(test_batch *rows, const char *text) {
    chs_buffer_clear(&rows->body);
    chs_buffer_clear(&rows->row_ends);
    assert_true(append_record(rows, chs_string_to_bytes(text)));
    assert_same_table(rows);
}

/* The hash of a row covers which member of a Variant or Dynamic it has. */
static void test_variant_dynamic_and_json_match_the_server(void **state) {
    (void)state;
    /* Older releases make each inferred element Nullable. */
    if (server_is_before(26, 7)) skip();
    text_table table = text_table_create("id UInt8, v Variant(Int64, String, Date, UUID, "
                                         "Map(String, Int8)), d Dynamic, j JSON(n UInt8)",
                                         "");
    static const char *const inputs[][2] = {
        {"CSV", "1,5,5,{}\n2,x,1.5,\"{\"\"n\"\":1,\"\"a\"\":[1]}\"\n3,2024-01-02,true,\n"
                "4,\"{'a':1}\",2024-01-02,{}\n5,\\N,2024-01-02 03:04:05,{}\n6,1.5,\"1\",{}\n"
                "7,,\"[1,2.5]\",{}\n8,00112233-4455-6677-8899-aabbccddeeff,1e3,{}\n9,-1,,{}"},
        {"TSV",
         "1\t5\t-5\t{\"a\":\"x\\\\ny\"}\n2\tx\t{'a':1}\t{}\n3\t{'a':1}\t(1,'a')\t{}\n"
         "4\t\\N\t[1,NULL]\t{}\n5\ta\t2024-01-02T03:04:05.5Z\t{}\n6\ta\t['2024-01-02','a']\t{}"},
        {"JSONEachRow",
         "{\"id\":1,\"v\":5,\"d\":18446744073709551615,\"j\":{\"n\":1,\"a\":{\"b\":[1,2]}}}"
         "{\"id\":2,\"v\":\"x\",\"d\":{\"b\":1,\"a\":{\"c\":[\"x\"],\"n\":null}},\"j\":null}"
         "{\"id\":3,\"v\":{\"a\":1},\"d\":[1,\"a\"]}{\"id\":4,\"v\":\"2024-01-02\",\"d\":[]}"
         "{\"id\":5,\"v\":null,\"d\":\"1\"}{\"id\":6,\"v\":[1],\"d\":1e3}{\"id\":7,\"d\":{}}"
         "{\"id\":8,\"d\":[\"2024-01-02\",null]}{\"id\":9,\"d\":[{\"a\":1},{\"a\":2}]}"}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        test_batch rows = batch_new(&table, inputs[i][0]);
        assert_text_matches(&rows, inputs[i][1]);
        batch_free(&rows);
    }
    text_table_free(&table);
}

static void test_floats_round_to_nearest(void **state) {
    (void)state;
    text_table table = text_table_create("a Float64, b Float32", "");
    test_batch rows = batch_new(&table, "CSV");
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        /* An odd number just above a float's precision lies halfway between two floats. */
        uint64_t digits = i % 3 == 0   ? (1ULL << 53) + generate_random_below(&seed, 1ULL << 54)
                          : i % 3 == 1 ? (1ULL << 24) + generate_random_below(&seed, 1ULL << 25)
                                       : 1 + (generate_random_below(&seed, UINT64_MAX) >>
                                              generate_random_below(&seed, 60));
        bool is_scaled = i % 3 != 2 && i % 2 == 0;
        int exponent = is_scaled ? -2 : (int)generate_random_below(&seed, 49) - 30;
        if (is_scaled) digits = digits * 100 + generate_random_below(&seed, 3) - 1;
        char text[80];
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d,-%" PRIu64 "e%d", digits, exponent,
                       digits, exponent);
        assert_true(append_record(&rows, chs_string_to_bytes(text)));
    }
    /* The C library is the reference, since older servers read floats imprecisely. */
    const chs_column *builders = chs_block_get_columns(parse_batch(&rows)->block);
    for (size_t row = 0; row < get_row_count(&rows); row++) {
        char *rest = NULL;
        double expected_float64 = strtod(get_row(&rows, row).data, &rest);
        float expected_float32 = strtof(rest + 1, NULL);
        assert_memory_equal(builders[0].data.data + row * sizeof expected_float64,
                            &expected_float64, sizeof expected_float64);
        assert_memory_equal(builders[1].data.data + row * sizeof expected_float32,
                            &expected_float32, sizeof expected_float32);
    }
    batch_free(&rows);
    text_table_free(&table);
}

static void test_missing_and_unknown_keys_match_the_server(void **state) {
    (void)state;
    text_table table = text_table_create(
        "a Int8, b Int8 DEFAULT a + 1, n Nullable(Int8) DEFAULT 7, l Array(Int8) DEFAULT [1], "
        "o Nullable(Int8) DEFAULT a * 2, m Int8 MATERIALIZED 1, `a name of some length` String, "
        "s Nested(p Int8, q Int8)",
        "input_format_skip_unknown_fields = 1, input_format_import_nested_json = 1");
    static const char *const inputs[] = {
        "{\"a\":1}{}{\"b\":5,\"a\":2}{ \"\\u0062\" : null , \"a\":null }",
        "{\"n\":null,\"l\":[]}{\"l\":[2],\"n\":1,\"a name of some length\":\"x\"}{\"l\":null}",
        "{\"a\":1}{\"x\":{\"y\":[1e3,\"}\"]},\"z\":-1,\"w\":\"\\n\",\"m\":4,\"a\":2}",
        "{\"o\":1}{\"o\":null}",
        "{\"a\":3}{\"a\":4}",
        "{\"s.p\":[1],\"s.q\":[2]}{\"s\":{\"q\":[3],\"p\":[4]}}"};
    test_batch rows = batch_new(&table, "JSONEachRow");
    for (size_t i = 0; i < COUNT_OF(inputs); i++) assert_text_matches(&rows, inputs[i]);
    batch_free(&rows);
    text_table_free(&table);
}

static void test_format_settings_match_the_server(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"CSV", "a Nullable(Int8), b Nullable(String)", "format_csv_null_representation = 'NA'",
         "NA,NA\n1,\"NA\"\n2,\\N"},
        {"CSV", "a Int8, b String", "format_csv_delimiter = '-'", "1-a\n2-\"b-c\""},
        {"CSV", "a Int8, b String",
         "format_csv_delimiter = '\\t', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1",
         "1\t a \n2\t"},
        {"CSV", "a Int8, b String", "format_csv_allow_single_quotes = 1", "'1','a,''b'"},
        {"CSV", "a Int8, b String", "format_csv_allow_double_quotes = 0", "1,\"a\""},
        {"CSV", "a Int8, b String DEFAULT 'x'", "input_format_csv_empty_as_default = 0", "1,"},
        {"CSV", "a Int8, b String DEFAULT 'x'",
         "input_format_csv_allow_variable_number_of_columns = 1", "1\n2,a,b,c"},
        {"CSV", "a Enum8('2' = 1, '1' = 2)", "input_format_csv_enum_as_number = 1", "1"},
        {"CSV", "a Bool", "bool_true_representation = 'ja', bool_false_representation = 'nein'",
         "ja\nnein"},
        {"CSV", "a DateTime", "date_time_input_format = 'best_effort_us'", "01/12/2024"},
        {"CSV", "a Int8, t Tuple(Int8, Tuple(String, Nullable(Int8)))", "",
         "1,2,\"a\",3,\n4,5,,\\N\n6,"},
        {"CSV", "a Int8, t Tuple(Int8, String)",
         "input_format_csv_deserialize_separate_columns_into_tuple = 0", "1,\"(2,'a')\""},
        {"TSV", "a Int8, b String DEFAULT 'x'", "", "1\t\n2\t\\N\n3\tC:\\Users\\x41\\\n"},
        {"TSV", "a Int8, b String DEFAULT 'x'", "input_format_tsv_empty_as_default = 1", "1\t"},
        {"TSV", "a Nullable(Int8), b Nullable(String)", "format_tsv_null_representation = 'nil'",
         "nil\tnil\n1\tnile"},
        {"TSVRaw", "a Int8, b Nullable(String)", "", "1\ta\\tb\\\n2\t\\N"},
        {"TSKV", "a Int8, `b=` String DEFAULT 'x'", "", "tskv\ta=1\nb\\==c=d\ta=2"},
        {"JSONEachRow", "a String", "", "{\"a\":1.50}{\"a\":true}{\"a\":[1, {\"b\":2}]}"},
        {"JSONEachRow", "a Tuple(x Int8, y Int8)", "input_format_json_named_tuples_as_objects = 0",
         "{\"a\":[1,2]}"},
        {"JSONCompactEachRow", "a Int8, b Int8 DEFAULT 4",
         "input_format_json_compact_allow_variable_number_of_columns = 1", "[1][2,3,[4]]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_table table = text_table_create(cases[i][1], cases[i][2]);
        test_batch rows = batch_new(&table, cases[i][0]);
        assert_text_matches(&rows, cases[i][3]);
        batch_free(&rows);
        text_table_free(&table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mutated_values_match_the_server),
        cmocka_unit_test(test_common_notations_match_the_server),
        cmocka_unit_test(test_exported_rows_parse_as_on_the_server),
        cmocka_unit_test(test_variant_dynamic_and_json_match_the_server),
        cmocka_unit_test(test_floats_round_to_nearest),
        cmocka_unit_test(test_missing_and_unknown_keys_match_the_server),
        cmocka_unit_test(test_format_settings_match_the_server),
    };
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
