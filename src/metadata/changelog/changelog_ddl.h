/* Suggests the table's CREATE TABLE with the smallest change that lets it store a changelog. */
#pragma once

#include "metadata/definition/table_definition.h"

/* Which keys must depend on the primary key alone. */
typedef enum chs_key_constraint {
    CHS_CONSTRAIN_NO_KEY,
    CHS_CONSTRAIN_SORTING_AND_SHARDING,
    CHS_CONSTRAIN_ALL_KEYS, /* the partition key too */
    CHS_KEY_CONSTRAINT_COUNT
} chs_key_constraint;

typedef struct chs_changelog_tables {
    const chs_definition *storage;
    const chs_definition *distributed; /* forwards to `storage`; may be NULL */
    const chs_string_list *primary_key;
    const char *version_column; /* engine arguments; each may be NULL */
    const char *deleted_column;
} chs_changelog_tables;

/* Appends a statement for each of the tables that has to change. */
void chs_append_changelog_ddl(const chs_changelog_tables *tables, chs_key_constraint constraint,
                              chs_buffer *sql);
