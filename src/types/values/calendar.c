#include "types/values/calendar.h"

#include <inttypes.h>

enum { DAYS_PER_ERA = 146097, EPOCH_DAY_0000_MARCH = -719468 };

const int64_t chs_powers_of_ten[19] = {1,
                                       10,
                                       100,
                                       1000,
                                       10000,
                                       100000,
                                       1000000,
                                       10000000,
                                       100000000,
                                       1000000000,
                                       10000000000,
                                       100000000000,
                                       1000000000000,
                                       10000000000000,
                                       100000000000000,
                                       1000000000000000,
                                       10000000000000000,
                                       100000000000000000,
                                       1000000000000000000};

/* Here a year starts in March, which puts the leap day last. An era is 400 years. */
static int64_t count_days_before_year(int64_t year_of_era) {
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + year_of_era / 400;
}

static unsigned count_days_before_month(unsigned months_since_march) {
    return (153 * months_since_march + 2) / 5;
}

int64_t chs_date_to_epoch_days(chs_date date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t era = chs_floor_divide(year, 400);
    return EPOCH_DAY_0000_MARCH + era * DAYS_PER_ERA + count_days_before_year(year - era * 400) +
           count_days_before_month((date.month + 9) % 12) + date.day - 1;
}

chs_date chs_epoch_days_to_date(int64_t days) {
    int64_t era = days / DAYS_PER_ERA - 1;
    int64_t day_of_era = days % DAYS_PER_ERA + DAYS_PER_ERA - EPOCH_DAY_0000_MARCH;
    era += day_of_era / DAYS_PER_ERA;
    day_of_era %= DAYS_PER_ERA;
    int64_t year = day_of_era / 365;
    if (count_days_before_year(year) > day_of_era) year--;
    unsigned day = (unsigned)(day_of_era - count_days_before_year(year));
    unsigned month = (5 * day + 2) / 153;
    return (chs_date){era * 400 + year + (month >= 10), (month + 2) % 12 + 1,
                      day - count_days_before_month(month) + 1};
}

void chs_scale_range_to_ticks(unsigned scale, int64_t *min, int64_t *max) {
    bool is_symmetric = *min == -*max;
    if (__builtin_mul_overflow(*min, chs_powers_of_ten[scale], min)) *min = INT64_MIN;
    *max = __builtin_mul_overflow(*max + 1, chs_powers_of_ten[scale], max) ? INT64_MAX : *max - 1;
    if (is_symmetric) *min = -*max;
}

chsink_value chs_ticks_to_value(chsink_kind kind, int64_t ticks, unsigned scale) {
    int64_t ticks_per_second = chs_powers_of_ten[scale];
    int64_t fraction = ticks % ticks_per_second;
    if (fraction < 0) fraction += ticks_per_second;
    return (chsink_value){kind, .as.time = {chs_floor_divide(ticks, ticks_per_second),
                                            (int32_t)(fraction * chs_powers_of_ten[9 - scale])}};
}

typedef struct text_scanner {
    const char *cursor;
    size_t remaining_bytes;
} text_scanner;

static inline bool consume_symbol(text_scanner *scanner, char symbol) {
    if (scanner->remaining_bytes == 0 || *scanner->cursor != symbol) return false;
    scanner->cursor++;
    scanner->remaining_bytes--;
    return true;
}

static inline bool consume_digits(text_scanner *scanner, size_t digit_count, unsigned max,
                                  unsigned *value) {
    if (scanner->remaining_bytes < digit_count) return false;
    unsigned number = 0;
    for (size_t i = 0; i < digit_count; i++) {
        unsigned digit = (unsigned)(scanner->cursor[i] - '0');
        if (digit > 9) return false;
        number = number * 10 + digit;
    }
    scanner->cursor += digit_count;
    scanner->remaining_bytes -= digit_count;
    *value = number;
    return number <= max;
}

static inline bool consume_date(text_scanner *scanner, int64_t *days) {
    static const uint8_t max_month_days[13] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    unsigned year = 0;
    unsigned month = 0;
    unsigned day = 0;
    if (!(consume_digits(scanner, 4, 9999, &year) && consume_symbol(scanner, '-') &&
          consume_digits(scanner, 2, 12, &month) && consume_symbol(scanner, '-') &&
          consume_digits(scanner, 2, max_month_days[month], &day) && day > 0))
        return false;
    if (month == 2 && day == 29 && (year % 4 != 0 || (year % 100 == 0 && year % 400 != 0)))
        return false;
    *days = chs_date_to_epoch_days((chs_date){year, month, day});
    return true;
}

/* Parses ss[.fraction]. Digits beyond nanoseconds are truncated. */
static inline bool consume_seconds(text_scanner *scanner, chsink_value *value) {
    unsigned number = 0;
    if (!consume_digits(scanner, 2, 59, &number)) return false;
    value->as.time.seconds += number;
    if (!consume_symbol(scanner, '.')) return true;
    unsigned digit_count = 0;
    for (; consume_digits(scanner, 1, 9, &number); digit_count++)
        if (digit_count < 9)
            value->as.time.nanos += (int32_t)(number * chs_powers_of_ten[8 - digit_count]);
    return digit_count > 0;
}

