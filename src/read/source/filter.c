/*
 * Translates a chsink_filter to SQL. Negations are moved down to the comparisons, so each of those
 * only has to be true for the right rows, and it does not matter whether it is NULL or false.
 */
#include "read/source/cell_literal.h"
#include "read/source/cell_search.h"
#include "read/source/source.h"
#include "types/values/number.h"

/* The server's default max_query_size is 256 KiB, and lookups need the rest. */
enum { MAX_CONDITION_BYTES = 64 * 1024 };

/* Every number type represents an integer up to this magnitude exactly. */
enum { MAX_EXACT_FLOAT_INTEGER = 1 << 24 };

typedef struct filter_writer {
    const chsink_source *source;
    chs_buffer *sql;
    chs_buffer cell;
} filter_writer;

static const char *get_symbol(chsink_operator op) {
    static const char *const symbols[] = {
        [CHSINK_EQUAL] = "=",          [CHSINK_NOT_EQUAL] = "!=", [CHSINK_LESS] = "<",
        [CHSINK_LESS_OR_EQUAL] = "<=", [CHSINK_GREATER] = ">",    [CHSINK_GREATER_OR_EQUAL] = ">="};
    return symbols[op];
}

static chsink_operator negate_comparison(chsink_operator op) {
    static const chsink_operator negations[] = {
        [CHSINK_EQUAL] = CHSINK_NOT_EQUAL,       [CHSINK_NOT_EQUAL] = CHSINK_EQUAL,
        [CHSINK_LESS] = CHSINK_GREATER_OR_EQUAL, [CHSINK_LESS_OR_EQUAL] = CHSINK_GREATER,
        [CHSINK_GREATER] = CHSINK_LESS_OR_EQUAL, [CHSINK_GREATER_OR_EQUAL] = CHSINK_LESS};
    return negations[op];
}

/* For a comparison that has the same result in every row that is not NULL. */
static void write_constant(filter_writer *writer, const chs_source_field *field, bool result) {
    if (result)
        chs_buffer_printf(writer->sql, "isNotNull(%s)", field->comparand);
    else
        chs_buffer_append_byte(writer->sql, '0');
}

/* A local date-time that occurs twice is not comparable. */
static chs_cell_position find_unique_cell(filter_writer *writer, const chs_field *field,
                                          const chsink_value *value) {
    bool has_first = chs_find_cell(field, value, 0, &writer->cell) != CHS_EQUAL_TO_NO_CELL;
    bool has_second = chs_find_cell(field, value, 1, &writer->cell) != CHS_EQUAL_TO_NO_CELL;
    if (has_first && has_second) return CHS_NOT_COMPARABLE;
    chs_cell_position position = chs_find_cell(field, value, has_second, &writer->cell);
    writer->sql->has_failed |= writer->cell.has_failed;
    return writer->cell.has_failed ? CHS_NOT_COMPARABLE : position;
}

static void write_found_cell(filter_writer *writer, const chs_source_field *field) {
    chs_append_cell_literal(field->field.type, chs_buffer_get_bytes(&writer->cell), writer->sql);
}

static bool write_comparison(filter_writer *writer, const chs_source_field *field,
                             chsink_operator op, const chsink_value *value) {
    chs_cell_position position = find_unique_cell(writer, &field->field, value);
    bool is_equality = op == CHSINK_EQUAL || op == CHSINK_NOT_EQUAL;
    bool is_less = op == CHSINK_LESS || op == CHSINK_LESS_OR_EQUAL;
    if (position == CHS_NOT_COMPARABLE ||
        (!is_equality &&
         (position == CHS_EQUAL_TO_NO_CELL || !chs_has_same_order(&field->field, value))))
        return false;
    if (is_equality && position != CHS_AT_CELL) {
        write_constant(writer, field, op == CHSINK_NOT_EQUAL);
    } else if (position == CHS_ABOVE_ALL_CELLS || position == CHS_BELOW_ALL_CELLS) {
        write_constant(writer, field, is_less == (position == CHS_ABOVE_ALL_CELLS));
    } else {
        if (position == CHS_JUST_ABOVE_CELL) op = is_less ? CHSINK_LESS_OR_EQUAL : CHSINK_GREATER;
        if (position == CHS_JUST_BELOW_CELL) op = is_less ? CHSINK_LESS : CHSINK_GREATER_OR_EQUAL;
        chs_buffer_printf(writer->sql, "%s %s ", field->comparand, get_symbol(op));
        (is_equality ? chs_append_cell_literal : chs_append_range_literal)(
            field->field.type, chs_buffer_get_bytes(&writer->cell), writer->sql);
    }
    return true;
}

