/*
 * Rows that a stream rejects before they reach a batch. Each function concerns the stream's latest
 * record, finds the reason in `error`, and fails unless sink.on-error allows dropping the row.
 */
#pragma once

#include "write/writer/internal.h"

chsink_status chs_reject_record(chsink_stream *stream, chsink_bytes record, chsink_error *error);

/* `values` is a CHSINK_STRUCT. `has_surrogates` is as in chs_row_writer. */
chsink_status chs_reject_typed_row(chsink_stream *stream, const chsink_value *values,
                                   chsink_change change, bool has_surrogates, chsink_error *error);

/* For a dead letter that cannot be replayed. It is stored again unchanged. */
chsink_status chs_reject_dead_letter(chsink_stream *stream, const chsink_dead_letter *dead_letter,
                                     chsink_error *error);

/*
 * Handles each row of a chsink.description batch as chsink_write_bad_row does, with its value as
 * JSON. Unlike the functions above, it counts the records itself and takes the `reason`.
 */
chsink_status chs_reject_descriptions(chsink_stream *stream, const struct ArrowSchema *schema,
                                      const struct ArrowArray *array, const char *reason,
                                      chsink_error *error);
