#include "format/text/parser.h"

#include <stdlib.h>
#include <xxhash.h>

#include "format/text/parse/row_builder.h"

struct chs_parser {
    chs_dialect dialect;
    chs_row_builder row_builder;
    chs_row_parser *parse_row;
    chs_buffer row_copy; /* a padded copy of a row near the end of the body */
    chs_parse_result result;
};

typedef struct framed_rows {
    const uint8_t *body;
    const uint32_t *row_ends;
    size_t count;
} framed_rows;

static chs_row_parser *find_row_parser(const char *name) {
    chs_format format = chs_format_find(name);
    switch (format.syntax) {
    case CHS_SYNTAX_CSV: return chs_parse_csv_row;
    case CHS_SYNTAX_TSV:
    case CHS_SYNTAX_TSV_RAW: return chs_parse_tsv_row;
    case CHS_SYNTAX_TSKV: return chs_parse_tskv_row;
    case CHS_SYNTAX_JSON_ARRAYS: return chs_parse_json_array_row;
    case CHS_SYNTAX_JSON_OBJECTS:
        if (format.has_field_names) return chs_parse_json_object_row;
        return (format.traits->flags & CHS_ROW_IS_JSON_VALUE) != 0 ? chs_parse_json_document_row
                                                                   : NULL;
    default: return NULL;
    }
}

bool chs_parser_supports_format(const char *format) { return find_row_parser(format) != NULL; }

const char *chs_parser_find_server_only_setting(const char *format, chs_settings_view settings) {
    return chs_find_server_only_setting(chs_format_find(format).syntax, settings);
}

/* The server cannot parse records with such a column list either, so it reports the error. */
static bool has_unusable_columns(const chs_parser *parser) {
    const chs_dialect *dialect = &parser->dialect;
    return dialect->column_count == 0 ||
           (parser->parse_row == chs_parse_json_document_row &&
            (dialect->column_count > 1 || dialect->columns[0] == NULL));
}

chsink_status chs_parser_new(const char *format, chs_schema *schema, const char *const *columns,
                             size_t column_count, chs_settings_view settings, chs_parser **parser,
                             chsink_error *error) {
    *parser = NULL;
    if (!chs_parser_supports_format(format) ||
        chs_parser_find_server_only_setting(format, settings) != NULL)
        return CHSINK_OK;
    chs_parser *created = calloc(1, sizeof *created);
    if (created == NULL) return chs_fail_no_memory(error);
    created->parse_row = find_row_parser(format);
    chsink_status status =
        chs_dialect_init(&created->dialect, format, schema, columns, column_count, settings, error);
    if (status == CHSINK_OK)
        status = chs_row_builder_init(&created->row_builder, &created->dialect, settings, error);
    if (status == CHSINK_OK && !has_unusable_columns(created))
        *parser = created;
    else
        chs_parser_free(created);
    return status;
}

void chs_parser_free(chs_parser *parser) {
    if (parser == NULL) return;
    chs_row_builder_free(&parser->row_builder);
    chs_buffer_free(&parser->row_copy);
    chs_buffer_free(&parser->result.invalid_rows);
    chs_buffer_free(&parser->result.row_group_keys);
    chs_dialect_free(&parser->dialect);
    free(parser);
}

chsink_status chs_parser_select_columns(chs_parser *parser,
                                        bool (*is_selected)(const void *context, const char *name),
                                        const void *context, chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    row_builder->value_parser.append.rules.should_ignore_unknown_fields = true;
    row_builder->selected_column_count = 0;
    for (size_t i = 0; i < chs_schema_get_column_count(parser->dialect.schema); i++) {
        chs_target_column *target = &row_builder->targets_by_column[i];
        target->is_skipped = !is_selected(context, target->column->name);
        row_builder->selected_column_count += target->is_writable && !target->is_skipped;
    }
    for (size_t *number = &row_builder->last_field_number; *number > 1; --*number) {
        const chs_target_column *target = row_builder->targets_by_position[*number - 1];
        if (target != NULL && !target->is_skipped) break;
    }
    return chs_row_builder_reset_columns(row_builder) ? CHSINK_OK : chs_fail_no_memory(error);
}

