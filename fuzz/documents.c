/* Splitting JSON documents gives whole rows, and normalizing BSON is idempotent. */
#include "text_table.h"
#include "write/insert/verify/bson.h"

static const char *const formats[] = {
    "JSON",        "JSONCompact",        "JSONObjectEachRow",
    "JSONColumns", "JSONCompactColumns", "JSONColumnsWithMetadata"};
enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static void split_json(chs_schema *schema, const char *format, chsink_bytes document) {
    chs_settings_view settings = {.get = get_fuzz_setting, .context = &(uint8_t){0}};
    chsink_error error;
    chs_framer *framer = NULL;
    REQUIRE(chs_framer_new_splitting(format, schema, column_names, 2, settings, &framer, &error) ==
            CHSINK_OK);
    chs_batch rows = {0};
    if (chs_framer_append(framer, document, &rows.body, &rows.row_ends, &error) != CHSINK_OK)
        REQUIRE(rows.body.size == 0 && rows.row_ends.size == 0);
    for (size_t i = 0; i < rows.row_ends.size / sizeof(uint32_t); i++) {
        chsink_bytes row = chs_batch_get_raw_row(&rows, i);
        const char *text = row.data;
        REQUIRE(row.size >= 3 && text[0] == '{' && text[row.size - 2] == '}');
    }
    chs_batch_free(&rows);
    chs_framer_free(framer);
}

static chsink_status normalize_row(const chs_schema *schema, chsink_bytes row, chs_buffer *output) {
    uint32_t end = (uint32_t)row.size;
    chs_batch batch = {.row_count = 1,
                       .body = {.data = (uint8_t *)row.data, .size = row.size},
                       .row_ends = {.data = (uint8_t *)&end, .size = sizeof end}};
    chsink_error error;
    return chs_normalize_bson(schema, &batch, output, &error);
}

static void normalize_bson_twice(const chs_schema *schema, chsink_bytes row) {
    chs_buffer first = {0};
    chs_buffer second = {0};
    if (normalize_row(schema, row, &first) == CHSINK_OK) {
        REQUIRE(normalize_row(schema, chs_buffer_get_bytes(&first), &second) == CHSINK_OK);
        REQUIRE(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
    }
    chs_buffer_free(&first);
    chs_buffer_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    chs_schema *schema = create_fuzz_schema(data[0]);
    chsink_bytes record = {data + 2, size - 2};
    size_t format_index = data[1] % (FORMAT_COUNT + 2);
    if (format_index < FORMAT_COUNT)
        split_json(schema, formats[format_index], record);
    else
        normalize_bson_twice(schema, record);
    chs_schema_release(schema);
    return 0;
}
