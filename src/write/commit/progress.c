#include "write/commit/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "write/commit/envelope.h"

enum { FIRST_REVISION = 2, MAX_LOAD_ATTEMPTS = 10 };

static void write_pairs(chs_buffer *out, const chs_number_pairs *list) {
    chs_write_varint(out, chs_vector_get_count(list));
    for (size_t i = 0; i < chs_vector_get_count(list); i++) {
        chs_write_varint(out, list->items[i].key);
        chs_write_varint(out, list->items[i].value);
    }
}

static void read_pairs(chs_reader *reader, chs_number_pairs *list) {
    chs_vector_truncate(list, 0);
    for (uint64_t count = chs_read_varint(reader); count > 0 && !reader->has_failed; count--) {
        chs_number_pair item;
        item.key = chs_read_varint(reader);
        item.value = chs_read_varint(reader);
        chs_vector_push(list, item);
    }
}

/* A stored time gets negated, and incremented at each token renewal, which must not overflow. */
static bool has_valid_times(const chs_number_pairs *in_doubt_batches) {
    for (size_t i = 0; i < chs_vector_get_count(in_doubt_batches); i++) {
        int64_t stored_ms = (int64_t)in_doubt_batches->items[i].value;
        if (stored_ms < -INT64_MAX / 2 || stored_ms > INT64_MAX / 2) return false;
    }
    return true;
}

static const char NAME_PREFIX[] = "progress-";

bool chs_is_progress_name(const char *name) { return chs_is_numbered_name(name, NAME_PREFIX, ""); }

static const char *format_file_path(const chs_committable *batches, const char *name,
                                    chs_buffer *path) {
    return chs_format_path(path, batches->directory, "%s/%s", batches->attempt.text, name);
}

static chsink_status load_file(chs_progress *progress, chs_files files, const char *path,
                               chs_buffer *content, chsink_error *error) {
    chs_buffer_clear(content);
    CHS_TRY(chs_files_read(files, path, content, error));
    chs_reader reader;
    chsink_status status = chs_envelope_open(chs_buffer_get_bytes(content), CHS_ENVELOPE_PROGRESS,
                                             path, &reader, error);
    /* A crash interrupted the write, so nothing was sent or removed because of this revision. */
    if (status != CHSINK_OK) return status == CHSINK_ERR_IO ? CHSINK_OK : status;
    uint64_t revision = chs_read_varint(&reader);
    if (revision < progress->revision) return CHSINK_OK;
    progress->revision = revision;
    read_pairs(&reader, &progress->committed_ranges);
    read_pairs(&reader, &progress->in_doubt_batches);
    if (chs_vector_has_failed(&progress->committed_ranges) ||
        chs_vector_has_failed(&progress->in_doubt_batches))
        return chs_fail_no_memory(error);
    bool is_valid = !reader.has_failed && has_valid_times(&progress->in_doubt_batches);
    return is_valid ? CHSINK_OK : chs_fail_corrupt(path, error);
}

static chsink_status load_files(chs_progress *progress, chs_files files,
                                const chs_committable *batches, chsink_error *error) {
    chs_buffer path = {0};
    chs_buffer content = {0};
    chs_string_list names = {0};
    bool has_new_style_name = false;
    chs_string_list_free(&progress->file_names);
    chsink_status status = chs_files_list(
        files, chs_format_path(&path, batches->directory, "%s", batches->attempt.text), &names,
        error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(&names); i++) {
        const char *name = chs_string_list_get(&names, i);
        if (!chs_is_progress_name(name)) continue;
        chs_string_list_add(&progress->file_names, name);
        has_new_style_name |= strtoull(name + strlen(NAME_PREFIX), NULL, 10) >= FIRST_REVISION;
        status =
            load_file(progress, files, format_file_path(batches, name, &path), &content, error);
    }
    progress->is_from_0_1_0 =
        chs_vector_get_count(&progress->in_doubt_batches) > 0 && !has_new_style_name;
    chs_string_list_free(&names);
    chs_buffer_free(&content);
    chs_buffer_free(&path);
    return status == CHSINK_OK ? chs_string_list_get_status(&progress->file_names, error) : status;
}

chsink_status chs_progress_load(chs_progress *progress, chs_files files,
                                const chs_committable *batches, chsink_error *error) {
    /* Another committer, such as a task that is being cancelled, may replace a listed file. */
    chsink_status status = CHSINK_ERR_NOT_FOUND;
    for (int i = 0; status == CHSINK_ERR_NOT_FOUND && i < MAX_LOAD_ATTEMPTS; i++)
        status = load_files(progress, files, batches, error);
    return status;
}

/* It exceeds the revisions of corrupt files too, so that no name is written twice. */
static uint64_t get_next_revision(const chs_progress *progress) {
    uint64_t next = progress->revision < FIRST_REVISION ? FIRST_REVISION : progress->revision + 1;
    for (size_t i = 0; i < chs_string_list_get_count(&progress->file_names); i++) {
        const char *digits = chs_string_list_get(&progress->file_names, i) + strlen(NAME_PREFIX);
        uint64_t number = strtoull(digits, NULL, 10);
        if (number >= next) next = number + 1;
    }
    return next;
}

static chsink_status write_revision(const chs_progress *progress, uint64_t revision,
                                    chs_files files, const char *path, chsink_error *error) {
    chs_buffer content = {0};
    chs_envelope_begin(&content, CHS_ENVELOPE_PROGRESS);
    chs_write_varint(&content, revision);
    write_pairs(&content, &progress->committed_ranges);
    write_pairs(&content, &progress->in_doubt_batches);
    chs_envelope_end(&content);
    chsink_bytes bytes = chs_buffer_get_bytes(&content);
    chsink_status status = content.has_failed ||
                                   chs_vector_has_failed(&progress->committed_ranges) ||
                                   chs_vector_has_failed(&progress->in_doubt_batches)
                               ? chs_fail_no_memory(error)
                               : chs_files_write(files, path, &bytes, 1, error);
    chs_buffer_free(&content);
    return status;
}

