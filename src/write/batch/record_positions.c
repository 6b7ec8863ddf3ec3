#include "write/batch/record_positions.h"

uint64_t chs_record_positions_find(const chs_record_positions *positions, size_t row) {
    size_t low = 0;
    size_t high = chs_vector_get_count(positions);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (positions->items[middle].row <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? positions->items[low - 1].record + (row - positions->items[low - 1].row) : 0;
}

void chs_record_positions_copy(chs_record_positions *positions, size_t first_row,
                               const chs_record_positions *source, const uint32_t *rows,
                               size_t row_count) {
    for (size_t i = 0; chs_vector_get_count(source) > 0 && i < row_count; i++)
        chs_record_positions_add(positions, first_row + i,
                                 chs_record_positions_find(source, rows != NULL ? rows[i] : i));
}
