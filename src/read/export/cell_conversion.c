#include "read/export/cell_conversion.h"

#include "base/string_list.h"
#include "format/native/codec.h"
#include "format/native/codecs/int64_batch.h"
#include "types/values/calendar.h"
#include "types/values/number.h"
#include "types/values/zone.h"

static bool store_number(const chs_field *field, const chsink_value *value, uint8_t *cell) {
    chs_int256 number;
    bool is_truncated = false;
    if (!chs_value_to_scaled(value, field->scale, &number, &is_truncated) ||
        !chs_int256_store(&number, field->width, field->is_signed, cell))
        return false;
    if (field->kind == CHSINK_DECIMAL) return chs_int256_fits_precision(&number, field->precision);
    return field->kind != CHSINK_BOOL || *cell <= 1;
}

static bool store_float(const chs_field *field, const chsink_value *value, uint8_t *cell) {
    bool is_float32 = field->width == sizeof(float);
    double number = 0;
    /* Widening keeps the exact value, whereas chs_value_to_float keeps the decimal text. */
    if (value->kind == CHSINK_FLOAT)
        number = value->as.float32;
    else if (!chs_value_to_float(value, is_float32, &number))
        return false;
    if (is_float32)
        memcpy(cell, &(float){(float)number}, sizeof(float));
    else
        memcpy(cell, &number, sizeof number);
    return true;
}

static bool store_time(const chs_field *field, const chsink_value *value, uint8_t *cell) {
    bool is_date = value->kind == CHSINK_DATE;
    int64_t seconds = is_date ? value->as.int64 * CHS_SECONDS_PER_DAY : value->as.time.seconds;
    int64_t nanos = is_date ? 0 : value->as.time.nanos;
    if (field->kind == CHSINK_DATETIME && !is_date && field->type->zone != NULL) {
        int64_t days = chs_floor_divide(seconds, CHS_SECONDS_PER_DAY);
        if (days < CHS_EPOCH_DAY_0001 || days >= CHS_EPOCH_DAY_10000) return false;
        seconds = chs_zone_utc_to_local(field->type->zone, seconds);
    }
    if (field->layout == CHS_LAYOUT_SECONDS_NANOS) {
        memcpy(cell, (int64_t[]){seconds, nanos}, 2 * sizeof(int64_t));
        return true;
    }
    __int128_t ticks = (__int128_t)seconds * chs_powers_of_ten[field->scale] +
                       nanos / chs_powers_of_ten[9 - field->scale];
    chs_store_integer(cell, field->width, (int64_t)ticks);
    if (chs_has_prefix(field->format, "tt")) return seconds >= 0 && seconds < CHS_SECONDS_PER_DAY;
    return ticks == (int64_t)ticks;
}

static bool convert_cell(const chs_field *field, const chs_column *column, size_t row,
                         uint8_t *cell) {
    const chs_type *type = column->type;
    chsink_bytes source = chs_column_get_cell(column, row);
    if (field->kind == CHSINK_BINARY) {
        if (source.size == field->width) memcpy(cell, source.data, source.size);
        return source.size == field->width;
    }
    uint8_t storage[CHS_CELL_VALUE_STORAGE_SIZE];
    chsink_value value =
        type->id == CHS_TYPE_ENUM
            ? (chsink_value){CHSINK_INT, .as.int64 = chs_load_cell_integer(type, source.data)}
            : chs_get_column_codec(type)->access.load_cell(type, source.data, storage);
    if (field->kind == CHSINK_UUID) {
        memcpy(cell, value.as.bytes.data, field->width);
        return true;
    }
    if (chs_kind_is_in(field->kind, CHS_FLOAT_KINDS)) return store_float(field, &value, cell);
    if (chs_kind_is_in(field->kind, CHS_TIME_KINDS)) return store_time(field, &value, cell);
    return store_number(field, &value, cell);
}

