#include "support/encoding.h"

#include "support/segments.h"

static chsink_error error;

chs_schema *create_offline_schema(const char *const *names_and_types, size_t column_count) {
    chs_schema_column *columns = arrow_allocate(column_count, sizeof *columns);
    for (size_t i = 0; i < column_count; i++)
        columns[i] = (chs_schema_column){names_and_types[2 * i], names_and_types[2 * i + 1],
                                         .default_kind = CHS_COLUMN_ORDINARY};
    chs_schema *schema = NULL;
    chs_value_rules rules = {.server_timezone = "UTC", .should_accept_json_strings = true};
    assert_ok(chs_schema_new("t", columns, column_count, &rules, NULL, NULL, &schema, &error));
    return schema;
}

void insert_literals(const chs_buffer *rows) {
    const char *server_error =
        server_insert("INSERT INTO t SETTINGS input_format_values_interpret_expressions = 0, "
                      "input_format_values_deduce_templates_of_expressions = 0 FORMAT Values",
                      chs_buffer_get_bytes(rows));
    if (server_error != NULL) fail_msg("%s", server_error);
}

void append_block_bytes(chs_block *block, chs_buffer *bytes) {
    chs_buffer segments = {0};
    assert_ok(chs_block_encode(block, &segments, &error));
    append_segments(bytes, &segments);
    chs_buffer_free(&segments);
}

void insert_block(const char *table, chs_block *block) {
    chs_buffer statement = {0};
    chs_buffer bytes = {0};
    size_t column_count = chs_block_get_column_count(block);
    chs_buffer_printf(&statement, "INSERT INTO %s ", table);
    for (size_t i = 0; i < column_count; i++)
        chs_buffer_printf(&statement, "%s`%s`%s", i == 0 ? "(" : "",
                          chs_block_get_schema_column(block, i)->name,
                          i + 1 < column_count ? ", " : ")");
    chs_buffer_append_string(&statement,
                             " SETTINGS input_format_native_allow_types_conversion = 0, "
                             "input_format_null_as_default = 1, "
                             "input_format_defaults_for_omitted_fields = 1 FORMAT Native");
    append_block_bytes(block, &bytes);
    const char *server_error =
        server_insert(chs_buffer_get_string(&statement), chs_buffer_get_bytes(&bytes));
    if (server_error != NULL) fail_msg("%s", server_error);
    chs_buffer_free(&statement);
    chs_buffer_free(&bytes);
}

encoding *encoding_new(chs_schema *schema, const chs_encoder_options *options) {
    encoding *run = arrow_allocate(1, sizeof *run);
    chs_encoder_options effective_options = options != NULL ? *options : (chs_encoder_options){0};
    if (effective_options.max_rows == 0) effective_options.max_rows = SIZE_MAX;
    if (effective_options.max_bytes == 0) effective_options.max_bytes = SIZE_MAX;
    if (effective_options.max_row_bytes == 0) effective_options.max_row_bytes = SIZE_MAX;
    run->schema = schema;
    assert_ok(chs_encoder_new(schema, &effective_options, &run->encoder, &error));
    return run;
}

void encoding_free(encoding *run) {
    for (size_t i = 0; i < run->block_count; i++) chs_block_free(run->blocks[i]);
    chs_encoder_free(run->encoder);
    chs_schema_release(run->schema);
    chs_buffer_free(&run->dead_letters);
    arrow_release_all();
}

static bool take_block(encoding *run) {
    assert_true(run->block_count < COUNT_OF(run->blocks));
    chs_block *block = chs_encoder_take_block(run->encoder);
    if (block != NULL) run->blocks[run->block_count++] = block;
    return block != NULL;
}

chsink_status encode_input(encoding *run, const chs_encoder_input *input) {
    size_t row_count = 0;
    CHS_TRY(chs_encoder_bind(run->encoder, input, &row_count, &run->error));
    for (size_t done_count = 0, appended_count = 0; done_count < row_count;
         done_count += appended_count) {
        chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
        chsink_status status =
            chs_encoder_append_rows(run->encoder, done_count, row_count - done_count,
                                    &appended_count, &stop_reason, &run->error);
        if (status != CHSINK_OK) {
            if (status != CHSINK_ERR_BAD_ROW) fail_msg("%s", run->error.message);
            assert_ok(chs_encoder_write_row_json(run->encoder, done_count + appended_count++,
                                                 &run->dead_letters, &error));
            chs_buffer_append_byte(&run->dead_letters, '\n');
            run->bad_row_count++;
        } else if (stop_reason != CHS_ENCODER_INPUT_CONSUMED) {
            assert_true(take_block(run));
        }
    }
    return CHSINK_OK;
}

chsink_status encode_arrow(encoding *run, const arrow *batch) {
    return encode_input(
        run, &(chs_encoder_input){.arrow_schema = &batch->schema, .arrow_array = &batch->array});
}

chsink_status encode_rows(encoding *run, input_mode mode, const char *const *names,
                          size_t field_count, const chsink_value *values, size_t row_count) {
    if (mode != INPUT_VALUES)
        return encode_arrow(run, arrow_from_rows(names, field_count, values, row_count,
                                                 mode == INPUT_ARROW_UNIONS));
    chs_encoder_input input = {
        .names = names, .field_count = field_count, .names_id = ++run->names_id};
    for (size_t row = 0; row < row_count; row++) {
        input.values = values + row * field_count;
        CHS_TRY(encode_input(run, &input));
    }
    return CHSINK_OK;
}

void encoding_finish(encoding *run) {
    while (take_block(run)) continue;
    assert_int_equal(chs_encoder_get_row_count(run->encoder), 0);
}

void encoding_store(encoding *run) {
    encoding_finish(run);
    run_sql("TRUNCATE TABLE t");
    for (size_t i = 0; i < run->block_count; i++) insert_block("t", run->blocks[i]);
}

const char *encoding_get_json(encoding *run) {
    static chs_buffer json;
    encoding_finish(run);
    chs_buffer_clear(&json);
    for (size_t i = 0; i < run->block_count; i++) {
        for (size_t row = 0; row < chs_block_get_row_count(run->blocks[i]); row++) {
            if (json.size > 0) chs_buffer_append_byte(&json, '\n');
            assert_ok(chs_block_write_row_json(run->blocks[i], row, &json, &error));
        }
    }
    return chs_buffer_get_string(&json);
}
