#include "read/export/array_export.h"

#include <stdlib.h>

/* Consumers may read this far beyond the end of a buffer. */
enum { PADDING_BYTES = 16 };

/* Each child owns its memory, because a consumer may move it out of its parent. */
typedef struct array_storage {
    void *buffers[3];
    struct ArrowArray children[]; /* followed by a pointer to each */
} array_storage;

static void release_array(struct ArrowArray *array) {
    array_storage *storage = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (storage->children[i].release != NULL)
            storage->children[i].release(&storage->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++) free(storage->buffers[i]);
    free(storage);
    array->release = NULL;
}

/* Packs flags of 0 or 1 into a new bitmap of `length` bits, with 0 for those that are missing. */
static uint8_t *pack_flags(const chs_buffer *flags, size_t length, bool is_inverted) {
    uint8_t *bitmap = calloc(length / 8 + 1 + PADDING_BYTES, 1);
    for (size_t start = 0; bitmap != NULL && start < length; start += 8) {
        uint64_t bytes = 0;
        if (start + sizeof bytes <= flags->size)
            memcpy(&bytes, flags->data + start, sizeof bytes);
        else if (start < flags->size)
            memcpy(&bytes, flags->data + start, flags->size - start);
        /* The product has the low bit of byte i at bit 56 + i. */
        uint8_t bits = (uint8_t)(bytes * 0x0102040810204080U >> 56);
        bitmap[start / 8] = is_inverted ? (uint8_t)~bits : bits;
    }
    return bitmap;
}

/* Takes the memory of `buffer`, and reserves as much for the next batch if it can. */
static void *take_memory(chs_buffer *buffer) {
    if (!chs_buffer_reserve(buffer, PADDING_BYTES)) return NULL;
    chs_buffer taken = *buffer;
    memset(taken.data + taken.size, 0, PADDING_BYTES);
    *buffer = (chs_buffer){0};
    (void)chs_buffer_reserve(buffer, taken.size + taken.size / 16);
    return taken.data;
}

static bool fill_buffers(chs_array_buffers *source, struct ArrowArray *array, void **buffers) {
    chs_arrow_layout layout = source->field->layout;
    if (layout == CHS_LAYOUT_ABSENT) {
        array->null_count = array->length;
        return true;
    }
    size_t null_count = 0;
    for (size_t i = 0; i < source->null_flags.size; i++) null_count += source->null_flags.data[i];
    array->null_count = (int64_t)null_count;
    buffers[array->n_buffers++] =
        null_count > 0 ? pack_flags(&source->null_flags, source->length, true) : NULL;
    if (layout == CHS_LAYOUT_BYTES || layout == CHS_LAYOUT_LIST)
        buffers[array->n_buffers++] = take_memory(&source->offsets); /* padded with offset 0 */
    if (layout == CHS_LAYOUT_BITS)
        buffers[array->n_buffers++] = pack_flags(&source->values, source->length, false);
    else if (layout != CHS_LAYOUT_LIST && layout != CHS_LAYOUT_STRUCT)
        buffers[array->n_buffers++] = take_memory(&source->values);
    for (int64_t i = null_count == 0; i < array->n_buffers; i++)
        if (buffers[i] == NULL) return false;
    return true;
}

bool chs_export_array(chs_array_buffers *buffers, struct ArrowArray *array) {
    size_t child_count = buffers->field->child_count;
    array_storage *storage =
        calloc(1, sizeof *storage + child_count * (sizeof(struct ArrowArray) + sizeof(void *)));
    *array = (struct ArrowArray){0};
    if (storage == NULL) return false;
    *array = (struct ArrowArray){.length = (int64_t)buffers->length,
                                 .n_children = (int64_t)child_count,
                                 .buffers = (const void **)storage->buffers,
                                 .children =
                                     (struct ArrowArray **)(void *)&storage->children[child_count],
                                 .release = release_array,
                                 .private_data = storage};
    bool is_exported = fill_buffers(buffers, array, storage->buffers);
    for (size_t i = 0; is_exported && i < child_count; i++) {
        array->children[i] = &storage->children[i];
        is_exported = chs_export_array(&buffers->children[i], &storage->children[i]);
    }
    if (!is_exported) release_array(array);
    return is_exported;
}
