/* Writes an option's text as a constant of a column's type, in SQL that the server evaluates. */
#pragma once

#include "client/session.h"

void chs_append_constant(chs_buffer *sql, const char *value, const char *type_name);

/*
 * One attempt. Returns CHSINK_ERR_CONFIG unless the constant has exactly that value: the server
 * turns 2024-02-30 into March 1, and 300 into the UInt8 44.
 */
chsink_status chs_check_constant(chs_session *session, const char *column_name,
                                 const char *type_name, const char *value, chsink_error *error);
