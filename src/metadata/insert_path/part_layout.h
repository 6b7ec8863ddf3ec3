/* How the MergeTree table that stores an insert's own rows divides them into parts. */
#pragma once

#include "metadata/definition/table_definition.h"

/* Zero-initialized if the rows reach no MergeTree table, or only through views. */
typedef struct chs_part_layout {
    bool is_merge_tree;
    bool has_constraints;
    bool has_version; /* a ReplacingMergeTree with a version argument */
    /* Each is "" if the table has no such key, or if its SQL does not fit. */
    char partition_key[512];
    char sorting_key[1024];
} chs_part_layout;

void chs_part_layout_init(chs_part_layout *layout, const chs_definition *table);

/* Equal for equal layouts, and never 0. */
uint64_t chs_part_layout_get_hash(const chs_part_layout *layout);
