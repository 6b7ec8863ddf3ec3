/*
 * Finds the shard and the partition of raw records on the calling thread. It parses only the fields
 * that the keys read. The records stay text, which a worker parses for the schema at their insert.
 */
#pragma once

#include "format/text/parser.h"
#include "metadata/shards/route.h"
#include "write/batch/batch.h"

#define CHS_UNPARSED_RECORDS_REASON                                                                \
    "its sharding key needs records that the sink parses. Use typed rows, or CSV, TSV or JSON "    \
    "with sink.parse-text=true"

/* A zero-initialized one has not been prepared. */
typedef struct chs_key_parser {
    chs_parser *parser; /* NULL if only the server can parse the records */
    /* What it was prepared for. */
    chs_schema *schema;
    const chs_route *route;
} chs_key_parser;

/* Prepares the stream's key parser for its present route or schema, unless it already is. */
chsink_status chs_stream_prepare_key_parser(chsink_stream *stream, chsink_error *error);
void chs_key_parser_free(chs_key_parser *key_parser);

/* Zero-initialized arrays, with an element for each row. */
typedef struct chs_row_keys {
    uint64_t *partition_ids; /* NULL if they are not needed */
    uint32_t *shard_ids;     /* as in chs_shard_router; left as they are without client routing */
} chs_row_keys;

/*
 * A row whose keys are invalid gets those of its predecessor, and a worker then rejects it. With a
 * sharding key, such a row first causes a schema refresh, which may change the stream's route.
 */
chsink_status chs_stream_read_raw_keys(chsink_stream *stream, const chs_batch *batch,
                                       chs_row_keys keys, chsink_error *error);
