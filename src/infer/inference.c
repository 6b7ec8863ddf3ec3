#include "infer/inference.h"

#include <stdlib.h>

#include "format/text/framer.h"
#include "format/text/json_document.h"
#include "infer/text_reader.h"
#include "write/insert/verify/describe.h"

enum {
    MAX_RECORDS_PER_SPLIT = 256,
    MAX_TYPES_HEADER_SIZE = 1 << 20,
    MAX_BSON_SAMPLE_SIZE = 64 << 10 /* the excerpt that chs_describe_records sends whole */
};

/* The file that is being read. */
typedef struct input_file {
    chs_framer *framer; /* NULL before its first chunk */
    chs_dialect dialect;
    chs_text_reader reader;
    uint64_t record_count;
    bool is_described; /* its remaining bytes are irrelevant */
} input_file;

struct chsink_inference {
    chs_runtime *runtime;
    const chs_settings *settings; /* NULL before the first file */
    chs_field_set fields;
    input_file file;
    uint64_t rows_before_file; /* before the latest one */
};

chsink_inference *chs_inference_new(chs_runtime *runtime) {
    chsink_inference *inference = calloc(1, sizeof *inference);
    if (inference != NULL)
        *inference = (chsink_inference){runtime, .fields = {.config = runtime->config}};
    return inference;
}

static void close_file(input_file *file) {
    chs_text_reader_free(&file->reader);
    chs_dialect_free(&file->dialect);
    chs_framer_free(file->framer);
    *file = (input_file){0};
}

void chsink_inference_close(chsink_inference *inference) {
    if (inference == NULL) return;
    close_file(&inference->file);
    chs_field_set_free(&inference->fields);
    free(inference);
}

static chsink_status attempt_get_settings(chs_session *session, void *context,
                                          chsink_error *error) {
    chsink_inference *inference = context;
    return chs_catalog_get_settings(inference->runtime->catalog, session, &inference->settings,
                                    error);
}

/* Row boundaries do not depend on the columns, so the framer gets a placeholder table. */
static chsink_status open_file(chsink_inference *inference, const char *format,
                               chsink_error *error) {
    input_file *file = &inference->file;
    inference->rows_before_file = inference->fields.row_count;
    CHS_TRY(chs_runtime_retry(inference->runtime, "Reading the server's settings",
                              attempt_get_settings, inference, error));
    chs_settings_view settings = chs_settings_get_view(inference->settings);
    chs_schema *schema = NULL;
    CHS_TRY(chs_schema_new("", &(chs_schema_column){.name = "value", .type_name = "String"}, 1,
                           &(chs_value_rules){.server_timezone = "UTC"}, NULL, NULL, &schema,
                           error));
    chsink_status status =
        chs_dialect_init(&file->dialect, format, schema, NULL, 0, settings, error);
    if (status == CHSINK_OK)
        status = chs_framer_new(format, schema, NULL, 0, settings, &file->framer, error);
    chs_schema_release(schema);
    const char *null_setting = file->dialect.format.syntax == CHS_SYNTAX_CSV
                                   ? "format_csv_null_representation"
                                   : "format_tsv_null_representation";
    file->reader =
        (chs_text_reader){&inference->fields, &file->dialect, &inference->runtime->report,
                          .null_text = chs_get_setting_text(settings, null_setting, "\\N")};
    return status;
}

typedef struct describe_request {
    chsink_inference *inference;
    chs_format_traits traits;
    chsink_bytes data;
} describe_request;

static chsink_status attempt_describe(chs_session *session, void *context, chsink_error *error) {
    const describe_request *request = context;
    chs_batch batch = {.body = {.data = (uint8_t *)request->data.data, .size = request->data.size}};
    chsink_result *description = NULL;
    CHS_TRY(chs_describe_records(session, &request->traits, &batch,
                                 chs_settings_get_view(request->inference->settings), &description,
                                 error));
    chsink_status status =
        chs_field_set_add_description(&request->inference->fields, description, error);
    chsink_result_free(description);
    return status;
}

/* Adds the types that `data` declares. `format` is in the format table, and so is safe in SQL. */
static chsink_status describe_data(chsink_inference *inference, const char *format,
                                   chsink_bytes data, chsink_error *error) {
    describe_request request = {inference, *chs_format_find(format).traits, data};
    if (chs_format_find(format).has_types_header)
        request.traits = (chs_format_traits){format, .field_source = CHS_FIELDS_IN_HEADER};
    return chs_runtime_retry(inference->runtime, "Reading the file's schema", attempt_describe,
                             &request, error);
}

static chsink_status add_text_record(chsink_inference *inference, chsink_bytes record,
                                     chsink_error *error) {
    inference->file.record_count++;
    chsink_status status = chs_text_reader_add_record(&inference->file.reader, record, error);
    /* The load then skips it or makes it a dead letter. */
    if (status == CHSINK_ERR_BAD_ROW && inference->runtime->config->on_error != CHS_ON_ERROR_FAIL)
        return CHSINK_OK;
    if (status != CHSINK_OK) error->record = inference->file.record_count;
    return status;
}

