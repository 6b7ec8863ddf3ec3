/* Reads and copies Thrift's compact protocol, in which a Parquet footer is encoded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { THRIFT_I64 = 6, THRIFT_LIST = 9, THRIFT_STRUCT = 12 };

/* After malformed input, `has_failed` stays set and every read returns 0. */
typedef struct thrift_reader {
    const uint8_t *cursor;
    const uint8_t *end;
    bool has_failed;
} thrift_reader;

/* Zero-initialize it at the start of a struct, since each id is relative to the previous one. */
typedef struct thrift_field {
    int64_t id;
    unsigned type;
} thrift_field;

/* Reads the header of a struct's next field. Returns false at the end of the struct. */
bool thrift_read_field(thrift_reader *reader, thrift_field *field);
int64_t thrift_read_integer(thrift_reader *reader);
/* Reads the header of a list of structs, and returns their count. */
size_t thrift_read_struct_count(thrift_reader *reader);

/* The functions below write nothing if `output` is NULL. */

/* Consumes the value of `field`, and writes both. */
void thrift_copy_field(thrift_reader *reader, thrift_field field, FILE *output);
void thrift_write_field(FILE *output, thrift_field field);
void thrift_write_integer(FILE *output, int64_t value);
void thrift_write_struct_count(FILE *output, size_t count);
void thrift_write_struct_end(FILE *output);
