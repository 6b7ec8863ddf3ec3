/*
 * Quoting identifiers and literals, so that user input cannot change a statement; parsing
 * identifier lists in options.
 */
#pragma once

#include "base/backslash.h"
#include "types/sql_lexer.h"

/* Appends `name` in backquotes, escaped exactly as the server prints it in a type name. */
void chs_sql_append_identifier(chs_buffer *sql, const char *name);
void chs_sql_append_literal(chs_buffer *sql, const char *text);
/* Appends `a`,`b`. */
void chs_sql_append_identifiers(chs_buffer *sql, const chs_string_list *names);
/* Appends `database`.`table`. */
void chs_sql_append_table(chs_buffer *sql, const char *database, const char *table);

/*
 * Parses a list of identifiers as options spell it: separated by `separator`, with optional
 * whitespace around each, and in backquotes where needed. Returns false if `text` is malformed.
 */
bool chs_parse_identifier_list(const char *text, char separator, chs_string_list *names);
