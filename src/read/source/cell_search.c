#include "read/source/cell_search.h"

#include "format/native/codec.h"
#include "format/native/codecs/int64_batch.h"
#include "read/source/cell_literal.h"
#include "types/values/calendar.h"
#include "types/values/number.h"
#include "types/values/zone.h"

#define EXACT_NUMBER_KINDS (CHS_INTEGER_KINDS | CHS_KIND(DECIMAL) | CHS_KIND(BOOL))

/* Beyond any offset, and closer than two transitions of one time zone. */
enum { TRANSITION_DISTANCE_SECONDS = 2 * CHS_SECONDS_PER_DAY };

static chs_cell_position get_outside_position(bool is_negative) {
    return is_negative ? CHS_BELOW_ALL_CELLS : CHS_ABOVE_ALL_CELLS;
}

static bool is_negative_decimal(const chsink_value *value) {
    chsink_bytes unscaled = value->as.decimal.unscaled;
    return unscaled.size > 0 && ((const uint8_t *)unscaled.data)[unscaled.size - 1] >= 0x80;
}

static chs_cell_position find_number(const chs_type *type, const chsink_value *value,
                                     uint8_t *cell) {
    chs_int256 number;
    bool is_truncated = false;
    if (type->id == CHS_TYPE_FLOAT || !chs_kind_is_in(value->kind, EXACT_NUMBER_KINDS) ||
        !chs_value_to_scaled(value, type->scale, &number, &is_truncated))
        return CHS_NOT_COMPARABLE;
    if (!chs_int256_store(&number, type->width, type->is_signed, cell) ||
        (type->id == CHS_TYPE_BOOL && *cell > 1) ||
        (type->id == CHS_TYPE_DECIMAL &&
         !chs_int256_fits_precision(&number, chs_get_storage_precision(type))))
        return get_outside_position(number.is_negative);
    /* The server rejects a number that an Enum lacks. */
    if (type->id == CHS_TYPE_ENUM &&
        chs_enum_find_by_number(type, chs_load_cell_integer(type, cell)) == NULL)
        return CHS_EQUAL_TO_NO_CELL;
    if (!is_truncated) return CHS_AT_CELL;
    return is_negative_decimal(value) ? CHS_JUST_BELOW_CELL : CHS_JUST_ABOVE_CELL;
}

static chs_cell_position find_float(const chs_field *field, const chsink_value *value,
                                    uint8_t *cell) {
    const chs_type *type = field->type;
    if (type->id != CHS_TYPE_FLOAT || type->width < sizeof(float) || type->width > field->width ||
        !chs_kind_is_in(value->kind, CHS_FLOAT_KINDS))
        return CHS_NOT_COMPARABLE;
    double number = value->kind == CHSINK_FLOAT ? value->as.float32 : value->as.float64;
    if (type->width == sizeof number) {
        memcpy(cell, &number, sizeof number);
        return CHS_AT_CELL;
    }
    if (isfinite(number) && (fabs(number) > FLT_MAX || (float)number != number))
        return CHS_EQUAL_TO_NO_CELL;
    memcpy(cell, &(float){(float)number}, sizeof(float));
    return CHS_AT_CELL;
}

static chs_cell_position store_ticks(const chs_type *type, __int128_t ticks, bool is_truncated,
                                     uint8_t *cell) {
    chs_store_integer(cell, type->width, (int64_t)ticks);
    if (chs_load_cell_integer(type, cell) != ticks ||
        (type->id == CHS_TYPE_TIME && (ticks < type->min || ticks > type->max)))
        return get_outside_position(ticks < 0);
    return is_truncated ? CHS_JUST_ABOVE_CELL : CHS_AT_CELL;
}

/* The candidates are the instants under the offsets before and after a nearby transition. */
static bool find_instant(const chs_zone *zone, size_t candidate_index, int64_t *seconds) {
    int64_t local_seconds = *seconds;
    int64_t instants[CHS_MAX_CELL_CANDIDATES];
    for (size_t i = 0; i < CHS_MAX_CELL_CANDIDATES; i++) {
        int64_t probe = local_seconds + (i == 0 ? -1 : 1) * (int64_t)TRANSITION_DISTANCE_SECONDS;
        instants[i] = local_seconds - (chs_zone_utc_to_local(zone, probe) - probe);
    }
    *seconds = instants[candidate_index];
    return (candidate_index == 0 || instants[0] != instants[1]) &&
           chs_zone_utc_to_local(zone, *seconds) == local_seconds;
}

static bool is_zoned(const chs_field *field) {
    return field->kind == CHSINK_DATETIME && field->type->id == CHS_TYPE_DATETIME &&
           field->type->zone != NULL;
}

