/*
 * Encodes one stream's typed rows into blocks within the size limits. It is not thread-safe.
 *
 * Native cannot express DEFAULT for a single row of a Nullable or Array column. Rows that need it
 * go into a block without that column, so an encoder may have several open blocks.
 */
#pragma once

#include "base/string_list.h"
#include "format/native/block.h"

typedef struct chs_encoder chs_encoder;

typedef struct chs_encoder_options {
    size_t max_rows;      /* of a block */
    size_t max_bytes;     /* of a block in Native, including its header */
    size_t max_row_bytes; /* a row that adds more than this to a block is a bad row */
    /* Set for a changelog, else NULL. The encoder generates them if the input has no such field. */
    const char *version_column;
    const char *deleted_column;
    const char *sign_column;
    /*
     * If set, a delete is the whole old row, with its sign and these columns negated. A generated
     * version is then a placeholder until chs_encoder_take_final_block.
     */
    const chs_string_list *summed_columns;
    bool should_skip_deletes; /* they count as appended, but reach no block */
    /* In a delete, a NULL becomes zero, except in these columns and in an input's own version. */
    const char *const *key_columns;
    size_t key_count;
    /* If not NULL, rows with equal values in these columns leave the encoder in input order. */
    const chs_string_list *order_key;
    bool is_order_resolved_by_version; /* rows with generated versions need no order */
} chs_encoder_options;

typedef enum chs_input_kind { CHS_INPUT_ROW, CHS_INPUT_ARROW } chs_input_kind;

/* An Arrow record batch or, if `arrow_schema` is NULL, one row of named values. */
typedef struct chs_encoder_input {
    const struct ArrowSchema *arrow_schema;
    const struct ArrowArray *arrow_array;
    const char *const *names;
    const chsink_value *values; /* NULL for no row */
    size_t field_count;
    uint64_t names_id;      /* changes whenever `names` does */
    const uint8_t *changes; /* a chsink_change for each row, or NULL */
    uint64_t first_version; /* the version of row i is first_version + i */
} chs_encoder_input;

typedef enum chs_encoder_stop_reason {
    CHS_ENCODER_INPUT_CONSUMED, /* all `row_count` rows were appended */
    CHS_ENCODER_ROW_LIMIT,      /* a block has max_rows rows; take it */
    CHS_ENCODER_BYTE_LIMIT      /* the next row does not fit until a block is taken */
} chs_encoder_stop_reason;

/* Retains `schema`. The strings in `options` must outlive the encoder. */
chsink_status chs_encoder_new(chs_schema *schema, const chs_encoder_options *options,
                              chs_encoder **encoder, chsink_error *error);
void chs_encoder_free(chs_encoder *encoder); /* accepts NULL */

/*
 * Binds `input`, which is borrowed until the next bind, and sets `*row_count`. It is cheap if the
 * fields are unchanged. A CHSINK_ERR_SCHEMA names every field that is incompatible with the table.
 * Blocks that were opened for other fields stay open.
 */
chsink_status chs_encoder_bind(chs_encoder *encoder, const chs_encoder_input *input,
                               size_t *row_count, chsink_error *error);

/* Increases from 1 whenever an input with other fields is bound. */
uint64_t chs_encoder_get_binding_id(const chs_encoder *encoder);

/* Whether the bound input has a field for `column`. */
bool chs_encoder_has_field_for(const chs_encoder *encoder, const char *column);

/*
 * Appends up to `row_count` rows from `first_row`. After CHSINK_ERR_BAD_ROW, the bad row is
 * `first_row + *appended_count`, and it has been rolled back completely. The message is like
 * "events.amount: 123456.78 does not fit Decimal(5, 2)."
 */
chsink_status chs_encoder_append_rows(chs_encoder *encoder, size_t first_row, size_t row_count,
                                      size_t *appended_count, chs_encoder_stop_reason *stop_reason,
                                      chsink_error *error);

/* A row of the bound input as a CHSINK_STRUCT with column names, valid until the next call. */
chsink_status chs_encoder_get_row(chs_encoder *encoder, size_t row, chsink_value *values,
                                  chsink_error *error);

/* Appends that row to `json` as one object. */
chsink_status chs_encoder_write_row_json(chs_encoder *encoder, size_t row, chs_buffer *json,
                                         chsink_error *error);

/* The block that received the latest row. Use it only for comparison. */
const chs_block *chs_encoder_get_last_block(const chs_encoder *encoder);

/*
 * Removes and returns the block that stopped the last append, else the oldest, or NULL if none has
 * rows. With an `order_key` it is always the oldest. The caller owns the block.
 */
chs_block *chs_encoder_take_block(chs_encoder *encoder);

/* The same for a block that will be sent: it also fills the versions that are row hashes. */
chsink_status chs_encoder_take_final_block(chs_encoder *encoder, chs_block **block,
                                           chsink_error *error);

/* Takes ownership of `block` to reuse its memory, or frees it. New memory costs page faults. */
void chs_encoder_recycle_block(chs_encoder *encoder, chs_block *block);
/* Frees the memory that is kept only for reuse. */
void chs_encoder_trim_memory(chs_encoder *encoder);

/* Totals of all open blocks. chs_encoder_get_row_count takes constant time; the others iterate. */
size_t chs_encoder_get_row_count(const chs_encoder *encoder);
size_t chs_encoder_get_encoded_size(const chs_encoder *encoder);
size_t chs_encoder_get_memory_size(const chs_encoder *encoder);
