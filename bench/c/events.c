#include "events.h"

#include <stdio.h>
#include <string.h>

#define SELECT_RANDOM(choices) (choices)[generate_random() % (sizeof(choices) / sizeof *(choices))]

static uint64_t generate_random(void) {
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static void append_string(string_column *column, const char *text) {
    int32_t start = column->offsets[column->count];
    char *end = stpcpy(column->data + start, text);
    column->offsets[++column->count] = (int32_t)(end - column->data);
}

void generate_events(event_pool *pool) {
    static const char *const countries[] = {"US", "DE", "FR", "GB", "ES", "IT", "NL",
                                            "PL", "SE", "BR", "MX", "CA", "IN", "JP",
                                            "KR", "AU", "ZA", "NG", "TR", "ID"};
    static const char *const event_types[] = {"view",        "click",    "search",
                                              "add_to_cart", "purchase", "login"};
    static const char *const tags[] = {"new", "sale", "mobile", "promo", "beta", "eu", "vip"};
    for (uint32_t row = 0; row < EVENT_ROW_COUNT; row++) {
        char url[64];
        (void)snprintf(url, sizeof url, "https://shop.example.com/products/%08x/%u?ref=%06x",
                       (unsigned)generate_random(), (unsigned)(generate_random() % 1000000),
                       (unsigned)(generate_random() & 0xffffff));
        pool->id[row] = row;
        pool->ts_millis[row] = 1767225600000 + (int64_t)(generate_random() % 86400000);
        pool->user_id[row] = (uint32_t)(generate_random() % 5000000);
        append_string(&pool->country, SELECT_RANDOM(countries));
        append_string(&pool->event_type, SELECT_RANDOM(event_types));
        append_string(&pool->url, url);
        pool->session[row][0] = generate_random();
        pool->session[row][1] = generate_random();
        pool->amount[row][0] = (int64_t)(generate_random() % 100000000);
        pool->score[row] = (double)(generate_random() >> 11) * 0x1p-53;
        pool->ref[row] = (int32_t)(generate_random() % 1000000);
        pool->has_ref[row / 8] |= (uint8_t)((generate_random() % 10 >= 3) << (row % 8));
        pool->flag[row / 8] |= (uint8_t)((generate_random() % 2) << (row % 8));
        for (uint64_t remaining_count = generate_random() % (MAX_TAG_COUNT + 1);
             remaining_count > 0; remaining_count--)
            append_string(&pool->tags, SELECT_RANDOM(tags));
        pool->tag_offsets[row + 1] = pool->tags.count;
    }
}
