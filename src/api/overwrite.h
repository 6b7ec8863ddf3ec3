/* The parts of an overwrite that the other calls of a sink take part in. */
#pragma once

#include "api/sink.h"

/* Under sink.overwrite, points `options` at the sink's staging table instead of its target. */
chsink_status chs_redirect_to_staging_table(const chsink *sink, chsink_stream_options *options,
                                            chsink_error *error);

/* Under sink.overwrite, fails if a retry may have stored rows twice in the staging table. */
chsink_status chs_check_staged_rows(const chsink *sink, chsink_error *error);
