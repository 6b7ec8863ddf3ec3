/* Parsing a non-negative integer with a unit, such as 8mb or 5 min. */
#pragma once

#include "chsink.h"

typedef struct chs_unit {
    const char *names; /* as chs_find_word takes them; NULL ends a table of units */
    int64_t factor;
} chs_unit;

typedef enum chs_quantity_status {
    CHS_QUANTITY_VALID,
    CHS_QUANTITY_MALFORMED,
    CHS_QUANTITY_OVERFLOW /* `*value` is INT64_MAX */
} chs_quantity_status;

/*
 * Parses digits and one of `units`, each after optional spaces. A number without a unit is valid
 * only if the table has a unit named "".
 */
chs_quantity_status chs_parse_quantity(const char *text, const chs_unit *units, int64_t *value);

/* Returns the index of `word` in the comma-separated `list`, ignoring case, or -1. */
int chs_find_word(const char *list, const char *word);
