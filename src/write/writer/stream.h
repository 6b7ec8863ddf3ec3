/* Opening and closing streams of either kind. */
#pragma once

#include "write/writer/internal.h"

/* Unlinks and frees the stream, with its open rows. No job may still refer to it. */
void chs_writer_remove_stream(chs_writer *writer, chsink_stream *stream);
