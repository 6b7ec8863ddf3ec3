/*
 * Any input is either rejected, or decodes to a block whose rows are unchanged by a copy. The first
 * byte selects a header to prepend to the rest, and another type to convert the rows to.
 */
#include <stdlib.h>

#include "base/binary_io.h"
#include "format/native/block.h"

enum { TYPE_COUNT = 15, MAX_ROW_COUNT = 64 };

static const char *const types[TYPE_COUNT] = {"String",
                                              "Int256",
                                              "Float32",
                                              "Decimal(38, 9)",
                                              "DateTime64(9)",
                                              "Time64(3)",
                                              "Date32",
                                              "Nullable(IPv6)",
                                              "Enum8('a' = 1)",
                                              "JSON",
                                              "Dynamic",
                                              "Array(LowCardinality(Nullable(String)))",
                                              "Map(UUID, Array(Float64))",
                                              "Tuple(a Int64, b FixedString(2))",
                                              "Variant(Array(Dynamic), Bool, String)"};

static chsink_error error;

static chs_block *copy_with_type(chs_block *block, const char *type) {
    chs_schema_column column = {chs_block_get_schema_column(block, 0)->name, type,
                                .default_kind = CHS_COLUMN_ORDINARY};
    chs_schema *schema = NULL;
    chs_block *copy = NULL;
    if (chs_schema_new("t", &column, 1, &(chs_value_rules){0}, NULL, NULL, &schema, &error) ==
        CHSINK_OK)
        (void)chs_block_copy_rows(block, NULL, chs_block_get_row_count(block), schema, &copy,
                                  &error);
    chs_schema_release(schema);
    return copy;
}

static void check_copies(chs_block *block, const char *other_type) {
    chs_block *copy = copy_with_type(block, chs_block_get_schema_column(block, 0)->type_name);
    chs_buffer original_json = {0};
    chs_buffer copied_json = {0};
    for (size_t row = 0; copy != NULL && row < chs_block_get_row_count(block); row++)
        if (chs_block_write_row_json(block, row, &original_json, &error) != CHSINK_OK ||
            chs_block_write_row_json(copy, row, &copied_json, &error) != CHSINK_OK)
            abort();
    if (strcmp(chs_buffer_get_string(&original_json), chs_buffer_get_string(&copied_json)) != 0)
        abort();
    chs_buffer_free(&original_json);
    chs_buffer_free(&copied_json);
    chs_block_free(copy);
    chs_block_free(copy_with_type(block, other_type));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    chs_buffer native = {0};
    if (data[0] < TYPE_COUNT * TYPE_COUNT) {
        chs_buffer_append_string(&native, "\1\2\1v");
        chs_write_string(&native, chs_string_to_bytes(types[data[0] / TYPE_COUNT]));
    }
    chs_buffer_append(&native, data + 1, size - 1);
    chs_block *block = NULL;
    if (chs_block_decode(chs_buffer_get_bytes(&native), &block, &error) == CHSINK_OK &&
        chs_block_get_column_count(block) == 1 && chs_block_get_row_count(block) <= MAX_ROW_COUNT)
        check_copies(block, types[data[0] % TYPE_COUNT]);
    chs_block_free(block);
    chs_buffer_free(&native);
    return 0;
}
