/*
 * Widens a column whose type sink.add-columns has inferred from integers, when it gets a fraction.
 * Such a column has the comment CHS_WIDENABLE_COMMENT. The first integer that a Float64 may round
 * replaces that comment before it is sealed, so other writers know of it even while it is staged.
 */
#pragma once

#include "metadata/ddl/column_definitions.h"
#include "metadata/ddl/value_types.h"
#include "metadata/table.h"

typedef struct chs_column_summary {
    const chs_schema_column *column;
    chs_value_summary values;
} chs_column_summary;

/* An input's values for the widenable columns of one schema. Zero-initialize it. */
typedef struct chs_column_summaries {
    CHS_VECTOR(chs_column_summary) columns;
    chs_arena arena;
    chs_arena scratch_arena;
} chs_column_summaries;

/* `column` must be widenable. An allocation failure is sticky. */
void chs_column_summaries_add_value(chs_column_summaries *summaries,
                                    const chs_schema_column *column, const chsink_value *value);

/* Adds each column that needs a change: with its new type, or with none if it must keep its type.
 */
chsink_status chs_column_summaries_list_changes(const chs_column_summaries *summaries,
                                                chs_column_definitions *changes,
                                                chsink_error *error);

void chs_column_summaries_free(chs_column_summaries *summaries);

/*
 * One attempt to apply one of those changes. If the new type could alter a stored value, it
 * replaces the column's comment instead.
 */
chsink_status chs_apply_column_change(chs_session *session, const chs_table *table,
                                      const chs_column_definition *change, chsink_error *error);
