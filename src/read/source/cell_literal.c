#include "read/source/cell_literal.h"

#include <inttypes.h>

#include "base/backslash.h"
#include "format/native/codec.h"
#include "format/native/codecs/int64_batch.h"
#include "types/values/calendar.h"
#include "types/values/number.h"

bool chs_get_scalar_cell(const chs_column *column, size_t row, chsink_bytes *cell) {
    if (column->type->id == CHS_TYPE_LOW_CARDINALITY) {
        row = CHS_LOAD(uint32_t, column->data.data + row * sizeof(uint32_t));
        if (row == 0 && chs_type_is_nullable(column->type)) return false;
        column = column->children;
    } else if (column->type->id == CHS_TYPE_NULLABLE) {
        if (column->data.data[row] != 0) return false;
        column = column->children;
    }
    *cell = chs_column_get_cell(column, row);
    return true;
}

unsigned chs_get_storage_precision(const chs_type *decimal) {
    return decimal->width <= 8 ? 9 * (unsigned)decimal->width / 4
                               : 38 * (unsigned)decimal->width / 16;
}

bool chs_has_plain_literals(const chs_type *type) {
    switch (type->id) {
    case CHS_TYPE_INT: return type->width <= sizeof(int64_t);
    case CHS_TYPE_DATE: return type->width == sizeof(uint16_t);
    case CHS_TYPE_DATETIME: return type->width == sizeof(uint32_t);
    case CHS_TYPE_BOOL:
    case CHS_TYPE_ENUM:
    case CHS_TYPE_STRING:
    case CHS_TYPE_UUID: return true;
    default: return false;
    }
}

static void append_string(chsink_bytes text, chs_buffer *sql) {
    chs_buffer_append_byte(sql, '\'');
    /* A NUL byte is escaped too, since it ends the query for some proxies and embedded servers. */
    for (const uint8_t *zero = NULL;
         text.size > 0 && (zero = memchr(text.data, 0, text.size)) != NULL;) {
        size_t size = (size_t)(zero - (const uint8_t *)text.data);
        chs_append_escaped(sql, (chsink_bytes){text.data, size}, "'\\");
        chs_buffer_append_string(sql, "\\0");
        text = (chsink_bytes){zero + 1, text.size - size - 1};
    }
    chs_append_escaped(sql, text, "'\\");
    chs_buffer_append_byte(sql, '\'');
}

/* The text of these types needs no escapes. */
static void append_quoted_text(const chs_type *type, chsink_bytes cell, chs_buffer *sql) {
    uint8_t storage[CHS_CELL_VALUE_STORAGE_SIZE];
    chsink_value value = chs_get_column_codec(type)->access.load_cell(type, cell.data, storage);
    chs_buffer_append_byte(sql, '\'');
    chs_format_value(sql, &value);
    chs_buffer_append_byte(sql, '\'');
}

static void append_cast(const chs_type *type, chsink_bytes cell, chs_buffer *sql) {
    chs_buffer_append_string(sql, "CAST(");
    append_quoted_text(type, cell, sql);
    if (type->id == CHS_TYPE_DECIMAL)
        chs_buffer_printf(sql, ",'Decimal(%u,%u)')", chs_get_storage_precision(type), type->scale);
    else if (type->id == CHS_TYPE_TIME && type->width == sizeof(int64_t))
        chs_buffer_printf(sql, ",'Time64(%u)')", type->scale);
    else if (type->id == CHS_TYPE_TIME)
        chs_buffer_append_string(sql, ",'Time')");
    else if (type->id == CHS_TYPE_IP)
        chs_buffer_printf(sql, ",'IPv%d')", type->width == 4 ? 4 : 6);
    else
        chs_buffer_printf(sql, ",'%sInt%zu')", type->is_signed ? "" : "U", 8 * type->width);
}

void chs_append_cell_literal(const chs_type *type, chsink_bytes cell, chs_buffer *sql) {
    if (type->id == CHS_TYPE_STRING) {
        append_string(cell, sql);
    } else if (type->id == CHS_TYPE_FIXED_STRING) {
        chs_buffer_append_string(sql, "toFixedString(");
        append_string(cell, sql);
        chs_buffer_printf(sql, ",%zu)", type->width);
    } else if (type->id == CHS_TYPE_UUID ||
               (type->id == CHS_TYPE_DATE && chs_has_plain_literals(type))) {
        append_quoted_text(type, cell, sql);
    } else if (type->id == CHS_TYPE_FLOAT) {
        /* The server does not parse every decimal text to the nearest float. */
        chs_buffer_printf(sql, "reinterpretAsFloat%zu(toUInt%zu(%" PRIu64 "))", 8 * type->width,
                          8 * type->width, (uint64_t)chs_load_cell_integer(type, cell.data));
    } else if (type->id == CHS_TYPE_DATE) {
        /* Text would be clamped to the years 1900 to 2299. */
        chs_buffer_printf(sql, "plus(toDate32('1970-01-01'),toInt32(%" PRId64 "))",
                          chs_load_cell_integer(type, cell.data));
    } else if (type->id == CHS_TYPE_DATETIME && !chs_has_plain_literals(type)) {
        chs_buffer_printf(sql, "reinterpret(toInt64(%" PRId64 "),'DateTime64(%u)')",
                          chs_load_cell_integer(type, cell.data), type->scale);
    } else if (!chs_has_plain_literals(type)) {
        append_cast(type, cell, sql);
    } else if (type->is_signed) {
        chs_buffer_printf(sql, "%" PRId64, chs_load_cell_integer(type, cell.data));
    } else {
        chs_buffer_printf(sql, "%" PRIu64, (uint64_t)chs_load_cell_integer(type, cell.data));
    }
}

/*
 * For a key such as toDate(t), 24.8 and 25.8 apply the function to the literal. Outside the range
 * of Date and DateTime the result wraps around, and they skip matching rows.
 */
static bool can_wrap_in_index(const chs_type *type, chsink_bytes cell) {
    enum { EPOCH_DAY_1971 = 365, EPOCH_DAY_2105 = 49308 };
    if ((type->id != CHS_TYPE_DATE && type->id != CHS_TYPE_DATETIME) ||
        chs_has_plain_literals(type))
        return false;
    int64_t days = chs_load_cell_integer(type, cell.data);
    if (type->id == CHS_TYPE_DATETIME) days /= chs_powers_of_ten[type->scale] * CHS_SECONDS_PER_DAY;
    return days < EPOCH_DAY_1971 || days >= EPOCH_DAY_2105;
}

void chs_append_range_literal(const chs_type *type, chsink_bytes cell, chs_buffer *sql) {
    bool is_hidden = can_wrap_in_index(type, cell);
    if (is_hidden) chs_buffer_append_string(sql, "identity(materialize(");
    chs_append_cell_literal(type, cell, sql);
    if (is_hidden) chs_buffer_append_string(sql, "))");
}
