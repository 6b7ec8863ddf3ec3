/* Chooses the ClickHouse type for each field of an Arrow schema. */
#pragma once

#include "base/string_list.h"
#include "format/arrow/abi.h"
#include "format/arrow/view.h"
#include "metadata/ddl/column_definitions.h"

/*
 * Adds a column for each field of the record batch `schema`. A field without a name takes the one
 * at its index in `positional_names`.
 */
chsink_status chs_add_arrow_columns(const struct ArrowSchema *schema,
                                    const chs_string_list *positional_names,
                                    chs_column_definitions *definitions, chsink_error *error);

/* Appends the type of the column for `field`. Returns false if no type can store its values. */
bool chs_append_arrow_type(const struct ArrowSchema *field, chs_buffer *type);

/* The same for a scalar that is not Nullable, from the kind, layout, width and scale of `view`. */
bool chs_append_scalar_type(const chs_arrow_view *view, chs_buffer *type);

/* Gives a Tuple `type` a DEFAULT, because it cannot be Nullable, and accepts NULL only with one. */
void chs_append_tuple_default(chs_buffer *type);

/* Whether `field`, which must be valid, is or contains a union. */
bool chs_arrow_has_union(const struct ArrowSchema *field);
