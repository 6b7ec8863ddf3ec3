/*
 * Finds a ClickHouse exception that follows rows in a response body. From 25.11 the server encloses
 * it in a random tag, which a header announces. Older releases append only its text.
 */
#pragma once

#include "base/buffer.h"

/* The server truncates a tagged exception to 16 KiB. */
enum { CHS_MAX_EXCEPTION_BYTES = 32 * 1024 };

/* Replaces each NUL byte, which rows and quoted data can contain, and returns the string. */
const char *chs_make_printable_string(chs_buffer *text);

/* Returns the part of `body` from the exception with `server_code`, or else all of it. */
const char *chs_skip_rows_before_exception(const char *body, int32_t server_code);

/*
 * Returns the exception at the end of `tail`, or NULL. It may shorten `tail`. If `tag` is empty,
 * rows that quote an exception can match too, so the response must be known to have failed.
 */
const char *chs_find_trailing_exception(chs_buffer *tail, const char *tag, int32_t *server_code);
