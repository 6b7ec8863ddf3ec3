/*
 * The interface that each column type implements, with one file in codecs/ for each family of
 * types. A codec has four groups of operations:
 *
 *   input --append--> chs_column --encode--> Native
 *   value <--access-- chs_column <--decode-- Native
 *
 * Reading Native needs only `decode`, and `access` to get at the rows. Most operations are
 * optional: "Default" describes what happens when one is NULL.
 */
#pragma once

#include "format/native/append.h"
#include "format/native/row_access.h"
#include "format/native/serialization.h"

typedef enum chs_codec_class {
    /* Variable-size or composite rows. Requires append.append_value and access.get_value. */
    CHS_GENERAL_CODEC,
    /* One cell of type->width bytes per row. Requires append.convert_value and access.load_cell. */
    CHS_FIXED_WIDTH_CODEC
} chs_codec_class;

typedef enum chs_fast_path_result {
    CHS_FAST_PATH_APPENDED,
    CHS_FAST_PATH_DECLINED, /* the column is unchanged, and the rows are appended one by one */
    CHS_FAST_PATH_FAILED    /* the context's `status` has the reason */
} chs_fast_path_result;

/* Validates input, converts it and adds it to a column. Called through append.h. */
typedef struct chs_append_operations {
    unsigned natural_kinds;     /* the value kinds (CHS_KIND) that are stored without conversion */
    unsigned convertible_kinds; /* the other kinds that are accepted */

    /* Further checks on an Arrow type whose kind is accepted. Default: it is compatible. */
    bool (*is_compatible)(const chs_type *type, const chs_arrow_view *view,
                          const chs_value_rules *rules, chs_buffer *message);

    /* Fixed width: defines the conversion rules. Returns false if `value` does not fit. */
    bool (*convert_value)(const chs_type *type, const chsink_value *value, uint8_t *cell);
    /*
     * Fixed width: an optional fast path. It may write anything for absent rows, unless the codec
     * has its own push_zeros. Returns false to leave all the rows to convert_value.
     */
    bool (*convert_arrow)(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells);

    /* General: appends a valid `value` of an accepted kind. */
    bool (*append_value)(chs_column *column, const chsink_value *value,
                         chs_append_context *context);
    /* General: an optional fast path. It stores zero values for absent rows. */
    chs_fast_path_result (*append_arrow)(chs_column *column, const chs_arrow_view *view,
                                         size_t first_row, size_t row_count,
                                         chs_append_context *context);

    /* Default: zero bytes (ones for a Nullable) in `data`, and a zero value in each child. */
    void (*push_zeros)(chs_column *column, size_t row_count);
} chs_append_operations;

/* Writes a column as Native. Called through serialization.h. */
typedef struct chs_encode_operations {
    /* Writes the whole prefix. Default: `prefix_version` if there is one, then each child's. */
    void (*write_prefix)(chs_column *column, chs_native_writer *writer);
    /* Default: `data`, then each child's data. */
    void (*write_data)(chs_column *column, chs_native_writer *writer);
} chs_encode_operations;

/* Reads Native into an empty column. Called through serialization.h. */
typedef struct chs_decode_operations {
    /* Reads the part between `prefix_version` and the children's prefixes. Default: nothing. */
    bool (*read_prefix)(chs_column *column, chs_native_reader *reader);
    /* Default: chs_type_get_min_row_size bytes per row into `data`, then each child's rows. */
    bool (*read_data)(chs_column *column, size_t row_count, chs_native_reader *reader);
} chs_decode_operations;

enum { CHS_CELL_VALUE_STORAGE_SIZE = 40 };

