#include "metadata/insert_path/part_layout.h"

#include <stdio.h>

#include "base/hash.h"

/* The Keeper path and the replica name precede the engine's own arguments. */
enum { REPLICATION_ARGUMENT_COUNT = 2 };

static void copy_key(char *destination, size_t capacity, const char *key) {
    (void)snprintf(destination, capacity, "%s", strlen(key) < capacity ? key : "");
}

void chs_part_layout_init(chs_part_layout *layout, const chs_definition *table) {
    size_t argument_count = chs_string_list_get_count(&table->engine_arguments);
    size_t version_index = chs_engine_is_replicated(table) ? REPLICATION_ARGUMENT_COUNT : 0;
    *layout =
        (chs_part_layout){.is_merge_tree = true,
                          .has_constraints = strstr(table->create_query, ", CONSTRAINT ") != NULL,
                          .has_version = chs_engine_is(table, "ReplacingMergeTree") &&
                                         argument_count > version_index};
    copy_key(layout->partition_key, sizeof layout->partition_key, table->partition_key);
    copy_key(layout->sorting_key, sizeof layout->sorting_key, table->sorting_key);
}

uint64_t chs_part_layout_get_hash(const chs_part_layout *layout) {
    uint64_t flags = layout->is_merge_tree | (unsigned)layout->has_constraints << 1 |
                     (unsigned)layout->has_version << 2;
    return chs_hash_string(layout->sorting_key, chs_hash_string(layout->partition_key, flags)) | 1;
}
