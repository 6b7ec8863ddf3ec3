/* Derives an insert path's deduplication window from those of its MergeTree tables. */
#pragma once

#include "metadata/definition/merge_tree_settings.h"
#include "metadata/insert_path/insert_path.h"

/* Merges the window of `table` into the deduplication properties of `path`. */
void chs_insert_path_add_window(chs_insert_path *path, const chs_definition *table,
                                chs_merge_tree_settings settings);

/* If the window of `table` is too small for exactly-once, appends the reason and the fix. */
void chs_insert_path_check_window(const chs_insert_path *path, const chs_definition *table,
                                  int64_t window_parts, const chsink_config *config,
                                  chs_buffer *errors);

/* The window for a new table. It suffices for the sink's writers, with or without partitions. */
int64_t chs_get_recommended_window_parts(const chsink_config *config);
