/* Rejects a changelog whose updates or deletes would leave the table different from its input. */
#pragma once

#include "write/writer/internal.h"

/* Checks the table and the options for `changes`, a bit mask of chsink_change values. */
chsink_status chs_check_changes(chsink_stream *stream, unsigned changes, chsink_error *error);

/* Checks which columns the bound input fills, for a stream that accepts updates or deletes. */
chsink_status chs_check_changed_columns(chsink_stream *stream, chsink_error *error);
