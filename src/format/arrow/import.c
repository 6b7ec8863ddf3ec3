#include <inttypes.h>

#include "base/binary_io.h"
#include "format/arrow/bounds.h"
#include "format/arrow/format.h"
#include "format/arrow/union.h"

enum { TYPE_ID_COUNT = 256 };
/* Bounds an array's length and offset, so that sums of row indexes cannot overflow. */
static const int64_t MAX_LENGTH = INT64_C(1) << 35;

typedef struct import_context {
    chs_arena *arena;
    chs_buffer *signature;
    chsink_error *error;
    const char *field_name; /* the top-level field being imported, for messages */
    unsigned depth;
} import_context;

/* The rows of an array that its parent refers to. */
typedef struct row_range {
    size_t start;
    size_t length;
} row_range;

static const row_range ALL_ROWS = {0, SIZE_MAX};

static chsink_status import_array(import_context *context, const struct ArrowSchema *schema,
                                  const struct ArrowArray *array, row_range rows,
                                  chs_arrow_view *view);

/* Sets the reason, which chs_arrow_import prefixes with the field name. */
#define FAIL_MALFORMED(context, ...) chs_fail((context)->error, CHSINK_ERR_CONFIG, __VA_ARGS__)

static int64_t get_min_buffer_count(const chs_arrow_view *view) {
    switch (view->layout) {
    case CHS_LAYOUT_FIXED_LIST:
    case CHS_LAYOUT_STRUCT: return 1;
    case CHS_LAYOUT_UNION: return view->width > 0 ? 2 : 1;
    case CHS_LAYOUT_BYTES_VIEW:
    case CHS_LAYOUT_BYTES:
    case CHS_LAYOUT_SERIALIZED:
    case CHS_LAYOUT_SCALED_BYTES: return 3;
    default: return 2;
    }
}

/*
 * Points `*target` at `skipped_bytes` into buffer `index`. A buffer that `is_empty` may be NULL;
 * `*target` then points to zeros.
 */
static chsink_status bind_buffer(import_context *context, const struct ArrowArray *array, int index,
                                 size_t skipped_bytes, bool is_empty, const uint8_t **target) {
    static const uint8_t zeros[sizeof(int64_t)];
    const uint8_t *buffer = array->buffers[index];
    if (buffer == NULL && !is_empty)
        return FAIL_MALFORMED(context, "buffers[%d] must not be NULL.", index);
    *target = is_empty ? zeros : buffer + skipped_bytes;
    return CHSINK_OK;
}

/* Points the buffers of `view` at row `start` of the buffers of `array`. */
static chsink_status bind_buffers(import_context *context, const struct ArrowArray *array,
                                  size_t start, chs_arrow_view *view) {
    if (array->n_buffers < get_min_buffer_count(view))
        return FAIL_MALFORMED(context,
                              "the format \"%.40s\" requires %" PRId64
                              " buffers, but n_buffers=%" PRId64 ".",
                              view->format, get_min_buffer_count(view), array->n_buffers);
    if (array->buffers == NULL) return FAIL_MALFORMED(context, "buffers must not be NULL.");
    bool is_empty = view->length == 0;
    size_t skipped_bytes = start * view->width;
    if (view->layout == CHS_LAYOUT_UNION) {
        CHS_TRY(bind_buffer(context, array, 0, start, is_empty, &view->values));
        if (view->width == 0) return CHSINK_OK;
        return bind_buffer(context, array, 1, skipped_bytes, is_empty, &view->offsets);
    }
    view->bit_offset = start;
    if (array->null_count != 0) view->validity = array->buffers[0];
    if (array->null_count > 0 && view->validity == NULL)
        return FAIL_MALFORMED(
            context, "null_count=%" PRId64 " requires a validity bitmap, but buffers[0] is NULL.",
            array->null_count);
    if (view->layout > CHS_LAYOUT_LIST) return CHSINK_OK;
    if (view->layout == CHS_LAYOUT_BYTES_VIEW) view->variadic_buffers = array->buffers + 2;
    if (view->layout < CHS_LAYOUT_BYTES) {
        bool has_empty_cells = view->layout != CHS_LAYOUT_BITS && view->width == 0;
        return bind_buffer(context, array, 1, skipped_bytes, is_empty || has_empty_cells,
                           &view->values);
    }
    CHS_TRY(bind_buffer(context, array, 1, skipped_bytes, is_empty, &view->offsets));
    if (view->layout == CHS_LAYOUT_LIST) return CHSINK_OK;
    return bind_buffer(context, array, 2, 0, chs_arrow_get_offset(view, view->length) == 0,
                       &view->values);
}

