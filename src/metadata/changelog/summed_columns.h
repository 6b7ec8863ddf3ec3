/* Classifies a SummingMergeTree's columns by whether a negated row cancels their values. */
#pragma once

#include "metadata/definition/table_definition.h"

/* Zero-initialize it before use. Each column is in at most one list. */
typedef struct chs_summed_columns {
    /* Numbers, the values of a Nested named ...Map, and the sum and sumMap aggregates. */
    chs_string_list negated;
    /* The stored value does not follow an update, so it is correct only if it never changes. */
    chs_string_list unsummed;
    /* Aggregated in a way that no retraction can undo. */
    chs_string_list irreversible;
    /* Whether a key whose sums are all zero keeps its row, which merges otherwise remove. */
    bool keeps_zero_rows;
} chs_summed_columns;

/* `listed_columns` are the engine's arguments. Check `columns` with the function below. */
void chs_summed_columns_find(chs_summed_columns *columns, const chs_definition *table,
                             const chs_string_list *listed_columns);
chsink_status chs_summed_columns_get_status(const chs_summed_columns *columns, chsink_error *error);
void chs_summed_columns_free(chs_summed_columns *columns);
