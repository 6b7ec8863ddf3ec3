/* Maps the fields of server-parsed records to table columns. */
#pragma once

#include "format/text/format.h"
#include "types/type.h"
#include "write/batch/batch.h"

typedef struct chs_mapped_field {
    const char *name;     /* the name in the records */
    const chs_type *type; /* a type that holds the field without loss; NULL if unknown */
    const chs_schema_column *column;
} chs_mapped_field;

/*
 * The caller sets the first three members, and zeroes the rest. Borrows strings from the DESCRIBE
 * result.
 */
typedef struct chs_field_mapping {
    const chs_format_traits *traits;
    const chs_schema *schema;
    const chs_batch *batch;

    chs_mapped_field *fields;
    size_t field_count;
    bool has_renamed_field; /* a field or tuple member matches its target only inexactly */
    chs_arena arena;
} chs_field_mapping;

/*
 * `description` is the result of chs_describe_records, or NULL to use the column names.
 * CHSINK_ERR_BAD_ROW: a field has no column. Free mapping->arena even after a failure.
 */
chsink_status chs_map_fields(chs_field_mapping *mapping, const chsink_result *description,
                             chsink_error *error);

/* Starts the field's entry in the structure argument of input(). The caller appends its type. */
void chs_append_field_name(const chs_mapped_field *field, chs_buffer *structure);
