/*
 * Typed growable arrays on top of chs_buffer. A zero-initialized vector is empty. As in a buffer,
 * an allocation failure is sticky, so a series of pushes needs one chs_vector_get_status call.
 *
 *     CHS_VECTOR(uint32_t) offsets = {0};
 *     chs_vector_push(&offsets, 40);
 *     for (size_t i = 0; i < chs_vector_get_count(&offsets); i++) use(offsets.items[i]);
 *     chs_vector_free(&offsets);
 *
 * Each CHS_VECTOR(...) is a distinct type: use a typedef for one that functions take. The macros
 * may evaluate `vector` more than once.
 */
#pragma once

#include "base/buffer.h"

_Static_assert(offsetof(chs_buffer, data) == 0, "a vector's `items` overlays `buffer.data`");

#define CHS_VECTOR(item_type)                                                                      \
    union {                                                                                        \
        chs_buffer buffer;                                                                         \
        __typeof__(item_type) *items;                                                              \
    }

typedef CHS_VECTOR(uint32_t) chs_u32_vector;
typedef CHS_VECTOR(chsink_bytes) chs_bytes_vector;

#define chs_vector_get_count(vector) ((vector)->buffer.size / sizeof(__typeof__(*(vector)->items)))

/* Appends one item. The arguments after `vector` are one expression, such as a compound literal. */
#define chs_vector_push(vector, ...)                                                               \
    do {                                                                                           \
        __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__);                                  \
        chs_buffer_append(&(vector)->buffer, (const void *)&pushed_item, sizeof pushed_item);      \
    } while (0)

/* Keeps the first `count` items. `count` must not exceed the current count. */
#define chs_vector_truncate(vector, count)                                                         \
    ((void)((vector)->buffer.size = (count) * sizeof(__typeof__(*(vector)->items))))

#define chs_vector_has_failed(vector) ((vector)->buffer.has_failed)
#define chs_vector_get_status(vector, error) chs_buffer_get_status(&(vector)->buffer, (error))
#define chs_vector_clear(vector) chs_buffer_clear(&(vector)->buffer)
#define chs_vector_free(vector) chs_buffer_free(&(vector)->buffer)
