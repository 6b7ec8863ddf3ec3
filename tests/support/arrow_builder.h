/* Builds Arrow arrays for tests. They are valid until arrow_release_all. */
#pragma once

#include "chsink.h"
#include "format/arrow/abi.h"

typedef struct arrow {
    struct ArrowSchema schema;
    struct ArrowArray array;
} arrow;

/* Allocates zeroed memory of exactly this size, so that a sanitizer detects any read beyond it. */
void *arrow_allocate(size_t count, size_t size);
void arrow_release_all(void);

/* Borrows `buffer_count` buffers, of which the validity bitmap is the first. */
arrow *arrow_new(const char *format, size_t length, size_t buffer_count,
                 const void *const *buffers);
#define ARROW(format, length, ...)                                                                 \
    arrow_new(format, length, sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *),              \
              (const void *[]){__VA_ARGS__})

/* Both return `parent`. */
arrow *arrow_add_child(arrow *parent, const char *name, arrow *child);
arrow *arrow_set_extension(arrow *parent, const char *extension);

/*
 * An array of the values, which are `stride` apart, in the layout that the Java side uses: a dense
 * union if their kinds differ or `is_union` is set.
 */
arrow *arrow_from_values(const chsink_value *values, size_t count, size_t stride, bool is_union);
/* A record batch of rows with `field_count` values each. */
arrow *arrow_from_rows(const char *const *names, size_t field_count, const chsink_value *values,
                       size_t row_count, bool has_unions);
