#include "insert/line_map.h"

#include <stdlib.h>

#include "common/report.h"

/* MAX_MARKS exceeds the records of all in-flight batches. Untouched pages use no memory. */
enum { MAX_MARKS = 1 << 20, BLOCK_SIZE = 240 };

typedef struct line_mark {
    uint64_t record;
    uint64_t line;
} line_mark;

static uint64_t count_line_feeds(const char *text, size_t size) {
    uint64_t count = 0;
    /* An 8-bit counter lets the compiler vectorize this loop compactly. */
    for (; size >= BLOCK_SIZE; text += BLOCK_SIZE, size -= BLOCK_SIZE) {
        uint8_t block_count = 0;
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            block_count = (uint8_t)(block_count + (text[i] == '\n'));
        count += block_count;
    }
    for (size_t i = 0; i < size; i++) count += text[i] == '\n';
    return count;
}

static void add_mark(line_map *map, uint64_t record) {
    if (map->marks == NULL) map->marks = check_allocation(malloc(MAX_MARKS * sizeof *map->marks));
    map->marks[map->mark_count++ % MAX_MARKS] = (line_mark){record, map->next_line};
}

void line_map_skip_text(line_map *map, uint64_t next_record, const char *text, size_t size) {
    map->next_line += count_line_feeds(text, size) + (map->next_line == 0);
    add_mark(map, next_record);
}

void line_map_add_records(line_map *map, uint64_t first_record, const char *data,
                          const int32_t *offsets, size_t count) {
    bool is_one_line_per_record =
        count_line_feeds(data + offsets[0], (size_t)(offsets[count] - offsets[0])) == count;
    for (size_t i = 0; i < count; i++) is_one_line_per_record &= data[offsets[i + 1] - 1] == '\n';
    if (is_one_line_per_record) map->next_line += count;
    for (size_t i = 0; i < count && !is_one_line_per_record; i++) {
        uint64_t line_feed_count =
            count_line_feeds(data + offsets[i], (size_t)(offsets[i + 1] - offsets[i]));
        map->next_line += line_feed_count;
        if (line_feed_count != 1) add_mark(map, first_record + i + 1);
    }
}

uint64_t line_map_find_line(const line_map *map, uint64_t record) {
    for (size_t i = map->mark_count; i > 0 && map->mark_count - i < MAX_MARKS; i--) {
        const line_mark *mark = &map->marks[(i - 1) % MAX_MARKS];
        if (mark->record <= record) return mark->line + (record - mark->record);
    }
    return 0;
}

void line_map_free(line_map *map) { free(map->marks); }
