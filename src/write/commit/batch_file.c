#include "write/commit/batch_file.h"

#include "write/commit/envelope.h"

static void write_string_list(chs_buffer *out, const chs_string_list *strings) {
    chs_write_varint(out, chs_string_list_get_count(strings));
    for (size_t i = 0; i < chs_string_list_get_count(strings); i++)
        chs_write_string(out, chs_string_to_bytes(chs_string_list_get(strings, i)));
}

static void read_strings(chs_reader *reader, uint64_t count, chs_string_list *strings) {
    for (; count > 0 && !reader->has_failed; count--)
        chs_string_list_add_bytes(strings, chs_read_string(reader));
}

static void write_header(chs_buffer *header, const char *database, const char *table,
                         const chs_batch *batch, chs_codec codec) {
    chs_envelope_begin(header, CHS_ENVELOPE_BATCH);
    const char *strings[] = {database, table, batch->token.text,
                             batch->format ? batch->format : ""};
    for (size_t i = 0; i < sizeof strings / sizeof strings[0]; i++)
        chs_write_string(header, chs_string_to_bytes(strings[i]));
    chs_write_varint(header, batch->row_count);
    chs_write_varint(header, batch->size);
    chs_write_varint(header, codec);
    write_string_list(header, &batch->column_names);
    write_string_list(header, &batch->column_types);
    write_string_list(header, &batch->sent_types);
    chs_write_string(header, chs_buffer_get_bytes(&batch->row_ends));
    if (chs_string_list_get_count(&batch->shard_identity) == 0) return;
    chs_envelope_set_version(header, CHS_BOUND_BATCH_VERSION);
    write_string_list(header, &batch->shard_identity);
}

static chsink_status write_with_checksum(chs_files files, const char *path, chs_buffer *parts,
                                         chsink_error *error) {
    uint64_t checksum = 0;
    size_t count = parts->size / sizeof(chsink_bytes);
    chs_buffer_append(parts, &(chsink_bytes){&checksum, sizeof checksum}, sizeof(chsink_bytes));
    CHS_TRY(chs_buffer_get_status(parts, error));
    CHS_TRY(
        chs_envelope_compute_checksum((const chsink_bytes *)parts->data, count, &checksum, error));
    return chs_files_write(files, path, (const chsink_bytes *)parts->data, count + 1, error);
}

chsink_status chs_batch_file_write(chs_files files, const char *path, const char *database,
                                   const char *table, chs_batch *batch, chs_codec codec,
                                   chsink_bytes compressed_body, chsink_error *error) {
    chs_buffer header = {0};
    chs_buffer parts = {0};
    write_header(&header, database, table, batch, codec);
    chs_buffer_append(&parts, &(chsink_bytes){header.data, header.size}, sizeof(chsink_bytes));
    chsink_status status = chs_buffer_get_status(&header, error);
    if (codec != CHS_CODEC_NONE)
        chs_buffer_append(&parts, &compressed_body, sizeof compressed_body);
    else if (status == CHSINK_OK)
        status = chs_batch_append_body_parts(batch, &parts, error);
    if (status == CHSINK_OK) status = write_with_checksum(files, path, &parts, error);
    chs_buffer_free(&header);
    chs_buffer_free(&parts);
    return status;
}

static bool has_valid_row_ends(const chs_batch *batch) {
    if (batch->format == NULL) return true;
    if (batch->row_ends.size / sizeof(uint32_t) != batch->row_count) return false;
    const uint32_t *row_ends = (const uint32_t *)batch->row_ends.data;
    for (size_t row = 1; row < batch->row_count; row++)
        if (row_ends[row] < row_ends[row - 1]) return false;
    return row_ends[batch->row_count - 1] == batch->size;
}

/* On entry `batch->body` holds the whole file; on success it holds only the body. */
static chsink_status parse_batch_file(const char *path, chs_batch *batch,
                                      chs_string_list *database_and_table, chsink_error *error) {
    chs_reader reader;
    CHS_TRY(chs_envelope_open(chs_buffer_get_bytes(&batch->body), CHS_ENVELOPE_BATCH, path, &reader,
                              error));
    read_strings(&reader, 2, database_and_table);
    bool is_valid = chs_token_parse(chs_read_string(&reader), &batch->token);
    chsink_bytes format = chs_read_string(&reader);
    if (format.size > 0 && (batch->format = chs_copy_to_string(format)) == NULL)
        return chs_fail_no_memory(error);
    batch->row_count = chs_read_varint(&reader);
    batch->size = chs_read_varint(&reader);
    uint64_t codec = chs_read_varint(&reader);
    chs_string_list *lists[] = {&batch->column_names, &batch->column_types, &batch->sent_types};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        read_strings(&reader, chs_read_varint(&reader), lists[i]);
        CHS_TRY(chs_string_list_get_status(lists[i], error));
        size_t count = chs_string_list_get_count(lists[i]);
        /* Only raw records may lack the types. */
        is_valid &= count == chs_string_list_get_count(&batch->column_names) ||
                    (count == 0 && batch->format != NULL);
    }
    chsink_bytes row_ends = chs_read_string(&reader);
    chs_buffer_append(&batch->row_ends, row_ends.data, row_ends.size);
    CHS_TRY(chs_buffer_get_status(&batch->row_ends, error));
    if (chs_envelope_get_version(chs_buffer_get_bytes(&batch->body)) == CHS_BOUND_BATCH_VERSION)
        read_strings(&reader, chs_read_varint(&reader), &batch->shard_identity);
    CHS_TRY(chs_string_list_get_status(&batch->shard_identity, error));
    CHS_TRY(chs_string_list_get_status(database_and_table, error));
    if (reader.has_failed || !is_valid || codec > CHS_CODEC_ZSTD || batch->row_count == 0 ||
        !has_valid_row_ends(batch) ||
        (codec == CHS_CODEC_NONE && reader.remaining_bytes != batch->size))
        return chs_fail_corrupt(path, error);
    batch->codec = (chs_codec)codec;
    memmove(batch->body.data, reader.cursor, reader.remaining_bytes);
    batch->body.size = reader.remaining_bytes;
    return CHSINK_OK;
}

chsink_status chs_batch_file_read(chs_files files, const char *path, chs_batch *batch,
                                  chs_string_list *database_and_table, bool *is_corrupt,
                                  chsink_error *error) {
    *is_corrupt = false;
    chsink_status status = chs_files_read(files, path, &batch->body, error);
    if (status == CHSINK_ERR_NOT_FOUND)
        chs_error_append(error,
                         " A sweep may have removed it, or the staging directory is not shared.");
    CHS_TRY(status);
    status = parse_batch_file(path, batch, database_and_table, error);
    *is_corrupt = status == CHSINK_ERR_IO;
    return status;
}