/* Fails where the result could depend on the type in which the caller compares the two. */
static bool convert_to_double(const chs_field *field, const chsink_value *value, double *number) {
    if (chs_kind_is_in(value->kind, CHS_FLOAT_KINDS)) {
        *number = value->kind == CHSINK_FLOAT ? value->as.float32 : value->as.float64;
        return true;
    }
    if (value->kind == CHSINK_DECIMAL) {
        chs_int256 unscaled;
        bool is_truncated = false;
        int32_t scale = value->as.decimal.scale;
        return field->kind == CHSINK_DOUBLE && scale >= 0 && scale <= DBL_DIG &&
               chs_value_is_valid(value) &&
               chs_value_to_scaled(value, (unsigned)scale, &unscaled, &is_truncated) &&
               chs_int256_fits_precision(&unscaled, DBL_DIG) &&
               chs_value_to_float(value, false, number);
    }
    *number = (double)value->as.int64;
    return value->kind == CHSINK_INT && fabs(*number) <= MAX_EXACT_FLOAT_INTEGER;
}

/*
 * identity() keeps the comparison from the indexes, whose ranges ignore NaN. Equality is written as
 * two inequalities, because the server rewrites a chain of them to IN, which tells 0 from -0.
 */
static bool write_float_comparison(filter_writer *writer, const chs_source_field *field,
                                   chsink_operator op, const chsink_value *value, bool is_negated) {
    static const chs_type float64 = {CHS_TYPE_FLOAT, .width = sizeof(double)};
    const chs_type *type = field->field.type;
    double number = 0;
    if (type->id != CHS_TYPE_FLOAT || type->width > field->field.width ||
        !convert_to_double(&field->field, value, &number))
        return false;
    bool is_equality = op == CHSINK_EQUAL || op == CHSINK_NOT_EQUAL;
    chs_buffer_append_string(writer->sql, is_negated != (op == CHSINK_NOT_EQUAL) ? "NOT(" : "(");
    for (int i = 0; i <= is_equality; i++) {
        if (is_equality) op = i == 0 ? CHSINK_GREATER_OR_EQUAL : CHSINK_LESS_OR_EQUAL;
        chs_buffer_printf(writer->sql, "%sidentity(toFloat64(%s)) %s ", i > 0 ? " AND " : "",
                          field->comparand, get_symbol(op));
        chs_append_cell_literal(&float64, (chsink_bytes){&number, sizeof number}, writer->sql);
    }
    chs_buffer_append_byte(writer->sql, ')');
    return true;
}

static bool write_float_list(filter_writer *writer, const chs_source_field *field,
                             const chsink_filter *filter, bool is_negated) {
    write_constant(writer, field, is_negated);
    for (size_t i = 0; i < filter->value_count; i++) {
        if (filter->values[i].kind == CHSINK_NULL) continue;
        chs_buffer_append_string(writer->sql, is_negated ? " AND " : " OR ");
        if (!write_float_comparison(writer, field, CHSINK_EQUAL, &filter->values[i], is_negated))
            return false;
    }
    return true;
}

static bool write_list(filter_writer *writer, const chs_source_field *field,
                       const chsink_filter *filter, bool is_negated) {
    write_constant(writer, field, true);
    size_t written_count = 0;
    for (size_t i = 0; i < filter->value_count; i++) {
        if (filter->values[i].kind == CHSINK_NULL) continue;
        chs_cell_position position = find_unique_cell(writer, &field->field, &filter->values[i]);
        if (position == CHS_NOT_COMPARABLE || writer->sql->size > MAX_CONDITION_BYTES) return false;
        if (position != CHS_AT_CELL) continue;
        if (written_count++ > 0)
            chs_buffer_append_byte(writer->sql, ',');
        else
            chs_buffer_printf(writer->sql, " AND %s %sIN (", field->comparand,
                              is_negated ? "NOT " : "");
        write_found_cell(writer, field);
    }
    if (written_count > 0) chs_buffer_append_byte(writer->sql, ')');
    if (written_count == 0 && !is_negated) chs_buffer_append_string(writer->sql, " AND 0");
    return true;
}

static bool write_prefix_match(filter_writer *writer, const chs_source_field *field,
                               const chsink_value *prefix, bool is_negated) {
    if (field->field.type->id != CHS_TYPE_STRING ||
        find_unique_cell(writer, &field->field, prefix) != CHS_AT_CELL)
        return false;
    chs_buffer_printf(writer->sql, "%sstartsWith(%s,", is_negated ? "NOT " : "", field->comparand);
    write_found_cell(writer, field);
    chs_buffer_append_byte(writer->sql, ')');
    return true;
}

