/* A type name is either rejected, or gives a column whose zero values round-trip through Native. */
#include <stdlib.h>

#include "format/native/append.h"
#include "format/native/serialization.h"

static void check_round_trip(const chs_type *type) {
    chs_column written_column;
    chs_column decoded_column;
    chs_append_context append_context = {.remaining_bytes = 1 << 20};
    if (!chs_column_init(&written_column, type) || !chs_column_init(&decoded_column, type)) abort();
    chs_buffer segments = {0};
    chs_buffer bytes = {0};
    if (chs_column_append_zeros(&written_column, 2, &append_context)) {
        chs_native_writer writer = {.segments = &segments};
        chs_column_encode_prefix(&written_column, &writer);
        chs_column_encode_data(&written_column, &writer);
        const chsink_bytes *segment = (const void *)segments.data;
        for (size_t i = 0; i < segments.size / sizeof *segment; i++)
            chs_buffer_append(&bytes, segment[i].data, segment[i].size);
        chs_native_reader reader = {.input = chs_make_reader(chs_buffer_get_bytes(&bytes))};
        if (bytes.size != writer.size || !chs_column_decode_prefix(&decoded_column, &reader) ||
            !chs_column_decode_data(&decoded_column, 2, &reader) ||
            reader.input.remaining_bytes != 0)
            abort();
    }
    chs_buffer_free(&segments);
    chs_buffer_free(&bytes);
    chs_column_free(&written_column);
    chs_column_free(&decoded_column);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    chs_arena arena = {0};
    chs_type *type = NULL;
    chsink_error error;
    if (chs_type_parse((chsink_bytes){data, size}, &arena, &type, &error) == CHSINK_OK)
        check_round_trip(type);
    chs_arena_free(&arena);
    return 0;
}
