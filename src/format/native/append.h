/* Validates typed input (single values or Arrow arrays), converts it and appends it to a column. */
#pragma once

#include "format/arrow/view.h"
#include "format/native/column.h"
#include "format/native/schema.h"

typedef enum chs_append_status {
    CHS_APPEND_OK,
    CHS_APPEND_CONVERSION_ERROR,
    CHS_APPEND_NESTED_LENGTH_MISMATCH, /* the arrays of a Nested differ in length */
    CHS_APPEND_TOO_LARGE,              /* `remaining_bytes` is exhausted */
    CHS_APPEND_BLOCK_FULL,
    CHS_APPEND_TOO_MANY_TYPES, /* in one Dynamic column of one block */
    CHS_APPEND_NO_MEMORY
} chs_append_status;

/*
 * The state shared by a series of appends. Zero-initialize it, then set `rules` and
 * `remaining_bytes`.
 */
typedef struct chs_append_context {
    chs_value_rules rules;
    bool is_conversion_disabled; /* accept only natural kinds, to select a Variant member */
    size_t remaining_bytes;      /* budget for further cells, in encoded bytes */
    size_t max_row_bytes;        /* upper bound on the bytes that one row of the last
                                    chs_column_append_arrow used */

    chs_append_status status;
    /* Set for CHS_APPEND_CONVERSION_ERROR. `reason` is a sentence, or NULL. */
    chsink_value rejected_value;
    const chs_type *rejecting_type;
    const char *reason;

    /* Scratch memory, reused between appends. */
    chs_arena arena;
    chs_buffer scratch_text;
    chs_buffer savepoints;
} chs_append_context;

void chs_append_context_free(chs_append_context *context);

/*
 * On failure these return false and set `context->status`. A row may then be partly written, so the
 * caller must roll the column back (chs_column_roll_back).
 */
bool chs_column_append(chs_column *column, const chsink_value *value, chs_append_context *context);
bool chs_column_append_arrow(chs_column *column, const chs_arrow_view *view, size_t first_row,
                             size_t row_count, chs_append_context *context);
bool chs_column_append_zeros(chs_column *column, size_t row_count, chs_append_context *context);

/* Whether `type` accepts a NULL without sink.support-default. */
bool chs_type_accepts_null(const chs_type *type);

/*
 * Whether any value of the Arrow type of `view` can be stored in `type`. If not, appends the reason
 * to `message`.
 */
bool chs_type_is_compatible(const chs_type *type, const chs_arrow_view *view,
                            const chs_value_rules *rules, chs_buffer *message);

/*
 * Converts `context->status` to an error with the code `status`, such as "events.amount: 123456.78
 * does not fit Decimal(5, 2)."
 */
chsink_status chs_append_format_error(chs_append_context *context, const char *table_name,
                                      const char *column_name, chsink_status status,
                                      chsink_error *error);

/* Sets `context->status` and returns false. */
static inline bool chs_append_fail(chs_append_context *context, chs_append_status status) {
    context->status = status;
    return false;
}

/* Fails with CHS_APPEND_CONVERSION_ERROR. `reason` is a sentence, or NULL. */
static inline bool chs_append_reject_value(chs_append_context *context, const chs_type *type,
                                           const chsink_value *value, const char *reason) {
    context->rejected_value = *value;
    context->rejecting_type = type;
    context->reason = reason;
    return chs_append_fail(context, CHS_APPEND_CONVERSION_ERROR);
}

/* Charges `cell_count` cells to `remaining_bytes`. Call it before allocating their memory. */
static inline bool chs_append_consume_bytes(chs_append_context *context, size_t cell_count,
                                            size_t cell_size) {
    size_t total_size = 0;
    if (__builtin_mul_overflow(cell_count, cell_size, &total_size) ||
        total_size > context->remaining_bytes)
        return chs_append_fail(context, CHS_APPEND_TOO_LARGE);
    context->remaining_bytes -= total_size;
    return true;
}

/* Returns `is_allocated`, and sets CHS_APPEND_NO_MEMORY if it is false. */
static inline bool chs_append_check_allocation(chs_append_context *context, bool is_allocated) {
    return is_allocated || chs_append_fail(context, CHS_APPEND_NO_MEMORY);
}

/*
 * Charges and adds `row_count` cells of `width` bytes, which the caller fills. Returns NULL and
 * sets `context->status` on failure.
 */
static inline uint8_t *chs_append_cells(chs_column *column, size_t row_count, size_t width,
                                        chs_append_context *context) {
    if (!chs_append_consume_bytes(context, row_count, width)) return NULL;
    uint8_t *cells = chs_column_extend(column, row_count, row_count * width);
    return chs_append_check_allocation(context, cells != NULL) ? cells : NULL;
}
