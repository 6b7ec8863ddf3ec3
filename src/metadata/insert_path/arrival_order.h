/* Determines whether the arrival order of batches decides which rows an insert path keeps. */
#pragma once

#include "metadata/insert_path/insert_path.h"

/* Updates the `order_scope` and `order_key` of `path` for one of its tables. */
chsink_status chs_insert_path_add_order(chs_insert_path *path, const chs_definition *table,
                                        bool is_behind_view, chsink_error *error);
