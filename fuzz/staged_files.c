/*
 * Fuzzes the readers of batch files, committables and progress files. Every input must be either
 * rejected or usable: the rows of a batch can be read and copied, and a committable or a progress
 * file survives a round trip.
 *
 * The first byte selects the kind of file and the second holds the mode flags. The rest is a list
 * of edits to a valid file, or else the whole content. The checksum is computed afterwards, since
 * it would reject nearly every input.
 */
#include <stdio.h>

#include "format/compression.h"
#include "text_table.h"
#include "write/commit/batch_file.h"
#include "write/commit/envelope.h"
#include "write/commit/progress.h"

enum { CODEC_MASK = 3, TYPED_ROWS = 4, WHOLE_CONTENT = 8, NO_CHECKSUM = 16 };
enum { MAX_FILE_COUNT = 4, MAX_BODY_BYTES = 1 << 20, MAX_ROW_COUNT = 64, NUMBER_COUNT = 32 };

#define ATTEMPT "0123456789abcdef0123456789abcdef"

static const chs_committable valid_committable = {"staging", {ATTEMPT}, 1, 3};
static chsink_error error;

/* An in-memory file system with one directory. A slot with an empty name is free. */
typedef struct memory_file {
    char name[64];
    chs_buffer content;
} memory_file;

static memory_file memory_files[MAX_FILE_COUNT];

static const char *get_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static memory_file *find_file(const char *path) {
    for (size_t i = 0; i < MAX_FILE_COUNT; i++)
        if (strcmp(memory_files[i].name, get_base_name(path)) == 0) return &memory_files[i];
    return NULL;
}

static chsink_status remove_file(void *context, const char *path, chsink_error *unused_error) {
    (void)context, (void)unused_error;
    memory_file *file = find_file(path);
    if (file == NULL) return CHSINK_OK;
    chs_buffer_free(&file->content);
    *file = (memory_file){0};
    return CHSINK_OK;
}

static chsink_status write_file(void *context, const char *path, const chsink_bytes *parts,
                                size_t part_count, chsink_error *unused_error) {
    (void)remove_file(context, path, unused_error);
    memory_file *file = find_file("");
    REQUIRE(file != NULL);
    (void)snprintf(file->name, sizeof file->name, "%s", get_base_name(path));
    for (size_t i = 0; i < part_count; i++)
        chs_buffer_append(&file->content, parts[i].data, parts[i].size);
    return CHSINK_OK;
}

static chsink_status read_file(void *context, const char *path, chsink_receiver receive,
                               void *receiver_context, chsink_error *unused_error) {
    (void)context, (void)unused_error;
    const memory_file *file = find_file(path);
    REQUIRE(file != NULL && receive(receiver_context, file->content.data, file->content.size));
    return CHSINK_OK;
}

static chsink_status list_files(void *context, const char *path, chsink_receiver receive,
                                void *receiver_context, chsink_error *unused_error) {
    (void)context, (void)path, (void)unused_error;
    for (const memory_file *file = memory_files; file < memory_files + MAX_FILE_COUNT; file++)
        if (file->name[0] != '\0')
            REQUIRE(receive(receiver_context, file->name, strlen(file->name)));
    return CHSINK_OK;
}

static const chsink_filesystem memory_filesystem = {write_file, read_file, list_files, remove_file};
static const chs_files files = {&memory_filesystem, NULL};

/* An edit has three bytes: the operation, the offset and the new byte. */
static void apply_edit(chs_buffer *file, const uint8_t *edit) {
    enum { REPLACE_BYTE, INSERT_BYTE, DELETE_BYTE, INSERT_VARINT_DIGITS, OPERATION_COUNT };
    unsigned operation = edit[0] % OPERATION_COUNT;
    size_t offset = edit[1] % (file->size + 1);
    size_t removed_size =
        (operation == REPLACE_BYTE || operation == DELETE_BYTE) && offset < file->size;
    size_t inserted_size =
        operation == INSERT_VARINT_DIGITS ? CHS_MAX_VARINT_SIZE - 1 : operation != DELETE_BYTE;
    REQUIRE(chs_buffer_reserve(file, inserted_size));
    memmove(file->data + offset + inserted_size, file->data + offset + removed_size,
            file->size - offset - removed_size);
    memset(file->data + offset, edit[2], inserted_size);
    file->size = file->size - removed_size + inserted_size;
}

