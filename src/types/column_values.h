/* Parses the options that list columns with optional values, such as dt='2024-01-02', hour. */
#pragma once

#include "base/string_list.h"

/* Zero-initialize it before use. */
typedef struct chs_column_values {
    chs_string_list names;
    chs_string_list assignments; /* for each name: "=" and its value, or "" if it has none */
} chs_column_values;

/* `option` names the option in errors. `text` may be NULL. Free `list` after a failure too. */
chsink_status chs_column_values_parse(const char *option, const char *text, chs_column_values *list,
                                      chsink_error *error);
void chs_column_values_free(chs_column_values *list);

static inline size_t chs_column_values_get_count(const chs_column_values *list) {
    return chs_string_list_get_count(&list->names);
}

/* Returns NULL if the column has no value. */
static inline const char *chs_column_values_get_value(const chs_column_values *list, size_t index) {
    const char *assignment = chs_string_list_get(&list->assignments, index);
    return *assignment == '=' ? assignment + 1 : NULL;
}
