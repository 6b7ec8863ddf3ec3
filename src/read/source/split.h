/* A split: a range of rows in the order of scan_key.h. Checkpoints store its serialized form. */
#pragma once

#include "read/source/scan_key.h"

/* Borrows its bytes. A zero-initialized split has all rows. */
typedef struct chs_split {
    chsink_bytes scope; /* " AND ..." for the range of shards and partitions, or empty */
    chsink_bytes lower_bound;
    chsink_bytes upper_bound;   /* exclusive */
    bool is_after_lower_bound;  /* else it starts at that bound */
    uint64_t skipped_row_count; /* of the identical rows at an inclusive lower bound */
    uint64_t returned_row_count;
    bool is_ordered_by_hash;
    bool is_finished;
} chs_split;

/* Appends the serialized split. `expressions` are from chs_list_order_expressions. */
void chs_split_serialize(const chs_split *split, const chsink_source *source,
                         const chs_string_list *expressions, chs_buffer *output);

/* Fails if `bytes` are corrupt, or if their bounds mean something else in `source`. */
chsink_status chs_split_parse(chsink_bytes bytes, const chsink_source *source,
                              const chs_string_list *expressions, chs_split *split,
                              chsink_error *error);
