/* Time zone rules as the server applies them, including gaps and overlaps. A NULL zone is UTC. */
#pragma once

#include "base/arena.h"

typedef struct chs_zone chs_zone;

/* Whether `name` is NULL or denotes UTC, whose rules need no query. */
bool chs_zone_is_utc(const char *name);

/* Selects the rules of the zone {p0:String}. chs_zone_parse_rules takes its result. */
extern const char chs_zone_rules_query[];
chsink_status chs_zone_parse_rules(const chsink_result *result, chs_arena *arena,
                                   const chs_zone **zone, chsink_error *error);

/*
 * Both convert seconds since 1970, for the years 1900 to 9999. A local date-time is counted as if
 * it were UTC.
 */
int64_t chs_zone_local_to_utc(const chs_zone *zone, int64_t local_seconds);
int64_t chs_zone_utc_to_local(const chs_zone *zone, int64_t utc_seconds);
