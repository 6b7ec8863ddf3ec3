#include "format/compression/decompressor.h"

#include <lz4frame.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* The size of the server's LZ4 blocks, which are then decompressed without an extra copy. */
enum { MAX_STEP_BYTES = 256 * 1024 };

struct chs_decompressor {
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    bool is_inside_frame;
};

chs_decompressor *chs_decompressor_new(chs_codec codec) {
    chs_decompressor *decompressor = calloc(1, sizeof *decompressor);
    if (decompressor == NULL || codec == CHS_CODEC_NONE) return decompressor;
    if (codec == CHS_CODEC_ZSTD)
        decompressor->zstd = ZSTD_createDCtx();
    else
        (void)LZ4F_createDecompressionContext(&decompressor->lz4, LZ4F_VERSION);
    if (decompressor->zstd != NULL || decompressor->lz4 != NULL) return decompressor;
    free(decompressor);
    return NULL;
}

void chs_decompressor_free(chs_decompressor *decompressor) {
    if (decompressor == NULL) return;
    (void)LZ4F_freeDecompressionContext(decompressor->lz4);
    (void)ZSTD_freeDCtx(decompressor->zstd);
    free(decompressor);
}

bool chs_decompressor_run(chs_decompressor *decompressor, chsink_bytes *input, chs_buffer *output) {
    return chs_decompressor_run_with_limit(decompressor, input, MAX_STEP_BYTES, output);
}

bool chs_decompressor_run_with_limit(chs_decompressor *decompressor, chsink_bytes *input,
                                     size_t max_size, chs_buffer *output) {
    if (input->size == 0 && !decompressor->is_inside_frame) return true;
    if (!chs_buffer_reserve(output, max_size)) return false;
    const uint8_t *source = input->size > 0 ? input->data : "";
    uint8_t *destination = output->data + output->size;
    size_t consumed_size = input->size;
    size_t produced_size = max_size;
    size_t expected_input_size = 0; /* 0 at the end of a frame */
    if (decompressor->lz4 != NULL) {
        expected_input_size = LZ4F_decompress(decompressor->lz4, destination, &produced_size,
                                              source, &consumed_size, NULL);
        if (LZ4F_isError(expected_input_size)) {
            /* The shared LZ4 library exports the names of its errors, but not their codes. */
            output->has_failed |=
                strcmp(LZ4F_getErrorName(expected_input_size), "ERROR_allocation_failed") == 0;
            return false;
        }
    } else if (decompressor->zstd != NULL) {
        ZSTD_inBuffer zstd_input = {source, consumed_size, 0};
        ZSTD_outBuffer zstd_output = {destination, produced_size, 0};
        expected_input_size = ZSTD_decompressStream(decompressor->zstd, &zstd_output, &zstd_input);
        output->has_failed |=
            ZSTD_getErrorCode(expected_input_size) == ZSTD_error_memory_allocation;
        if (ZSTD_isError(expected_input_size)) return false;
        consumed_size = zstd_input.pos;
        produced_size = zstd_output.pos;
    } else {
        consumed_size = produced_size = input->size < produced_size ? input->size : produced_size;
        memcpy(destination, source, produced_size);
    }
    decompressor->is_inside_frame = expected_input_size != 0;
    *input = (chsink_bytes){source + consumed_size, input->size - consumed_size};
    output->size += produced_size;
    return true;
}

bool chs_decompressor_is_inside_frame(const chs_decompressor *decompressor) {
    return decompressor->is_inside_frame;
}
