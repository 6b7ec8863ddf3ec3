/* LZ4 and zstd frames, for HTTP bodies and staged files. */
#pragma once

#include "config/config.h"

/* Appends `parts` to `out` as one frame, or uncompressed if `codec` is CHS_CODEC_NONE. */
chsink_status chs_compress(chs_codec codec, const chsink_bytes *parts, size_t part_count,
                           chs_buffer *out, chsink_error *error);

/* Writes one LZ4 or zstd frame incrementally. A failure is sticky, as in a chs_buffer. */
typedef struct chs_compressor {
    chs_codec codec;
    void *context;
    chs_buffer *out;
    bool has_failed;
} chs_compressor;

/* `codec` is not CHS_CODEC_NONE. Call chs_compressor_finish in any case. */
chs_compressor chs_compressor_begin(chs_codec codec, chs_buffer *out);
void chs_compressor_write(chs_compressor *compressor, const chsink_bytes *parts, size_t part_count);
/* Ends the frame, and frees the compressor. */
chsink_status chs_compressor_finish(chs_compressor *compressor, chsink_error *error);

/*
 * Appends the content of an LZ4 or zstd `frame` to `out`. Returns CHSINK_ERR_IO if the frame is
 * corrupt or its content is not `expected_size` bytes.
 */
chsink_status chs_decompress(chs_codec codec, chsink_bytes frame, size_t expected_size,
                             chs_buffer *out, chsink_error *error);
