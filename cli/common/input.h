/*
 * A buffered reader of a file or of standard input, which decompresses gzip and zstd and converts
 * text to UTF-8.
 */
#pragma once

#include "common/report.h"

typedef struct input_reader input_reader;

/* The buffered bytes that are not consumed yet. Valid until the next input_read. */
typedef struct input_window {
    char *data;
    size_t size;
    bool is_last; /* the window extends to the end of the input */
} input_window;

/*
 * The `path` "-" is standard input. `encoding` is an iconv name, or NULL for no conversion. Close
 * `*reader` even after a failure.
 */
exit_code input_open(const char *path, const char *encoding, input_reader **reader);
/* The same, but reads from the start of `copy` unless that is negative. */
exit_code input_open_copy(const char *path, int copy, const char *encoding, input_reader **reader);
/*
 * Unless `path` is a regular file, copies its bytes to an unnamed file in TMPDIR, and sets `*copy`
 * to that file's descriptor.
 */
exit_code input_copy_if_pipe(const char *path, int *copy);
void input_close(input_reader *reader); /* accepts NULL */
const char *input_get_name(const input_reader *reader);
/* Whether it is a named, regular file, which can be read again later. */
bool input_is_regular_file(const input_reader *reader);

/* Buffers the available bytes, waiting up to `timeout_ms` (-1: no limit) for the first. */
exit_code input_read(input_reader *reader, int timeout_ms);
input_window input_peek(const input_reader *reader);
void input_consume(input_reader *reader, size_t size);
/* Makes `data`, which it takes ownership of, all that remains of an input without an encoding. */
void input_replace_window(input_reader *reader, char *data, size_t size);
