/* Classifying, validating and formatting a chsink_value. */
#pragma once

#include "base/buffer.h"

/*
 * The maximum nesting depth of a value, a ClickHouse type and an Arrow schema. Java objects have a
 * lower limit of their own, which the encoder in the Flink connector enforces.
 */
enum { CHS_MAX_NESTING_DEPTH = 100 };

/* A set of chsink_kinds is a bit mask. */
#define CHS_KIND(kind) (1U << CHSINK_##kind)
#define CHS_INTEGER_KINDS (CHS_KIND(INT) | CHS_KIND(UINT))
#define CHS_FLOAT_KINDS (CHS_KIND(FLOAT) | CHS_KIND(DOUBLE))
#define CHS_NUMBER_KINDS (CHS_INTEGER_KINDS | CHS_FLOAT_KINDS | CHS_KIND(DECIMAL))
#define CHS_TIME_KINDS (CHS_KIND(INSTANT) | CHS_KIND(DATETIME) | CHS_KIND(TIME))
#define CHS_BYTES_KINDS (CHS_KIND(STRING) | CHS_KIND(BINARY) | CHS_KIND(JSON))
#define CHS_CONTAINER_KINDS (CHS_KIND(LIST) | CHS_KIND(MAP) | CHS_KIND(STRUCT))
#define CHS_ABSENT_KINDS (CHS_KIND(NULL) | CHS_KIND(DEFAULT))
#define CHS_ALL_KINDS (2 * CHS_KIND(STRUCT) - 1)
#define CHS_UNKNOWN_KIND ((chsink_kind)(CHSINK_STRUCT + 1))

static inline bool chs_kind_is_in(chsink_kind kind, unsigned kinds) {
    return (unsigned)kind <= CHSINK_STRUCT && (kinds >> kind & 1) != 0;
}

static inline bool chs_kind_is_absent(chsink_kind kind) { return (unsigned)kind <= CHSINK_DEFAULT; }

/* Returns a noun phrase for messages, such as "a list". */
const char *chs_kind_get_name(chsink_kind kind);

/* Whether `value` meets the constraints that chsink.h gives for its kind. Ignores its items. */
bool chs_value_is_valid(const chsink_value *value);

/* Appends `value` as plain text. It must be valid, and neither absent nor a container. */
void chs_format_value(chs_buffer *out, const chsink_value *value);
