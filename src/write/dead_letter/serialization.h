/*
 * Serializes dead letters as JSON Lines and as table rows. These are stored formats: never rename
 * or redefine a field.
 */
#pragma once

#include "base/arena.h"
#include "base/string_list.h"

/* The table's only optional column. Without it, the metadata stays in `error_message`. */
#define CHS_REPLAY_METADATA_COLUMN "replay_metadata"

/* Appends one line of a JSON Lines file. */
void chs_dead_letter_write_line(chs_buffer *out, const chsink_dead_letter *dead_letter);

/*
 * Parses a line in format 1 or 2, except for the "time" field. The results point into `line` and
 * `arena`. Returns CHSINK_ERR_BAD_ROW if the line is not a dead letter.
 */
chsink_status chs_dead_letter_read_line(chsink_bytes line, chs_arena *arena,
                                        chsink_dead_letter *dead_letter, chsink_bytes *metadata,
                                        chsink_error *error);

/* Appends the CREATE TABLE IF NOT EXISTS statement of a dead-letter table. */
void chs_dead_letter_write_ddl(chs_buffer *sql, const char *database, const char *table);

/* Adds the names of the required columns to `names`, in the order of chs_dead_letter_write_row. */
void chs_dead_letter_list_required_columns(chs_string_list *names);

/* Appends a TabSeparated row of the required columns and, optionally, CHS_REPLAY_METADATA_COLUMN.
 */
void chs_dead_letter_write_row(chs_buffer *out, const chsink_dead_letter *dead_letter,
                               bool has_metadata_column);
