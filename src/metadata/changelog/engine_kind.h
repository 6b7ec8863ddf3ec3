/* Classifies a table's engine by what its merges do with rows that have the same sorting key. */
#pragma once

#include "metadata/definition/table_definition.h"

/* Each kind includes the Replicated and Shared variants. */
typedef enum chs_engine_kind {
    CHS_ENGINE_OTHER,      /* it cannot store a changelog */
    CHS_ENGINE_REPLACING,  /* keeps the highest version, and among those the last row to arrive */
    CHS_ENGINE_COALESCING, /* keeps each column's last value that is not NULL */
    CHS_ENGINE_COLLAPSING, /* a row with the sign -1 cancels the row that arrived before it */
    CHS_ENGINE_VERSIONED_COLLAPSING, /* it cancels a row with the same version, in any order */
    CHS_ENGINE_SUMMING               /* adds up the numeric columns, in any order */
} chs_engine_kind;

chs_engine_kind chs_get_engine_kind(const chs_definition *table);

/* As chsink_describe reports it. */
const char *chs_engine_kind_get_name(chs_engine_kind kind);

/*
 * Whether a retraction is the old row, negated. The result then counts every row, so a row that is
 * dropped or stored twice changes it.
 */
static inline bool chs_engine_kind_is_additive(chs_engine_kind kind) {
    return kind == CHS_ENGINE_COLLAPSING || kind == CHS_ENGINE_VERSIONED_COLLAPSING ||
           kind == CHS_ENGINE_SUMMING;
}
