/*
 * ClickHouse types as trees. Aliases are resolved to their storage layout: Point is a Tuple, the
 * other geo types and Nested are Arrays, Geometry is a Variant, an Interval is an Int64, and
 * SimpleAggregateFunction is its argument type.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "types/values/value.h"

typedef enum chs_type_id {
    CHS_TYPE_INT,   /* width 1 to 32, is_signed */
    CHS_TYPE_FLOAT, /* width 2 (BFloat16), 4 or 8 */
    CHS_TYPE_BOOL,
    CHS_TYPE_DECIMAL, /* width 4 to 32, precision, scale */
    CHS_TYPE_STRING,
    CHS_TYPE_FIXED_STRING, /* width */
    CHS_TYPE_DATE,         /* width 2 (Date) or 4 (Date32) */
    CHS_TYPE_DATETIME,     /* width 4 (DateTime) or 8 (DateTime64), scale, timezone */
    CHS_TYPE_TIME,         /* width 4 (Time) or 8 (Time64), scale */
    CHS_TYPE_ENUM,         /* width 1 or 2, labels */
    CHS_TYPE_UUID,
    CHS_TYPE_IP, /* width 4 or 16 */
    CHS_TYPE_JSON,
    CHS_TYPE_NULLABLE,        /* one child */
    CHS_TYPE_LOW_CARDINALITY, /* one child, which may be Nullable */
    CHS_TYPE_ARRAY,           /* one child */
    CHS_TYPE_MAP,             /* the key, then the value */
    CHS_TYPE_TUPLE,           /* children, field_names */
    CHS_TYPE_VARIANT,         /* children, in the order of their discriminators */
    CHS_TYPE_DYNAMIC,
    CHS_TYPE_ID_COUNT
} chs_type_id;

typedef struct chs_enum_label {
    chsink_bytes text;
    int16_t number;
} chs_enum_label;

typedef struct chs_type chs_type;
struct chs_type {
    chs_type_id id;
    const char *name;
    size_t width; /* bytes per cell; 0 for a variable-width or composite type */
    bool is_signed;
    unsigned precision;
    unsigned scale;
    /* The range of an integer, Bool, Date, DateTime or Time cell, clamped to int64_t. */
    int64_t min;
    int64_t max;

    const char *timezone; /* the argument in the type name, or NULL */
    /*
     * Set by the schema in Date, DateTime and Dynamic types, from the first of sink.timezone,
     * `timezone` and the server's zone. NULL is UTC.
     */
    const struct chs_zone *zone;

    bool has_extended_datetime_range; /* see chs_type_extend_datetime_range */
    bool has_extended_date_range;     /* see chs_type_extend_date_range */
    bool is_flattened;                /* a Dynamic that is written in Native's flattened layout */

    chs_type *children;
    size_t child_count;
    const char **field_names; /* NULL unless a Tuple is named */

    chs_type *path_types; /* a JSON's typed paths */
    const char **path_names;
    size_t path_count;

    chs_enum_label *labels; /* sorted by number */
    size_t label_count;
    uint32_t *label_slots; /* open-addressing hash table of 1 + label index; 0 is empty */
    size_t label_mask;     /* the slot count minus 1 */
};

/*
 * Parses a type name as the server prints it. `*type` is allocated in `arena`. Returns
 * CHSINK_ERR_SCHEMA if `name` is malformed, nested beyond CHS_MAX_NESTING_DEPTH, or unsupported.
 */
chsink_status chs_type_parse(chsink_bytes name, chs_arena *arena, chs_type **type,
                             chsink_error *error);

/*
 * Also accepts Nothing, the type in NULL and [], which only a query's result can have. It has the
 * layout of an empty Tuple.
 */
chsink_status chs_type_parse_result(chsink_bytes name, chs_arena *arena, chs_type **type,
                                    chsink_error *error);
bool chs_type_is_nothing(const chs_type *type);

/* Whether the type is Nullable(T) or LowCardinality(Nullable(T)). */
bool chs_type_is_nullable(const chs_type *type);
/* Returns `type` without its LowCardinality and Nullable wrappers. */
const chs_type *chs_type_unwrap(const chs_type *type);
/* Whether the type is a single value, which every supported server allows inside Nullable. */
static inline bool chs_type_is_scalar(const chs_type *type) { return type->id < CHS_TYPE_JSON; }
/* Whether the type is an Array, a Map or a Tuple. Does not look inside Nullable. */
static inline bool chs_type_is_container(const chs_type *type) {
    return type->id == CHS_TYPE_ARRAY || type->id == CHS_TYPE_MAP || type->id == CHS_TYPE_TUPLE;
}

/* Call this if the server's DateTime64 spans the years 1 to 9999 instead of 1900 to 2299. */
void chs_type_extend_datetime_range(chs_type *type);
/* Call this if the server's Date32 spans those years. */
void chs_type_extend_date_range(chs_type *type);

/* Both return NULL if the enum has no such entry. */
const chs_enum_label *chs_enum_find_by_label(const chs_type *type, chsink_bytes text);
const chs_enum_label *chs_enum_find_by_number(const chs_type *type, int64_t number);
/* For the type parser: sorts `labels` and builds `label_slots`. False when out of memory. */
bool chs_enum_build_index(chs_type *type, chs_arena *arena);
