/* The columns that a CREATE TABLE or an ALTER TABLE defines. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

/* A longer list is rejected, because matching names takes quadratic time. */
enum { CHS_MAX_DEFINED_COLUMNS = 10000 };

typedef struct chs_column_definition {
    const char *name;
    const char *type;     /* SQL; it may continue with clauses such as DEFAULT and CODEC */
    const char *comment;  /* or NULL */
    bool is_user_defined; /* by table.columns, so the type must not be adjusted */
} chs_column_definition;

/* A zero-initialized list is empty. An allocation failure is sticky, as in a vector. */
typedef struct chs_column_definitions {
    CHS_VECTOR(chs_column_definition) columns;
    chs_arena strings;
} chs_column_definitions;

static inline size_t chs_column_definitions_get_count(const chs_column_definitions *definitions) {
    return chs_vector_get_count(&definitions->columns);
}

/* Copies the strings of `column`. */
void chs_column_definitions_add(chs_column_definitions *definitions, chs_column_definition column);
void chs_column_definitions_free(chs_column_definitions *definitions);

/* Returns the column that the field `name` matches, as chsink_find_column does, or NULL. */
chs_column_definition *chs_column_definitions_find(const chs_column_definitions *definitions,
                                                   const char *name);

/* Checks the count, the names and the SQL of the types, and reports an allocation failure. */
chsink_status chs_column_definitions_validate(const chs_column_definitions *definitions,
                                              chsink_error *error);

/*
 * Applies the option table.columns, which may be NULL: each definition replaces the column that it
 * matches. One that matches none is appended if `should_append`.
 */
chsink_status chs_column_definitions_apply_option(chs_column_definitions *definitions,
                                                  const char *table_columns, bool should_append,
                                                  chsink_error *error);

/* Appends `name` Type COMMENT '...'. */
void chs_append_column_definition(chs_buffer *sql, const chs_column_definition *column);
