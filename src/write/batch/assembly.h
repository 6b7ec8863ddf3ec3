/*
 * Gives a sealed batch of typed rows its final form: sorted, without superseded rows, and
 * compressed. A worker thread does this once, before the batch is sent or staged, so its token
 * always stands for the same bytes.
 */
#pragma once

#include "metadata/table_paths.h"
#include "write/batch/batch.h"
#include "write/batch/row_order.h"

/* A zero-initialized one leaves the batch as it is. */
typedef struct chs_assembly {
    chs_compressed_rows earlier_rows;      /* they precede the rows of the batch's block */
    const chs_key_expression *sorting_key; /* borrowed; NULL to keep the order */
    /* Borrowed. Superseded rows are kept if it has no `key_columns`, or without a sorting key. */
    chs_replacement_rule replacement_rule;
    uint64_t part_layout_hash; /* of the table for which that rule was made */
    chs_codec codec;           /* unless CHS_CODEC_NONE, a compressed body replaces the block */
    size_t workspace_bytes;    /* the memory that the assembly needs in addition to the rows' */
} chs_assembly;

static inline bool chs_assembly_is_pending(const chs_assembly *assembly) {
    return assembly->sorting_key != NULL || assembly->codec != CHS_CODEC_NONE ||
           assembly->earlier_rows.row_count > 0;
}

/* An estimate of `workspace_bytes`, for the rows of `earlier_rows` and `block`. */
size_t chs_estimate_workspace(chs_block *block, const chs_compressed_rows *earlier_rows,
                              bool is_sorted);

/* Updates the batch's `row_count` and `size`, and leaves `assembly` zero-initialized. */
chsink_status chs_assemble_batch(chs_assembly *assembly, chs_batch *batch, chs_table *table,
                                 chs_session *session, chsink_error *error);
