/*
 * Projects CSV or TSV rows onto the table's columns: drops the fields whose header names match no
 * column.
 */
#pragma once

#include "format/text/scan/scanner.h"

/*
 * Appends the rows from header->next up to `end` to `output`, with only the dialect's columns.
 * CHSINK_ERR_BAD_ROW: a row is malformed, or does not have the header's number of fields.
 */
chsink_status chs_project_rows(const chs_dialect *dialect, chs_row_scanner *scan,
                               const chs_scanned_row *header, const uint8_t *end,
                               chs_buffer *output, chsink_error *error);
