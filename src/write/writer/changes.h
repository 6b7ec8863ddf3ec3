/* Changelog support of a typed stream: which row kinds its table accepts, and their versions. */
#pragma once

#include "write/writer/internal.h"

/* Makes one attempt. Sets the changelog's part of the stream's encoder options. */
chsink_status chs_changes_open(chsink_stream *stream, chs_session *session,
                               const chsink_stream_options *options, chsink_error *error);

/* Call it before an encoder is created for a new schema, which may have other summed columns. */
chsink_status chs_changes_reload(chsink_stream *stream, chsink_error *error);

/* Fails unless the table can express each of the row kinds of `input`, which must be bound. */
chsink_status chs_changes_validate(chsink_stream *stream, const chs_encoder_input *input,
                                   size_t row_count, chsink_error *error);

/* Sets `next_version` the first time that an input leaves the version column to the sink. */
chsink_status chs_changes_start_versions(chsink_stream *stream, const chs_encoder_input *input,
                                         chsink_error *error);
