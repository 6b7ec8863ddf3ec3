/* Time zone names that Java accepts and ClickHouse does not. */
#pragma once

#include <stdbool.h>

enum { CHS_FIXED_ZONE_NAME_SIZE = sizeof "Fixed/UTC+08:00:00" };

/*
 * Converts an offset such as GMT+08:00, UTC-5, +0530 or Z to the server's name for it. As in
 * java.time.ZoneId, + is east of Greenwich. Returns false if `name` is not an offset.
 */
bool chs_convert_zone_offset(const char *name, char fixed_name[CHS_FIXED_ZONE_NAME_SIZE]);
