/* Encodes typed rows and inserts them into the table `t` of the real server, without a sink. */
#pragma once

#include "support/arrow_builder.h"
#include "support/server.h"
#include "support/table_schema.h"
#include "support/values.h"
#include "write/encode/encoder.h"

/* A schema that needs no server, from alternating names and types. */
chs_schema *create_offline_schema(const char *const *names_and_types, size_t column_count);
#define SCHEMA(...) create_offline_schema(NAMES(__VA_ARGS__), COUNT_OF(NAMES(__VA_ARGS__)) / 2)

/* Inserts `rows`, in the Values format, into `t`, with the server's SQL casts disabled. */
void insert_literals(const chs_buffer *rows);

void append_block_bytes(chs_block *block, chs_buffer *bytes);
void insert_block(const char *table, chs_block *block);

/* An encoder and its output. */
typedef struct encoding {
    chs_encoder *encoder;
    chs_schema *schema;
    chs_block *blocks[1024];
    size_t block_count;
    size_t bad_row_count;
    chs_buffer dead_letters; /* a line of JSON for each bad row */
    chsink_error error;      /* the last error */
    uint64_t names_id;
} encoding;

/* Takes ownership of `schema`. A limit that is 0, or NULL `options`, means unlimited. */
encoding *encoding_new(chs_schema *schema, const chs_encoder_options *options);
/* Also releases all Arrow arrays. */
void encoding_free(encoding *run);

/* These return the status of the bind. Bad rows are recorded in `run`. */
chsink_status encode_input(encoding *run, const chs_encoder_input *input);
chsink_status encode_arrow(encoding *run, const arrow *batch);

typedef enum input_mode {
    INPUT_VALUES,
    INPUT_ARROW,
    INPUT_ARROW_UNIONS,
    INPUT_MODE_COUNT
} input_mode;
chsink_status encode_rows(encoding *run, input_mode mode, const char *const *names,
                          size_t field_count, const chsink_value *values, size_t row_count);
#define ENCODE(run, mode, names, ...)                                                              \
    encode_rows(run, mode, names, COUNT_OF(names), VALUES(__VA_ARGS__),                            \
                COUNT_OF(VALUES(__VA_ARGS__)) / COUNT_OF(names))

/* Takes the blocks that are still open. */
void encoding_finish(encoding *run);
/* Runs encoding_finish, and replaces the contents of `t` with the blocks. */
void encoding_store(encoding *run);
/* Runs encoding_finish, and returns the rows as JSON lines, valid until the next call. */
const char *encoding_get_json(encoding *run);
