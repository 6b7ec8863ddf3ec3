/* The column values in a Hive-style path, such as events/dt=2024-01-02/hour=3/part-0.csv. */
#pragma once

#include <stdio.h>

#include "common/arguments.h"

typedef struct path_value {
    char *name;
    char *text; /* NULL for Hive's marker of NULL */
} path_value;

typedef struct path_values {
    path_value *items;
    size_t count;
} path_values;

/* Decodes the name=value directories of `path`. There are none with --ignore-path-values. */
path_values path_values_parse(const cli_arguments *arguments, const char *path);
void path_values_free(path_values *values);
/* Returns NULL if there is no value with exactly that name. */
const path_value *path_values_find(const path_values *values, const char *name);
void path_values_remove(path_values *values, size_t index);

/*
 * Keeps the values for which `table_columns`, from chsink_describe, has an insertable column, and
 * renames them to that column. With `should_warn`, it names the others.
 */
void path_values_match_columns(path_values *values, const chsink_result *table_columns,
                               bool should_warn);

/* Returns the names as sink.columns takes them, or with `has_values` as `a`='1',`b`='2'. */
char *path_values_format(const path_values *values, bool has_values);

/* Writes `text` between two `quote` characters, with SQL's backslash escapes. */
void write_sql_quoted(FILE *output, const char *text, char quote);
