/*
 * Reads a Parquet file as a series of slices: small, valid Parquet files with consecutive row
 * groups. Pages are copied without being decoded, so memory depends only on a slice's size.
 */
#pragma once

#include "insert/file_format.h"

typedef struct parquet_file parquet_file;

/*
 * Returns NULL unless `path` is a regular Parquet file with a footer that can be rewritten. Any
 * other input is sent whole, and the server reports what is wrong with it.
 */
parquet_file *parquet_file_open(const char *path, const file_format *format);
void parquet_file_close(parquet_file *file); /* accepts NULL */

/* An upper bound on the size of a slice with one row group, which cannot be divided. */
size_t parquet_file_get_min_slice_size(const parquet_file *file);

typedef struct parquet_slice {
    char *data; /* for free(); NULL after the last slice */
    size_t size;
    int64_t row_count;
} parquet_slice;

/*
 * Reads the next slice. A small file is its own only slice, unchanged. Only a slice of one row
 * group can exceed `max_size`.
 */
exit_code parquet_file_read_slice(parquet_file *file, size_t max_size, parquet_slice *slice);
