/* Maps the position of each recent record to its line number, in bounded memory. */
#pragma once

#include "chsink.h"

typedef struct line_map {
    struct line_mark *marks; /* a ring buffer; between two marks, each record is one line */
    size_t mark_count;       /* ever added */
    uint64_t next_line;      /* the line on which the next record starts */
} line_map;

/* Advances past `text`, which is not a record. `next_record` counts from 1, as in chsink_error. */
void line_map_skip_text(line_map *map, uint64_t next_record, const char *text, size_t size);
/* Advances past `count` records, laid out as for chsink_write_raw. */
void line_map_add_records(line_map *map, uint64_t first_record, const char *data,
                          const int32_t *offsets, size_t count);
/* Returns the line on which `record` starts, or 0 if that is no longer known. */
uint64_t line_map_find_line(const line_map *map, uint64_t record);
void line_map_free(line_map *map);
