/* A sealed batch: the rows of one insert, with their columns and their deduplication token. */
#pragma once

#include "base/token.h"
#include "config/config.h"
#include "format/native/block.h"

/* A zero-initialized batch is empty. One thread at a time owns a batch. */
typedef struct chs_batch {
    chs_token token;
    size_t row_count;
    size_t size;  /* in bytes, before compression */
    char *format; /* the input format of raw records; typed rows have none */

    chs_string_list column_names; /* of the INSERT; empty if the records name their fields */
    chs_string_list column_types; /* the table's, if the encoding depends on them; else empty */
    chs_string_list sent_types;   /* the block's: Nullable wherever NULL stands for the DEFAULT */

    /* The request body is `body` or, if that is empty, the encoding of `block`. */
    chs_buffer body;
    chs_codec codec; /* of `body` */
    chs_block *block;
    chs_buffer row_ends; /* the end offset of each raw row in the uncompressed body, as uint32_t */

    chs_string_list replayed_ids;   /* each row's dead-letter id; empty outside a replay */
    chs_string_list shard_identity; /* in a staged file: as in chs_destination; empty if unbound */
} chs_batch;

/* Whether it holds raw records. Otherwise it holds typed rows, as one Native block. */
static inline bool chs_batch_is_raw(const chs_batch *batch) { return batch->format != NULL; }

void chs_batch_free(chs_batch *batch);
size_t chs_batch_get_memory_size(const chs_batch *batch);

/* Fills an empty batch with `block`. The batch owns the block even if the call fails. */
chsink_status chs_batch_set_block(chs_batch *batch, chs_block *block, chsink_error *error);

/* Copies the format and the columns of the raw batch `source` to an empty batch. */
chsink_status chs_batch_copy_layout(chs_batch *batch, const chs_batch *source, chsink_error *error);

/* Appends the segments of the request body to `parts`, as chsink_bytes. */
chsink_status chs_batch_append_body_parts(chs_batch *batch, chs_buffer *parts, chsink_error *error);

/* The index of the first column that `schema` lacks or gives another type; else SIZE_MAX. */
size_t chs_batch_find_changed_column(const chs_batch *batch, const chs_schema *schema);

/* Frees `block` if chs_batch_decode has made it from the body. */
void chs_batch_free_decoded_block(chs_batch *batch);

/* Decompresses a raw body, or decodes a Native one into `block`. The functions below require it. */
chsink_status chs_batch_decode(chs_batch *batch, chsink_error *error);

/* A raw row, with its terminator. */
chsink_bytes chs_batch_get_raw_row(const chs_batch *batch, size_t row);

/* A raw row without its terminator, or a typed row as JSON in `scratch`. */
chsink_status chs_batch_get_record(chs_batch *batch, size_t row, chs_buffer *scratch,
                                   chsink_bytes *record, chsink_error *error);

/* Appends rows of the raw batch `source`, or its first rows if `rows` is NULL. */
chsink_status chs_batch_append_raw_rows(chs_batch *batch, const chs_batch *source,
                                        const uint32_t *rows, size_t row_count,
                                        chsink_error *error);
size_t chs_batch_get_raw_rows_size(const chs_batch *batch, const uint32_t *rows, size_t row_count);

/*
 * Fills the empty `sub_batch` with the given rows, converting typed ones for `schema`. Its token is
 * derived from the batch's token and the row indexes. Free `sub_batch` in any case.
 */
chsink_status chs_batch_copy_rows(chs_batch *batch, const uint32_t *rows, size_t row_count,
                                  chs_schema *schema, chs_batch *sub_batch, chsink_error *error);

/* Converts typed rows for a newer schema. The token stays valid, as they remain one block. */
chsink_status chs_batch_convert(chs_batch *batch, chs_schema *schema, chsink_error *error);
