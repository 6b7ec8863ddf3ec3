/* Incremental decompression of a sequence of LZ4 or zstd frames, with bounded output per step. */
#pragma once

#include "config/config.h"

typedef struct chs_decompressor chs_decompressor;

/* CHS_CODEC_NONE copies its input. Returns NULL when out of memory. */
chs_decompressor *chs_decompressor_new(chs_codec codec);
void chs_decompressor_free(chs_decompressor *decompressor); /* accepts NULL */

/*
 * Consumes a prefix of `*input`, and appends at most 256 KiB to `output`. More input is needed only
 * once a call with empty input appends nothing. Returns false if the input is corrupt, or if
 * `output` has failed.
 */
bool chs_decompressor_run(chs_decompressor *decompressor, chsink_bytes *input, chs_buffer *output);
/* The same, but appends at most `max_size` bytes. */
bool chs_decompressor_run_with_limit(chs_decompressor *decompressor, chsink_bytes *input,
                                     size_t max_size, chs_buffer *output);

/* Whether a frame has begun and not ended. */
bool chs_decompressor_is_inside_frame(const chs_decompressor *decompressor);
