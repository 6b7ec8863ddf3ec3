/*
 * The framer splits raw records into rows, so that many records can share one INSERT. It finds row
 * boundaries, drops headers and rejects incomplete rows, but does not parse values. A framer is
 * immutable, so threads may share one.
 */
#pragma once

#include "base/buffer.h"
#include "format/native/schema.h"
#include "format/text/format.h"

typedef struct chs_framer chs_framer;

/*
 * `columns` is the INSERT's column list. Retains `schema` and copies the other arguments. Does not
 * check that the server supports `format`.
 */
chsink_status chs_framer_new(const char *format, chs_schema *schema, const char *const *columns,
                             size_t column_count, chs_settings_view settings, chs_framer **framer,
                             chsink_error *error);
/* Like chs_framer_new, but splits JSON documents (JSON, JSONColumns, ...) into JSONEachRow rows. */
chsink_status chs_framer_new_splitting(const char *format, chs_schema *schema,
                                       const char *const *columns, size_t column_count,
                                       chs_settings_view settings, chs_framer **framer,
                                       chsink_error *error);
void chs_framer_free(chs_framer *framer); /* accepts NULL */

/* The INSERT's FORMAT: CSV for CSVWithNames, because headers are never sent. */
const char *chs_framer_get_insert_format(const chs_framer *framer);
/* The format in which a rejected record, which was not framed, can be replayed. */
const char *chs_framer_get_record_format(const chs_framer *framer);
/* Whether each record needs a request of its own, as with Parquet. */
bool chs_framer_is_document(const chs_framer *framer);
/* Whether fields map to columns by name, as in JSONEachRow, so the INSERT needs no column list. */
bool chs_framer_has_field_names(const chs_framer *framer);

/*
 * Appends each row of `record`, with its terminator, to `body`, and the row's end offset in `body`
 * to `row_ends` as a uint32_t. Framing is idempotent. Appends nothing for a header, for a blank
 * record that cannot be data, or on failure.
 * CHSINK_ERR_BAD_ROW: the record does not end at a row boundary.
 * CHSINK_ERR_SCHEMA: it has a header that does not match the column list.
 */
chsink_status chs_framer_append(const chs_framer *framer, chsink_bytes record, chs_buffer *body,
                                chs_buffer *row_ends, chsink_error *error);

/*
 * Checks a stream's first record. CHSINK_ERR_SCHEMA: its first row resembles a header, but
 * chs_framer_append does not skip it.
 */
chsink_status chs_framer_check_first_row(const chs_framer *framer, chsink_bytes record,
                                         chsink_error *error);
/* Whether the format has a WithNames or WithNamesAndTypes suffix. */
bool chs_framer_expects_header(const chs_framer *framer);

/* Implements chsink_header_fields. */
chsink_status chs_framer_match_header_fields(const chs_framer *framer, chsink_bytes record,
                                             chsink_result **fields, chsink_error *error);

/* Implements chsink_split_raw. */
size_t chs_framer_split(const chs_framer *framer, chsink_bytes chunk, bool is_last_chunk,
                        int32_t *offsets, size_t max_record_count);
