/*
 * Compares a compiled key with the server on fixed sample values. That catches a release or a
 * setting under which a function has another type or result. Use it before the key is shared.
 */
#pragma once

#include "format/expression/key_expression.h"

/* Appends the SELECT that evaluates the key on the samples, or nothing if no check is needed. */
chsink_status chs_append_sample_query(const chs_key_expression *key, chs_buffer *sql,
                                      chsink_error *error);

/*
 * Marks each item that differs from `result` as unsupported. `result` is NULL if the server
 * rejected the query.
 */
chsink_status chs_apply_sample_result(chs_key_expression *key, const chsink_result *result,
                                      chsink_error *error);
