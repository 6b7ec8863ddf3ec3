/*
 * Bounds checks for the offsets, indexes and type ids of an Arrow array. A failure is a
 * CHSINK_ERR_CONFIG whose message is a clause, which chs_arrow_import prefixes with the field name.
 */
#pragma once

#include "format/arrow/abi.h"
#include "format/arrow/view.h"

/* Checks that the offsets are non-decreasing and from 0 to `max_offset`. */
chsink_status chs_arrow_check_offsets(const chs_arrow_view *view, size_t max_offset,
                                      chsink_error *error);

/*
 * Checks every row of a string, dictionary or union `view` of `array`, whose children must have
 * been imported. A list is checked earlier, because its offsets select the rows of its child.
 */
chsink_status chs_arrow_check_bounds(const chs_arrow_view *view, const struct ArrowArray *array,
                                     chsink_error *error);
