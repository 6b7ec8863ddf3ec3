/* Validates SQL that an option contributes to a statement, such as a sorting key or a type. */
#pragma once

#include "base/error.h"

/*
 * Fails with CHSINK_ERR_CONFIG unless `sql` ends where it appears to: its quotes and parentheses
 * are balanced, and it has no comment, semicolon or quoting that chs_sql_lexer does not know.
 */
chsink_status chs_validate_sql_fragment(const char *sql, chsink_error *error);
