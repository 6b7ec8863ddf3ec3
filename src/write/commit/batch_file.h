/*
 * Writes and reads the file of a staged batch. Its envelope (see envelope.h) contains, in order:
 *
 *   database, table, token, format   strings; the format is "" for a Native block
 *   row count, uncompressed size     varints
 *   codec                            varint
 *   column names, column types,      each a varint count followed by that many strings
 *   sent types
 *   row end offsets                  a string of uint32 values
 *   shard identity                   only in version 2: a varint count and that many strings
 *   body                             the remaining bytes
 */
#pragma once

#include "base/files.h"
#include "write/batch/batch.h"

/* Stores `compressed_body` as the body, or the body of `batch` if `codec` is CHS_CODEC_NONE. */
chsink_status chs_batch_file_write(chs_files files, const char *path, const char *database,
                                   const char *table, chs_batch *batch, chs_codec codec,
                                   chsink_bytes compressed_body, chsink_error *error);

/*
 * Reads the file into the zero-initialized `batch`, and adds two names to `database_and_table`.
 * Free both even after a failure. `*is_corrupt` is set if the file was read but is invalid.
 */
chsink_status chs_batch_file_read(chs_files files, const char *path, chs_batch *batch,
                                  chs_string_list *database_and_table, bool *is_corrupt,
                                  chsink_error *error);
