/*
 * Incrementally finds the end of a record that is too long to buffer. chsink_split_raw cannot,
 * because it needs the whole record in memory.
 */
#pragma once

#include "insert/file_format.h"

typedef enum scan_state {
    SCAN_IN_PROGRESS,
    SCAN_ENDED,
    /*
     * The record continues past its first line. The cause may be a missing quote, in which case it
     * could contain any number of rows.
     */
    SCAN_MULTILINE,
    SCAN_UNSUPPORTED /* the format is not line-based */
} scan_state;

typedef struct record_scanner {
    scan_state state;
    chsink_syntax syntax;
    char delimiter;
    /* CSV: the last byte that is not padding. JSON: the last byte, or 0 before the record. */
    char previous_byte;
    bool is_quoted;
    bool is_escaped; /* the last byte was an escaping backslash or, in CSV, a closing quote */
    size_t depth;    /* of JSON brackets */
} record_scanner;

record_scanner record_scanner_create(const file_format *format);

/* Scans while `state` is SCAN_IN_PROGRESS. Returns how many bytes belong to the record. */
size_t record_scanner_consume(record_scanner *scanner, const char *data, size_t size);
