/*
 * Decides when a table's metadata is read from a snapshot of its database: if the sink needs that
 * of many tables, and the snapshot is at least as recent as what the sink knows about the table.
 */
#pragma once

#include "metadata/definition/snapshot.h"
#include "metadata/table.h"

/*
 * The select list of what a schema depends on besides its columns, and of what detects a changed
 * table or server. `FROM_TABLE` wraps each expression over the table's row of system.tables.
 */
/* clang-format off */
#define CHS_TABLE_STATE_FIELDS(FROM_TABLE)                                                         \
    "timezone(), "                                                                                 \
    FROM_TABLE("match(engine_full, 'share_nested_offsets = .?(0|false)')")                         \
    ", version(), hostName(), "                                                                    \
    FROM_TABLE("cityHash64(engine, partition_key, sorting_key, "                                   \
               "extract(engine_full, 'SETTINGS.*'), dependencies_database, dependencies_table)")
/* clang-format on */

typedef struct chs_snapshot_scope {
    chs_snapshot *snapshot;     /* NULL if the queries go to the server */
    chsink_result *table_state; /* with a snapshot: one row of CHS_TABLE_STATE_FIELDS */
    int64_t clock_offset_ms;    /* with a snapshot: as in chs_path_entry */
    chs_snapshot *outer_snapshot;
} chs_snapshot_scope;

/*
 * Attaches a snapshot to `session` if one qualifies and `is_allowed`; otherwise detaches any.
 * Scopes nest. Call chs_table_end_snapshot_scope after a failure too.
 */
chsink_status chs_table_begin_snapshot_scope(chs_table *table, chs_session *session,
                                             bool is_allowed, chs_snapshot_scope *scope,
                                             chsink_error *error);
void chs_table_end_snapshot_scope(chs_session *session, chs_snapshot_scope *scope);

/* Whether `snapshot` is at least as recent as what the sink knows about the table. */
bool chs_table_accepts_snapshot(chs_table *table, const chs_session *session,
                                const chs_snapshot *snapshot);

/* Records that the sink has just read the table from the server. The caller holds `path_lock`. */
void chs_table_exclude_existing_snapshots(chs_table *table);
