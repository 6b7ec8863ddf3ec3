/*
 * Schemas, settings and invariants for the raw record fuzzers. An input's first byte selects the
 * schema, and its second byte the settings.
 */
#pragma once

#include <stdlib.h>

#include "format/native/mutable_block.h"
#include "format/text/parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static const char *const column_types[] = {
    "String",
    "Int32",
    "Nullable(Float64)",
    "Float32",
    "UInt256",
    "Decimal(18, 4)",
    "Bool",
    "FixedString(3)",
    "LowCardinality(Nullable(String))",
    "LowCardinality(Date)",
    "Enum8('a' = 1, 'b' = 2)",
    "DateTime",
    "DateTime64(3)",
    "Time64(3)",
    "UUID",
    "IPv6",
    "Array(Nullable(String))",
    "Array(Array(Int8))",
    "Map(String, Decimal(38, 2))",
    "Tuple(n Int8, s Array(Float64))",
    "Variant(Int8, String)",
    "Dynamic",
    "JSON",
    "Variant(Array(Date), Map(String, Dynamic), Tuple(x Bool))",
    "Array(Tuple(e Enum8('a' = 1), d Date32))",
    "Nullable(IPv4)",
    "Tuple()",
    "AggregateFunction(sum, UInt8)"};
static const char *const column_names[] = {"a", "b"};

/* Two columns: one of the types above, and a String whose DEFAULT varies. */
static inline chs_schema *create_fuzz_schema(uint8_t selector) {
    const chs_schema_column columns[] = {
        {"a", column_types[selector % 0x20 % (sizeof column_types / sizeof *column_types)],
         .default_kind = CHS_COLUMN_ORDINARY},
        {"b", selector & 0x80 ? "Nullable(String)" : "String", CHS_COLUMN_DEFAULT,
         .default_expression = selector & 0x40 ? "'x'" : "toString(a)"}};
    chs_value_rules rules = {.server_timezone = "UTC",
                             .should_ignore_unknown_fields = selector & 0x20,
                             .has_decimal_comma = selector & 0x40};
    chs_schema *schema = NULL;
    chsink_error error;
    REQUIRE(chs_schema_new("t", columns, 2, &rules, NULL, NULL, &schema, &error) == CHSINK_OK);
    return schema;
}

/* Each bit of the byte at `context` turns one setting on. */
static inline const char *get_fuzz_setting(const void *context, const char *name) {
    static const char *const setting_names[] = {"format_csv_allow_single_quotes",
                                                "input_format_csv_allow_cr_end_of_line",
                                                "input_format_csv_trim_whitespaces",
                                                "input_format_tsv_crlf_end_of_line",
                                                "input_format_csv_allow_variable_number_of_columns",
                                                "input_format_import_nested_json"};
    for (size_t i = 0; i < sizeof setting_names / sizeof *setting_names; i++)
        if (strcmp(name, setting_names[i]) == 0)
            return *(const uint8_t *)context >> i & 1 ? "1" : "0";
    return NULL;
}

static inline void require_readable_block(chs_block *block, size_t row_count) {
    chsink_error error;
    chs_buffer segments = {0};
    chs_buffer native = {0};
    REQUIRE(chs_block_encode(block, &segments, &error) == CHSINK_OK);
    for (const chsink_bytes *segment = (chsink_bytes *)segments.data;
         (const uint8_t *)segment < segments.data + segments.size; segment++)
        chs_buffer_append(&native, segment->data, segment->size);
    chs_block *copy = NULL;
    REQUIRE(chs_block_decode(chs_buffer_get_bytes(&native), &copy, &error) == CHSINK_OK);
    REQUIRE(chs_block_get_row_count(copy) == row_count);
    chs_block_free(copy);
    chs_buffer_free(&native);
    chs_buffer_free(&segments);
}

/* A row is invalid alone if, and only if, it is invalid in its batch. */
static inline void require_consistent_validation(chs_parser *parser, const chs_buffer *invalid_rows,
                                                 const uint8_t *body, const uint32_t *row_ends,
                                                 size_t row_count) {
    size_t offset = 0;
    for (uint32_t row = 0; row < row_count; row++) {
        bool is_invalid = offset < invalid_rows->size &&
                          memcmp(invalid_rows->data + offset, &row, sizeof row) == 0;
        offset += is_invalid * sizeof row;
        uint32_t start = row > 0 ? row_ends[row - 1] : 0;
        chsink_error error;
        chsink_status status = chs_parser_check_row(
            parser, (chsink_bytes){body + start, row_ends[row] - start}, &error);
        REQUIRE(status == (is_invalid ? CHSINK_ERR_BAD_ROW : CHSINK_OK));
        REQUIRE(!is_invalid ||
                (strncmp(error.message, "t.?", 3) != 0 && strcmp(error.message, "t: ") != 0));
    }
}

