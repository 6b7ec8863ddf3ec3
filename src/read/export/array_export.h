/* Moves the buffers of a batch under construction into an ArrowArray. */
#pragma once

#include "read/export/field.h"

typedef struct chs_array_buffers chs_array_buffers;
struct chs_array_buffers {
    const chs_field *field;
    size_t length;
    chs_buffer null_flags; /* 1 for NULL, else 0; rows beyond its size are not NULL */
    chs_buffer offsets;    /* int32_t; empty, or one more than `length` */
    chs_buffer values;     /* a boolean takes a byte */
    chs_array_buffers *children;
};

/* Returns false, with nothing to release, when out of memory. Reset `buffers` afterwards. */
bool chs_export_array(chs_array_buffers *buffers, struct ArrowArray *array);
