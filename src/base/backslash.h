/* The backslash escapes that ClickHouse writes in SQL text and in the TabSeparated format. */
#pragma once

#include "base/buffer.h"

/* Appends `text`, escaping each byte that occurs in `special_bytes`. A line feed becomes \n. */
void chs_append_escaped(chs_buffer *out, chsink_bytes text, const char *special_bytes);

/* Appends `text` as a field of the TabSeparated format. */
void chs_tsv_append_field(chs_buffer *out, chsink_bytes text);

/* Returns the byte that a backslash followed by `letter` denotes in the server's output. */
uint8_t chs_decode_escape_letter(uint8_t letter);