static inline bool is_named_column(const void *selected_name, const char *name) {
    return strcmp(selected_name, name) == 0;
}

static inline void require_equal_columns(const chs_column *expected, const chs_column *actual) {
    REQUIRE(expected->data.size == actual->data.size &&
            expected->child_count == actual->child_count);
    REQUIRE(expected->data.size == 0 ||
            memcmp(expected->data.data, actual->data.data, expected->data.size) == 0);
    for (size_t i = 0; i < expected->child_count; i++)
        require_equal_columns(&expected->children[i], &actual->children[i]);
}

/* Returns NULL if `block` has no column `name`. */
static inline const chs_column *find_block_column(chs_block *block, const char *name) {
    for (size_t i = 0; i < chs_block_get_column_count(block); i++)
        if (strcmp(chs_block_get_schema_column(block, i)->name, name) == 0)
            return &chs_block_get_columns(block)[i];
    return NULL;
}

/* Returns NULL if the row is invalid. */
static inline chs_block *parse_single_row(chs_parser *parser, const uint8_t *row, uint32_t size) {
    const chs_parse_result *result = NULL;
    chsink_error error;
    REQUIRE(chs_parser_parse_rows(parser, row, &size, 1, 1, &result, &error) == CHSINK_OK);
    return result->block;
}

/* A parser that selects only the column `name` reads the same value from each valid row. */
static inline void require_consistent_selection(chs_parser *parser, chs_parser *key_parser,
                                                const char *name, const uint8_t *body,
                                                const uint32_t *row_ends, size_t row_count) {
    chsink_error error;
    REQUIRE(chs_parser_select_columns(key_parser, is_named_column, name, &error) == CHSINK_OK);
    for (uint32_t row = 0, start = 0; row < row_count; start = row_ends[row++]) {
        chs_block *block = parse_single_row(parser, body + start, row_ends[row] - start);
        if (block == NULL) continue;
        chs_block *key_block = parse_single_row(key_parser, body + start, row_ends[row] - start);
        REQUIRE(key_block != NULL);
        const chs_column *expected = find_block_column(block, name);
        const chs_column *actual = find_block_column(key_block, name);
        /* Whether a block has a column that its row omits depends on the earlier rows. */
        if (expected != NULL && actual != NULL) require_equal_columns(expected, actual);
    }
}

/* Parses each line as a row of one of `formats`. Valid rows must give a block that reads back. */
static inline int fuzz_parser(const char *const *formats, size_t format_count, const uint8_t *data,
                              size_t size) {
    if (size < 3) return 0;
    chs_schema *schema = create_fuzz_schema(data[0]);
    chs_settings_view settings = {.get = get_fuzz_setting, .context = data + 1};
    chsink_error error;
    chs_parser *parser = NULL;
    chs_parser *key_parser = NULL;
    const char *format = formats[(data[1] >> 6) % format_count];
    REQUIRE(chs_parser_new(format, schema, NULL, 0, settings, &parser, &error) == CHSINK_OK);
    REQUIRE(chs_parser_new(format, schema, NULL, 0, settings, &key_parser, &error) == CHSINK_OK);
    chs_buffer row_ends = {0};
    for (uint32_t end = 1; end <= size - 2; end++)
        if (data[end + 1] == '\n' || end == size - 2)
            chs_buffer_append(&row_ends, &end, sizeof end);
    size_t row_count = row_ends.size / sizeof(uint32_t);
    const chs_parse_result *result = NULL;
    REQUIRE(chs_parser_parse_rows(parser, data + 2, (const uint32_t *)row_ends.data, row_count,
                                  SIZE_MAX, &result, &error) == CHSINK_OK);
    REQUIRE((result->block != NULL) + (result->invalid_rows.size > 0) +
                (result->row_group_keys.size > 0) ==
            1);
    REQUIRE(result->kind == (result->block != NULL           ? CHS_PARSED_BLOCK
                             : result->invalid_rows.size > 0 ? CHS_PARSED_INVALID_ROWS
                                                             : CHS_PARSED_ROW_GROUPS));
    if (result->block != NULL) require_readable_block(result->block, row_count);
    require_consistent_validation(parser, &result->invalid_rows, data + 2,
                                  (const uint32_t *)row_ends.data, row_count);
    require_consistent_selection(parser, key_parser, column_names[size % 2], data + 2,
                                 (const uint32_t *)row_ends.data, row_count);
    chs_buffer_free(&row_ends);
    chs_parser_free(key_parser);
    chs_parser_free(parser);
    chs_schema_release(schema);
    return 0;
}