/* Turns the valid envelope in `file` into the one that `mode` and `input` describe. */
static void mutate_file(chs_buffer *file, chs_envelope_kind kind, uint8_t mode,
                        chsink_bytes input) {
    if (!(mode & NO_CHECKSUM)) file->size -= sizeof(uint64_t);
    if (mode & WHOLE_CONTENT) {
        chs_envelope_begin(file, kind);
        chs_buffer_append(file, input.data, input.size);
    } else {
        for (size_t offset = 0; offset + 3 <= input.size; offset += 3)
            apply_edit(file, (const uint8_t *)input.data + offset);
    }
    if (!(mode & NO_CHECKSUM)) chs_envelope_end(file);
}

static void write_valid_batch_file(uint8_t mode) {
    static const char native_block[] = "\2\2\1a\17Nullable(Int32)\0\1\7\0\0\0\0\0\0\0"
                                       "\1b\6String\1x\0";
    static const uint32_t row_ends[] = {4, 7};
    chs_batch batch = {.token = {ATTEMPT}, .row_count = 2};
    chs_string_list_add(&batch.column_names, "a");
    chs_string_list_add(&batch.column_names, "b");
    if (mode & TYPED_ROWS) {
        chs_string_list_add(&batch.column_types, "Int32");
        chs_string_list_add(&batch.column_types, "String");
        chs_string_list_add(&batch.sent_types, "Nullable(Int32)");
        chs_string_list_add(&batch.sent_types, "String");
        chs_buffer_append(&batch.body, native_block, sizeof native_block - 1);
    } else {
        batch.format = chs_copy_to_string(chs_string_to_bytes("CSV"));
        chs_buffer_append_string(&batch.body, "7,x\n8,\n");
        chs_buffer_append(&batch.row_ends, row_ends, sizeof row_ends);
    }
    batch.size = batch.body.size;
    chs_codec codec = (chs_codec)((mode & CODEC_MASK) % (CHS_CODEC_ZSTD + 1));
    chsink_bytes body = chs_buffer_get_bytes(&batch.body);
    chs_buffer frame = {0};
    REQUIRE(chs_compress(codec, &body, 1, &frame, &error) == CHSINK_OK);
    REQUIRE(chs_batch_file_write(files, "1.batch", "d", "t", &batch, codec,
                                 chs_buffer_get_bytes(&frame), &error) == CHSINK_OK);
    chs_buffer_free(&frame);
    chs_batch_free(&batch);
}

/* Does what a commit does with a batch that has a bad row, or whose table has been altered. */
static void use_rows(chs_batch *batch) {
    static const chs_schema_column columns[] = {
        {"a", "Nullable(Int64)", .default_kind = CHS_COLUMN_DEFAULT},
        {"b", "String", .default_kind = CHS_COLUMN_ORDINARY}};
    REQUIRE(chs_batch_is_raw(batch) || chs_block_get_row_count(batch->block) == batch->row_count);
    chs_schema *schema = NULL;
    REQUIRE(chs_schema_new("t", columns, 2, &(chs_value_rules){0}, NULL, NULL, &schema, &error) ==
            CHSINK_OK);
    (void)chs_batch_find_changed_column(batch, schema);
    chs_buffer scratch = {0};
    for (uint32_t row = 0; row < batch->row_count && row < MAX_ROW_COUNT; row++) {
        chsink_bytes record;
        (void)chs_batch_get_record(batch, row, &scratch, &record, &error);
        chs_batch copy = {0};
        if (chs_batch_copy_rows(batch, &row, 1, schema, &copy, &error) == CHSINK_OK)
            REQUIRE(copy.row_count == 1);
        chs_batch_free(&copy);
    }
    chs_buffer_free(&scratch);
    chs_schema_release(schema);
}

static void fuzz_batch_file(uint8_t mode, chsink_bytes input) {
    write_valid_batch_file(mode);
    mutate_file(&find_file("1.batch")->content, CHS_ENVELOPE_BATCH, mode, input);
    chs_batch batch = {0};
    chs_string_list database_and_table = {0};
    bool is_corrupt = false;
    chsink_status status =
        chs_batch_file_read(files, "1.batch", &batch, &database_and_table, &is_corrupt, &error);
    REQUIRE(is_corrupt == (status == CHSINK_ERR_IO));
    /* Decompression allocates the declared size, and the sanitizer aborts if that fails. */
    if (status == CHSINK_OK && batch.size <= MAX_BODY_BYTES)
        status = chs_batch_decode(&batch, &error);
    if (input.size == 0 && !(mode & WHOLE_CONTENT)) REQUIRE(status == CHSINK_OK);
    if (status == CHSINK_OK && batch.size <= MAX_BODY_BYTES) use_rows(&batch);
    chs_string_list_free(&database_and_table);
    chs_batch_free(&batch);
}

