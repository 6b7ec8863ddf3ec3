/* Decides whether the inserts on a path carry deduplication tokens, and how those are guarded. */
#pragma once

#include "metadata/insert_path/insert_path.h"

/* Call it once, on a copy of chs_insert_path_load's result. */
void chs_insert_path_apply_settings(chs_insert_path *path, const chs_settings *settings,
                                    bool is_exactly_once);

/* Disables deduplication. `hazard` explains how it could drop rows. */
void chs_insert_path_set_token_hazard(chs_insert_path *path, const char *hazard);
