#include "common/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* CHUNK_SIZE is small enough to stay in the CPU cache between the read and the write. */
enum { CHUNK_SIZE = 256 * 1024, GZIP_WINDOW_BITS = 16 + MAX_WBITS, FOLLOW_UP_TIMEOUT_MS = 10 };

typedef struct byte_queue {
    char *data;
    size_t start;
    size_t end;
    size_t capacity;
    bool is_last;
} byte_queue;

typedef enum input_codec { CODEC_UNKNOWN, CODEC_NONE, CODEC_GZIP, CODEC_ZSTD } input_codec;

/* Bytes flow from `raw` through `decompressed` to `converted`; unneeded stages are skipped. */
struct input_reader {
    const char *name;
    int descriptor;
    bool is_copy;
    const char *encoding;
    iconv_t converter;
    input_codec codec;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool is_in_frame; /* the input must not end here */
    byte_queue raw;
    byte_queue decompressed;
    byte_queue converted;
};

static size_t get_buffered_size(const byte_queue *queue) { return queue->end - queue->start; }

/* Compacts `queue`, and returns its end, after which CHUNK_SIZE bytes are writable. */
static char *reserve_chunk(byte_queue *queue) {
    size_t size = get_buffered_size(queue);
    if (queue->start > 0) memmove(queue->data, queue->data + queue->start, size);
    queue->start = 0;
    queue->end = size;
    if (queue->capacity - size < CHUNK_SIZE) {
        queue->capacity = size + size / 2 + 2 * (size_t)CHUNK_SIZE;
        queue->data = check_allocation(realloc(queue->data, queue->capacity));
    }
    return queue->data + size;
}

exit_code input_open_copy(const char *path, int copy, const char *encoding, input_reader **out) {
    bool is_stdin = strcmp(path, "-") == 0;
    input_reader *reader = *out = check_allocation(calloc(1, sizeof *reader));
    reader->name = is_stdin ? "standard input" : path;
    reader->is_copy = copy >= 0;
    if (reader->is_copy)
        reader->descriptor = lseek(copy, 0, SEEK_SET) == 0 ? dup(copy) : -1;
    else
        reader->descriptor = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (reader->descriptor < 0) return log_error(EXIT_SYSTEM, "%s: %s.", path, strerror(errno));
    reserve_chunk(&reader->raw);
    if (encoding == NULL) return EXIT_OK;
    reader->converter = iconv_open("UTF-8", encoding);
    if (reader->converter == (iconv_t)-1)
        return log_error(EXIT_USAGE, "--encoding %s is unknown; iconv -l lists the names.",
                         encoding);
    reader->encoding = encoding;
    reserve_chunk(&reader->converted);
    return EXIT_OK;
}

exit_code input_open(const char *path, const char *encoding, input_reader **reader) {
    return input_open_copy(path, -1, encoding, reader);
}

void input_close(input_reader *reader) {
    if (reader == NULL) return;
    if (reader->descriptor > STDIN_FILENO) close(reader->descriptor);
    if (reader->encoding != NULL) iconv_close(reader->converter);
    if (reader->codec == CODEC_GZIP) inflateEnd(&reader->gzip);
    ZSTD_freeDCtx(reader->zstd);
    free(reader->raw.data);
    free(reader->decompressed.data);
    free(reader->converted.data);
    free(reader);
}

const char *input_get_name(const input_reader *reader) { return reader->name; }

