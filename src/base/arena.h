/* Arena allocator: allocations are freed together. A zero-initialized arena is empty. */
#pragma once

#include "chsink.h"

typedef struct chs_arena {
    struct chs_arena_chunk *current_chunk;
    size_t used_bytes; /* of `current_chunk` */
} chs_arena;

/* Returns zeroed memory for `count` items of `item_size` bytes, or NULL when out of memory. */
void *chs_arena_alloc(chs_arena *arena, size_t count, size_t item_size);
/* Returns a NUL-terminated copy of `text`, or NULL when out of memory. */
char *chs_arena_copy_string(chs_arena *arena, chsink_bytes text);

/* Releases all allocations, and keeps one chunk of at most 1 MiB for reuse. */
void chs_arena_clear(chs_arena *arena);
void chs_arena_free(chs_arena *arena);
