#include "types/values/zone.h"

#include "base/result.h"
#include "types/values/calendar.h"

enum {
    BUCKET_BITS = 24,
    BUCKET_COUNT = 1 + ((CHS_EPOCH_SECOND_2300 - CHS_EPOCH_SECOND_1900) >> BUCKET_BITS)
};

typedef struct offset_period {
    int64_t local_start; /* the first local date-time that is parsed with this offset */
    int64_t offset_seconds;
    int64_t utc_start; /* the first instant that is formatted with this offset */
} offset_period;

struct chs_zone {
    offset_period *periods;
    size_t period_count;
    /* The index of the period in effect at the start of each 2^BUCKET_BITS seconds (194 days). */
    size_t buckets[BUCKET_COUNT];
};

/* ClickHouse 24.8, and any server under an old `compatibility`, cannot name a lambda here. */
#define OFFSET_AT "w -> w - toInt64(toDateTime64(toString(toDateTime64(w, 0, 'UTC')), 0, zone))"

/*
 * Makes the server parse local date-times from 1900 to 2299, and selects those at which the offset
 * changes. The server rounds transitions to 15 minutes. timeZoneOffset is not used, because it is
 * wrong by a day around some transitions. The last column tells whether the local date-time exists;
 * one at the start of a gap does not.
 */
const char chs_zone_rules_query[] =
    "WITH {p0:String} AS zone, -2208988800 AS start "
    "SELECT local_seconds, offsets[2], "
    "toString(toDateTime64(local_seconds - offsets[2], 0, zone)) = "
    "toString(toDateTime64(local_seconds, 0, 'UTC')) FROM ("
    "SELECT midnight + 900 * arrayJoin(range(1, 97)) AS local_seconds, "
    "arrayMap(" OFFSET_AT ", [local_seconds - 900, local_seconds]) AS offsets FROM ("
    "SELECT start + 86400 * toInt64(number) AS midnight, "
    "arrayMap(" OFFSET_AT ", [midnight, midnight + 86400]) AS ends FROM numbers(146096)) "
    "WHERE midnight = start OR ends[1] != ends[2]) "
    "WHERE local_seconds = start + 900 OR offsets[1] != offsets[2] ORDER BY local_seconds";

bool chs_zone_is_utc(const char *name) {
    return name == NULL || strcmp(name, "UTC") == 0 || strcmp(name, "Etc/UTC") == 0;
}

chsink_status chs_zone_parse_rules(const chsink_result *result, chs_arena *arena,
                                   const chs_zone **zone, chsink_error *error) {
    size_t period_count = chsink_result_rows(result);
    if (period_count == 0)
        return chs_fail(
            error, CHSINK_ERR_SERVER,
            "The query for a time zone's rules returned no rows; expected at least one.");
    chs_zone *new_zone = chs_arena_alloc(arena, 1, sizeof *new_zone);
    offset_period *periods = chs_arena_alloc(arena, period_count, sizeof *periods);
    if (new_zone == NULL || periods == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < period_count; i++) {
        int64_t local_seconds = chs_result_get_int(result, i, 0);
        int64_t offset_seconds = chs_result_get_int(result, i, 1);
        int64_t previous_offset = i > 0 ? periods[i - 1].offset_seconds : offset_seconds;
        bool is_gap_end = offset_seconds > previous_offset && chs_result_get_int(result, i, 2) != 0;
        periods[i] =
            (offset_period){local_seconds, offset_seconds,
                            local_seconds - (is_gap_end ? offset_seconds : previous_offset)};
    }
    new_zone->periods = periods;
    new_zone->period_count = period_count;
    size_t index = 0;
    for (int64_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        int64_t start = CHS_EPOCH_SECOND_1900 + (bucket << BUCKET_BITS);
        while (index + 1 < period_count && periods[index + 1].local_start <= start) index++;
        new_zone->buckets[bucket] = index;
    }
    *zone = new_zone;
    return CHSINK_OK;
}

/*
 * The last rules continue after 2299, so this maps a later time to the same date and time in an
 * earlier year with an identical calendar.
 */
static int64_t map_into_rule_range(int64_t seconds) {
    if (seconds < CHS_EPOCH_SECOND_2300) return seconds;
    int64_t year = chs_epoch_days_to_date(seconds / CHS_SECONDS_PER_DAY).year;
    int64_t january_first = chs_date_to_epoch_days((chs_date){year, 1, 1});
    int64_t march_first = chs_date_to_epoch_days((chs_date){year, 3, 1});
    for (int64_t equivalent_year = 2299;; equivalent_year--) {
        int64_t days = january_first - chs_date_to_epoch_days((chs_date){equivalent_year, 1, 1});
        if (days % 7 == 0 &&
            march_first - chs_date_to_epoch_days((chs_date){equivalent_year, 3, 1}) == days)
            return seconds - days * CHS_SECONDS_PER_DAY;
    }
}

static size_t find_bucket_period(const chs_zone *zone, int64_t local_seconds) {
    return local_seconds < CHS_EPOCH_SECOND_1900
               ? 0
               : zone->buckets[(local_seconds - CHS_EPOCH_SECOND_1900) >> BUCKET_BITS];
}

int64_t chs_zone_local_to_utc(const chs_zone *zone, int64_t local_seconds) {
    if (zone == NULL) return local_seconds;
    int64_t mapped_seconds = map_into_rule_range(local_seconds);
    size_t index = find_bucket_period(zone, mapped_seconds);
    const offset_period *periods = zone->periods;
    while (index + 1 < zone->period_count && periods[index + 1].local_start <= mapped_seconds)
        index++;
    /* In an overlap, the server picks the earlier instant, but after 2299 the later one. */
    if (mapped_seconds != local_seconds && index + 1 < zone->period_count &&
        periods[index + 1].local_start - mapped_seconds <=
            periods[index].offset_seconds - periods[index + 1].offset_seconds)
        index++;
    return local_seconds - periods[index].offset_seconds;
}

int64_t chs_zone_utc_to_local(const chs_zone *zone, int64_t utc_seconds) {
    if (zone == NULL) return utc_seconds;
    int64_t mapped_seconds = map_into_rule_range(utc_seconds);
    const offset_period *periods = zone->periods;
    size_t index = find_bucket_period(zone, mapped_seconds - CHS_SECONDS_PER_DAY);
    while (index + 1 < zone->period_count && periods[index + 1].utc_start <= mapped_seconds)
        index++;
    return utc_seconds + periods[index].offset_seconds;
}
