/* The fields of all files of an inference, by name, and the column type that each needs. */
#pragma once

#include "base/vector.h"
#include "infer/value_summary.h"

typedef struct chs_inferred_field {
    char *name;
    chs_value_summary values; /* from formats that declare no types */
    chs_buffer declared_type; /* from the others; empty if there was none */
    uint64_t row_count;       /* the rows that have the field */
    uint64_t last_row;        /* the number of the latest of them, from 1 */
} chs_inferred_field;

/* Set `config`, and zero the rest. A document that declares its types counts as one row. */
typedef struct chs_field_set {
    const chsink_config *config;
    CHS_VECTOR(chs_inferred_field *) fields;
    size_t next_index; /* where the next search starts */
    uint64_t row_count;
} chs_field_set;

void chs_field_set_free(chs_field_set *set);

/* Finds or adds the field. It fails beyond the column limit. */
chsink_status chs_field_set_get_field(chs_field_set *set, chsink_bytes name,
                                      chs_inferred_field **field, chsink_error *error);

/* Records that the latest row has `field`. */
static inline void chs_field_set_mark_present(const chs_field_set *set, chs_inferred_field *field) {
    field->row_count += field->last_row != set->row_count;
    field->last_row = set->row_count;
}

/* Adds one row from the result of a DESCRIBE. It fails if a type conflicts with an earlier one. */
chsink_status chs_field_set_add_description(chs_field_set *set, const chsink_result *description,
                                            chsink_error *error);

/* Appends the name and the type of each field to `columns`. */
chsink_status chs_field_set_list_columns(const chs_field_set *set, chsink_result *columns,
                                         chsink_error *error);
