/*
 * A committable: a reference to a consecutive range of staged batches. Its envelope contains the
 * directory, the attempt, the first batch number and the batch count. Batch n of an attempt is the
 * file <directory>/<attempt>/<n>.batch.
 */
#pragma once

#include "base/buffer.h"
#include "base/token.h"

typedef struct chs_committable {
    const char *directory;
    chs_token attempt; /* random; identifies one run of one writer */
    uint64_t first_number;
    uint64_t end_number; /* exclusive */
} chs_committable;

chsink_status chs_committable_write(const chs_committable *committable, chs_buffer *out,
                                    chsink_error *error);

/* `committable->directory` points into `directory`, which the caller frees. */
chsink_status chs_committable_read(chsink_bytes serialized, chs_committable *committable,
                                   chs_buffer *directory, chsink_error *error);

/* Formats the path of a batch file into `path` and returns it, or NULL when out of memory. */
const char *chs_format_batch_path(const chs_committable *committable, uint64_t batch_number,
                                  chs_buffer *path);
