#include "base/edit_distance.h"

#include <strings.h>

enum { MAX_SIZE = 128 };

static size_t get_minimum(size_t a, size_t b) { return a < b ? a : b; }

size_t chs_compute_edit_distance(chsink_bytes a, chsink_bytes b) {
    if (b.size > MAX_SIZE) return SIZE_MAX;
    size_t distances[MAX_SIZE + 1];
    for (size_t j = 0; j <= b.size; j++) distances[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        size_t diagonal = distances[0]++;
        for (size_t j = 0; j < b.size; j++) {
            bool is_different =
                strncasecmp((const char *)a.data + i, (const char *)b.data + j, 1) != 0;
            size_t substitution_cost = diagonal + is_different;
            diagonal = distances[j + 1];
            distances[j + 1] =
                get_minimum(substitution_cost, get_minimum(distances[j], diagonal) + 1);
        }
    }
    return distances[b.size];
}