/* Appends the row to the block. Memory is readable up to `readable_end`. */
static inline bool parse_row(chs_parser *parser, const uint8_t *cursor, const uint8_t *end,
                             const uint8_t *readable_end) {
    chs_row_builder *row_builder = &parser->row_builder;
    row_builder->row_id++;
    row_builder->omitted_hash = 0;
    row_builder->value_parser.append.remaining_bytes = SIZE_MAX;
    if (row_builder->value_parser.append.arena.used_bytes > 0)
        chs_arena_clear(&row_builder->value_parser.append.arena);
    if (end <= cursor || end[-1] != '\n')
        return chs_row_builder_reject_row(row_builder, "The row has no line end.") != NULL;
    if (readable_end - end < CHS_TEXT_PADDING_SIZE) {
        size_t size = (size_t)(end - cursor);
        uint8_t *copy = chs_reserve_scratch(&parser->row_copy, size);
        if (!chs_append_check_allocation(&row_builder->value_parser.append, copy != NULL))
            return false;
        cursor = memcpy(copy, cursor, size);
        end = memset(copy + size, 0, CHS_TEXT_PADDING_SIZE);
    }
    if (!parser->parse_row(row_builder, cursor, end)) return false;
    row_builder->row_count++;
    return true;
}

static bool has_failed_buffer(const chs_column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (columns[i].data.has_failed ||
            has_failed_buffer(columns[i].children, columns[i].child_count))
            return true;
    return false;
}

/*
 * Returns whether an allocation has failed, and clears the value parser's error. Such a failure can
 * make a row appear invalid, or select the wrong member of a Variant.
 */
static bool take_memory_failure(chs_row_builder *row_builder) {
    return chs_value_parser_take_memory_failure(&row_builder->value_parser) ||
           has_failed_buffer(chs_block_get_columns(row_builder->block),
                             row_builder->block_column_count);
}

/* Empties the block, in which an invalid row may be partially written. */
static chsink_status discard_rows(chs_parser *parser, chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    bool has_failed = take_memory_failure(row_builder);
    chs_row_builder_reset_rows(row_builder);
    chs_buffer_clear(&parser->row_copy);
    row_builder->failed_column = NULL;
    row_builder->row_error[0] = '\0';
    return has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}

/*
 * Fills `invalid_rows`, and `group_keys` unless it is NULL. `*block_count` is above 1 if a Dynamic
 * column has more types than one block can hold.
 */
static chsink_status parse_rows(chs_parser *parser, framed_rows rows, size_t max_invalid_count,
                                chs_buffer *group_keys, size_t *block_count, chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    chs_buffer *invalid_rows = &parser->result.invalid_rows;
    const uint8_t *body_end = rows.body + rows.row_ends[rows.count - 1];
    *block_count = 1;
    CHS_TRY(discard_rows(parser, error));
    for (uint32_t row = 0; row < rows.count;) {
        const uint8_t *start = rows.body + (row > 0 ? rows.row_ends[row - 1] : 0);
        if (parse_row(parser, start, rows.body + rows.row_ends[row], body_end)) {
            if (group_keys != NULL)
                chs_buffer_append(group_keys, &(uint64_t){row_builder->omitted_hash + *block_count},
                                  sizeof(uint64_t));
            row++;
            continue;
        }
        bool is_block_full = row_builder->value_parser.append.status == CHS_APPEND_TOO_MANY_TYPES &&
                             row_builder->row_count > 0;
        CHS_TRY(discard_rows(parser, error));
        *block_count += is_block_full;
        if (is_block_full) continue;
        chs_buffer_append(invalid_rows, &row, sizeof row);
        row = invalid_rows->size / sizeof row < max_invalid_count ? row + 1 : (uint32_t)rows.count;
    }
    if (take_memory_failure(row_builder)) return chs_fail_no_memory(error);
    return chs_buffer_get_status(invalid_rows, error);
}

/* Whether some column is omitted by between `min_count` and `max_count` rows, inclusive. */
static bool has_omitted_values(const chs_row_builder *row_builder, size_t min_count,
                               size_t max_count) {
    for (size_t i = 0; i < row_builder->block_column_count; i++)
        if (row_builder->block_targets[i]->omitted_count >= min_count &&
            row_builder->block_targets[i]->omitted_count <= max_count)
            return true;
    return false;
}

