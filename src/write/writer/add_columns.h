/* sink.add-columns: extends a stream's table before rows with a new field enter a sealed batch. */
#pragma once

#include "write/writer/internal.h"

/* Fails if the option is set, and the stream's records do not name their fields. */
chsink_status chs_check_add_columns_format(const chsink_config *config, const char *format,
                                           chsink_error *error);

/*
 * Both do nothing unless the option is set. After success, the table's schema has a column for each
 * field that has a value, unless the limit or the name prevents that. Such a field fails the first
 * function, except under sink.ignore-unknown-columns; in a raw row, it is left to the parser.
 * They also widen the inferred integer columns that get a fraction.
 */
chsink_status chs_add_columns_for_input(chsink_stream *stream, const chs_encoder_input *input,
                                        chsink_error *error);
chsink_status chs_add_columns_for_raw_rows(chsink_stream *stream, chsink_error *error);
