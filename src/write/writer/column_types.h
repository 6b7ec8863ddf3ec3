/* The types that RowBinary records were written for, which may differ from the table's. */
#pragma once

#include "client/session.h"
#include "format/native/schema.h"

/* Two lists of equal length. A zero-initialized one is empty. */
typedef struct chs_column_types {
    chs_string_list names;
    chs_string_list types;
} chs_column_types;

/* Adds the entries of "n Int32, `v` Float32". Returns false if the text is malformed. */
bool chs_column_types_parse(const char *text, chs_column_types *list);
chsink_status chs_column_types_get_status(const chs_column_types *list, chsink_error *error);
/* Returns NULL if the list has no column `name`. */
const char *chs_column_types_find(const chs_column_types *list, const char *name);
void chs_column_types_free(chs_column_types *list);

/* Whether RowBinary that was written for `type_name` has the same values as the column's type. */
chsink_status chs_check_binary_compatibility(const char *type_name, const chs_schema_column *column,
                                             bool *is_compatible, chsink_error *error);

/* Returns a reference to a schema like `schema`, in which the columns `names` have `types`. */
chsink_status chs_schema_override_types(chs_schema *schema, const chs_string_list *names,
                                        const chs_string_list *types, chs_session *session,
                                        chs_schema **result, chsink_error *error);