bool input_is_regular_file(const input_reader *reader) {
    struct stat status;
    return reader->descriptor != STDIN_FILENO && !reader->is_copy &&
           fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

static exit_code read_raw(input_reader *reader, int timeout_ms) {
    struct pollfd poll_request = {.fd = reader->descriptor, .events = POLLIN};
    if (reader->raw.is_last || poll(&poll_request, 1, timeout_ms) <= 0) return EXIT_OK;
    ssize_t size = read(reader->descriptor, reserve_chunk(&reader->raw), CHUNK_SIZE);
    if (size < 0 && errno != EINTR && errno != EAGAIN)
        return log_error(EXIT_SYSTEM, "%s: %s.", reader->name, strerror(errno));
    if (size > 0) reader->raw.end += (size_t)size;
    reader->raw.is_last = size == 0;
    return EXIT_OK;
}

static exit_code copy_raw_bytes(input_reader *reader, int *copy) {
    const char *directory = getenv("TMPDIR");
    if (directory == NULL || *directory == '\0') directory = "/tmp";
    char *name = format_string("%s/chsink-XXXXXX", directory);
    *copy = mkstemp(name);
    bool is_written = *copy >= 0 && unlink(name) == 0;
    free(name);
    byte_queue *raw = &reader->raw;
    while (is_written && !raw->is_last) {
        if (is_interrupted())
            return log_error(EXIT_INTERRUPTED, "Stopped before the end of the input.");
        if (get_buffered_size(raw) == 0) TRY(read_raw(reader, -1));
        ssize_t size = write(*copy, raw->data + raw->start, get_buffered_size(raw));
        is_written = size >= 0;
        if (is_written) raw->start += (size_t)size;
    }
    if (is_written) return EXIT_OK;
    return log_error(EXIT_SYSTEM, "Cannot copy %s to %s: %s. Set TMPDIR to another directory.",
                     reader->name, directory, strerror(errno));
}

exit_code input_copy_if_pipe(const char *path, int *copy) {
    input_reader *reader = NULL;
    exit_code result = input_open(path, NULL, &reader);
    if (result == EXIT_OK && !input_is_regular_file(reader)) result = copy_raw_bytes(reader, copy);
    input_close(reader);
    return result;
}

/* Sets `codec` from the magic bytes, unless too few bytes have been read to decide. */
static void detect_codec(input_reader *reader) {
    static const struct {
        const char *magic;
        input_codec codec;
    } magics[] = {{"\x1f\x8b\x08", CODEC_GZIP},
                  {"\x28\xb5\x2f\xfd", CODEC_ZSTD},
                  {"\x50\x2a\x4d\x18", CODEC_ZSTD}};
    input_codec detected = CODEC_NONE;
    for (size_t i = 0; i < sizeof magics / sizeof *magics; i++) {
        size_t size = strlen(magics[i].magic);
        size_t compared_size = reader->raw.end < size ? reader->raw.end : size;
        if (memcmp(reader->raw.data, magics[i].magic, compared_size) != 0) continue;
        if (compared_size < size && !reader->raw.is_last) return;
        if (compared_size == size) detected = magics[i].codec;
    }
    if (detected == CODEC_GZIP && inflateInit2(&reader->gzip, GZIP_WINDOW_BITS) != Z_OK)
        check_allocation(NULL);
    if (detected == CODEC_ZSTD) reader->zstd = check_allocation(ZSTD_createDCtx());
    reader->codec = detected;
}

/* The decompress_gzip and decompress_zstd functions return NULL, or an error message. */
static const char *decompress_gzip(input_reader *reader, ZSTD_inBuffer *in, ZSTD_outBuffer *out) {
    z_stream *gzip = &reader->gzip;
    gzip->next_in = (Bytef *)in->src;
    gzip->avail_in = (uInt)in->size;
    gzip->next_out = out->dst;
    gzip->avail_out = (uInt)out->size;
    int result = inflate(gzip, Z_NO_FLUSH);
    in->pos = in->size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    reader->is_in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) result = inflateReset(gzip);
    if (result == Z_OK || result == Z_BUF_ERROR) return NULL;
    return gzip->msg != NULL ? gzip->msg : zError(result);
}

