/*
 * Records without declared types, such as Values or MsgPack, are read in wider types than their
 * columns have, so that the range check sees each value before it wraps.
 */
#pragma once

#include "format/text/format.h"
#include "types/type.h"

/* Appends the name of the type in which to read a field for a column of `type`. */
void chs_append_widened_type(chs_widening widening, const chs_type *type, chs_buffer *name);
