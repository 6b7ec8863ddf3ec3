/*
 * Invariants: a rejected record appends nothing, framing is idempotent, and chs_framer_split finds
 * the same rows as chs_framer_append.
 */
#include "text_table.h"

static const char *const formats[] = {"CSV",
                                      "CSVWithNamesAndTypes",
                                      "TSV",
                                      "TSVRawWithNames",
                                      "TSKV",
                                      "LineAsString",
                                      "JSONEachRow",
                                      "JSONCompactEachRowWithNames",
                                      "Values",
                                      "RowBinary",
                                      "RowBinaryWithNamesAndTypes",
                                      "RowBinaryWithDefaults",
                                      "BSONEachRow",
                                      "Protobuf",
                                      "MsgPack"};

static bool are_equal(const chs_buffer *a, const chs_buffer *b) {
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static void require_idempotent_framing(const chs_framer *insert_framer, const chs_buffer *body,
                                       const chs_buffer *row_ends) {
    chs_buffer reframed_body = {0};
    chs_buffer reframed_row_ends = {0};
    chsink_error error;
    REQUIRE(chs_framer_append(insert_framer, chs_buffer_get_bytes(body), &reframed_body,
                              &reframed_row_ends, &error) == CHSINK_OK);
    REQUIRE(are_equal(body, &reframed_body) && are_equal(row_ends, &reframed_row_ends));
    size_t row_count = row_ends->size / sizeof(uint32_t);
    int32_t *offsets = calloc(row_count + 2, sizeof *offsets);
    REQUIRE(chs_framer_split(insert_framer, chs_buffer_get_bytes(body), true, offsets,
                             row_count + 1) == row_count);
    REQUIRE(memcmp(offsets + 1, row_ends->data, row_ends->size) == 0);
    free(offsets);
    chs_buffer_free(&reframed_body);
    chs_buffer_free(&reframed_row_ends);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3) return 0;
    chs_schema *schema = create_fuzz_schema(data[0]);
    chs_settings_view settings = {.get = get_fuzz_setting, .context = data + 1};
    const char *format = formats[data[2] % (sizeof formats / sizeof *formats)];
    size_t column_count = 1 + (data[1] >> 7);
    chsink_error error;
    chs_framer *framer = NULL;
    chs_framer *insert_framer = NULL;
    REQUIRE(chs_framer_new(format, schema, column_names, column_count, settings, &framer, &error) ==
            CHSINK_OK);
    REQUIRE(chs_framer_new(chs_framer_get_insert_format(framer), schema, column_names, column_count,
                           settings, &insert_framer, &error) == CHSINK_OK);
    chs_buffer body = {0};
    chs_buffer row_ends = {0};
    chsink_bytes record = {data + 3, size - 3};
    int32_t offsets[9];
    (void)chs_framer_split(framer, record, false, offsets, 8);
    if (chs_framer_append(framer, record, &body, &row_ends, &error) != CHSINK_OK)
        REQUIRE(body.size == 0 && row_ends.size == 0);
    if (body.size > 0) require_idempotent_framing(insert_framer, &body, &row_ends);
    chs_buffer_free(&body);
    chs_buffer_free(&row_ends);
    chs_framer_free(insert_framer);
    chs_framer_free(framer);
    chs_schema_release(schema);
    return 0;
}