/* On failure, `*consumed_size` is the offset of the record that caused it. */
static chsink_status add_records(chsink_inference *inference, chsink_bytes chunk, bool is_last,
                                 size_t *consumed_size, chsink_error *error) {
    bool is_bson = inference->file.dialect.format.syntax == CHS_SYNTAX_BSON;
    int32_t offsets[MAX_RECORDS_PER_SPLIT + 1];
    for (;;) {
        const char *data = (const char *)chunk.data + *consumed_size;
        size_t count = chs_framer_split(inference->file.framer,
                                        (chsink_bytes){data, chunk.size - *consumed_size}, is_last,
                                        offsets, MAX_RECORDS_PER_SPLIT);
        if (count == 0) return CHSINK_OK;
        for (size_t start = 0, end = 1; start < count; start = end++) {
            while (is_bson && end < count &&
                   offsets[end + 1] - offsets[start] <= MAX_BSON_SAMPLE_SIZE)
                end++;
            chsink_bytes records = {data + offsets[start], (size_t)(offsets[end] - offsets[start])};
            CHS_TRY(is_bson ? describe_data(inference, "BSONEachRow", records, error)
                            : add_text_record(inference, records, error));
            *consumed_size += records.size;
        }
    }
}

static chsink_status add_json_document(chsink_inference *inference, chs_json_layout layout,
                                       chsink_bytes document, chsink_error *error) {
    chs_buffer rows = {0};
    size_t consumed_size = 0;
    chsink_status status = chs_split_json_document(
        layout, document, &inference->runtime->config->columns, &rows, error);
    if (status == CHSINK_OK && rows.size > 0)
        status = add_records(inference, chs_buffer_get_bytes(&rows), true, &consumed_size, error);
    chs_buffer_free(&rows);
    return status;
}

static chsink_status add_chunk(chsink_inference *inference, const char *format_name,
                               chsink_bytes chunk, bool is_last, size_t *consumed_size,
                               chsink_error *error) {
    input_file *file = &inference->file;
    chs_format format = chs_format_find(format_name);
    chs_json_layout layout = format.traits->json_layout;
    bool declares_types = format.has_types_header || chs_declares_types(format.traits) ||
                          format.traits->field_source == CHS_FIELDS_EXTERNAL;
    bool has_rows = chs_text_reader_supports(format) || format.syntax == CHS_SYNTAX_BSON;
    if (!declares_types && !has_rows && layout == CHS_JSON_LAYOUT_NONE)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Columns cannot be inferred from the format %.100s. Create the table "
                        "first, or define its columns in table.columns and set sink.create-table.",
                        format_name);
    if (file->framer == NULL)
        CHS_TRY(open_file(inference, layout != CHS_JSON_LAYOUT_NONE ? "JSONEachRow" : format_name,
                          error));
    if (has_rows && !declares_types)
        return add_records(inference, chunk, is_last, consumed_size, error);
    bool has_header = format.syntax != CHS_SYNTAX_DOCUMENT && chunk.size >= MAX_TYPES_HEADER_SIZE;
    if (!file->is_described && !is_last && !has_header) return CHSINK_OK;
    if (!file->is_described && chunk.size > 0)
        CHS_TRY(declares_types ? describe_data(inference, format_name, chunk, error)
                               : add_json_document(inference, layout, chunk, error));
    file->is_described = true;
    *consumed_size = chunk.size;
    return CHSINK_OK;
}

chsink_status chsink_inference_add_chunk(chsink_inference *inference, const char *format,
                                         chsink_bytes chunk, bool is_last, size_t *consumed_size,
                                         chsink_error *error) {
    *consumed_size = 0;
    if (chunk.data == NULL) chunk = chs_string_to_bytes("");
    chsink_status status = add_chunk(inference, format, chunk, is_last, consumed_size, error);
    if (status == CHSINK_OK && is_last) chs_text_reader_check_header(&inference->file.reader);
    if (status != CHSINK_OK || is_last) close_file(&inference->file);
    chs_runtime_dispatch_events(inference->runtime);
    return status;
}

chsink_status chsink_inference_add_constant(chsink_inference *inference, const char *name,
                                            const char *text, chsink_error *error) {
    chs_field_set *fields = &inference->fields;
    chs_inferred_field *field = NULL;
    CHS_TRY(chs_field_set_get_field(fields, chs_string_to_bytes(name), &field, error));
    if (field->last_row > inference->rows_before_file) return CHSINK_OK;
    field->row_count += fields->row_count - inference->rows_before_file;
    field->last_row = fields->row_count;
    if (text == NULL)
        field->values.has_null = true;
    else
        chs_summarize_field(&field->values, fields->config, chs_string_to_bytes(text));
    return CHSINK_OK;
}

chsink_status chsink_inference_get_columns(chsink_inference *inference, chsink_result **columns,
                                           chsink_error *error) {
    *columns = chs_result_new(2);
    if (*columns == NULL) return chs_fail_no_memory(error);
    chsink_status status = chs_field_set_list_columns(&inference->fields, *columns, error);
    if (status != CHSINK_OK) {
        chsink_result_free(*columns);
        *columns = NULL;
    }
    return status;
}
