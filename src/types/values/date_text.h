/* Lenient parsing of dates and timestamps in common formats other than ISO 8601. */
#pragma once

#include "chsink.h"

/* The order of day, month and year, for text in which it is ambiguous. */
typedef enum chs_date_order {
    CHS_DATE_ORDER_UNSET,
    CHS_DATE_ORDER_DMY,
    CHS_DATE_ORDER_MDY,
    CHS_DATE_ORDER_YMD
} chs_date_order;

/*
 * Derives the order from a pattern such as MM/dd/yyyy, %d.%m.%Y or DMY. Returns
 * CHS_DATE_ORDER_UNSET for any other order.
 */
chs_date_order chs_get_date_order(const char *pattern);

typedef enum chs_date_status {
    CHS_DATE_VALID,
    CHS_DATE_INVALID,
    CHS_DATE_AMBIGUOUS /* parsing requires a chs_date_order */
} chs_date_status;

/*
 * Parses text such as 2024/1/2 3:04 PM, 20240102T030405Z or Tue, 02 Jan 2024 03:04:05 GMT as a
 * CHSINK_DATE, CHSINK_DATETIME or CHSINK_INSTANT. docs/types.md lists the formats. A date with a
 * zone and no time is the instant of its midnight, or a CHSINK_DATE if `should_prefer_date`.
 */
chs_date_status chs_parse_date_text(chsink_bytes text, chs_date_order order,
                                    bool should_prefer_date, chsink_value *value);
