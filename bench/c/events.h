/* Generates rows of the events table as Arrow column buffers. The values have the same distribution
 * as those of the Flink cases. */
#pragma once

#include <stdint.h>

enum { EVENT_ROW_COUNT = 200000, MAX_TAG_COUNT = 3 };

typedef struct string_column {
    int32_t count;
    int32_t offsets[EVENT_ROW_COUNT * MAX_TAG_COUNT + 1];
    char data[EVENT_ROW_COUNT * 64];
} string_column;

typedef struct event_pool {
    uint64_t id[EVENT_ROW_COUNT];
    int64_t ts_millis[EVENT_ROW_COUNT];
    uint32_t user_id[EVENT_ROW_COUNT];
    string_column country, event_type, url;
    uint64_t session[EVENT_ROW_COUNT][2];
    int64_t amount[EVENT_ROW_COUNT][2]; /* a 128-bit decimal of scale 4 */
    double score[EVENT_ROW_COUNT];
    int32_t ref[EVENT_ROW_COUNT];
    uint8_t has_ref[EVENT_ROW_COUNT / 8];
    uint8_t flag[EVENT_ROW_COUNT / 8];
    int32_t tag_offsets[EVENT_ROW_COUNT + 1];
    string_column tags;
} event_pool;

/* Fills `pool`, which must be zero-initialized. */
void generate_events(event_pool *pool);
