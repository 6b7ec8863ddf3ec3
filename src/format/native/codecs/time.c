/*
 * Codecs of the date and time types. Native layout, with no prefix, for each row:
 *   Date         UInt16: days since 1970-01-01
 *   Date32       Int32: days since 1970-01-01
 *   DateTime     UInt32: seconds since the Unix epoch
 *   DateTime64   Int64: ticks of 10^-scale seconds since the Unix epoch
 *   Time         Int32: seconds
 *   Time64       Int64: ticks of 10^-scale seconds
 * An integer input is stored as that count of days or ticks.
 */
#include "format/native/codecs/int64_batch.h"
#include "types/values/calendar.h"
#include "types/values/zone.h"

/* Prevents overflow in the arithmetic on `seconds`. Every type's range is within these bounds. */
static bool is_in_calendar_range(int64_t seconds) {
    return seconds > (CHS_EPOCH_DAY_0001 - 2) * (int64_t)CHS_SECONDS_PER_DAY &&
           seconds < (CHS_EPOCH_DAY_10000 + 2) * (int64_t)CHS_SECONDS_PER_DAY;
}

/*
 * Truncates the fraction as the server does for text: downward, but toward zero for a negative
 * Time.
 */
static inline bool convert_time_to_ticks(const chs_type *type, chsink_kind kind, int64_t seconds,
                                         uint32_t nanos, int64_t *ticks) {
    if (!is_in_calendar_range(seconds)) return false;
    if (type->id == CHS_TYPE_DATE) {
        if (kind == CHSINK_INSTANT) seconds = chs_zone_utc_to_local(type->zone, seconds);
        *ticks = chs_floor_divide(seconds, CHS_SECONDS_PER_DAY);
        return true;
    }
    if (kind == CHSINK_DATETIME && type->zone != NULL) {
        if (seconds < CHS_EPOCH_SECOND_1900) return false; /* Zone rules start in 1900. */
        seconds = chs_zone_local_to_utc(type->zone, seconds);
    }
    uint64_t ticks_per_second = (uint64_t)chs_powers_of_ten[type->scale];
    uint64_t rounding_nanos = kind == CHSINK_TIME && seconds < 0 ? CHS_NANOS_PER_SECOND - 1 : 0;
    __int128_t exact_ticks = (__int128_t)seconds * (int64_t)ticks_per_second +
                             (nanos * ticks_per_second + rounding_nanos) / CHS_NANOS_PER_SECOND;
    *ticks = (int64_t)exact_ticks;
    return *ticks == exact_ticks;
}

static bool convert_to_ticks(const chs_type *type, const chsink_value *value, int64_t *ticks) {
    if (chs_kind_is_in(value->kind, CHS_TIME_KINDS))
        return convert_time_to_ticks(type, value->kind, value->as.time.seconds,
                                     (uint32_t)value->as.time.nanos, ticks);
    if (value->kind != CHSINK_DATE) return chs_value_get_int64(value, ticks);
    int64_t midnight_seconds = 0;
    return !__builtin_mul_overflow(value->as.int64, CHS_SECONDS_PER_DAY, &midnight_seconds) &&
           convert_time_to_ticks(type, CHSINK_DATETIME, midnight_seconds, 0, ticks);
}

static bool convert_value(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    chsink_value parsed;
    if (value->kind == CHSINK_STRING) {
        if (!(type->id == CHS_TYPE_TIME ? chs_parse_time : chs_parse_datetime)(value->as.bytes,
                                                                               &parsed))
            return false;
        value = &parsed;
    }
    int64_t ticks = 0;
    return convert_to_ticks(type, value, &ticks) && chs_store_integer_checked(type, ticks, cell);
}

static bool load_seconds_nanos(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                               size_t row_count, int64_t *ticks) {
    const chs_type local_type = *type;
    const chsink_kind kind = view->kind;
    const uint8_t *input = view->values + first_row * view->width;
    for (size_t i = 0; i < row_count; i++, input += 2 * sizeof(int64_t)) {
        uint64_t nanos = CHS_LOAD(uint64_t, input + sizeof(int64_t));
        if (nanos >= CHS_NANOS_PER_SECOND ||
            !convert_time_to_ticks(&local_type, kind, CHS_LOAD(int64_t, input), (uint32_t)nanos,
                                   &ticks[i]))
            return false;
    }
    return true;
}

static bool load_ticks(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                       size_t row_count, int64_t *ticks) {
    if (!chs_load_int64_batch(type, view, first_row, row_count, ticks)) return false;
    if (!chs_kind_is_in(view->kind, CHS_TIME_KINDS))
        return view->kind != CHSINK_DATE || type->id == CHS_TYPE_DATE;
    if (type->id != CHS_TYPE_DATE && (unsigned)view->scale == type->scale &&
        (view->kind != CHSINK_DATETIME || type->zone == NULL))
        return true;
    for (size_t i = 0; i < row_count; i++) {
        chsink_value time = chs_ticks_to_value(view->kind, ticks[i], (unsigned)view->scale);
        if (!convert_to_ticks(type, &time, &ticks[i])) return false;
    }
    return true;
}

static bool load_strings(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                         size_t row_count, int64_t *ticks) {
    for (size_t i = 0; i < row_count; i++) {
        chsink_value parsed = {CHSINK_INT, .as.int64 = 0};
        if ((chs_arrow_is_present(view, first_row + i) &&
             !chs_parse_datetime(chs_arrow_get_bytes(view, first_row + i), &parsed)) ||
            !convert_to_ticks(type, &parsed, &ticks[i]))
            return false;
    }
    return true;
}

static bool convert_arrow(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    chs_int64_loader load =
        view->layout == CHS_LAYOUT_SECONDS_NANOS ? load_seconds_nanos : load_ticks;
    if (view->layout == CHS_LAYOUT_BYTES && type->id != CHS_TYPE_TIME) load = load_strings;
    return chs_convert_int64_batch(type, view, first_row, row_count, load, type->min, type->max,
                                   cells);
}

static chsink_value load_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    (void)storage;
    int64_t ticks = chs_load_cell_integer(type, cell);
    if (type->id == CHS_TYPE_DATE) return (chsink_value){CHSINK_DATE, .as.int64 = ticks};
    return chs_ticks_to_value(type->id == CHS_TYPE_TIME ? CHSINK_TIME : CHSINK_INSTANT, ticks,
                              type->scale);
}

/* clang-format off */
#define TIME_CODEC(natural_set, converted_set) { \
    .codec_class = CHS_FIXED_WIDTH_CODEC, \
    .append.natural_kinds = (natural_set), \
    .append.convertible_kinds = (converted_set) | CHS_INTEGER_KINDS | CHS_KIND(STRING), \
    .append.convert_value = convert_value, \
    .append.convert_arrow = convert_arrow, \
    .access.load_cell = load_cell, \
}
/* clang-format on */

const chs_column_codec chs_date_codec =
    TIME_CODEC(CHS_KIND(DATE), CHS_KIND(INSTANT) | CHS_KIND(DATETIME));
const chs_column_codec chs_datetime_codec =
    TIME_CODEC(CHS_KIND(INSTANT) | CHS_KIND(DATETIME), CHS_KIND(DATE));
const chs_column_codec chs_time_codec = TIME_CODEC(CHS_KIND(TIME), 0);