chsink_status chs_parser_parse_rows(chs_parser *parser, const uint8_t *body,
                                    const uint32_t *row_ends, size_t row_count,
                                    size_t max_invalid_count, const chs_parse_result **result,
                                    chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    chs_parse_result *output = &parser->result;
    framed_rows rows = {body, row_ends, row_count};
    *result = output;
    output->kind = CHS_PARSED_NOTHING;
    output->block = NULL;
    chs_buffer_clear(&output->invalid_rows);
    chs_buffer_clear(&output->row_group_keys);
    if (row_count == 0) return CHSINK_OK;
    size_t block_count = 0;
    CHS_TRY(parse_rows(parser, rows, max_invalid_count, NULL, &block_count, error));
    if (output->invalid_rows.size > 0) {
        output->kind = CHS_PARSED_INVALID_ROWS;
        return CHSINK_OK;
    }

    /*
     * Group keys need a second pass: only now does the block have every column that some row fills.
     */
    if (block_count > 1 || has_omitted_values(row_builder, 1, row_count - 1)) {
        CHS_TRY(parse_rows(parser, rows, 1, &output->row_group_keys, &block_count, error));
        CHS_TRY(chs_buffer_get_status(&output->row_group_keys, error));
        output->kind = CHS_PARSED_ROW_GROUPS;
        return CHSINK_OK;
    }
    /* Every row omits a column that an earlier batch added to the block, so rebuild without it. */
    if (has_omitted_values(row_builder, row_count, row_count)) {
        if (!chs_row_builder_reset_columns(row_builder)) return chs_fail_no_memory(error);
        CHS_TRY(parse_rows(parser, rows, 1, NULL, &block_count, error));
    }
    if (!chs_row_builder_ensure_one_column(row_builder)) return chs_fail_no_memory(error);
    chs_block_set_row_count(row_builder->block, row_count);
    output->kind = CHS_PARSED_BLOCK;
    output->block = row_builder->block;
    return CHSINK_OK;
}

chsink_status chs_parser_check_row(chs_parser *parser, chsink_bytes row, chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    const uint8_t *end = (const uint8_t *)row.data + row.size;
    if (parser->result.kind == CHS_PARSED_BLOCK) parser->result.kind = CHS_PARSED_NOTHING;
    parser->result.block = NULL;
    CHS_TRY(discard_rows(parser, error));
    if (parse_row(parser, row.data, end, end)) return CHSINK_OK;
    const char *table = chs_schema_get_table_name(parser->dialect.schema);
    chs_append_context *append = &row_builder->value_parser.append;
    if (append->status != CHS_APPEND_OK)
        (void)chs_append_format_error(
            append, table, row_builder->failed_column != NULL ? row_builder->failed_column : "?",
            CHSINK_ERR_BAD_ROW, error);
    else
        chs_error_set(error, CHSINK_ERR_BAD_ROW, "%s: %s", table, row_builder->row_error);
    error->server_code = 0;
    CHS_TRY(discard_rows(parser, error));
    return error->status;
}

static uint64_t hash_column(const chs_column *column, uint64_t seed) {
    seed = XXH3_64bits_withSeed(column->data.data, column->data.size, seed);
    for (size_t i = 0; i < column->child_count; i++) seed = hash_column(&column->children[i], seed);
    return seed;
}

chsink_status chs_parser_hash_row(chs_parser *parser, chsink_bytes row,
                                  const chs_string_list *columns, uint64_t *hash,
                                  chsink_error *error) {
    chs_row_builder *row_builder = &parser->row_builder;
    const chs_schema *schema = parser->dialect.schema;
    CHS_TRY(chs_parser_check_row(parser, row, error));
    *hash = 0;
    for (size_t i = 0; i < chs_string_list_get_count(columns); i++) {
        const chs_schema_column *column =
            chs_schema_find_column(schema, chs_string_list_get(columns, i));
        if (column == NULL || column->default_kind != CHS_COLUMN_ORDINARY) continue;
        const chs_column *builder =
            row_builder->targets_by_column[chs_schema_get_column_index(schema, column)].builder;
        if (builder != NULL) *hash = hash_column(builder, *hash);
    }
    return CHSINK_OK;
}

size_t chs_parser_get_memory_size(const chs_parser *parser) {
    return sizeof *parser + chs_block_get_memory_size(parser->row_builder.block) +
           chs_value_parser_get_memory_size(&parser->row_builder.value_parser) +
           parser->row_copy.capacity + parser->result.invalid_rows.capacity +
           parser->result.row_group_keys.capacity;
}