static chsink_status check_child_count(import_context *context, const struct ArrowSchema *schema,
                                       const struct ArrowArray *array, const chs_arrow_view *view) {
    int64_t count = schema->n_children;
    if (count != array->n_children || count < 0)
        return FAIL_MALFORMED(context,
                              "n_children must be equal and non-negative, but is %" PRId64
                              " in the schema and %" PRId64 " in the array.",
                              count, array->n_children);
    if (view->layout < CHS_LAYOUT_STRUCT && count != 1)
        return FAIL_MALFORMED(context,
                              "the format \"%.40s\" requires 1 child, but n_children=%" PRId64 ".",
                              view->format, count);
    if (count > 0 && (schema->children == NULL || array->children == NULL))
        return FAIL_MALFORMED(context, "n_children=%" PRId64 ", but children is NULL.", count);
    return CHSINK_OK;
}

/* Sets `*rows` to the rows of each child that `view`, which begins at row `start`, refers to. */
static chsink_status select_child_rows(import_context *context, size_t start, chs_arrow_view *view,
                                       row_range *rows) {
    if (view->layout == CHS_LAYOUT_LIST) {
        /* Only the referenced elements: otherwise each slice would validate the whole child. */
        CHS_TRY(chs_arrow_check_offsets(view, (size_t)MAX_LENGTH, context->error));
        view->first_offset = chs_arrow_get_offset(view, 0);
        *rows = (row_range){view->first_offset, chs_arrow_get_offset(view, view->length)};
    } else if (view->layout == CHS_LAYOUT_FIXED_LIST) {
        if (view->width > 0 && start + view->length > (size_t)MAX_LENGTH / view->width)
            return FAIL_MALFORMED(
                context, "%zu rows of %zu elements exceed the maximum child length of %" PRId64 ".",
                start + view->length, view->width, MAX_LENGTH);
        *rows = (row_range){start * view->width, view->length * view->width};
    } else {
        bool is_dense_union = view->offsets != NULL;
        *rows = is_dense_union ? ALL_ROWS : (row_range){start, view->length};
    }
    return CHSINK_OK;
}

static chsink_status allocate_children(import_context *context, size_t count,
                                       chs_arrow_view *view) {
    view->child_count = count;
    view->children = chs_arena_alloc(context->arena, count, sizeof *view->children);
    view->names = (const char **)chs_arena_alloc(context->arena, count, sizeof *view->names);
    return view->children != NULL && view->names != NULL ? CHSINK_OK
                                                         : chs_fail_no_memory(context->error);
}

static chsink_status import_children(import_context *context, const struct ArrowSchema *schema,
                                     const struct ArrowArray *array, size_t start,
                                     chs_arrow_view *view) {
    if (view->layout == CHS_LAYOUT_DICTIONARY) {
        CHS_TRY(allocate_children(context, 1, view));
        return import_array(context, schema->dictionary, array->dictionary, ALL_ROWS,
                            view->children);
    }
    if (view->layout < CHS_LAYOUT_LIST) return CHSINK_OK;
    CHS_TRY(check_child_count(context, schema, array, view));
    row_range rows;
    CHS_TRY(select_child_rows(context, start, view, &rows));
    CHS_TRY(allocate_children(context, (size_t)schema->n_children, view));
    for (size_t i = 0; i < view->child_count; i++) {
        const struct ArrowSchema *child = schema->children[i];
        view->names[i] = child != NULL && child->name != NULL ? child->name : "";
        if (context->depth == 1) context->field_name = view->names[i];
        chs_write_string(context->signature, chs_string_to_bytes(view->names[i]));
        CHS_TRY(import_array(context, child, array->children[i], rows, &view->children[i]));
    }
    const chs_arrow_view *entries = view->children;
    if (view->kind == CHSINK_MAP &&
        (entries->layout != CHS_LAYOUT_STRUCT || entries->child_count != 2 ||
         array->children[0]->null_count > 0))
        return FAIL_MALFORMED(context,
                              "a map's child must be a struct of 2 fields without nulls, but has "
                              "the format \"%.40s\", %zu fields and null_count=%" PRId64 ".",
                              entries->format, entries->child_count,
                              array->children[0]->null_count);
    return CHSINK_OK;
}