typedef struct revision_name {
    char text[sizeof NAME_PREFIX + 20];
} revision_name;

static revision_name format_name(uint64_t revision) {
    revision_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%" PRIu64, NAME_PREFIX, revision);
    return name;
}

chsink_status chs_progress_save(chs_progress *progress, chs_files files,
                                const chs_committable *batches, chsink_error *error) {
    if (!progress->is_dirty) return CHSINK_OK;
    uint64_t revision = get_next_revision(progress);
    revision_name name = format_name(revision);
    revision_name predecessor = format_name(progress->revision);
    chs_buffer path = {0};
    chs_string_list *names = &progress->file_names;
    chsink_status status = write_revision(progress, revision, files,
                                          format_file_path(batches, name.text, &path), error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(names); i++)
        if (strcmp(chs_string_list_get(names, i), predecessor.text) != 0)
            status = chs_files_remove(
                files, format_file_path(batches, chs_string_list_get(names, i), &path), error);
    chs_buffer_free(&path);
    CHS_TRY(status);
    progress->revision = revision;
    progress->is_dirty = false;
    bool has_predecessor = chs_string_list_contains(names, predecessor.text);
    chs_string_list_free(names);
    if (has_predecessor) chs_string_list_add(names, predecessor.text);
    chs_string_list_add(names, name.text);
    return chs_string_list_get_status(names, error);
}

void chs_progress_free(chs_progress *progress) {
    chs_vector_free(&progress->committed_ranges);
    chs_vector_free(&progress->in_doubt_batches);
    chs_string_list_free(&progress->file_names);
}

bool chs_progress_is_committed(const chs_progress *progress, uint64_t number) {
    const chs_number_pair *ranges = progress->committed_ranges.items;
    for (size_t i = 0; i < chs_vector_get_count(&progress->committed_ranges); i++)
        if (ranges[i].key <= number && number < ranges[i].value) return true;
    return false;
}

static chs_number_pair *find_in_doubt_batch(const chs_progress *progress, uint64_t number) {
    chs_number_pair *entries = progress->in_doubt_batches.items;
    for (size_t i = 0; i < chs_vector_get_count(&progress->in_doubt_batches); i++)
        if (entries[i].key == number) return &entries[i];
    return NULL;
}

chs_send_record chs_progress_mark_in_doubt(chs_progress *progress, uint64_t number,
                                           int64_t unix_ms) {
    const chs_number_pair *entry = find_in_doubt_batch(progress, number);
    if (entry != NULL) {
        int64_t stored_ms = (int64_t)entry->value;
        return stored_ms < 0 ? (chs_send_record){CHS_SEND_TOKEN_RENEWED, -stored_ms}
                             : (chs_send_record){CHS_SEND_IN_DOUBT, stored_ms};
    }
    chs_vector_push(&progress->in_doubt_batches, (chs_number_pair){number, (uint64_t)unix_ms});
    progress->is_dirty = true;
    return (chs_send_record){.state = CHS_SEND_NEW};
}

void chs_progress_renew_token(chs_progress *progress, uint64_t number, int64_t unix_ms) {
    chs_number_pair *entry = find_in_doubt_batch(progress, number);
    if (entry == NULL) return;
    /* The time increases even if the clock does not, so that no token is derived twice. */
    int64_t previous_ms = llabs((int64_t)entry->value);
    entry->value = (uint64_t)(unix_ms > previous_ms ? -unix_ms : -previous_ms - 1);
    progress->is_dirty = true;
}

chs_token chs_derive_renewed_token(const chs_token *attempt, uint64_t number, int64_t unix_ms) {
    char text[48];
    (void)snprintf(text, sizeof text, "%" PRIu64 "-%" PRId64, number, unix_ms);
    return chs_token_derive(attempt, chs_string_to_bytes(text));
}

void chs_progress_clear_in_doubt(chs_progress *progress, uint64_t number) {
    chs_number_pair *entry = find_in_doubt_batch(progress, number);
    if (entry == NULL) return;
    size_t last_index = chs_vector_get_count(&progress->in_doubt_batches) - 1;
    *entry = progress->in_doubt_batches.items[last_index];
    chs_vector_truncate(&progress->in_doubt_batches, last_index);
    progress->is_dirty = true;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t left = ((const chs_number_pair *)a)->key;
    uint64_t right = ((const chs_number_pair *)b)->key;
    return (left > right) - (left < right);
}

void chs_progress_mark_committed(chs_progress *progress, uint64_t number) {
    chs_progress_clear_in_doubt(progress, number);
    progress->is_dirty = true;
    chs_number_pairs *list = &progress->committed_ranges;
    chs_vector_push(list, (chs_number_pair){number, number + 1});
    if (chs_vector_has_failed(list)) return;
    chs_number_pair *ranges = list->items;
    qsort(ranges, chs_vector_get_count(list), sizeof *ranges, compare_keys);
    size_t last_index = 0;
    for (size_t i = 1; i < chs_vector_get_count(list); i++) {
        if (ranges[i].key > ranges[last_index].value)
            ranges[++last_index] = ranges[i];
        else if (ranges[i].value > ranges[last_index].value)
            ranges[last_index].value = ranges[i].value;
    }
    chs_vector_truncate(list, last_index + 1);
}
