#include "write/encode/negation.h"

/* Two's complement, little-endian. */
static void negate_integer(uint8_t *cell, size_t width) {
    if (width == sizeof(uint64_t)) {
        uint64_t value = 0 - CHS_LOAD(uint64_t, cell);
        memcpy(cell, &value, sizeof value);
        return;
    }
    unsigned carry = 1;
    for (size_t i = 0; i < width; i++) {
        carry += (uint8_t)~cell[i];
        cell[i] = (uint8_t)carry;
        carry >>= 8;
    }
}

/* Returns false for NaN and infinity, which no value cancels. */
static bool negate_float(uint8_t *cell, size_t width) {
    unsigned exponent_mask = width == sizeof(double) ? 0x7FF0 : 0x7F80;
    cell[width - 1] ^= 0x80;
    return (CHS_LOAD(uint16_t, cell + width - 2) & exponent_mask) != exponent_mask;
}

static size_t get_start_offset(const chs_column *array, size_t row) {
    return row > 0 ? CHS_LOAD(uint64_t, array->data.data + (row - 1) * sizeof(uint64_t)) : 0;
}

/* The first child of a Map, and of the Tuple of a sumMap, holds keys. */
static bool negate_rows(chs_column *column, size_t first_row, size_t end_row) {
    const chs_type *type = column->type;
    bool is_finite = true;
    if (column->child_count == 0) {
        for (size_t row = first_row; row < end_row; row++) {
            uint8_t *cell = column->data.data + row * type->width;
            if (type->id == CHS_TYPE_FLOAT)
                is_finite &= negate_float(cell, type->width);
            else
                negate_integer(cell, type->width);
        }
        return is_finite;
    }
    if (type->id == CHS_TYPE_ARRAY || type->id == CHS_TYPE_MAP) {
        first_row = get_start_offset(column, first_row);
        end_row = get_start_offset(column, end_row);
    }
    for (size_t i = type->id == CHS_TYPE_MAP || type->id == CHS_TYPE_TUPLE; i < column->child_count;
         i++)
        is_finite &= negate_rows(&column->children[i], first_row, end_row);
    return is_finite;
}

static bool reject_retraction(chs_bound_input *input, const chs_schema_column *schema_column,
                              const chs_column *column, size_t row, const char *reason) {
    chsink_value value = {.kind = CHSINK_NULL};
    for (size_t i = 0; column != NULL && i < input->binding.target_count; i++) {
        const chs_binding_target *target = &input->binding.targets[i];
        if (target->kind == CHS_TARGET_COLUMN && target->columns[0] == schema_column &&
            !chs_input_fields_get_value(&input->fields, target->field_index, row,
                                        &input->context.arena, &value))
            return chs_append_fail(&input->context, CHS_APPEND_NO_MEMORY);
    }
    return chs_append_reject_value(&input->context, schema_column->type, &value, reason);
}

bool chs_negate_retractions(chs_bound_input *input, const chs_schema_column *schema_column,
                            chs_column *column, size_t first_row, size_t row_count) {
    bool has_default = chs_has_nonzero_default(schema_column);
    /* The column's type differs if the server replaces each NULL with the DEFAULT. */
    bool is_null_default = has_default && column != NULL && column->type->id == CHS_TYPE_NULLABLE &&
                           schema_column->type->id != CHS_TYPE_NULLABLE;
    if (column != NULL && column->data.has_failed)
        return chs_append_fail(&input->context, CHS_APPEND_NO_MEMORY);
    for (size_t i = 0; i < row_count; i++) {
        if (!chs_bound_input_is_delete(input, first_row + i)) continue;
        size_t row = column != NULL ? column->row_count - row_count + i : 0;
        if (column == NULL ? has_default : is_null_default && column->data.data[row] != 0)
            return reject_retraction(input, schema_column, column, first_row + i,
                                     "A retraction must carry the old value, because the sink "
                                     "cannot negate the column's DEFAULT.");
        if (column != NULL && !negate_rows(column, row, row + 1))
            return reject_retraction(input, schema_column, column, first_row + i,
                                     "A sum cannot retract NaN or infinity.");
    }
    return true;
}
