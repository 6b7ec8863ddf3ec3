/* Collects the input fields that match no column, and chooses the columns to add for them. */
#pragma once

#include "config/config.h"
#include "format/arrow/abi.h"
#include "format/native/schema.h"
#include "metadata/ddl/column_definitions.h"
#include "metadata/ddl/value_types.h"
#include "metadata/ddl/widening.h"

typedef struct chs_new_field {
    const char *name;
    const char *declared_type; /* from an Arrow schema; else NULL, and `values` decides */
    chs_value_summary values;
} chs_new_field;

/* Set the first four members, and zero-initialize the rest. */
typedef struct chs_new_fields {
    const chs_schema *schema;
    const chsink_config *config;
    chsink_error *rejection; /* describes the first field that cannot get a column, if still OK */
    chs_column_summaries *summaries; /* receives the values of widenable columns; may be NULL */
    CHS_VECTOR(chs_new_field) fields;
    chs_arena arena;
    chs_arena scratch_arena;
} chs_new_fields;

/*
 * The next three functions add the new fields of an input. A field whose values are all NULL is
 * left out, because its type is unknown and a later Nullable column is NULL for those rows anyway.
 */

chsink_status chs_new_fields_add_row(chs_new_fields *fields, const char *const *names,
                                     const chsink_value *values, size_t count, chsink_error *error);
chsink_status chs_new_fields_add_arrow(chs_new_fields *fields, const struct ArrowSchema *schema,
                                       const struct ArrowArray *array, chsink_error *error);
/* Row i is a JSON object that ends at body[row_ends[i]]. A malformed row is ignored. */
chsink_status chs_new_fields_add_json_rows(chs_new_fields *fields, const uint8_t *body,
                                           const uint32_t *row_ends, size_t row_count,
                                           chsink_error *error);

/* A definition in table.columns takes precedence, and then one in `declared_columns`. */
chsink_status chs_new_fields_define_columns(const chs_new_fields *fields,
                                            const chs_column_definitions *declared_columns,
                                            chs_column_definitions *columns, chsink_error *error);

void chs_new_fields_free(chs_new_fields *fields);
