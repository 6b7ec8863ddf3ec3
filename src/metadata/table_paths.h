/* Caches a table's insert path for each endpoint, and reloads it after a change. */
#pragma once

#include "metadata/catalog.h"

typedef enum chs_path_source {
    CHS_PATH_CACHED, /* unless it is missing or out of date */
    CHS_PATH_RELOADED,
    CHS_PATH_SAMPLED /* reloaded, with the samples that detect a load balancer */
} chs_path_source;

/* Functions that take a session make at most one attempt, at the session's endpoint. */

/* Copies the path to `path`, with the endpoint's `*settings` applied. */
chsink_status chs_table_get_path(chs_table *table, chs_session *session, chs_path_source source,
                                 chs_insert_path *path, const chs_settings **settings,
                                 chsink_error *error);

/* Whether anything in the `recheck_scope` of `path` has changed since that was loaded. */
chsink_status chs_table_detect_path_change(chs_table *table, chs_session *session,
                                           const chs_insert_path *path, bool *has_changed,
                                           chsink_error *error);

/* Whether each batch must be stored before the next one is sent. */
bool chs_table_requires_ordered_inserts(const chs_table *table);

/* Adds the columns of the path's `order_key`. */
void chs_table_get_order_key(chs_table *table, chs_string_list *columns);

/* How many consecutive batches a writer may have unfinished, for its share of the window. */
size_t chs_table_get_batches_per_window(const chs_table *table, const chsink_config *config);
