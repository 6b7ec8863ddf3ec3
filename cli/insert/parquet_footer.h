/* Parses a Parquet file's footer, and writes a new one for some of its row groups. */
#pragma once

#include "common/report.h"
#include "insert/thrift.h"

typedef struct row_group {
    thrift_reader metadata; /* within the footer */
    int64_t row_count;      /* positive */
    int64_t uncompressed_size;
    int64_t start; /* the file offsets of its column chunks */
    int64_t end;
} row_group;

typedef struct parquet_footer {
    chsink_bytes bytes; /* borrowed */
    row_group *groups;
    size_t group_count;
    size_t shared_size; /* of all but the row groups */
} parquet_footer;

enum { PARQUET_MAGIC_SIZE = 4 };

/*
 * `data_end` is the footer's offset in the file. Returns false if the footer is malformed or
 * encrypted, or refers to other files. Free `footer->groups` in any case.
 */
bool parquet_footer_parse(chsink_bytes bytes, int64_t data_end, parquet_footer *footer);

/* Writes the footer of a file that has only these row groups, back to back after the magic. */
void parquet_footer_write(const parquet_footer *footer, size_t first_group, size_t group_count,
                          FILE *output);
