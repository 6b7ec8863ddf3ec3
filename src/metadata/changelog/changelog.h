/* Determines whether a table can store a changelog, and which columns have a role in that. */
#pragma once

#include "metadata/catalog.h"
#include "metadata/changelog/changelog_ddl.h"
#include "metadata/changelog/engine_kind.h"
#include "metadata/changelog/summed_columns.h"

/* The chsink_change bits of the changes that remove a row. */
#define CHS_RETRACTION_CHANGES (1U << CHSINK_DELETE | 1U << CHSINK_UPDATE_BEFORE)

/* Zero-initialize it before use. */
typedef struct chs_changelog {
    chs_engine_kind engine; /* of the shards, for a Distributed table */

    /* The engine's arguments. Each is NULL if the table has no writable one. */
    char *version_column;
    char *deleted_column; /* or sink.delete-column */
    char *sign_column;
    bool has_wide_version;    /* the column can hold the sink's own 64-bit versions */
    bool has_version_default; /* the column has a default expression */
    bool has_clock_version;   /* which is the time of the insert, in a ReplacingMergeTree */
    bool is_version_in_key;   /* in the sorting, partition or sharding key */
    chs_summed_columns sums;  /* a CoalescingMergeTree can have `unsummed` columns too */

    /* The writable columns of those keys. They decide which stored row a new row replaces. */
    chs_string_list key_columns;
    /* The sorting key's columns, if they alone identify a row; else empty. */
    chs_string_list table_key;
    /* Else its plain columns, such as id in (toDate(created_at), id), which probably do. */
    chs_string_list inferred_key;
    /* The first of `key_columns` that the primary key lacks, or empty. */
    chs_buffer non_primary_key_column;
    /* The same without the partition key, because FINAL merges across partitions. */
    chs_buffer relocating_column;
    /* A column that can put equal primary and sorting keys into different partitions, or empty. */
    chs_buffer moving_partition_column;

    chs_buffer unsupported_reason; /* why an update cannot replace a row, or empty */
    chs_buffer suggested_ddl[CHS_KEY_CONSTRAINT_COUNT];
    chs_buffer wide_version_ddl; /* with a new version column, for the sink's own versions */
} chs_changelog;

/* One attempt. `table` must have a schema. Free `changelog` after a failure too. */
chsink_status chs_changelog_load(chs_session *session, chs_table *table, chs_changelog *changelog,
                                 chsink_error *error);
void chs_changelog_free(chs_changelog *changelog);

/* Whether `column` is the version, the is_deleted flag or the sign. */
bool chs_changelog_is_engine_column(const chs_changelog *changelog, const char *column);

/* Fails unless the table can store all of `changes`, a bit mask of chsink_change values. */
chsink_status chs_changelog_check_changes(chs_changelog *changelog, const char *table_name,
                                          unsigned changes, chsink_error *error);
