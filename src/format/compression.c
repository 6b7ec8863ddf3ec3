#include "format/compression.h"

#include <lz4frame.h>
#include <zstd.h>

#include "format/compression/decompressor.h"

/* Input is compressed in chunks, so that `out` never reserves much more than it uses. */
enum { CHUNK_BYTES = 64 * 1024, ZSTD_LEVEL = 1 };

static bool commit_lz4_output(chs_buffer *out, size_t result) {
    if (LZ4F_isError(result)) return false;
    out->size += result;
    return true;
}

static const LZ4F_preferences_t lz4_preferences = {
    .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent}};

static bool begin_lz4(chs_compressor *compressor) {
    LZ4F_cctx *context = NULL;
    chs_buffer *out = compressor->out;
    bool is_created = !LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION));
    compressor->context = context;
    return is_created && chs_buffer_reserve(out, LZ4F_HEADER_SIZE_MAX) &&
           commit_lz4_output(out, LZ4F_compressBegin(context, out->data + out->size,
                                                     LZ4F_HEADER_SIZE_MAX, &lz4_preferences));
}

static bool write_lz4(LZ4F_cctx *context, chsink_bytes part, chs_buffer *out) {
    for (size_t offset = 0; offset < part.size; offset += CHUNK_BYTES) {
        size_t size = part.size - offset < CHUNK_BYTES ? part.size - offset : CHUNK_BYTES;
        size_t output_bound = LZ4F_compressBound(size, &lz4_preferences);
        if (!chs_buffer_reserve(out, output_bound) ||
            !commit_lz4_output(out,
                               LZ4F_compressUpdate(context, out->data + out->size, output_bound,
                                                   (const char *)part.data + offset, size, NULL)))
            return false;
    }
    return true;
}

static bool end_lz4(LZ4F_cctx *context, chs_buffer *out) {
    size_t trailer_bound = LZ4F_compressBound(0, &lz4_preferences);
    return chs_buffer_reserve(out, trailer_bound) &&
           commit_lz4_output(out,
                             LZ4F_compressEnd(context, out->data + out->size, trailer_bound, NULL));
}

static bool write_zstd(ZSTD_CCtx *context, chsink_bytes part, ZSTD_EndDirective directive,
                       chs_buffer *out) {
    ZSTD_inBuffer input = {part.data, part.size, 0};
    for (bool has_more = true; has_more;) {
        if (!chs_buffer_reserve(out, CHUNK_BYTES)) return false;
        ZSTD_outBuffer output = {out->data, out->capacity, out->size};
        size_t unflushed_bytes = ZSTD_compressStream2(context, &output, &input, directive);
        if (ZSTD_isError(unflushed_bytes)) return false;
        out->size = output.pos;
        has_more = directive == ZSTD_e_end ? unflushed_bytes > 0 : input.pos < input.size;
    }
    return true;
}

chs_compressor chs_compressor_begin(chs_codec codec, chs_buffer *out) {
    chs_compressor compressor = {.codec = codec, .out = out};
    if (codec == CHS_CODEC_LZ4) {
        compressor.has_failed = !begin_lz4(&compressor);
        return compressor;
    }
    compressor.context = ZSTD_createCCtx();
    compressor.has_failed = compressor.context == NULL;
    if (!compressor.has_failed)
        (void)ZSTD_CCtx_setParameter(compressor.context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    return compressor;
}

void chs_compressor_write(chs_compressor *compressor, const chsink_bytes *parts,
                          size_t part_count) {
    for (size_t i = 0; i < part_count && !compressor->has_failed; i++)
        compressor->has_failed =
            compressor->codec == CHS_CODEC_LZ4
                ? !write_lz4(compressor->context, parts[i], compressor->out)
                : !write_zstd(compressor->context, parts[i], ZSTD_e_continue, compressor->out);
}

chsink_status chs_compressor_finish(chs_compressor *compressor, chsink_error *error) {
    bool is_complete = !compressor->has_failed;
    if (compressor->codec == CHS_CODEC_LZ4) {
        is_complete = is_complete && end_lz4(compressor->context, compressor->out);
        (void)LZ4F_freeCompressionContext(compressor->context);
    } else {
        is_complete = is_complete && write_zstd(compressor->context, (chsink_bytes){0}, ZSTD_e_end,
                                                compressor->out);
        (void)ZSTD_freeCCtx(compressor->context);
    }
    /* With valid parameters, compression fails only when out of memory. */
    return is_complete ? chs_buffer_get_status(compressor->out, error) : chs_fail_no_memory(error);
}

chsink_status chs_compress(chs_codec codec, const chsink_bytes *parts, size_t part_count,
                           chs_buffer *out, chsink_error *error) {
    if (codec == CHS_CODEC_NONE) {
        for (size_t i = 0; i < part_count; i++)
            chs_buffer_append(out, parts[i].data, parts[i].size);
        return chs_buffer_get_status(out, error);
    }
    chs_compressor compressor = chs_compressor_begin(codec, out);
    if (codec == CHS_CODEC_ZSTD && !compressor.has_failed) {
        /* zstd allocates less for a small input if it knows the size. */
        size_t total_size = 0;
        for (size_t i = 0; i < part_count; i++) total_size += parts[i].size;
        (void)ZSTD_CCtx_setPledgedSrcSize(compressor.context, total_size);
    }
    chs_compressor_write(&compressor, parts, part_count);
    return chs_compressor_finish(&compressor, error);
}

chsink_status chs_decompress(chs_codec codec, chsink_bytes frame, size_t expected_size,
                             chs_buffer *out, chsink_error *error) {
    chs_decompressor *decompressor = chs_decompressor_new(codec);
    if (decompressor == NULL) return chs_fail_no_memory(error);
    size_t initial_size = out->size;
    bool is_valid = chs_decompressor_run_with_limit(decompressor, &frame, expected_size, out) &&
                    !chs_decompressor_is_inside_frame(decompressor) && frame.size == 0 &&
                    out->size - initial_size == expected_size;
    chs_decompressor_free(decompressor);
    if (is_valid) return CHSINK_OK;
    out->size = initial_size;
    CHS_TRY(chs_buffer_get_status(out, error));
    return chs_fail(
        error, CHSINK_ERR_IO,
        "Cannot decompress a batch: expected a valid %s frame with %zu bytes of content.",
        codec == CHS_CODEC_LZ4 ? "LZ4" : "zstd", expected_size);
}
