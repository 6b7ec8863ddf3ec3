/* The Arrow type that a ClickHouse column is read as: a requested one, or its default. */
#pragma once

#include "format/arrow/format.h"
#include "types/type.h"

/* A conversion that multiplies an integer cell. It covers most cells of most fixed-width pairs. */
typedef struct chs_integer_conversion {
    bool is_applicable;
    __int128_t factor;
    __int128_t min; /* the range of cells that it applies to */
    __int128_t max;
} chs_integer_conversion;

typedef struct chs_field chs_field;
struct chs_field {
    const char *name;
    const char *column_name; /* of the top-level column, for messages */
    const chs_type *type;    /* without Nullable and LowCardinality; NULL in a record batch */
    bool has_nullable_source;
    size_t source_index; /* among the columns of a block, or the children of a Tuple or Map */

    const char *format;
    const char *extension; /* empty if there is none */
    bool is_nullable;
    bool is_serialized; /* chsink.value: a string that column_serializer.h fills */
    chs_arrow_layout layout;
    chsink_kind kind;
    size_t width;
    bool is_signed;
    unsigned precision;
    unsigned scale;

    bool has_same_cells; /* the Native and the Arrow cells are identical */
    chs_integer_conversion integer_conversion;

    chs_field *children; /* a map has one child, the struct of key and value */
    size_t child_count;
};

/*
 * Plans the conversion of the column `name` to `requested`, or to its default type if that is NULL
 * or the null type. Returns CHSINK_ERR_SCHEMA if there is no such conversion. `field` borrows
 * `name` and `type`, and allocates from `arena`.
 */
chsink_status chs_field_init(chs_field *field, const char *name, const chs_type *type,
                             const struct ArrowSchema *requested, chs_arena *arena,
                             chsink_error *error);

/* The type of a record batch, which borrows `fields`. */
chs_field chs_make_batch_field(chs_field *fields, size_t field_count);

/* Whether cells of `actual` have the meaning of those of `expected`, apart from wrappers. */
bool chs_has_same_storage(const chs_type *expected, const chs_type *actual);

/* The caller releases `schema`, which is independent of `field`. */
chsink_status chs_field_export_schema(const chs_field *field, struct ArrowSchema *schema,
                                      chsink_error *error);
