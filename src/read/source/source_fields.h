/* Matches the caller's fields to a relation's columns. */
#pragma once

#include "read/source/source.h"

/* Fills the source's fields, projection and select list, and its condition on deleted rows. */
chsink_status chs_source_bind_fields(chsink_source *source, const chsink_source_options *options,
                                     chsink_error *error);
