/*
 * Parses and validates CSV, TSV, TSKV and JSON rows into a Native block. A parser is not
 * thread-safe. It reuses its memory across batches.
 */
#pragma once

#include "format/native/block.h"
#include "format/text/framer.h"

typedef struct chs_parser chs_parser;

/* Whether the sink can parse `format`, a result of chs_framer_get_insert_format. */
bool chs_parser_supports_format(const char *format);
/* Returns the name of an enabled setting that only the server's parser implements, or NULL. */
const char *chs_parser_find_server_only_setting(const char *format, chs_settings_view settings);

/*
 * `format` is a result of chs_framer_get_insert_format. If `column_count` is 0, rows may have any
 * insertable column. Sets `*parser` to NULL, and returns CHSINK_OK, if the server must parse the
 * format. `settings` must outlive the parser.
 */
chsink_status chs_parser_new(const char *format, chs_schema *schema, const char *const *columns,
                             size_t column_count, chs_settings_view settings, chs_parser **parser,
                             chsink_error *error);
void chs_parser_free(chs_parser *parser); /* accepts NULL */

/*
 * Makes a new parser read only the columns that `is_selected` accepts. It ignores unknown fields,
 * and may stop at a row's last selected field, so it no longer validates rows.
 */
chsink_status chs_parser_select_columns(chs_parser *parser,
                                        bool (*is_selected)(const void *context, const char *name),
                                        const void *context, chsink_error *error);

typedef enum chs_parse_result_kind {
    CHS_PARSED_NOTHING,      /* no rows, a failed call, or a block that has been invalidated */
    CHS_PARSED_BLOCK,        /* `block` holds all rows */
    CHS_PARSED_INVALID_ROWS, /* `invalid_rows` lists the rows to remove before the next attempt */
    /*
     * One block cannot hold the rows, because they leave different columns to the server's DEFAULT,
     * or have too many types for a Dynamic. `row_group_keys` tells how to split them.
     */
    CHS_PARSED_ROW_GROUPS
} chs_parse_result_kind;

/* Owned by the parser, and valid until the next chs_parser_parse_rows. */
typedef struct chs_parse_result {
    chs_parse_result_kind kind; /* selects the member that is filled; the others are empty */
    chs_block *block;
    chs_buffer invalid_rows;   /* ascending uint32_t row indexes */
    chs_buffer row_group_keys; /* a uint64_t per row; rows with equal keys can share a block */
} chs_parse_result;

/*
 * Parses framed rows; row i ends at body[row_ends[i]]. Stops after `max_invalid_count` invalid
 * rows.
 */
chsink_status chs_parser_parse_rows(chs_parser *parser, const uint8_t *body,
                                    const uint32_t *row_ends, size_t row_count,
                                    size_t max_invalid_count, const chs_parse_result **result,
                                    chsink_error *error);

/* The next two functions parse one framed row, and invalidate the last result's block. */

/* Returns CHSINK_ERR_BAD_ROW, with the cause, if `row` is invalid. */
chsink_status chs_parser_check_row(chs_parser *parser, chsink_bytes row, chsink_error *error);
/*
 * Hashes the stored values of those `columns` that have no DEFAULT. Equal values give equal hashes.
 */
chsink_status chs_parser_hash_row(chs_parser *parser, chsink_bytes row,
                                  const chs_string_list *columns, uint64_t *hash,
                                  chsink_error *error);

size_t chs_parser_get_memory_size(const chs_parser *parser);
