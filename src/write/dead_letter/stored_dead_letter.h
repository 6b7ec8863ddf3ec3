/* A dead letter loaded for replay, with its metadata parsed. */
#pragma once

#include "base/arena.h"
#include "base/string_list.h"
#include "format/native/schema.h"

/* `exported` must be the first member: pointers to it are cast to this type. */
typedef struct chs_stored_dead_letter {
    chsink_stored_dead_letter exported;
    chs_arena arena; /* owns everything that the members point to */
    chsink_bytes metadata;
    chsink_value annotations; /* a CHSINK_MAP, or CHSINK_NULL for a raw record and for format 1 */
    int change_index;         /* into chs_change_names; -1 if the row kind is not recorded */
    bool is_inexact;
} chs_stored_dead_letter;

/* The functions below return CHSINK_ERR_BAD_ROW if the original cannot be restored exactly. */

chsink_status chs_dead_letter_check_raw_record(const chs_stored_dead_letter *dead_letter,
                                               chsink_error *error);

/* Reads the record of a typed row as a CHSINK_STRUCT with names, which points into `arena`. */
chsink_status chs_dead_letter_restore_row(const chs_stored_dead_letter *dead_letter,
                                          const chs_schema *schema, bool allows_inexact,
                                          chs_arena *arena, chsink_value *row, chsink_error *error);

/*
 * Whether this is a format 1 dead letter from chsink_write_bad_row, for which release 0.1.0
 * recorded no row kind or version.
 */
bool chs_dead_letter_is_from_caller(const chs_stored_dead_letter *dead_letter);
