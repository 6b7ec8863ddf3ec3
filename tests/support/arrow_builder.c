#include "support/arrow_builder.h"

#include <stdlib.h>

#include "base/buffer.h"

enum { MAX_CHILD_COUNT = 128, KIND_COUNT = CHSINK_STRUCT + 1 };

static chs_buffer allocations;

void *arrow_allocate(size_t count, size_t size) {
    void *memory = calloc(count * size > 0 ? count * size : 1, 1);
    chs_buffer_append(&allocations, (const void *)&memory, sizeof memory);
    if (memory == NULL || allocations.has_failed) abort();
    return memory;
}

void arrow_release_all(void) {
    void **pointers = (void **)allocations.data;
    for (size_t i = 0; i < allocations.size / sizeof *pointers; i++) free(pointers[i]);
    chs_buffer_free(&allocations);
}

static void *move_to_arrow_memory(chs_buffer *buffer) {
    void *copy = arrow_allocate(buffer->size, 1);
    if (buffer->size > 0) memcpy(copy, buffer->data, buffer->size);
    chs_buffer_free(buffer);
    return copy;
}

arrow *arrow_new(const char *format, size_t length, size_t buffer_count,
                 const void *const *buffers) {
    arrow *result = arrow_allocate(1, sizeof *result);
    result->schema.format = format;
    result->array =
        (struct ArrowArray){(int64_t)length, -1, .n_buffers = (int64_t)buffer_count,
                            .buffers = (const void **)arrow_allocate(buffer_count, sizeof(void *))};
    for (size_t i = 0; i < buffer_count; i++) result->array.buffers[i] = buffers[i];
    return result;
}

arrow *arrow_add_child(arrow *parent, const char *name, arrow *child) {
    if (parent->schema.n_children == 0) {
        parent->schema.children =
            (struct ArrowSchema **)arrow_allocate(MAX_CHILD_COUNT, sizeof(void *));
        parent->array.children =
            (struct ArrowArray **)arrow_allocate(MAX_CHILD_COUNT, sizeof(void *));
    }
    child->schema.name = name;
    parent->schema.children[parent->schema.n_children++] = &child->schema;
    parent->array.children[parent->array.n_children++] = &child->array;
    return parent;
}

static void append_int32(chs_buffer *out, size_t number) {
    chs_buffer_append(out, &(int32_t){(int32_t)number}, sizeof(int32_t));
}

arrow *arrow_set_extension(arrow *parent, const char *extension) {
    const char *pair[] = {"ARROW:extension:name", extension};
    chs_buffer metadata = {0};
    append_int32(&metadata, 1);
    for (size_t i = 0; i < 2; i++) {
        append_int32(&metadata, strlen(pair[i]));
        chs_buffer_append_string(&metadata, pair[i]);
    }
    parent->schema.metadata = move_to_arrow_memory(&metadata);
    return parent;
}

static const struct {
    const char *format;
    const char *extension;
    size_t width;
} layouts[KIND_COUNT] = {
    [CHSINK_NULL] = {"n", NULL, 0},
    [CHSINK_DEFAULT] = {"n", "chsink.default", 0},
    [CHSINK_BOOL] = {"c", "arrow.bool8", 1},
    [CHSINK_INT] = {"l", NULL, 8},
    [CHSINK_UINT] = {"L", NULL, 8},
    [CHSINK_FLOAT] = {"f", NULL, 4},
    [CHSINK_DOUBLE] = {"g", NULL, 8},
    [CHSINK_DECIMAL] = {"z", "chsink.decimal", 0},
    [CHSINK_STRING] = {"u", NULL, 0},
    [CHSINK_BINARY] = {"z", NULL, 0},
    [CHSINK_JSON] = {"u", "arrow.json", 0},
    [CHSINK_UUID] = {"w:16", "arrow.uuid", 16},
    [CHSINK_IP] = {"z", "chsink.ip", 0},
    [CHSINK_DATE] = {"tdD", NULL, 4},
    [CHSINK_INSTANT] = {"w:16", "chsink.instant", 16},
    [CHSINK_DATETIME] = {"w:16", "chsink.datetime", 16},
    [CHSINK_TIME] = {"tDn", NULL, 8},
    [CHSINK_LIST] = {"+l", NULL, 0},
    [CHSINK_MAP] = {"+m", NULL, 0},
    [CHSINK_STRUCT] = {"+s", NULL, 0},
};

static void append_value(chs_buffer *data, const chsink_value *value) {
    switch (value->kind) {
    case CHSINK_INSTANT:
    case CHSINK_DATETIME:
        chs_buffer_append(data, (int64_t[]){value->as.time.seconds, value->as.time.nanos}, 16);
        break;
    case CHSINK_TIME:
        chs_buffer_append(
            data, &(int64_t){value->as.time.seconds * 1000000000 + value->as.time.nanos}, 8);
        break;
    case CHSINK_DECIMAL:
        chs_buffer_append(data, &value->as.decimal.scale, sizeof(int32_t));
        chs_buffer_append(data, value->as.decimal.unscaled.data, value->as.decimal.unscaled.size);
        break;
    case CHSINK_LIST:
    case CHSINK_MAP:
    case CHSINK_STRUCT:
        chs_buffer_append(data, value->as.items.values,
                          value->as.items.count * sizeof *value *
                              (value->kind == CHSINK_MAP ? 2 : 1));
        break;
    default:
        if (value->kind >= CHSINK_STRING && value->kind <= CHSINK_IP)
            chs_buffer_append(data, value->as.bytes.data, value->as.bytes.size);
        else
            chs_buffer_append(data, &value->as, layouts[value->kind].width);
    }
}

