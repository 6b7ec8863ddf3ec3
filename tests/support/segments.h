/* Concatenates the segments that chs_block_encode returns. */
#pragma once

#include "base/buffer.h"

static inline void append_segments(chs_buffer *bytes, const chs_buffer *segments) {
    const chsink_bytes *segment = (const chsink_bytes *)segments->data;
    for (size_t i = 0; i < segments->size / sizeof *segment; i++)
        chs_buffer_append(bytes, segment[i].data, segment[i].size);
}

static inline chs_buffer join_segments(const chs_buffer *segments) {
    chs_buffer bytes = {0};
    append_segments(&bytes, segments);
    return bytes;
}
