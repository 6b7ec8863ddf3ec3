/* Classifies SQL functions as deterministic or not. An unknown function is non-deterministic. */
#pragma once

#include "client/session.h"

/* Whether `sql` calls a function that only chs_load_function_list can classify. */
bool chs_needs_function_list(const char *sql);

/* One attempt. Reads system.functions; sets `*functions` to NULL if access is denied. */
chsink_status chs_load_function_list(chs_session *session, chsink_result **functions,
                                     chsink_error *error);

/* `functions` may be NULL. A SQL user-defined function is classified by its body. */
bool chs_is_deterministic_function(const chsink_result *functions, const char *name);

/* Whether `name` is a function call without parentheses, such as CURRENT_TIMESTAMP. */
bool chs_is_nondeterministic_keyword(const char *name);
