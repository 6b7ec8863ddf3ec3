/* Iterates over the fields of a header row, or the strings of a RowBinary header. */
#pragma once

#include "format/text/scan/scanner.h"

enum { CHS_MAX_HEADER_FIELD_SIZE = 4096 };

typedef struct chs_header_reader {
    const chs_dialect *dialect;
    const uint8_t *cursor; /* NULL after the last field */
    const uint8_t *end;
    size_t remaining_binary_count;
    chsink_bytes field; /* unescaped and NUL-terminated; empty if it is too long or malformed */
    uint8_t text[CHS_MAX_HEADER_FIELD_SIZE + 1];
} chs_header_reader;

/* `binary_count` is the number of strings in a RowBinary header. Text formats ignore it. */
void chs_header_reader_init(chs_header_reader *reader, const chs_dialect *dialect,
                            const uint8_t *cursor, const uint8_t *end, size_t binary_count);

/* Reads the next field into reader->field. Returns false if there is none. */
bool chs_read_header_field(chs_header_reader *reader);

/* Returns the delimiter that ends the CSV or TSV field at `cursor`, or `end`. */
const uint8_t *chs_find_field_end(const chs_dialect *dialect, const uint8_t *cursor,
                                  const uint8_t *end);
