#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, MIN_CHUNK_BYTES = 512, MAX_RETAINED_CHUNK_BYTES = 1024 * 1024 };

struct chs_arena_chunk {
    struct chs_arena_chunk *previous;
    size_t capacity;
    uint8_t data[];
};

static bool add_chunk(chs_arena *arena, size_t min_capacity) {
    size_t capacity =
        arena->current_chunk != NULL ? 2 * arena->current_chunk->capacity : MIN_CHUNK_BYTES;
    if (capacity > MAX_RETAINED_CHUNK_BYTES) capacity = MAX_RETAINED_CHUNK_BYTES;
    if (capacity < min_capacity) capacity = min_capacity;
    struct chs_arena_chunk *chunk = malloc(sizeof *chunk + capacity);
    if (chunk == NULL) return false;
    chunk->previous = arena->current_chunk;
    chunk->capacity = capacity;
    *arena = (chs_arena){chunk, 0};
    return true;
}

void *chs_arena_alloc(chs_arena *arena, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4) return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    bool has_capacity =
        arena->current_chunk != NULL && size <= arena->current_chunk->capacity - arena->used_bytes;
    if (!has_capacity && !add_chunk(arena, size)) return NULL;
    void *memory = arena->current_chunk->data + arena->used_bytes;
    arena->used_bytes += size;
    return memset(memory, 0, size);
}

char *chs_arena_copy_string(chs_arena *arena, chsink_bytes text) {
    char *copy = chs_arena_alloc(arena, text.size + 1, 1);
    if (copy != NULL && text.size > 0) memcpy(copy, text.data, text.size);
    return copy;
}

static void free_chunks(struct chs_arena_chunk **link) {
    while (*link != NULL) {
        struct chs_arena_chunk *chunk = *link;
        *link = chunk->previous;
        free(chunk);
    }
}

void chs_arena_clear(chs_arena *arena) {
    if (arena->used_bytes == 0) return;
    free_chunks(arena->current_chunk->capacity > MAX_RETAINED_CHUNK_BYTES
                    ? &arena->current_chunk
                    : &arena->current_chunk->previous);
    arena->used_bytes = 0;
}

void chs_arena_free(chs_arena *arena) {
    free_chunks(&arena->current_chunk);
    arena->used_bytes = 0;
}
