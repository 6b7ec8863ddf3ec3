/*
 * Converts Arrow batches to Flink's binary row format. Flink copies and serializes such a row with
 * one memcpy, and creates an object only for a field that the job reads. It also compares and
 * hashes nested values as bytes, so the output equals that of Flink's own writers, padding
 * included.
 */
#pragma once

#include "arrow_abi.h"
#include "chsink.h"

typedef struct chs_binary_writer chs_binary_writer;

/* Precedes each row. The Java class RowBatch reads it. */
typedef struct chs_binary_header {
    int32_t size;
    int32_t key_index; /* 0 in a scan */
} chs_binary_header;

/*
 * A batch becomes several Java arrays. From 512 KiB, G1 can allocate one as a humongous object,
 * which starts concurrent marking cycles. Only a single row exceeds this size.
 */
enum { CHS_MAX_SEGMENT_SIZE = 480 * 1024 };

/* `schema` is a struct with the formats of the Java class ArrowSchemas. NULL if out of memory. */
chs_binary_writer *chs_binary_writer_new(const struct ArrowSchema *schema);
void chs_binary_writer_free(chs_binary_writer *writer); /* accepts NULL */

/*
 * Borrows `batch`, which the engine exported, and returns the number of its segments. If it has one
 * child more than the schema, that child holds the key indexes.
 */
size_t chs_binary_writer_start_batch(chs_binary_writer *writer, const struct ArrowArray *batch);

/*
 * Sets `*segment` to the next rows, each with its header, valid until the next call. Returns
 * CHSINK_ERR_BAD_ROW if a row could exceed a Java array, or CHSINK_ERR_NO_MEMORY.
 */
chsink_status chs_binary_writer_convert_segment(chs_binary_writer *writer, chsink_bytes *segment);
