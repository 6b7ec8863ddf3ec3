#include "metadata/flink_type.h"

enum { MAX_PRECISION = 38, UINT64_DIGITS = 20, MAX_TIME_SCALE = 3 };

/*
 * Unused digits are split between both sides of the point, so that an overflow reaches the sink
 * instead of becoming NULL, and a long fraction instead of being rounded. Any BIGINT still fits.
 */
static void append_decimal(unsigned precision, unsigned scale, chs_buffer *out) {
    if (precision > MAX_PRECISION) {
        chs_buffer_append_string(out, "STRING");
        return;
    }
    unsigned widened_scale = scale + (MAX_PRECISION - precision) / 2;
    if (widened_scale > MAX_PRECISION - UINT64_DIGITS)
        widened_scale = MAX_PRECISION - UINT64_DIGITS;
    chs_buffer_printf(out, "DECIMAL(%d, %u)", MAX_PRECISION,
                      widened_scale > scale ? widened_scale : scale);
}

static void append_field_name(const chs_type *tuple, size_t index, chs_buffer *out) {
    if (tuple->field_names == NULL) {
        chs_buffer_printf(out, "f%zu ", index);
        return;
    }
    chs_buffer_append_byte(out, '`');
    for (const char *cursor = tuple->field_names[index]; *cursor != '\0'; cursor++) {
        if (*cursor == '`') chs_buffer_append_byte(out, '`');
        chs_buffer_append_byte(out, (uint8_t)*cursor);
    }
    chs_buffer_append_string(out, "` ");
}

static void append_composite(const char *name, const chs_type *type, chs_buffer *out) {
    chs_buffer_printf(out, "%s<", name);
    for (size_t i = 0; i < type->child_count; i++) {
        if (i > 0) chs_buffer_append_string(out, ", ");
        if (type->id == CHS_TYPE_TUPLE) append_field_name(type, i, out);
        chs_append_flink_type(&type->children[i], out);
    }
    chs_buffer_append_byte(out, '>');
}

static const char *get_scalar_type_name(const chs_type *type) {
    switch (type->id) {
    case CHS_TYPE_INT: return type->width <= 8 ? "BIGINT" : "STRING";
    case CHS_TYPE_FLOAT: return "DOUBLE";
    case CHS_TYPE_BOOL: return "BOOLEAN";
    case CHS_TYPE_DATE: return "DATE";
    /* A cast to TIMESTAMP would drop an instant's zone, and the sink would store another one. */
    case CHS_TYPE_DATETIME: return "TIMESTAMP_LTZ(9)";
    case CHS_TYPE_TIME: return type->scale <= MAX_TIME_SCALE ? "TIME(3)" : "STRING";
    default: return "STRING";
    }
}

void chs_append_flink_type(const chs_type *type, chs_buffer *out) {
    type = chs_type_unwrap(type);
    if (type->id == CHS_TYPE_ARRAY)
        append_composite("ARRAY", type, out);
    else if (type->id == CHS_TYPE_MAP)
        append_composite("MAP", type, out);
    else if (type->id == CHS_TYPE_TUPLE)
        append_composite("ROW", type, out);
    else if (type->id == CHS_TYPE_DECIMAL)
        append_decimal(type->precision, type->scale, out);
    else if (type->id == CHS_TYPE_INT && type->width == 8 && !type->is_signed)
        append_decimal(UINT64_DIGITS, 0, out);
    else
        chs_buffer_append_string(out, get_scalar_type_name(type));
}
