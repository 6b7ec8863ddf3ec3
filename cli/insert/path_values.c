#include "insert/path_values.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

/* Text with an encoded NUL stays as it is. */
static char *decode_percent_escapes(const char *text, size_t size) {
    char *encoded = check_allocation(strndup(text, size));
    if (size == 0 || strstr(encoded, "%00") != NULL) return encoded;
    char *decoded = check_allocation(curl_easy_unescape(NULL, encoded, 0, NULL));
    char *copy = check_allocation(strdup(decoded));
    curl_free(decoded);
    free(encoded);
    return copy;
}

const path_value *path_values_find(const path_values *values, const char *name) {
    for (size_t i = 0; i < values->count; i++)
        if (strcmp(values->items[i].name, name) == 0) return &values->items[i];
    return NULL;
}

void path_values_remove(path_values *values, size_t index) {
    free(values->items[index].name);
    free(values->items[index].text);
    values->count--;
    memmove(values->items + index, values->items + index + 1,
            (values->count - index) * sizeof *values->items);
}

/* The innermost directory of a name wins. */
static void add_value(path_values *values, path_value value) {
    for (size_t i = values->count; i-- > 0;)
        if (strcmp(values->items[i].name, value.name) == 0) path_values_remove(values, i);
    values->items =
        check_allocation(realloc(values->items, (values->count + 1) * sizeof *values->items));
    values->items[values->count++] = value;
}

path_values path_values_parse(const cli_arguments *arguments, const char *path) {
    path_values values = {0};
    for (const char *end = NULL;
         !arguments->ignores_path_values && (end = strchr(path, '/')) != NULL; path = end + 1) {
        const char *equals_sign = memchr(path, '=', (size_t)(end - path));
        if (equals_sign == NULL || equals_sign == path) continue;
        char *text = decode_percent_escapes(equals_sign + 1, (size_t)(end - equals_sign - 1));
        if (strcmp(text, "__HIVE_DEFAULT_PARTITION__") == 0 ||
            strcmp(text, "__DEFAULT_PARTITION__") == 0) {
            free(text);
            text = NULL;
        }
        add_value(&values,
                  (path_value){decode_percent_escapes(path, (size_t)(equals_sign - path)), text});
    }
    return values;
}

void path_values_free(path_values *values) {
    while (values->count > 0) path_values_remove(values, values->count - 1);
    free(values->items);
    values->items = NULL;
}

static bool is_insertable_column(const chsink_result *table_columns, size_t index) {
    const char *kind = get_cell(table_columns, index, 2);
    return strcmp(kind, "MATERIALIZED") != 0 && strcmp(kind, "ALIAS") != 0;
}

void path_values_match_columns(path_values *values, const chsink_result *table_columns,
                               bool should_warn) {
    size_t column_count = chsink_result_rows(table_columns);
    const char **names = (const char **)check_allocation(calloc(column_count + 1, sizeof *names));
    for (size_t i = 0; i < column_count; i++) names[i] = get_cell(table_columns, i, 0);
    for (size_t i = values->count; i-- > 0;) {
        path_value *value = &values->items[i];
        ptrdiff_t index = chsink_find_column(names, column_count, value->name);
        if (index < 0 && should_warn)
            log_message("warning: The table has no column %s, so the directory name %s=... is "
                        "ignored.",
                        value->name, value->name);
        if (index < 0 || !is_insertable_column(table_columns, (size_t)index)) {
            path_values_remove(values, i);
        } else {
            free(value->name);
            value->name = check_allocation(strdup(names[index]));
        }
    }
    free((void *)names);
}

void write_sql_quoted(FILE *output, const char *text, char quote) {
    (void)fputc(quote, output);
    for (; *text != '\0'; text++)
        (void)fprintf(output, "%s%c", *text == quote || *text == '\\' ? "\\" : "", *text);
    (void)fputc(quote, output);
}

char *path_values_format(const path_values *values, bool has_values) {
    text_builder list;
    text_builder_open(&list);
    for (size_t i = 0; i < values->count; i++) {
        if (i > 0) (void)fputc(',', list.stream);
        write_sql_quoted(list.stream, values->items[i].name, '`');
        if (!has_values) continue;
        (void)fputc('=', list.stream);
        write_sql_quoted(list.stream, values->items[i].text, '\'');
    }
    return text_builder_finish(&list);
}
