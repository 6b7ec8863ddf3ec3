#include "metadata/insert_path/deduplication_window.h"

#include <inttypes.h>

#include "types/sql.h"

enum {
    MIN_WINDOW_PARTS = 100,
    RECOMMENDED_WINDOW_PARTS = 10000,
    /* The window counts parts. Each insert in flight needs this many of them. */
    PARTS_PER_INSERT = 8,
    PARTS_PER_PARTITIONED_INSERT = 32,
    DEFAULT_WINDOW_SECONDS = 3600
};

/* With a token for each shard, each shard's insert can write its own part. */
static int64_t get_inserts_per_batch(const chs_insert_path *path) {
    return path->routing.shard_count > 0 ? (int64_t)path->routing.shard_count : 1;
}

void chs_insert_path_add_window(chs_insert_path *path, const chs_definition *table,
                                chs_merge_tree_settings settings) {
    bool is_replicated = chs_engine_is_replicated(table);
    int64_t window_parts = settings.window_parts;
    int64_t window_seconds =
        settings.window_seconds != CHS_UNSET ? settings.window_seconds : DEFAULT_WINDOW_SECONDS;
    path->deduplicates |= window_parts != 0;
    path->deduplicates_everywhere &=
        window_parts > 0 || (is_replicated && window_parts == CHS_UNSET);
    path->can_lose_part_on_crash |= !is_replicated && window_parts != 0;
    int64_t insert_count = get_inserts_per_batch(path);
    int64_t batch_window = window_parts > insert_count ? window_parts / insert_count : 1;
    if (window_parts > 0 && batch_window < path->window_parts) path->window_parts = batch_window;
    if (is_replicated && window_seconds < path->window_seconds)
        path->window_seconds = window_seconds;
}

void chs_insert_path_check_window(const chs_insert_path *path, const chs_definition *table,
                                  int64_t window_parts, const chsink_config *config,
                                  chs_buffer *errors) {
    int64_t required_parts =
        config->writer_count * config->max_in_flight * get_inserts_per_batch(path) *
        (*table->partition_key != '\0' ? PARTS_PER_PARTITIONED_INSERT : PARTS_PER_INSERT);
    if (required_parts < MIN_WINDOW_PARTS) required_parts = MIN_WINDOW_PARTS;
    if (window_parts >= required_parts) return;
    chs_buffer_append_byte(errors, ' ');
    chs_sql_append_table(errors, table->ref.database, table->ref.table);
    if (window_parts == CHS_UNSET)
        chs_buffer_append_string(errors, " does not state its deduplication window");
    else
        chs_buffer_printf(errors, " has a deduplication window of %" PRId64, window_parts);
    chs_buffer_printf(errors, ", and needs at least %" PRId64 ". Run%s: ALTER TABLE ",
                      required_parts, table->ref.cluster != NULL ? " on each shard" : "");
    chs_sql_append_table(errors, table->ref.database, table->ref.table);
    chs_buffer_printf(
        errors, " MODIFY SETTING %s = %" PRId64 ";", chs_get_window_setting_name(table),
        required_parts > RECOMMENDED_WINDOW_PARTS ? required_parts : RECOMMENDED_WINDOW_PARTS);
}

int64_t chs_get_recommended_window_parts(const chsink_config *config) {
    int64_t required_parts =
        config->writer_count * config->max_in_flight * PARTS_PER_PARTITIONED_INSERT;
    return required_parts > RECOMMENDED_WINDOW_PARTS ? required_parts : RECOMMENDED_WINDOW_PARTS;
}
