/*
 * Validates and normalizes BSONEachRow rows in the client. They carry their own names and types,
 * and the server cannot verify them: it reads a negative int32 into an Int64 without sign
 * extension.
 */
#pragma once

#include "write/batch/batch.h"

/*
 * Appends the rows of the decoded `batch` to `output`, with each key replaced by the matching
 * column's name, and int32 values widened for 64-bit columns. CHSINK_ERR_BAD_ROW: a number does not
 * fit its column, or a row is malformed.
 */
chsink_status chs_normalize_bson(const chs_schema *schema, const chs_batch *batch,
                                 chs_buffer *output, chsink_error *error);
