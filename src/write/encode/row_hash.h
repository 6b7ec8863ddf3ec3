/*
 * Derives a VersionedCollapsingMergeTree's versions from the content of its rows. A retraction then
 * has the version of the row that it cancels, without any state.
 *
 * Tables store these hashes, so the function must not change. It does not depend on the order of
 * columns or of map entries, and a column that holds its zero value adds nothing, so the hash of a
 * row survives ADD COLUMN.
 */
#pragma once

#include "format/native/mutable_block.h"

/* The cell that stands for a version that the sink generates. The input's own versions stay. */
#define CHS_ROW_HASH_PLACEHOLDER ((UINT64_C(1) << 62) + UINT64_C(0x1A2B3C4D5E6F))

/*
 * Replaces each placeholder in `version_column`, whose cells have 8 bytes or more, with a 62-bit
 * hash of the other columns except `sign_column`. Returns false when out of memory.
 */
bool chs_block_store_row_hashes(chs_block *block, const chs_schema *schema,
                                const char *version_column, const char *sign_column);