/* Reads rows from a column. Called through row_access.h. */
typedef struct chs_access_operations {
    /* Fills `row_offsets`. Default: the type needs none. */
    void (*build_row_index)(chs_column *column);
    /*
     * Fixed width: returns the value of `cell`. It may point into `cell`, or into `storage`, which
     * has CHS_CELL_VALUE_STORAGE_SIZE bytes.
     */
    chsink_value (*load_cell)(const chs_type *type, const uint8_t *cell, uint8_t *storage);
    /* General: as chs_column_get_value. */
    bool (*get_value)(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value);
    /* Default: chs_type_get_min_row_size bytes per row of `data`, then each child's rows. */
    void (*copy_rows)(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count);
} chs_access_operations;

typedef struct chs_column_codec {
    chs_codec_class codec_class;
    size_t row_overhead_bytes; /* the least that a row needs besides type->width and children */
    const uint64_t *prefix_version; /* the constant that starts the prefix, or NULL */

    /* Default: creates a child column for each child type. */
    bool (*init)(chs_column *column);
    /* Called after a reset or a rollback has removed rows. Default: nothing. */
    void (*on_truncate)(chs_column *column);

    chs_append_operations append;
    chs_encode_operations encode;
    chs_decode_operations decode;
    chs_access_operations access;
} chs_column_codec;

extern const chs_column_codec chs_integer_codec, chs_float_codec, chs_bool_codec, chs_decimal_codec,
    chs_string_codec, chs_fixed_string_codec, chs_date_codec, chs_datetime_codec, chs_time_codec,
    chs_enum_codec, chs_uuid_codec, chs_ip_codec, chs_json_codec, chs_nullable_codec,
    chs_low_cardinality_codec, chs_array_codec, chs_map_codec, chs_tuple_codec, chs_variant_codec,
    chs_dynamic_codec;

extern const chs_column_codec *const chs_column_codecs[CHS_TYPE_ID_COUNT];

static inline const chs_column_codec *chs_get_column_codec(const chs_type *type) {
    return chs_column_codecs[type->id];
}

/* The minimum encoded size of one row of `type`, without its children. */
static inline size_t chs_type_get_min_row_size(const chs_type *type) {
    return type->width + chs_get_column_codec(type)->row_overhead_bytes;
}

/* Whether `type` stores values of `kind` without conversion. */
static inline bool chs_type_is_natural_kind(const chs_type *type, chsink_kind kind) {
    return chs_kind_is_in(kind, chs_get_column_codec(type)->append.natural_kinds);
}

/* Whether `type` accepts values of `kind`, with or without conversion. */
static inline bool chs_type_accepts_kind(const chs_type *type, chsink_kind kind) {
    const chs_append_operations *append = &chs_get_column_codec(type)->append;
    return chs_kind_is_in(kind, append->natural_kinds | append->convertible_kinds);
}

/* Converts `value` to a cell of the fixed-width `type`. Returns false if it does not fit. */
static inline bool chs_convert_to_cell(const chs_type *type, const chsink_value *value,
                                       uint8_t *cell) {
    return chs_get_column_codec(type)->append.convert_value(type, value, cell);
}

/* The rest is for implementing codecs. */

/* Creates a child of `column` for each of the `types`. */
bool chs_column_init_children(chs_column *column, const chs_type *types, size_t child_count);

/* As chs_column_append_arrow, but absent rows become zero values regardless of the rules. */
bool chs_column_append_masked(chs_column *column, const chs_arrow_view *view, size_t first_row,
                              size_t row_count, chs_append_context *context);

static inline chs_fast_path_result chs_to_fast_path_result(bool is_appended) {
    return is_appended ? CHS_FAST_PATH_APPENDED : CHS_FAST_PATH_FAILED;
}

/* Appends to `message` that `view` is incompatible with `type`, then `reason`. Returns false. */
bool chs_report_incompatible_type(const chs_type *type, const chs_arrow_view *view,
                                  const char *reason, chs_buffer *message);

/* The is_compatible operation of a wrapper type, which delegates to the type inside it. */
bool chs_is_inner_type_compatible(const chs_type *type, const chs_arrow_view *view,
                                  const chs_value_rules *rules, chs_buffer *message);

static inline size_t chs_max_size(size_t a, size_t b) { return a > b ? a : b; }
