/* The proleptic Gregorian calendar, and strict ISO 8601 parsing and formatting. */
#pragma once

#include "base/buffer.h"

/* An EPOCH_DAY or EPOCH_SECOND constant is January 1 of that year, counted from 1970-01-01. */
enum {
    CHS_SECONDS_PER_DAY = 86400,
    CHS_NANOS_PER_SECOND = 1000000000,
    CHS_EPOCH_DAY_0001 = -719162,
    CHS_EPOCH_DAY_1900 = -25567,
    CHS_EPOCH_DAY_2300 = 120530,
    CHS_EPOCH_DAY_10000 = 2932897,
    CHS_MAX_TIME_SECONDS = 3599999 /* 999:59:59 */
};
#define CHS_EPOCH_SECOND_1900 ((int64_t)CHS_EPOCH_DAY_1900 * CHS_SECONDS_PER_DAY)
#define CHS_EPOCH_SECOND_2300 ((int64_t)CHS_EPOCH_DAY_2300 * CHS_SECONDS_PER_DAY)

extern const int64_t chs_powers_of_ten[19];

/* Rounds toward negative infinity. `divisor` must be positive. */
static inline int64_t chs_floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

typedef struct chs_date {
    int64_t year;
    unsigned month;
    unsigned day;
} chs_date;

int64_t chs_date_to_epoch_days(chs_date date);
chs_date chs_epoch_days_to_date(int64_t days);

/* Converts an inclusive range of seconds to ticks of 10^-scale seconds, saturating at 64 bits. */
void chs_scale_range_to_ticks(unsigned scale, int64_t *min, int64_t *max);
/* Converts ticks of 10^-scale seconds to a value. `kind` is INSTANT, DATETIME or TIME. */
chsink_value chs_ticks_to_value(chsink_kind kind, int64_t ticks, unsigned scale);

/* Parses YYYY-MM-DD into days since 1970. Returns false for a date that does not exist. */
bool chs_parse_date(chsink_bytes text, int64_t *days);
/*
 * Parses a date as a CHSINK_DATE. If a space or T and hh:mm[:ss[.fraction]] follow, the result is a
 * CHSINK_DATETIME; if Z or +hh[[:]mm] follows that, a CHSINK_INSTANT.
 */
bool chs_parse_datetime(chsink_bytes text, chsink_value *value);
/* Parses [-]h:mm:ss[.fraction], with up to three hour digits, as a CHSINK_TIME. */
bool chs_parse_time(chsink_bytes text, chsink_value *value);

/* Appends a DATE, INSTANT, DATETIME or TIME in the format that the parsers above accept. */
void chs_format_time(chs_buffer *out, const chsink_value *value);