static chsink_status import_array(import_context *context, const struct ArrowSchema *schema,
                                  const struct ArrowArray *array, row_range rows,
                                  chs_arrow_view *view) {
    if (schema == NULL || array == NULL || schema->format == NULL)
        return FAIL_MALFORMED(context, "%s must not be NULL.",
                              schema == NULL  ? "the ArrowSchema"
                              : array == NULL ? "the ArrowArray"
                                              : "format");
    if (array->length < 0 || array->offset < 0 || array->length > MAX_LENGTH ||
        array->offset > MAX_LENGTH)
        return FAIL_MALFORMED(
            context, "length=%" PRId64 " and offset=%" PRId64 " must be from 0 to %" PRId64 ".",
            array->length, array->offset, MAX_LENGTH);
    if (rows.length == ALL_ROWS.length) rows.length = (size_t)array->length;
    chsink_bytes extension = chs_arrow_get_extension_name(schema);
    chs_write_string(context->signature, chs_string_to_bytes(schema->format));
    chs_write_string(context->signature, extension);
    chs_write_varint(context->signature,
                     schema->dictionary ? UINT32_MAX : (uint64_t)schema->n_children);
    chs_arrow_parse_format(schema, extension, view);
    view->length = rows.length;
    if (rows.start + rows.length > (size_t)array->length)
        return FAIL_MALFORMED(context,
                              "a child has length=%" PRId64 ", but its parent requires %zu.",
                              array->length, rows.start + rows.length);
    if (view->layout <= CHS_LAYOUT_ABSENT) return CHSINK_OK;

    size_t start = (size_t)array->offset + rows.start;
    CHS_TRY(bind_buffers(context, array, start, view));
    if (++context->depth > CHS_MAX_NESTING_DEPTH)
        return chs_fail(context->error, CHSINK_ERR_SCHEMA,
                        "The field %.200s is nested more than %d levels deep.", context->field_name,
                        CHS_MAX_NESTING_DEPTH);
    CHS_TRY(import_children(context, schema, array, start, view));
    context->depth--;

    bool is_union = view->layout == CHS_LAYOUT_UNION;
    if (is_union) {
        view->is_polymorphic = true;
        view->type_id_to_child = chs_arena_alloc(context->arena, TYPE_ID_COUNT, 1);
        if (view->type_id_to_child == NULL) return chs_fail_no_memory(context->error);
        if (!chs_arrow_parse_type_ids(view))
            return FAIL_MALFORMED(
                context,
                "the format \"%.100s\" must list a type id from 0 to 127 for each of %zu children.",
                view->format, view->child_count);
    }
    CHS_TRY(chs_arrow_check_bounds(view, array, context->error));
    return is_union && !chs_arrow_flatten_union(view, context->arena)
               ? chs_fail_no_memory(context->error)
               : CHSINK_OK;
}

chsink_status chs_arrow_import(const struct ArrowSchema *schema, const struct ArrowArray *array,
                               chs_arena *arena, chs_buffer *signature, chs_arrow_view *batch,
                               chsink_error *error) {
    import_context context = {arena, signature, error, "", 0};
    *batch = (chs_arrow_view){0};
    chsink_status status = import_array(&context, schema, array, ALL_ROWS, batch);
    if (status == CHSINK_ERR_CONFIG)
        chs_error_prepend(error, "The Arrow array%s%.200s is malformed: ",
                          *context.field_name != '\0' ? " of the field " : "", context.field_name);
    CHS_TRY(status);
    if (batch->layout != CHS_LAYOUT_STRUCT || batch->is_polymorphic)
        return chs_fail(
            error, CHSINK_ERR_CONFIG,
            "Expected an Arrow struct array (a record batch), but the format is \"%.40s\".",
            schema->format);
    size_t present_count = batch->length > 0 && chs_arrow_is_present(batch, 0)
                               ? chs_arrow_get_validity_run_length(batch, 0, batch->length)
                               : 0;
    if (present_count < batch->length)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "A record batch must not have null rows, but row %zu of the Arrow struct "
                        "array is null.",
                        present_count);
    return chs_buffer_get_status(signature, error);
}
