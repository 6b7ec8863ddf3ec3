#include "format/text/parse/row_builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "format/text/parse/convert.h"
#include "format/text/parse/nested.h"

static bool push_default_literal(chs_value_parser *value_parser, chs_column *builder,
                                 chsink_bytes literal) {
    const uint8_t *end = (const uint8_t *)literal.data + literal.size;
    value_parser->is_strict = true;
    bool is_stored = chs_push_literal(value_parser, builder, literal.data, end) == end;
    value_parser->is_strict = false;
    return is_stored;
}

/* For these types, SQL gives a literal another type or time zone than the parser does. */
static bool has_context_dependent_literals(const chs_type *type) {
    for (size_t i = 0; i < type->child_count; i++)
        if (has_context_dependent_literals(&type->children[i])) return true;
    return type->id == CHS_TYPE_DATETIME || type->id == CHS_TYPE_VARIANT ||
           type->id == CHS_TYPE_DYNAMIC || type->id == CHS_TYPE_JSON;
}

/*
 * Sets target->default_literal if the DEFAULT is a plain literal. Returns false if out of memory.
 */
static bool find_default_literal(chs_row_builder *row_builder, chs_target_column *target) {
    const chs_schema_column *column = target->column;
    const char *expression = column->default_expression;
    if (expression == NULL || column->type == NULL || column->default_kind != CHS_COLUMN_DEFAULT)
        return true;
    if (strcmp(expression, "map()") == 0) expression = "{}";
    if (has_context_dependent_literals(column->type) && strcmp(expression, "NULL") != 0 &&
        strcmp(expression, "[]") != 0)
        return true;
    char *copy =
        chs_arena_alloc(&row_builder->arena, strlen(expression) + CHS_TEXT_PADDING_SIZE, 1);
    chs_column probe;
    bool is_allocated = chs_column_init(&probe, column->type) && copy != NULL;
    if (is_allocated) {
        chsink_bytes literal = {memcpy(copy, expression, strlen(expression) + 1),
                                strlen(expression)};
        if (push_default_literal(&row_builder->value_parser, &probe, literal))
            target->default_literal = literal;
    }
    chs_column_free(&probe);
    return !chs_value_parser_take_memory_failure(&row_builder->value_parser) && is_allocated;
}

static bool init_target(chs_row_builder *row_builder, chs_target_column *target,
                        const chs_schema_column *column) {
    const chs_type *type = column->type != NULL ? column->type : row_builder->string_type;
    *target = (chs_target_column){
        .column = column,
        .is_container = chs_type_is_container(chs_type_unwrap(type)),
        .accepts_empty_string = column->type != NULL && chs_accepts_empty_string(type),
        .name_size = strpbrk(column->name, "\"\\") == NULL ? strlen(column->name) : 0,
        .predicted_next = target};
    if (target->name_size <= CHS_VEC16_SIZE)
        memcpy(target->short_name, column->name, target->name_size);
    if (column->type != NULL && (column->default_kind == CHS_COLUMN_ORDINARY ||
                                 chs_schema_get_null_as_default_type(
                                     row_builder->value_parser.dialect->schema, column) != NULL))
        return true;
    if (!find_default_literal(row_builder, target)) return false;
    target->missing_policy =
        target->default_literal.data != NULL ? CHS_MISSING_IS_LITERAL : CHS_MISSING_IS_OMITTED;
    return true;
}

static chsink_status map_positions(chs_row_builder *row_builder, chsink_error *error) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    for (size_t i = 0; i < dialect->column_count; i++) {
        const chs_schema_column *column = dialect->columns[i];
        if (column == NULL) continue;
        chs_target_column *target =
            &row_builder->targets_by_column[chs_schema_get_column_index(dialect->schema, column)];
        if (target->is_writable)
            return chs_fail(error, CHSINK_ERR_CONFIG, "sink.columns lists %.200s twice.",
                            column->name);
        target->is_writable = true;
        row_builder->targets_by_position[i] = target;
    }
    for (size_t i = 0; i < chs_schema_get_column_count(dialect->schema); i++)
        row_builder->targets_by_column[i].is_writable |=
            dialect->format.has_field_names &&
            row_builder->value_parser.settings.allows_materialized &&
            row_builder->targets_by_column[i].column->default_kind == CHS_COLUMN_MATERIALIZED;
    return CHSINK_OK;
}

