#include "metadata/changelog/engine_kind.h"

chs_engine_kind chs_get_engine_kind(const chs_definition *table) {
    if (chs_engine_is(table, "ReplacingMergeTree")) return CHS_ENGINE_REPLACING;
    if (chs_engine_is(table, "CoalescingMergeTree")) return CHS_ENGINE_COALESCING;
    if (chs_engine_is(table, "VersionedCollapsingMergeTree"))
        return CHS_ENGINE_VERSIONED_COLLAPSING;
    if (chs_engine_is(table, "CollapsingMergeTree")) return CHS_ENGINE_COLLAPSING;
    return chs_engine_is(table, "SummingMergeTree") ? CHS_ENGINE_SUMMING : CHS_ENGINE_OTHER;
}

const char *chs_engine_kind_get_name(chs_engine_kind kind) {
    static const char *const names[] = {
        "", "replacing", "coalescing", "collapsing", "versioned-collapsing", "summing"};
    return names[kind];
}