static const char *decompress_zstd(input_reader *reader, ZSTD_inBuffer *in, ZSTD_outBuffer *out) {
    size_t result = ZSTD_decompressStream(reader->zstd, out, in);
    reader->is_in_frame = result != 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static exit_code decompress_chunk(input_reader *reader, bool *has_progressed) {
    byte_queue *raw = &reader->raw;
    ZSTD_inBuffer in = {raw->data + raw->start, get_buffered_size(raw), 0};
    ZSTD_outBuffer out = {reserve_chunk(&reader->decompressed), CHUNK_SIZE, 0};
    const char *error_message = NULL;
    if (in.size > 0 || reader->is_in_frame)
        error_message =
            (reader->codec == CODEC_GZIP ? decompress_gzip : decompress_zstd)(reader, &in, &out);
    raw->start += in.pos;
    reader->decompressed.end += out.pos;
    *has_progressed = in.pos + out.pos > 0;
    reader->decompressed.is_last = raw->is_last && !*has_progressed;
    if (reader->decompressed.is_last && reader->is_in_frame && error_message == NULL)
        error_message = "unexpected end of input";
    if (error_message == NULL) return EXIT_OK;
    return log_error(EXIT_BAD_INPUT, "%s: The %s data is corrupt: %s.", reader->name,
                     reader->codec == CODEC_GZIP ? "gzip" : "zstd", error_message);
}

static exit_code read_decompressed(input_reader *reader, int timeout_ms) {
    bool has_progressed = false;
    if (reader->codec >= CODEC_GZIP) TRY(decompress_chunk(reader, &has_progressed));
    if (has_progressed) return EXIT_OK;
    TRY(read_raw(reader, timeout_ms));
    if (reader->codec == CODEC_UNKNOWN) detect_codec(reader);
    return reader->codec >= CODEC_GZIP ? decompress_chunk(reader, &has_progressed) : EXIT_OK;
}

static byte_queue *get_decompressed_queue(input_reader *reader) {
    return reader->codec == CODEC_NONE ? &reader->raw : &reader->decompressed;
}

static exit_code read_chunk(input_reader *reader, int timeout_ms) {
    TRY(read_decompressed(reader, timeout_ms));
    if (reader->encoding == NULL) return EXIT_OK;
    byte_queue *unconverted = get_decompressed_queue(reader);
    int iconv_errno = get_buffered_size(unconverted) > 0 ? E2BIG : 0;
    while (iconv_errno == E2BIG) {
        char *in = unconverted->data + unconverted->start;
        char *out = reserve_chunk(&reader->converted);
        size_t in_remaining = get_buffered_size(unconverted);
        size_t out_remaining = CHUNK_SIZE;
        iconv_errno =
            iconv(reader->converter, &in, &in_remaining, &out, &out_remaining) == (size_t)-1 ? errno
                                                                                             : 0;
        unconverted->start = unconverted->end - in_remaining;
        reader->converted.end += CHUNK_SIZE - out_remaining;
    }
    reader->converted.is_last = unconverted->is_last;
    if (iconv_errno == 0 || (iconv_errno == EINVAL && !unconverted->is_last)) return EXIT_OK;
    return log_error(EXIT_BAD_INPUT, "%s: The text is not valid %s. Check --encoding.",
                     reader->name, reader->encoding);
}

static byte_queue *get_output_queue(input_reader *reader) {
    return reader->encoding != NULL ? &reader->converted : get_decompressed_queue(reader);
}

/*
 * Callers rescan the whole window after each read. To keep that linear for a long record, a large
 * window must grow by a quarter per call.
 */
exit_code input_read(input_reader *reader, int timeout_ms) {
    const byte_queue *queue = get_output_queue(reader);
    size_t min_size = get_buffered_size(queue) < CHUNK_SIZE
                          ? 0
                          : get_buffered_size(queue) + get_buffered_size(queue) / 4;
    size_t previous_size = 0;
    do {
        previous_size = get_buffered_size(queue);
        TRY(read_chunk(reader, timeout_ms));
        timeout_ms = FOLLOW_UP_TIMEOUT_MS;
    } while (get_buffered_size(queue) > previous_size && get_buffered_size(queue) < min_size);
    return EXIT_OK;
}

input_window input_peek(const input_reader *reader) {
    const byte_queue *queue = get_output_queue((input_reader *)reader);
    char *data = queue->data != NULL ? queue->data + queue->start : reader->raw.data;
    return (input_window){data, get_buffered_size(queue), queue->is_last};
}

void input_consume(input_reader *reader, size_t size) { get_output_queue(reader)->start += size; }

void input_replace_window(input_reader *reader, char *data, size_t size) {
    free(reader->raw.data);
    reader->codec = CODEC_NONE;
    reader->raw = (byte_queue){.end = size, .capacity = size, .is_last = true};
    reader->raw.data = data;
}