static inline __int128_t load_int128(const uint8_t *cell, size_t width, bool is_signed) {
    if (width == sizeof(__int128_t)) return CHS_LOAD(__int128_t, cell);
    int64_t number = chs_load_integer(cell, width, is_signed);
    return is_signed ? (__int128_t)number : (__int128_t)(uint64_t)number;
}

static inline void store_int128(uint8_t *cell, size_t width, __int128_t number) {
    if (width < sizeof number) {
        chs_store_integer(cell, width, (int64_t)number);
        return;
    }
    memcpy(cell, &number, sizeof number);
    if (width > sizeof number) memset(cell + sizeof number, number < 0 ? 0xff : 0, sizeof number);
}

/* Converts from `index` on, and returns the index of the first row that it does not apply to. */
static size_t multiply_cells(const chs_field *field, const chs_column *column,
                             chs_row_selection rows, size_t index, uint8_t *cells) {
    const chs_integer_conversion conversion = field->integer_conversion;
    const uint8_t *const source = column->data.data;
    const size_t source_width = column->type->width;
    const bool is_signed = column->type->is_signed;
    const size_t width = field->width;
    for (; index < rows.row_count; index++) {
        __int128_t number = load_int128(source + chs_get_selected_row(&rows, index) * source_width,
                                        source_width, is_signed);
        if (number < conversion.min || number > conversion.max) break;
        store_int128(cells + index * width, width, number * conversion.factor);
    }
    return index;
}

/* The most common case of multiply_cells. Returns false unless every row is in range. */
static inline bool widen_to_int64(const chs_field *field, const chs_column *column,
                                  size_t first_row, size_t row_count, size_t source_width,
                                  uint8_t *cells) {
    const uint8_t *const source = column->data.data + first_row * source_width;
    const bool is_signed = column->type->is_signed;
    const int64_t min = (int64_t)field->integer_conversion.min;
    const int64_t max = (int64_t)field->integer_conversion.max;
    const int64_t lowest = is_signed ? min : 0;
    bool is_in_range = true;
    for (size_t i = 0; i < row_count; i++) {
        int64_t number = chs_load_integer(source + i * source_width, source_width, is_signed);
        is_in_range &= (number >= lowest) & (number <= max);
        memcpy(cells + i * sizeof number, &number, sizeof number);
    }
    return is_in_range;
}

static bool try_widening(const chs_field *field, const chs_column *column,
                         const chs_row_selection *rows, uint8_t *cells) {
    if (field->integer_conversion.factor != 1 || field->width != sizeof(int64_t) ||
        !field->is_signed || rows->indexes != NULL)
        return false;
    /* A constant width lets the compiler specialize the loop. */
    switch (column->type->width) {
    case 1: return widen_to_int64(field, column, rows->first_row, rows->row_count, 1, cells);
    case 2: return widen_to_int64(field, column, rows->first_row, rows->row_count, 2, cells);
    case 4: return widen_to_int64(field, column, rows->first_row, rows->row_count, 4, cells);
    case 8: return widen_to_int64(field, column, rows->first_row, rows->row_count, 8, cells);
    default: return false;
    }
}

size_t chs_convert_cells(const chs_field *field, const chs_column *column,
                         const chs_row_selection *rows, uint8_t *cells) {
    size_t width = field->width;
    if (field->has_same_cells && rows->indexes == NULL) {
        memcpy(cells, column->data.data + rows->first_row * width, rows->row_count * width);
        return rows->row_count;
    }
    if (try_widening(field, column, rows, cells)) return rows->row_count;
    for (size_t i = 0; i < rows->row_count; i++) {
        if (field->integer_conversion.is_applicable)
            i = multiply_cells(field, column, *rows, i, cells);
        if (i == rows->row_count) break;
        if (chs_is_selected_row_null(rows, i))
            memset(cells + i * width, 0, width);
        else if (!convert_cell(field, column, chs_get_selected_row(rows, i), cells + i * width))
            return i;
    }
    return rows->row_count;
}
