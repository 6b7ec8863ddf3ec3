/* Keeps a writer's buffered rows and memory within their limits, by sealing and waiting. */
#pragma once

#include "write/writer/internal.h"

/* How many more rows the buffer accepts now. It may be 0, or SIZE_MAX if nothing limits it. */
size_t chs_writer_get_row_capacity(const chs_writer *writer);

/* Blocks until the stream may add rows. `*row_capacity` is then at least 1. */
chsink_status chs_stream_wait_for_capacity(chsink_stream *stream, size_t *row_capacity,
                                           chsink_error *error);

/* Ends a write. If that filled sink.max-buffered-requests, it blocks now, not in the next write. */
chsink_status chs_stream_finish_write(chsink_stream *stream, chsink_error *error);