static void fuzz_committable(uint8_t mode, chsink_bytes input) {
    chs_buffer serialized = {0};
    chs_buffer directory = {0};
    chs_buffer copied_directory = {0};
    chs_committable parsed;
    chs_committable copy;
    REQUIRE(chs_committable_write(&valid_committable, &serialized, &error) == CHSINK_OK);
    mutate_file(&serialized, CHS_ENVELOPE_COMMITTABLE, mode, input);
    if (chs_committable_read(chs_buffer_get_bytes(&serialized), &parsed, &directory, &error) ==
        CHSINK_OK) {
        REQUIRE(parsed.first_number <= parsed.end_number);
        REQUIRE(chs_committable_write(&parsed, &serialized, &error) == CHSINK_OK);
        REQUIRE(chs_committable_read(chs_buffer_get_bytes(&serialized), &copy, &copied_directory,
                                     &error) == CHSINK_OK);
        REQUIRE(strcmp(copy.directory, parsed.directory) == 0 &&
                strcmp(copy.attempt.text, parsed.attempt.text) == 0 &&
                copy.first_number == parsed.first_number && copy.end_number == parsed.end_number);
    }
    chs_buffer_free(&serialized);
    chs_buffer_free(&directory);
    chs_buffer_free(&copied_directory);
}

/* Returns a bit for each committed batch below NUMBER_COUNT. */
static uint64_t get_committed_mask(const chs_progress *progress) {
    uint64_t mask = 0;
    for (uint64_t number = 0; number < NUMBER_COUNT; number++)
        mask |= (uint64_t)chs_progress_is_committed(progress, number) << number;
    return mask;
}

/* Commits batch `number`, leaves the next one in doubt with a new token, and saves `progress`. */
static void advance_progress(chs_progress *progress, uint64_t number) {
    enum { UNIX_MS = 1000 };
    chs_progress_mark_committed(progress, number);
    chs_send_record record = chs_progress_mark_in_doubt(progress, number + 1, UNIX_MS);
    /* A renewal increments the time, and the reader rejects one above this limit. */
    if (record.unix_ms < INT64_MAX / 2) chs_progress_renew_token(progress, number + 1, UNIX_MS);
    REQUIRE(chs_progress_save(progress, files, &valid_committable, &error) == CHSINK_OK);
}

static void fuzz_progress_file(uint8_t mode, chsink_bytes input) {
    enum { COMMITTED_NUMBER = 4 };
    chs_progress original = {0};
    chs_progress loaded = {0};
    chs_progress reloaded = {0};
    advance_progress(&original, 1);
    advance_progress(&original, COMMITTED_NUMBER + 2);
    mutate_file(&find_file("progress-3")->content, CHS_ENVELOPE_PROGRESS, mode, input);
    if (chs_progress_load(&loaded, files, &valid_committable, &error) == CHSINK_OK) {
        uint64_t expected_mask = get_committed_mask(&loaded) | 1U << COMMITTED_NUMBER;
        advance_progress(&loaded, COMMITTED_NUMBER);
        REQUIRE(chs_progress_load(&reloaded, files, &valid_committable, &error) == CHSINK_OK);
        REQUIRE(get_committed_mask(&reloaded) == expected_mask);
    }
    chs_progress_free(&original);
    chs_progress_free(&loaded);
    chs_progress_free(&reloaded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const targets[])(uint8_t mode, chsink_bytes input) = {
        fuzz_batch_file, fuzz_committable, fuzz_progress_file};
    if (size < 2) return 0;
    targets[data[0] % (sizeof targets / sizeof *targets)](data[1],
                                                          (chsink_bytes){data + 2, size - 2});
    for (size_t i = 0; i < MAX_FILE_COUNT; i++) (void)remove_file(NULL, memory_files[i].name, NULL);
    return 0;
}