/*
 * An array of values that have the type of `prototype` or are NULL. Null slots hold non-zero data.
 */
static arrow *create_plain_array(const chsink_value *values, size_t count, size_t stride,
                                 const chsink_value *prototype) {
    chsink_kind kind = prototype->kind;
    size_t width = layouts[kind].width;
    size_t member_count = kind == CHSINK_STRUCT ? prototype->as.items.count
                          : kind == CHSINK_MAP  ? 2
                                                : 1;
    size_t offset_unit_size = kind >= CHSINK_LIST ? member_count * sizeof *values : 1;
    uint8_t *validity = arrow_allocate((count + 7) / 8, 1);
    int32_t *offsets = arrow_allocate(count + 1, sizeof *offsets);
    bool has_null = false;
    chs_buffer data = {0};
    for (size_t i = 0; i < count && kind > CHSINK_DEFAULT; i++) {
        const chsink_value *value = &values[i * stride];
        bool is_null = value->kind == CHSINK_NULL;
        has_null |= is_null;
        validity[i / 8] |= (uint8_t)(!is_null << i % 8);
        if (!is_null || width > 0 || kind == CHSINK_STRUCT || i % 3 == 0)
            append_value(&data, is_null ? prototype : value);
        offsets[i + 1] = offset_unit_size > 0 ? (int32_t)(data.size / offset_unit_size) : 0;
    }
    const chsink_value *items = move_to_arrow_memory(&data);
    const void *buffers[] = {has_null ? validity : NULL, width > 0 ? (const void *)items : offsets,
                             items};
    arrow *result =
        arrow_new(layouts[kind].format, count, width == 0 && kind < CHSINK_LIST ? 3 : 2, buffers);
    size_t row_count = (size_t)offsets[count];
    if (kind == CHSINK_LIST)
        arrow_add_child(result, "item", arrow_from_values(items, row_count, 1, false));
    if (kind == CHSINK_MAP)
        arrow_add_child(
            result, "entries",
            arrow_from_rows((const char *[]){"key", "value"}, 2, items, row_count, false));
    if (kind == CHSINK_STRUCT) {
        result = arrow_from_rows(prototype->as.items.names, member_count, items, count, false);
        result->array.buffers[0] = buffers[0];
    }
    return layouts[kind].extension != NULL ? arrow_set_extension(result, layouts[kind].extension)
                                           : result;
}

static bool have_same_type(const chsink_value *a, const chsink_value *b) {
    return a->kind == b->kind &&
           (a->kind != CHSINK_STRUCT ||
            (a->as.items.count == b->as.items.count && a->as.items.names == b->as.items.names));
}

static arrow *create_union_array(const chsink_value *values, size_t count, size_t stride) {
    chs_buffer members[MAX_CHILD_COUNT] = {0};
    size_t member_count = 0;
    uint8_t *type_ids = arrow_allocate(count, 1);
    int32_t *offsets = arrow_allocate(count, sizeof *offsets);
    chs_buffer format = {0};
    chs_buffer_append_string(&format, "+ud:");
    for (size_t i = 0; i < count; i++) {
        const chsink_value *value = &values[i * stride];
        while (type_ids[i] < member_count &&
               !have_same_type((void *)members[type_ids[i]].data, value))
            type_ids[i]++;
        if (type_ids[i] == member_count)
            chs_buffer_printf(&format, member_count++ > 0 ? ",%d" : "%d", type_ids[i]);
        offsets[i] = (int32_t)(members[type_ids[i]].size / sizeof *value);
        chs_buffer_append(&members[type_ids[i]], value, sizeof *value);
    }
    chs_buffer_append_byte(&format, 0);
    arrow *result = ARROW(move_to_arrow_memory(&format), count, type_ids, offsets);
    for (size_t i = 0; i < member_count; i++) {
        size_t row_count = members[i].size / sizeof *values;
        const chsink_value *member_values = move_to_arrow_memory(&members[i]);
        arrow_add_child(result, "", create_plain_array(member_values, row_count, 1, member_values));
    }
    return result;
}

arrow *arrow_from_values(const chsink_value *values, size_t count, size_t stride, bool is_union) {
    const chsink_value *prototype = &(chsink_value){.kind = CHSINK_NULL};
    for (size_t i = 0; i < count; i++) {
        const chsink_value *value = &values[i * stride];
        if (prototype->kind == CHSINK_NULL) prototype = value;
        is_union |= value->kind == CHSINK_DEFAULT ||
                    (value->kind != CHSINK_NULL && !have_same_type(prototype, value));
    }
    return is_union ? create_union_array(values, count, stride)
                    : create_plain_array(values, count, stride, prototype);
}

arrow *arrow_from_rows(const char *const *names, size_t field_count, const chsink_value *values,
                       size_t row_count, bool has_unions) {
    arrow *batch = ARROW("+s", row_count, NULL);
    for (size_t i = 0; i < field_count; i++)
        arrow_add_child(batch, names != NULL ? names[i] : "",
                        arrow_from_values(values + i, row_count, field_count, has_unions));
    return batch;
}
