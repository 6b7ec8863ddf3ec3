#include "read/export/column_serializer.h"

#include "format/native/codecs/variant.h"
#include "types/values/serialized_value.h"

static const chs_type STRING_TYPE = {CHS_TYPE_STRING, .name = "String"};
static const chs_type NULLABLE_TYPE = {CHS_TYPE_NULLABLE, "Nullable(String)",
                                       .children = (chs_type *)&STRING_TYPE, .child_count = 1};

bool chs_has_serialized_part(const chs_field *field) {
    for (size_t i = 0; i < field->child_count; i++)
        if (chs_has_serialized_part(&field->children[i])) return true;
    return field->is_serialized;
}

static void serialize_row(const chs_column *column, size_t row, chs_arena *arena,
                          chs_buffer *output);

static void serialize_elements(const chs_column *column, size_t row, chs_arena *arena,
                               chs_buffer *output) {
    const uint64_t *end_offsets = (const uint64_t *)(const void *)column->data.data;
    size_t start = row > 0 ? end_offsets[row - 1] : 0;
    chs_serialize_container_header(output,
                                   column->type->id == CHS_TYPE_MAP ? CHSINK_MAP : CHSINK_LIST,
                                   end_offsets[row] - start, NULL);
    for (size_t element = start; element < end_offsets[row]; element++)
        for (size_t i = 0; i < column->child_count; i++)
            serialize_row(&column->children[i], element, arena, output);
}

/* chs_column_get_value would omit the types of Dynamic values, so this uses it only for scalars. */
static void serialize_row(const chs_column *column, size_t row, chs_arena *arena,
                          chs_buffer *output) {
    const chs_type *type = column->type;
    bool has_members = type->id == CHS_TYPE_VARIANT || type->id == CHS_TYPE_DYNAMIC;
    chsink_value value = {.kind = CHSINK_NULL};
    if (has_members && column->data.data[row] != CHS_NULL_DISCRIMINATOR) {
        const chs_column *member = &column->children[column->data.data[row]];
        chs_serialize_member_header(output, member->type->name);
        serialize_row(member, chs_column_get_row_offset(column, row), arena, output);
    } else if (type->id == CHS_TYPE_NULLABLE && column->data.data[row] == 0) {
        serialize_row(column->children, row, arena, output);
    } else if (type->id == CHS_TYPE_ARRAY || type->id == CHS_TYPE_MAP) {
        serialize_elements(column, row, arena, output);
    } else if (type->id == CHS_TYPE_TUPLE) {
        chs_serialize_container_header(output, CHSINK_STRUCT, column->child_count,
                                       type->field_names);
        for (size_t i = 0; i < column->child_count; i++)
            serialize_row(&column->children[i], row, arena, output);
    } else if (chs_column_get_value(column, row, arena, &value)) {
        chs_serialize_scalar(output, &value);
    } else {
        output->has_failed = true;
    }
}

static chs_buffer make_buffer_view(void *data, size_t size) {
    return (chs_buffer){.data = data, .size = size, .capacity = size};
}

/* Replaces `*column` with a Nullable(String) column in the serializer's arena. */
static bool serialize_column(chs_column_serializer *serializer, chs_column *column) {
    chs_arena *arena = &serializer->arena;
    size_t row_count = column->row_count;
    uint8_t *null_flags = chs_arena_alloc(arena, row_count, 1);
    size_t *offsets = chs_arena_alloc(arena, row_count, sizeof *offsets);
    chs_column *strings = chs_arena_alloc(arena, 1, sizeof *strings);
    if (null_flags == NULL || offsets == NULL || strings == NULL) return false;
    chs_buffer_clear(&serializer->data);
    for (size_t row = 0; row < row_count; row++) {
        chs_buffer_clear(&serializer->value);
        serialize_row(column, row, arena, &serializer->value);
        if (serializer->value.has_failed) return false;
        null_flags[row] = *serializer->value.data == CHSINK_NULL;
        offsets[row] = serializer->data.size;
        chs_write_string(&serializer->data, chs_buffer_get_bytes(&serializer->value));
    }
    char *data = chs_arena_copy_string(arena, chs_buffer_get_bytes(&serializer->data));
    *strings =
        (chs_column){&STRING_TYPE, row_count, .data = make_buffer_view(data, serializer->data.size),
                     .row_offsets = make_buffer_view(offsets, row_count * sizeof *offsets)};
    *column = (chs_column){&NULLABLE_TYPE, row_count, make_buffer_view(null_flags, row_count),
                           .children = strings, .child_count = 1};
    return data != NULL && !serializer->data.has_failed;
}

/* Replaces the children of `*column`, a shallow copy, with shallow copies. */
static bool copy_children(chs_arena *arena, chs_column *column) {
    chs_column *children = chs_arena_alloc(arena, column->child_count, sizeof *children);
    if (children == NULL) return false;
    memcpy(children, column->children, column->child_count * sizeof *children);
    column->children = children;
    return true;
}

/* `column` is a shallow copy that holds the values of `parent`. */
static bool serialize_children(chs_column_serializer *serializer, const chs_field *parent,
                               chs_column *column) {
    if (column->child_count == 0 || !chs_has_serialized_part(parent)) return true;
    if (!copy_children(&serializer->arena, column)) return false;
    if (column->type != NULL && column->type->id == CHS_TYPE_NULLABLE)
        return serialize_children(serializer, parent, column->children);
    if (parent->kind == CHSINK_MAP) parent = parent->children;
    for (size_t i = 0; i < parent->child_count; i++) {
        const chs_field *field = &parent->children[i];
        chs_column *child = &column->children[field->source_index];
        if (!(field->is_serialized ? serialize_column(serializer, child)
                                   : serialize_children(serializer, field, child)))
            return false;
    }
    return true;
}

const chs_column *chs_serialize_columns(chs_column_serializer *serializer,
                                        const chs_field *batch_field, const chs_column *columns,
                                        size_t column_count) {
    chs_arena_clear(&serializer->arena);
    chs_column block = {.children = (chs_column *)columns, .child_count = column_count};
    return serialize_children(serializer, batch_field, &block) ? block.children : NULL;
}

void chs_column_serializer_free(chs_column_serializer *serializer) {
    chs_arena_free(&serializer->arena);
    chs_buffer_free(&serializer->data);
    chs_buffer_free(&serializer->value);
}
