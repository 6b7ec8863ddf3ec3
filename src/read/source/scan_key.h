/*
 * The order in which a scan reads rows, and bounds in that order. It is the usable prefix of the
 * sorting key, and optionally a hash of the projected columns that orders the rows with equal keys.
 * Unlike a row's offset in a part, neither changes in a merge or differs between replicas.
 *
 * A bound is a sequence of length-prefixed SQL literals, one for each key expression and optionally
 * one for the hash. An empty literal is NULL, which sorts last. An empty bound is no bound.
 */
#pragma once

#include "read/source/source.h"

/* Fills `source->key` unless it is loaded. It retries. */
chsink_status chs_source_load_key(chsink_source *source, chsink_error *error);

/* Adds the key's expressions, and then the hash's. */
void chs_list_order_expressions(const chsink_source *source, chs_string_list *expressions);

/* Appends the literals of `row` in the columns `indexes` of `block` to `bound`. */
void chs_append_row_to_bound(const chs_decoded_block *block, const size_t *indexes,
                             size_t index_count, size_t row, chs_buffer *bound);

size_t chs_count_bound_literals(chsink_bytes bound);

typedef enum chs_bound_kind { CHS_AFTER_BOUND, CHS_FROM_BOUND, CHS_BEFORE_BOUND } chs_bound_kind;

/* Appends " AND (...)", or nothing for an empty bound. */
void chs_append_bound_condition(const chsink_source *source, const chs_string_list *expressions,
                                chsink_bytes bound, chs_bound_kind kind, chs_buffer *sql);

static inline bool chs_are_bytes_equal(chsink_bytes a, chsink_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
