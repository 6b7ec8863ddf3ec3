/* Finds the columns that an engine's arguments and sink.delete-column give a role. */
#pragma once

#include "metadata/changelog/changelog.h"

/*
 * Sets the engine, the version, is_deleted, sign and summed columns of `changelog`, and its
 * `unsupported_reason` if those cannot express an update. `delete_column` may be NULL.
 */
void chs_find_engine_columns(const chs_definition *table, const char *delete_column,
                             chs_changelog *changelog);
