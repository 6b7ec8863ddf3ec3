/* Maps the rows of a raw batch to the numbers of the stream's records, for error messages. */
#pragma once

#include "base/vector.h"

/* The batch's rows from `row` on are consecutive records of the stream, from `record` on. */
typedef struct chs_record_position {
    size_t row;
    uint64_t record;
} chs_record_position;

typedef CHS_VECTOR(chs_record_position) chs_record_positions;

/* `row` must be above the rows that were added before. */
static inline void chs_record_positions_add(chs_record_positions *positions, size_t row,
                                            uint64_t record) {
    size_t count = chs_vector_get_count(positions);
    if (count > 0 &&
        positions->items[count - 1].record + (row - positions->items[count - 1].row) == record)
        return;
    chs_vector_push(positions, (chs_record_position){row, record});
}

/* Returns 0 if the record of `row` is unknown. */
uint64_t chs_record_positions_find(const chs_record_positions *positions, size_t row);

/*
 * Adds the record numbers that `source` has for the indexes in `rows`, as the rows from `first_row`
 * on. If `rows` is NULL, the indexes are 0 to `row_count` - 1.
 */
void chs_record_positions_copy(chs_record_positions *positions, size_t first_row,
                               const chs_record_positions *source, const uint32_t *rows,
                               size_t row_count);
