#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pages.h"

enum { MIN_SPARE_BYTES = 64, MAX_DOUBLING_BYTES = 64 * 1024, MIN_SMALL_STEP_BYTES = 1 << 20 };

static bool set_capacity(chs_buffer *buffer, size_t capacity) {
    uint8_t *data = buffer->uses_pages ? chs_resize_pages(buffer->data, buffer->capacity, capacity)
                                       : realloc(buffer->data, capacity);
    if (data == NULL) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool chs_buffer_grow(chs_buffer *buffer, size_t additional_bytes) {
    if (buffer->has_failed || additional_bytes > SIZE_MAX / 4 - buffer->size) {
        buffer->has_failed = true;
        return false;
    }
    /* Capacity counts against the memory budget, so a large buffer grows by only 25%. */
    size_t increment =
        buffer->capacity < MAX_DOUBLING_BYTES ? buffer->capacity : buffer->capacity / 4;
    /* Pages are not copied, so smaller steps cost little. */
    if (buffer->uses_pages && buffer->capacity >= MIN_SMALL_STEP_BYTES) increment /= 4;
    size_t capacity = buffer->capacity + increment;
    if (capacity < buffer->size + additional_bytes + MIN_SPARE_BYTES)
        capacity = buffer->size + additional_bytes + MIN_SPARE_BYTES;
    buffer->has_failed = !set_capacity(buffer, capacity);
    return !buffer->has_failed;
}

size_t chs_buffer_reserve_huge_page(chs_buffer *buffer, size_t step_bytes, size_t expected_size,
                                    size_t max_added_bytes) {
    size_t required_size = buffer->size + 2 * step_bytes;
    if (!buffer->uses_pages || required_size < buffer->capacity) return 0;
    size_t capacity = (required_size / CHS_HUGE_PAGE_BYTES + 1) * CHS_HUGE_PAGE_BYTES;
    size_t added_bytes = capacity - buffer->capacity;
    return capacity <= expected_size + CHS_HUGE_PAGE_BYTES / 4 && added_bytes <= max_added_bytes &&
                   set_capacity(buffer, capacity)
               ? added_bytes
               : 0;
}

void chs_buffer_free(chs_buffer *buffer) {
    if (buffer->uses_pages)
        chs_free_pages(buffer->data, buffer->capacity);
    else
        free(buffer->data);
    *buffer = (chs_buffer){0};
}

void chs_buffer_shrink(chs_buffer *buffer) {
    if (buffer->size > 0) (void)set_capacity(buffer, buffer->size);
}

void chs_buffer_printf(chs_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) buffer->has_failed = true;
    if (!chs_buffer_reserve(buffer, (size_t)length + 1)) return;
    va_start(arguments, format);
    (void)vsnprintf((char *)buffer->data + buffer->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

const char *chs_buffer_get_string(chs_buffer *buffer) {
    if (!chs_buffer_reserve(buffer, 1)) return "";
    buffer->data[buffer->size] = '\0';
    return (const char *)buffer->data;
}