chsink_status chs_row_builder_init(chs_row_builder *row_builder, const chs_dialect *dialect,
                                   chs_settings_view settings, chsink_error *error) {
    size_t count = chs_schema_get_column_count(dialect->schema);
    chs_arena *arena = &row_builder->arena;
    chs_value_parser_init(&row_builder->value_parser, dialect, settings);
    row_builder->last_field_number = dialect->column_count;
    row_builder->selected_column_count = SIZE_MAX;
    row_builder->predicted_first = row_builder->targets_by_column =
        chs_arena_alloc(arena, count + 1, sizeof(chs_target_column));
    row_builder->block_targets =
        (chs_target_column **)chs_arena_alloc(arena, count + 1, sizeof(chs_target_column *));
    row_builder->targets_by_position = (chs_target_column **)chs_arena_alloc(
        arena, dialect->column_count + 1, sizeof(chs_target_column *));
    if (row_builder->targets_by_column == NULL || row_builder->block_targets == NULL ||
        row_builder->targets_by_position == NULL)
        return chs_fail_no_memory(error);
    CHS_TRY(chs_type_parse(chs_string_to_bytes("String"), arena, &row_builder->string_type, error));
    for (size_t i = 0; i < count; i++)
        if (!init_target(row_builder, &row_builder->targets_by_column[i],
                         chs_schema_get_column(dialect->schema, i)))
            return chs_fail_no_memory(error);
    CHS_TRY(map_positions(row_builder, error));
    CHS_TRY(chs_block_new(dialect->schema, &row_builder->block, error));
    return chs_row_builder_reset_columns(row_builder) ? CHSINK_OK : chs_fail_no_memory(error);
}

void chs_row_builder_free(chs_row_builder *row_builder) {
    chs_block_free(row_builder->block);
    chs_value_parser_free(&row_builder->value_parser);
    chs_arena_free(&row_builder->arena);
}

void chs_row_builder_reset_rows(chs_row_builder *row_builder) {
    chs_block_reset(row_builder->block);
    row_builder->row_count = 0;
    for (size_t i = 0; i < row_builder->block_column_count; i++)
        row_builder->block_targets[i]->omitted_count = 0;
}

static void set_builder(const chs_row_builder *row_builder, chs_target_column *target,
                        chs_column *builder) {
    bool is_plain_csv = builder != NULL && builder->type->id != CHS_TYPE_TUPLE &&
                        row_builder->value_parser.dialect->allows_double_quotes;
    target->builder = builder;
    target->plain_csv_builder = is_plain_csv ? builder : NULL;
}

bool chs_row_builder_reset_columns(chs_row_builder *row_builder) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    chs_row_builder_reset_rows(row_builder);
    chs_block_truncate_columns(row_builder->block, 0);
    while (row_builder->block_column_count > 0)
        set_builder(row_builder, row_builder->block_targets[--row_builder->block_column_count],
                    NULL);
    for (size_t i = 0; i < dialect->column_count; i++) {
        chs_target_column *target = row_builder->targets_by_position[i];
        if (target == NULL || target->is_skipped ||
            target->missing_policy == CHS_MISSING_IS_OMITTED)
            continue;
        const chs_schema_column *column = target->column;
        bool is_required =
            !dialect->format.has_field_names ||
            (column->default_kind == CHS_COLUMN_ORDINARY && chs_has_ambiguous_zero(column->type));
        if (is_required && !chs_row_builder_require_column(row_builder, target)) return false;
    }
    return true;
}

static bool add_builder(chs_row_builder *row_builder, chs_target_column *target) {
    const chs_schema_column *column = target->column;
    chsink_error error;
    chsink_status status = column->type != NULL
                               ? chs_block_add_column(row_builder->block, column, true, &error)
                               : chs_block_add_column_with_type(row_builder->block, column,
                                                                row_builder->string_type, &error);
    if (status == CHSINK_OK) row_builder->block_targets[row_builder->block_column_count++] = target;
    for (size_t i = 0; i < row_builder->block_column_count; i++)
        set_builder(row_builder, row_builder->block_targets[i],
                    &chs_block_get_columns(row_builder->block)[i]);
    if (!chs_append_check_allocation(&row_builder->value_parser.append, status == CHSINK_OK))
        return false;
    for (size_t row = 0; row < row_builder->row_count; row++)
        if (!chs_row_builder_push_missing(row_builder, target)) return false;
    return true;
}

/* Adds all arrays of a Nested together, because the server would pad an omitted one. */
bool chs_row_builder_add_column(chs_row_builder *row_builder, chs_target_column *target) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    const chs_schema_column *head = chs_schema_get_nested_head(dialect->schema, target->column);
    for (size_t i = 0; head != NULL && dialect->format.has_field_names && i < dialect->column_count;
         i++) {
        chs_target_column *sibling = row_builder->targets_by_position[i];
        if (sibling != NULL && sibling != target && sibling->builder == NULL &&
            sibling->missing_policy != CHS_MISSING_IS_OMITTED &&
            chs_schema_get_nested_head(dialect->schema, sibling->column) == head &&
            !add_builder(row_builder, sibling))
            return false;
    }
    return add_builder(row_builder, target);
}