static bool consume_utc_offset(text_scanner *scanner, int64_t *seconds) {
    if (consume_symbol(scanner, 'Z')) return true;
    bool is_negative = consume_symbol(scanner, '-');
    unsigned hours = 0;
    unsigned minutes = 0;
    if (!(is_negative || consume_symbol(scanner, '+')) || !consume_digits(scanner, 2, 23, &hours))
        return false;
    if ((consume_symbol(scanner, ':') || scanner->remaining_bytes > 0) &&
        !consume_digits(scanner, 2, 59, &minutes))
        return false;
    int64_t offset = hours * 3600 + minutes * 60;
    *seconds += is_negative ? offset : -offset;
    return true;
}

bool chs_parse_date(chsink_bytes text, int64_t *days) {
    text_scanner scanner = {text.data, text.size};
    return consume_date(&scanner, days) && scanner.remaining_bytes == 0;
}

bool chs_parse_datetime(chsink_bytes text, chsink_value *value) {
    text_scanner scanner = {text.data, text.size};
    int64_t days = 0;
    if (!consume_date(&scanner, &days)) return false;
    *value = (chsink_value){CHSINK_DATE, .as.int64 = days};
    if (scanner.remaining_bytes == 0) return true;
    unsigned hours = 0;
    unsigned minutes = 0;
    if (!((consume_symbol(&scanner, ' ') || consume_symbol(&scanner, 'T')) &&
          consume_digits(&scanner, 2, 23, &hours) && consume_symbol(&scanner, ':') &&
          consume_digits(&scanner, 2, 59, &minutes)))
        return false;
    int64_t seconds = days * CHS_SECONDS_PER_DAY + (hours * 3600 + minutes * 60);
    *value = (chsink_value){CHSINK_DATETIME, .as.time = {seconds, 0}};
    if (consume_symbol(&scanner, ':') && !consume_seconds(&scanner, value)) return false;
    if (scanner.remaining_bytes == 0) return true;
    value->kind = CHSINK_INSTANT;
    return consume_utc_offset(&scanner, &value->as.time.seconds) && scanner.remaining_bytes == 0;
}

bool chs_parse_time(chsink_bytes text, chsink_value *value) {
    text_scanner scanner = {text.data, text.size};
    bool is_negative = consume_symbol(&scanner, '-');
    unsigned hours = 0;
    unsigned minutes = 0;
    if (!(consume_digits(&scanner, 3, 999, &hours) || consume_digits(&scanner, 2, 99, &hours) ||
          consume_digits(&scanner, 1, 9, &hours)) ||
        !(consume_symbol(&scanner, ':') && consume_digits(&scanner, 2, 59, &minutes) &&
          consume_symbol(&scanner, ':')))
        return false;
    *value = (chsink_value){CHSINK_TIME, .as.time = {hours * 3600 + minutes * 60, 0}};
    if (!consume_seconds(&scanner, value) || scanner.remaining_bytes > 0) return false;
    int64_t nanos = value->as.time.seconds * CHS_NANOS_PER_SECOND + value->as.time.nanos;
    if (is_negative) *value = chs_ticks_to_value(CHSINK_TIME, -nanos, 9);
    return true;
}

static void format_date(chs_buffer *out, int64_t days) {
    chs_date date = chs_epoch_days_to_date(days);
    chs_buffer_printf(out, "%04" PRId64 "-%02u-%02u", date.year, date.month, date.day);
}

static void format_time_of_day(chs_buffer *out, uint64_t seconds, int64_t nanos) {
    chs_buffer_printf(out, "%02" PRIu64 ":%02u:%02u", seconds / 3600, (unsigned)(seconds / 60 % 60),
                      (unsigned)(seconds % 60));
    if (nanos == 0) return;
    int digit_count = 9;
    for (; nanos % 1000 == 0; nanos /= 1000) digit_count -= 3;
    chs_buffer_printf(out, ".%0*" PRId64, digit_count, nanos);
}

void chs_format_time(chs_buffer *out, const chsink_value *value) {
    if (value->kind == CHSINK_DATE) {
        format_date(out, value->as.int64);
        return;
    }
    int64_t seconds = value->as.time.seconds;
    int64_t nanos = value->as.time.nanos;
    if (value->kind != CHSINK_TIME) {
        format_date(out, chs_floor_divide(seconds, CHS_SECONDS_PER_DAY));
        chs_buffer_append_byte(out, value->kind == CHSINK_INSTANT ? 'T' : ' ');
        seconds = (seconds % CHS_SECONDS_PER_DAY + CHS_SECONDS_PER_DAY) % CHS_SECONDS_PER_DAY;
    }
    if (seconds < 0) {
        chs_buffer_append_byte(out, '-');
        format_time_of_day(out, 0 - (uint64_t)seconds - (nanos > 0),
                           nanos > 0 ? CHS_NANOS_PER_SECOND - nanos : 0);
    } else {
        format_time_of_day(out, (uint64_t)seconds, nanos);
    }
    if (value->kind == CHSINK_INSTANT) chs_buffer_append_byte(out, 'Z');
}
