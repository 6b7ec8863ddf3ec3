/*
 * A table on the test server, with the schema and the settings that src/format/text needs for it.
 */
#pragma once

#include "format/text/framer.h"
#include "support/segments.h"
#include "support/server.h"

typedef struct text_table {
    chs_schema *schema;
    chsink_result *settings;
    const char *column_names[128]; /* the columns that an INSERT without a list fills */
    size_t column_count;
    chs_buffer settings_clause; /* SETTINGS …, for statements */
} text_table;

/* Creates or replaces the Memory table `t`. `settings` is "" or a list such as "a = 1, b = 2". */
text_table text_table_create(const char *columns, const char *settings);
void text_table_free(text_table *table);

chs_settings_view text_table_get_settings(const text_table *table);
chs_framer *text_table_create_framer(const text_table *table, const char *format);

/*
 * Truncates `t` and inserts into `target`, such as "t" or "t (a)". Returns the same as
 * server_insert.
 */
const char *text_table_load(text_table *table, const char *target, const char *format,
                            chsink_bytes data);

/* The result of a query in any format, including binary ones. */
chs_buffer text_table_export(const char *query, const char *format);

/* A deterministic pseudo-random number below `limit`. */
uint64_t generate_random_below(uint64_t *state, uint64_t limit);
