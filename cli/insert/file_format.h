/* Detects a file's format, and derives the properties that the loader needs from its syntax. */
#pragma once

#include "common/arguments.h"

/* Whether the command itself reads the first line as column names. */
typedef enum header_mode {
    HEADER_NONE,     /* the format is not CSV or TSV, or the library reads its names and types */
    HEADER_OPTIONAL, /* if the line consists of column names */
    HEADER_REQUIRED  /* a WithNames format */
} header_mode;

typedef struct file_format {
    char name[64]; /* for the stream: without "WithNames" under HEADER_REQUIRED */
    chsink_syntax syntax;
    header_mode header_mode;
    char delimiter; /* of CSV and TSV; 0 for other formats */
} file_format;

/* Returns the format for the extension before any .gz or .zst, or NULL. */
const char *file_format_find_by_extension(const char *path);

/* Uses --format, or else the extension of `path` before any .gz or .zst. */
exit_code file_format_detect(const cli_arguments *arguments, const char *path, file_format *format);

/* Whether a whole file is one record. */
static inline bool file_format_is_document(const file_format *format) {
    return format->syntax == CHSINK_SYNTAX_DOCUMENT ||
           format->syntax == CHSINK_SYNTAX_JSON_DOCUMENT;
}

/* Whether a file has lines and a character encoding. */
static inline bool file_format_is_text(const file_format *format) {
    return format->syntax != CHSINK_SYNTAX_DOCUMENT && format->syntax != CHSINK_SYNTAX_BINARY_ROWS;
}
