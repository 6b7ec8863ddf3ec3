/*
 * Replay metadata: what an exact replay needs in addition to the record, as one JSON object.
 *
 *   "types"    the type annotations of a typed row; see row_codec.h
 *   "change"   the row kind, if the row belongs to a changelog
 *   "exact"    false if the record only describes a row that the caller could not convert
 *   "options"  the sink options that affect how the record is parsed
 *
 * chsink_dead_letter and the dead-letter tables of release 0.1.0 have no field for it. There it is
 * the last line of `error_message`, so any consumer that preserves the documented fields also
 * preserves the metadata.
 */
#pragma once

#include "base/string_list.h"
#include "config/config.h"

/* Extends chsink_change: a sealed changelog batch does not record the kind of each row. */
enum { CHS_CHANGE_UPSERT = CHSINK_DELETE + 1, CHS_CHANGE_COUNT };
extern const char *const chs_change_names[CHS_CHANGE_COUNT];

typedef struct chs_replay_metadata {
    const chsink_config *config;
    chsink_bytes annotations; /* empty unless the record is an annotated row */
    const char *change;       /* one of chs_change_names, or NULL */
    bool is_inexact;
    /* The column names and types of a RowBinary record; NULL or empty for other formats. */
    const chs_string_list *column_names;
    const chs_string_list *column_types;
} chs_replay_metadata;

/* Appends `metadata` as a JSON object, or nothing if all of its members are absent. */
void chs_replay_metadata_write(chs_buffer *out, const chs_replay_metadata *metadata);

/*
 * Whether the option `key` is recorded in the metadata. Replay rejects all other options, because
 * dead-letter files are untrusted input.
 */
bool chs_is_replay_option(const char *key);

/* Appends `message`, and then `metadata` on a line of its own. */
void chs_replay_metadata_attach(chs_buffer *out, chsink_bytes message, chsink_bytes metadata);

/* The inverse of chs_replay_metadata_attach. `*metadata` is empty if `text` has none. */
void chs_replay_metadata_detach(const char *text, chsink_bytes *message, chsink_bytes *metadata);
