#include "write/insert/row_groups.h"

#include <stdlib.h>

#include "metadata/table_paths.h"
#include "write/encode/key_order.h"

/* Keeps the time linear if nearly every row has its own group key. */
enum { MAX_SEARCHED_GROUP_COUNT = 1024 };

typedef struct grouping {
    const chs_job *job;
    chs_parser *parser;
    chs_string_list key_columns;
    chs_key_order key_order;
    uint64_t *keys_by_group; /* group numbers start at 1 */
    size_t group_count;
} grouping;

/* Returns the latest group with `group_key`; 0 if there is none. */
static size_t find_group(const grouping *state, uint64_t group_key) {
    for (size_t i = 0; i < state->group_count && i < MAX_SEARCHED_GROUP_COUNT; i++)
        if (state->keys_by_group[state->group_count - i] == group_key)
            return state->group_count - i;
    return 0;
}

static chsink_status assign_group(grouping *state, uint32_t row, uint64_t group_key, size_t *group,
                                  chsink_error *error) {
    bool is_ordered = state->job->is_ordered;
    uint64_t hash = 0;
    if (is_ordered)
        CHS_TRY(chs_parser_hash_row(state->parser, chs_batch_get_raw_row(&state->job->batch, row),
                                    &state->key_columns, &hash, error));
    *group = find_group(state, group_key);
    for (;;) {
        bool is_added = *group > 0;
        if (is_added && is_ordered)
            CHS_TRY(chs_key_order_add_key(&state->key_order, hash, (chs_block_numbers){0, *group},
                                          &is_added, error));
        if (is_added) return CHSINK_OK;
        *group = ++state->group_count;
        state->keys_by_group[*group] = group_key;
    }
}

static int compare_entries(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

chsink_status chs_group_rows(const chs_job *job, chs_parser *parser, const uint64_t *group_keys,
                             uint32_t *rows, size_t count, chs_group_sizes *sizes,
                             chsink_error *error) {
    grouping state = {job, parser, .keys_by_group = calloc(count + 1, sizeof(uint64_t))};
    uint64_t *entries = calloc(count, sizeof *entries); /* group << 32 | row */
    chs_table_get_order_key(job->table, &state.key_columns);
    chsink_status status = state.keys_by_group != NULL && entries != NULL
                               ? chs_string_list_get_status(&state.key_columns, error)
                               : chs_fail_no_memory(error);
    for (size_t i = 0; status == CHSINK_OK && i < count; i++) {
        size_t group = 0;
        status = assign_group(&state, rows[i], group_keys[i], &group, error);
        entries[i] = (uint64_t)group << 32 | rows[i];
    }
    if (status == CHSINK_OK) qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0, first = 0; status == CHSINK_OK && i < count; i++) {
        rows[i] = (uint32_t)entries[i];
        if (i + 1 < count && entries[i + 1] >> 32 == entries[i] >> 32) continue;
        chs_vector_push(sizes, i + 1 - first);
        first = i + 1;
    }
    free(entries);
    free(state.keys_by_group);
    chs_string_list_free(&state.key_columns);
    chs_key_order_free(&state.key_order);
    return status == CHSINK_OK ? chs_vector_get_status(sizes, error) : status;
}
