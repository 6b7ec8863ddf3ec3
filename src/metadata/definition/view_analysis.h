/* Analyzes a materialized view's SELECT for outputs that can differ when an insert is retried. */
#pragma once

#include "metadata/definition/table_definition.h"

/*
 * Adds to `names` the view's aliases and columns that depend on a function such as now(), on a
 * table other than `source`, or on a name that is already in the list.
 */
void chs_add_nondeterministic_outputs(const chs_definition *view, const chs_definition *source,
                                      chs_string_list *names);

/* Whether the view's SELECT may read a table other than its source. True when out of memory. */
bool chs_view_may_read_other_tables(const chs_definition *view);
