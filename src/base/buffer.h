/*
 * Growable byte buffer. A zero-initialized buffer is empty. An allocation failure is sticky: it
 * sets `has_failed` and turns later appends into no-ops, so a series of appends needs one check.
 */
#pragma once

#include <string.h>

#include "base/error.h"

typedef struct chs_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool has_failed;
    bool uses_pages; /* see pages.h; it may be set only while `data` is NULL */
} chs_buffer;

/* The slow path of chs_buffer_reserve. */
bool chs_buffer_grow(chs_buffer *buffer, size_t additional_bytes);
void chs_buffer_free(chs_buffer *buffer);
/*
 * For a buffer that uses pages and grows in steps of about `step_bytes` to about `expected_size`:
 * before a step could fill it, extends it to the end of a huge page. Returns the added capacity,
 * which is 0 if that would pass `expected_size` or exceed `max_added_bytes`.
 */
size_t chs_buffer_reserve_huge_page(chs_buffer *buffer, size_t step_bytes, size_t expected_size,
                                    size_t max_added_bytes);
/* Releases the spare capacity of a buffer that is not empty. */
void chs_buffer_shrink(chs_buffer *buffer);

/* Ensures capacity for `additional_bytes`, which the caller may then write unchecked. */
static inline bool chs_buffer_reserve(chs_buffer *buffer, size_t additional_bytes) {
    return (additional_bytes < buffer->capacity - buffer->size && !buffer->has_failed) ||
           chs_buffer_grow(buffer, additional_bytes);
}

static inline void chs_buffer_append(chs_buffer *buffer, const void *data, size_t size) {
    if (size == 0 || !chs_buffer_reserve(buffer, size)) return;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
}

static inline void chs_buffer_append_byte(chs_buffer *buffer, uint8_t byte) {
    if (chs_buffer_reserve(buffer, 1)) buffer->data[buffer->size++] = byte;
}

static inline void chs_buffer_append_string(chs_buffer *buffer, const char *text) {
    chs_buffer_append(buffer, text, strlen(text));
}

/* Empties the buffer and resets `has_failed`, but keeps the allocation. */
static inline void chs_buffer_clear(chs_buffer *buffer) {
    buffer->size = 0;
    buffer->has_failed = false;
}

static inline chsink_bytes chs_buffer_get_bytes(const chs_buffer *buffer) {
    return (chsink_bytes){buffer->data, buffer->size};
}

static inline chsink_status chs_buffer_get_status(const chs_buffer *buffer, chsink_error *error) {
    return buffer->has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}

void chs_buffer_printf(chs_buffer *buffer, const char *format, ...) CHS_PRINTF(2);

/* Returns the NUL-terminated content, valid until the next append, or "" after a failure. */
const char *chs_buffer_get_string(chs_buffer *buffer);

static inline chsink_bytes chs_string_to_bytes(const char *text) {
    return (chsink_bytes){text, strlen(text)};
}
