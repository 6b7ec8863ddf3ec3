#include "format/native/gather.h"

#include <stdlib.h>

#include "format/native/codec.h"

enum { PREFETCH_DISTANCE = 16, ELEMENTS_PER_STEP = 2048, SHORT_STRING_SIZE = 16 };

static inline void copy_cells(uint8_t *restrict out, const uint8_t *restrict cells, size_t width,
                              const uint32_t *row_indexes, size_t row_count) {
    for (size_t i = 0; i < row_count; i++)
        memcpy(out + i * width, cells + row_indexes[i] * width, width);
}

/* A constant width turns each memcpy into one load and one store. */
static void gather_cells(chs_column *destination, const chs_column *source, size_t width,
                         const uint32_t *row_indexes, size_t row_count) {
    uint8_t *out = chs_column_extend(destination, row_count, row_count * width);
    const uint8_t *cells = source->data.data;
    if (out == NULL) return;
    switch (width) {
    case 0: break;
    case 1: copy_cells(out, cells, 1, row_indexes, row_count); break;
    case 2: copy_cells(out, cells, 2, row_indexes, row_count); break;
    case 4: copy_cells(out, cells, 4, row_indexes, row_count); break;
    case 8: copy_cells(out, cells, 8, row_indexes, row_count); break;
    case 16: copy_cells(out, cells, 16, row_indexes, row_count); break;
    default: copy_cells(out, cells, width, row_indexes, row_count);
    }
}

static size_t get_string_end(const chs_column *column, size_t row) {
    return row + 1 < column->row_count ? chs_column_get_row_offset(column, row + 1)
                                       : column->data.size;
}

static void gather_strings(chs_column *destination, const chs_column *source,
                           const uint32_t *row_indexes, size_t row_count) {
    size_t total_size = 0;
    for (size_t i = 0; i < row_count; i++)
        total_size += get_string_end(source, row_indexes[i]) -
                      chs_column_get_row_offset(source, row_indexes[i]);
    if (!chs_buffer_reserve(&destination->data, total_size + SHORT_STRING_SIZE)) return;
    uint8_t *out = chs_column_extend(destination, row_count, total_size);
    const chs_column input = *source; /* a copy, which the stores cannot alias */
    for (size_t i = 0; i < row_count; i++) {
        if (i + PREFETCH_DISTANCE < row_count) {
            size_t later_row = row_indexes[i + PREFETCH_DISTANCE];
            __builtin_prefetch(input.data.data + chs_column_get_row_offset(&input, later_row));
            __builtin_prefetch(input.data.data + get_string_end(&input, later_row) - 1);
        }
        size_t start = chs_column_get_row_offset(&input, row_indexes[i]);
        size_t size = get_string_end(&input, row_indexes[i]) - start;
        if (size <= SHORT_STRING_SIZE && start + SHORT_STRING_SIZE <= input.data.size)
            memcpy(out, input.data.data + start, SHORT_STRING_SIZE);
        else
            memcpy(out, input.data.data + start, size);
        out += size;
    }
}

static void gather_each_row(chs_column *destination, const chs_column *source,
                            const uint32_t *row_indexes, size_t row_count) {
    for (size_t i = 0; i < row_count; i++)
        chs_column_copy_rows(destination, source, row_indexes[i], 1);
}

/* Looks each distinct key up only once. */
static void gather_dictionary_indexes(chs_column *destination, const chs_column *source,
                                      const uint32_t *row_indexes, size_t row_count) {
    size_t key_count = source->children->row_count;
    if (key_count / 8 > row_count) {
        gather_each_row(destination, source, row_indexes, row_count);
        return;
    }
    uint32_t *key_numbers = calloc(key_count, sizeof *key_numbers); /* 1 + the new index, or 0 */
    chs_buffer *out = &destination->data;
    out->has_failed |= key_numbers == NULL;
    (void)chs_buffer_reserve(out, row_count * sizeof(uint32_t));
    const uint32_t *source_indexes = (const uint32_t *)(const void *)source->data.data;
    for (size_t i = 0; key_numbers != NULL && !out->has_failed && i < row_count; i++) {
        uint32_t *key_number = &key_numbers[source_indexes[row_indexes[i]]];
        if (*key_number != 0) {
            chs_column_push(destination, &(uint32_t){*key_number - 1}, sizeof(uint32_t));
            continue;
        }
        chs_column_copy_rows(destination, source, row_indexes[i], 1);
        if (!out->has_failed)
            *key_number = CHS_LOAD(uint32_t, out->data + out->size - sizeof(uint32_t)) + 1;
    }
    free(key_numbers);
}

static void gather_children(chs_column *destination, const chs_column *source,
                            const uint32_t *row_indexes, size_t row_count) {
    for (size_t i = 0; i < source->child_count; i++)
        chs_column_gather_rows(&destination->children[i], &source->children[i], row_indexes,
                               row_count);
}

static void gather_arrays(chs_column *destination, const chs_column *source,
                          const uint32_t *row_indexes, size_t row_count) {
    uint32_t *elements = malloc(ELEMENTS_PER_STEP * sizeof *elements);
    destination->data.has_failed |= elements == NULL;
    uint8_t *out = chs_column_extend(destination, row_count, row_count * sizeof(uint64_t));
    const uint64_t *end_offsets = (const uint64_t *)(const void *)source->data.data;
    uint64_t total_count = destination->children->row_count;
    size_t pending_count = 0;
    for (size_t i = 0; out != NULL && elements != NULL && i < row_count; i++) {
        if (i + PREFETCH_DISTANCE < row_count)
            __builtin_prefetch(&end_offsets[row_indexes[i + PREFETCH_DISTANCE]]);
        size_t row = row_indexes[i];
        uint64_t start = row > 0 ? end_offsets[row - 1] : 0;
        total_count += end_offsets[row] - start;
        memcpy(out + i * sizeof total_count, &total_count, sizeof total_count);
        for (uint64_t element = start; element < end_offsets[row]; element++) {
            elements[pending_count++] = (uint32_t)element;
            if (pending_count < ELEMENTS_PER_STEP) continue;
            gather_children(destination, source, elements, pending_count);
            pending_count = 0;
        }
    }
    gather_children(destination, source, elements, pending_count);
    free(elements);
}

void chs_column_gather_rows(chs_column *destination, const chs_column *source,
                            const uint32_t *row_indexes, size_t row_count) {
    if (row_count == 0) return;
    switch (source->type->id) {
    case CHS_TYPE_STRING:
    case CHS_TYPE_JSON: gather_strings(destination, source, row_indexes, row_count); return;
    case CHS_TYPE_LOW_CARDINALITY:
        gather_dictionary_indexes(destination, source, row_indexes, row_count);
        return;
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP: gather_arrays(destination, source, row_indexes, row_count); return;
    default: break;
    }
    if (chs_get_column_codec(source->type)->access.copy_rows != NULL) {
        gather_each_row(destination, source, row_indexes, row_count);
        return;
    }
    gather_cells(destination, source, chs_type_get_min_row_size(source->type), row_indexes,
                 row_count);
    gather_children(destination, source, row_indexes, row_count);
}