static chs_cell_position find_time(const chs_field *field, const chsink_value *value,
                                   size_t candidate_index, uint8_t *cell) {
    const chs_type *type = field->type;
    if (value->kind != field->kind) return CHS_NOT_COMPARABLE;
    if (value->kind == CHSINK_DATE) return store_ticks(type, value->as.int64, false, cell);
    int64_t seconds = value->as.time.seconds;
    int64_t nanos = value->as.time.nanos;
    int64_t days = chs_floor_divide(seconds, CHS_SECONDS_PER_DAY);
    if (type->id == CHS_TYPE_DATE)
        return store_ticks(type, days, seconds % CHS_SECONDS_PER_DAY != 0 || nanos != 0, cell);
    if (is_zoned(field) && (days < CHS_EPOCH_DAY_0001 || days >= CHS_EPOCH_DAY_10000 ||
                            !find_instant(type->zone, candidate_index, &seconds)))
        return CHS_EQUAL_TO_NO_CELL;
    int64_t nanos_per_tick = chs_powers_of_ten[9 - type->scale];
    return store_ticks(
        type, (__int128_t)seconds * chs_powers_of_ten[type->scale] + nanos / nanos_per_tick,
        nanos % nanos_per_tick != 0, cell);
}

/* Parsing accepts several spellings, but only the one that the field presents is equal. */
static chs_cell_position find_by_round_trip(const chs_field *field, const chsink_value *value,
                                            chs_buffer *cell) {
    const chs_type *type = field->type;
    if (type->id == CHS_TYPE_FLOAT) return CHS_NOT_COMPARABLE;
    if (!chs_convert_to_cell(type, value, cell->data)) return CHS_EQUAL_TO_NO_CELL;
    uint8_t storage[CHS_CELL_VALUE_STORAGE_SIZE];
    chsink_value loaded = chs_get_column_codec(type)->access.load_cell(type, cell->data, storage);
    chs_buffer text = {0};
    if (field->kind == CHSINK_STRING) chs_format_value(&text, &loaded);
    chsink_bytes actual =
        field->kind == CHSINK_STRING ? chs_buffer_get_bytes(&text) : loaded.as.bytes;
    bool is_equal =
        actual.size == value->as.bytes.size &&
        (actual.size == 0 || memcmp(actual.data, value->as.bytes.data, actual.size) == 0);
    cell->has_failed |= text.has_failed;
    chs_buffer_free(&text);
    return is_equal ? CHS_AT_CELL : CHS_EQUAL_TO_NO_CELL;
}

static bool is_lossless(const chs_field *field) {
    if (!chs_type_is_scalar(field->type) || field->kind == CHSINK_JSON) return false;
    return field->kind == CHSINK_STRING || field->layout == CHS_LAYOUT_SECONDS_NANOS ||
           field->scale >= field->type->scale;
}

chs_cell_position chs_find_cell(const chs_field *field, const chsink_value *value,
                                size_t candidate_index, chs_buffer *cell) {
    const chs_type *type = field->type;
    chs_buffer_clear(cell);
    if (candidate_index > 0 && !is_zoned(field)) return CHS_EQUAL_TO_NO_CELL;
    if (!is_lossless(field) || !chs_value_is_valid(value) || !chs_buffer_reserve(cell, type->width))
        return CHS_NOT_COMPARABLE;
    if (field->kind == CHSINK_BINARY || type->id == CHS_TYPE_STRING) {
        if (value->kind != field->kind) return CHS_NOT_COMPARABLE;
        chs_buffer_append(cell, value->as.bytes.data, value->as.bytes.size);
        return type->id == CHS_TYPE_STRING || cell->size == type->width ? CHS_AT_CELL
                                                                        : CHS_EQUAL_TO_NO_CELL;
    }
    cell->size = type->width;
    if (chs_kind_is_in(field->kind, EXACT_NUMBER_KINDS))
        return find_number(type, value, cell->data);
    if (chs_kind_is_in(field->kind, CHS_FLOAT_KINDS)) return find_float(field, value, cell->data);
    if (chs_kind_is_in(field->kind, CHS_TIME_KINDS | CHS_KIND(DATE)))
        return find_time(field, value, candidate_index, cell->data);
    return value->kind == field->kind ? find_by_round_trip(field, value, cell) : CHS_NOT_COMPARABLE;
}

bool chs_has_same_order(const chs_field *field, const chsink_value *value) {
    if (field->kind != CHSINK_STRING)
        return chs_kind_is_in(field->kind, EXACT_NUMBER_KINDS | CHS_TIME_KINDS | CHS_KIND(DATE));
    if (field->type->id != CHS_TYPE_STRING || value->kind != CHSINK_STRING) return false;
    /* Flink compares UTF-8 bytes or UTF-16 units. They differ only from U+E000 on. */
    const uint8_t *bytes = value->as.bytes.data;
    for (size_t i = 0; i < value->as.bytes.size; i++)
        if (bytes[i] >= 0xee) return false;
    return true;
}