static bool write_leaf(filter_writer *writer, const chsink_filter *filter, bool is_negated) {
    const chs_source_field *field = &writer->source->fields[filter->field_index];
    if (field->expression == NULL) return false;
    if (filter->op == CHSINK_IS_NULL) {
        chs_buffer_printf(writer->sql, "is%sNull(%s)", is_negated ? "Not" : "", field->comparand);
        return true;
    }
    bool has_null = false;
    for (size_t i = 0; i < filter->value_count; i++)
        has_null |= filter->values[i].kind == CHSINK_NULL;
    if (has_null && (filter->op != CHSINK_IN || is_negated)) {
        write_constant(writer, field, false);
        return true;
    }
    bool is_float = chs_kind_is_in(field->field.kind, CHS_FLOAT_KINDS);
    if (filter->op == CHSINK_IN)
        return (is_float ? write_float_list : write_list)(writer, field, filter, is_negated);
    if (filter->op == CHSINK_STARTS_WITH)
        return write_prefix_match(writer, field, filter->values, is_negated);
    if (is_float)
        return write_float_comparison(writer, field, filter->op, filter->values, is_negated);
    return write_comparison(writer, field, is_negated ? negate_comparison(filter->op) : filter->op,
                            filter->values);
}

static bool is_valid_node(const chsink_source *source, const chsink_filter *filter) {
    if ((unsigned)filter->op <= CHSINK_NOT)
        return (filter->op != CHSINK_NOT || filter->operand_count == 1) &&
               (filter->operand_count == 0 || filter->operands != NULL);
    if ((unsigned)filter->op > CHSINK_STARTS_WITH || filter->field_index >= source->field_count)
        return false;
    if (filter->op == CHSINK_IS_NULL) return true;
    return (filter->op == CHSINK_IN || filter->value_count == 1) &&
           (filter->value_count == 0 || filter->values != NULL);
}

/* Clears `*is_pushed` if the filter has no exact translation. */
static chsink_status write_filter(filter_writer *writer, const chsink_filter *filter,
                                  bool is_negated, unsigned depth, bool *is_pushed,
                                  chsink_error *error) {
    if (!is_valid_node(writer->source, filter))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "A filter is invalid: op=%d, operand_count=%zu, value_count=%zu, "
                        "field_index=%zu of %zu.",
                        (int)filter->op, filter->operand_count, filter->value_count,
                        filter->field_index, writer->source->field_count);
    *is_pushed = depth < CHS_MAX_NESTING_DEPTH && writer->sql->size <= MAX_CONDITION_BYTES;
    if (!*is_pushed) return CHSINK_OK;
    if (filter->op == CHSINK_NOT)
        return write_filter(writer, filter->operands, !is_negated, depth + 1, is_pushed, error);
    chs_buffer_append_byte(writer->sql, '(');
    if (filter->op == CHSINK_AND || filter->op == CHSINK_OR) {
        bool is_conjunction = (filter->op == CHSINK_AND) != is_negated;
        if (filter->operand_count == 0) chs_buffer_printf(writer->sql, "%d", is_conjunction);
        for (size_t i = 0; *is_pushed && i < filter->operand_count; i++) {
            if (i > 0) chs_buffer_append_string(writer->sql, is_conjunction ? " AND " : " OR ");
            CHS_TRY(write_filter(writer, &filter->operands[i], is_negated, depth + 1, is_pushed,
                                 error));
        }
    } else {
        *is_pushed = write_leaf(writer, filter, is_negated);
    }
    chs_buffer_append_byte(writer->sql, ')');
    return CHSINK_OK;
}

chsink_status chsink_source_add_filter(chsink_source *source, const chsink_filter *filter,
                                       bool *is_pushed, chsink_error *error) {
    chs_buffer *sql = &source->conditions;
    size_t old_size = sql->size;
    filter_writer writer = {.source = source, .sql = sql};
    *is_pushed = false;
    chs_buffer_append_string(sql, " AND ");
    chsink_status status = write_filter(&writer, filter, false, 0, is_pushed, error);
    chs_buffer_free(&writer.cell);
    if (status == CHSINK_OK) status = chs_buffer_get_status(sql, error);
    *is_pushed = *is_pushed && status == CHSINK_OK && sql->size <= MAX_CONDITION_BYTES;
    if (!*is_pushed) {
        sql->size = old_size;
        sql->has_failed = false;
    }
    return status;
}