bool chs_row_builder_ensure_one_column(chs_row_builder *row_builder) {
    if (chs_row_builder_has_selection(row_builder)) return true;
    for (size_t i = 0; row_builder->block_column_count == 0 &&
                       i < row_builder->value_parser.dialect->column_count;
         i++) {
        chs_target_column *target = row_builder->targets_by_position[i];
        if (target != NULL && target->missing_policy != CHS_MISSING_IS_OMITTED)
            return chs_row_builder_add_column(row_builder, target);
    }
    return true;
}

bool chs_row_builder_push_missing(chs_row_builder *row_builder, chs_target_column *target) {
    chs_value_parser *value_parser = &row_builder->value_parser;
    if (target->builder == NULL) return true;
    if (target->missing_policy == CHS_MISSING_IS_OMITTED) {
        target->omitted_count++;
        row_builder->omitted_hash +=
            XXH3_64bits(target->column->name, strlen(target->column->name));
        chs_column_push_zeros(target->builder, 1);
        return true;
    }
    bool is_stored =
        target->missing_policy == CHS_MISSING_IS_LITERAL
            ? push_default_literal(value_parser, target->builder, target->default_literal)
            : chs_push_zero(value_parser, target->builder);
    if (!is_stored) row_builder->failed_column = target->column->name;
    return is_stored;
}

bool chs_row_builder_push_null(chs_row_builder *row_builder, chs_target_column *target) {
    const chs_type *type = target->column->type;
    if (type == NULL || target->missing_policy == CHS_MISSING_IS_ZERO ||
        !(chs_type_is_nullable(type) || type->id == CHS_TYPE_VARIANT ||
          type->id == CHS_TYPE_DYNAMIC))
        return chs_row_builder_push_missing(row_builder, target);
    if (!chs_row_builder_require_column(row_builder, target)) return false;
    chs_column_push_zeros(target->builder, 1);
    return true;
}

bool chs_row_builder_push_empty(chs_row_builder *row_builder, chs_target_column *target,
                                bool is_quoted) {
    static const uint8_t padded_empty_text[CHS_TEXT_PADDING_SIZE];
    const chs_text_settings *settings = &row_builder->value_parser.settings;
    bool is_nullable = target->column->type != NULL && chs_type_is_nullable(target->column->type);
    if (!target->accepts_empty_string)
        return is_nullable ? chs_row_builder_push_null(row_builder, target)
                           : chs_row_builder_push_missing(row_builder, target);
    if (!is_quoted && (is_nullable ? settings->is_empty_nullable_string_missing
                                   : settings->is_empty_string_missing))
        return chs_row_builder_push_missing(row_builder, target);
    return chs_row_builder_require_column(row_builder, target) &&
           chs_push_text(&row_builder->value_parser, target->builder,
                         (chsink_bytes){padded_empty_text, 0}, CHS_TEXT_STRING);
}

const uint8_t *chs_row_builder_reject_value(chs_row_builder *row_builder,
                                            const chs_target_column *target, chsink_bytes text) {
    const chs_type *type = target->column->type;
    row_builder->failed_column = target->column->name;
    (void)chs_reject_text(&row_builder->value_parser,
                          type != NULL ? type : row_builder->string_type, text, "It is malformed.");
    return NULL;
}

const uint8_t *chs_row_builder_reject_row(chs_row_builder *row_builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(row_builder->row_error, sizeof row_builder->row_error, format, arguments);
    va_end(arguments);
    return NULL;
}

bool chs_row_builder_finish_short_row(chs_row_builder *row_builder, size_t field_count) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    if (!dialect->allows_variable_field_count)
        return chs_row_builder_reject_row(
                   row_builder,
                   "The row has values for %zu of its %zu columns. Check its "
                   "delimiter, and sink.columns.",
                   field_count, dialect->column_count) != NULL;
    for (size_t i = field_count; i < dialect->column_count; i++)
        if (row_builder->targets_by_position[i] != NULL &&
            !chs_row_builder_push_missing(row_builder, row_builder->targets_by_position[i]))
            return false;
    return true;
}

bool chs_row_builder_accept_long_row(chs_row_builder *row_builder) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    return dialect->allows_variable_field_count || chs_row_builder_has_selection(row_builder) ||
           chs_row_builder_reject_row(
               row_builder,
               "The row has more fields than its %zu columns. Check its quotes "
               "and its delimiter, and sink.columns.",
               dialect->column_count) != NULL;
}
