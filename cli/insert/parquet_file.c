#include "insert/parquet_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "insert/parquet_footer.h"

static const char MAGIC[PARQUET_MAGIC_SIZE] = {'P', 'A', 'R', '1'};

enum {
    TRAILER_SIZE = 4 + PARQUET_MAGIC_SIZE, /* the footer's size, and the magic */
    MAX_FOOTER_SIZE = 256 << 20,
    /* The server holds all rows of a slice in memory, as one block. */
    TARGET_SIZE = 32 << 20,
    TARGET_UNCOMPRESSED_SIZE = 128 << 20,
    TARGET_ROW_COUNT = 2 << 20
};

struct parquet_file {
    const char *path;
    FILE *stream;
    size_t size;
    uint8_t *footer_bytes;
    parquet_footer footer;
    size_t next_group;
    bool has_read_slice;
};

static bool read_at(const parquet_file *file, int64_t offset, void *data, size_t size) {
    return fseeko(file->stream, (off_t)offset, SEEK_SET) == 0 &&
           fread(data, 1, size, file->stream) == size;
}

static bool read_footer(parquet_file *file, int64_t file_size) {
    uint8_t trailer[TRAILER_SIZE];
    char magic[PARQUET_MAGIC_SIZE];
    /* A gzip file can end in uncompressed bytes, so both ends are checked. */
    if (!read_at(file, 0, magic, sizeof magic) || memcmp(magic, MAGIC, sizeof magic) != 0 ||
        !read_at(file, file_size - TRAILER_SIZE, trailer, sizeof trailer) ||
        memcmp(trailer + 4, MAGIC, PARQUET_MAGIC_SIZE) != 0)
        return false;
    size_t size = 0;
    for (size_t i = 4; i-- > 0;) size = size << 8 | trailer[i];
    int64_t offset = file_size - TRAILER_SIZE - (int64_t)size;
    if (size > MAX_FOOTER_SIZE || offset < PARQUET_MAGIC_SIZE) return false;
    file->footer_bytes = check_allocation(malloc(size + 1));
    return read_at(file, offset, file->footer_bytes, size) &&
           parquet_footer_parse((chsink_bytes){file->footer_bytes, size}, offset, &file->footer);
}

parquet_file *parquet_file_open(const char *path, const file_format *format) {
    struct stat status;
    if (strcasecmp(format->name, "Parquet") != 0 || strcmp(path, "-") == 0 ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    parquet_file *file = check_allocation(malloc(sizeof *file));
    *file =
        (parquet_file){.path = path, .stream = fopen(path, "rb"), .size = (size_t)status.st_size};
    if (file->stream != NULL && read_footer(file, status.st_size)) return file;
    parquet_file_close(file);
    return NULL;
}

void parquet_file_close(parquet_file *file) {
    if (file == NULL) return;
    if (file->stream != NULL) (void)fclose(file->stream);
    free(file->footer.groups);
    free(file->footer_bytes);
    free(file);
}

/* In the next two, rewriting at most doubles a field's header. */
static size_t estimate_empty_slice_size(const parquet_file *file) {
    return PARQUET_MAGIC_SIZE + 2 * file->footer.shared_size + 32 + TRAILER_SIZE;
}

static size_t estimate_group_size(const row_group *group) {
    return (size_t)(group->end - group->start) +
           2 * (size_t)(group->metadata.end - group->metadata.cursor);
}

size_t parquet_file_get_min_slice_size(const parquet_file *file) {
    size_t max_group_size = 0;
    for (size_t i = 0; i < file->footer.group_count; i++) {
        size_t size = estimate_group_size(&file->footer.groups[i]);
        if (size > max_group_size) max_group_size = size;
    }
    return estimate_empty_slice_size(file) + max_group_size;
}

/* Returns how many row groups the next slice has. */
static size_t plan_slice(const parquet_file *file, size_t max_size, int64_t *row_count) {
    size_t size = estimate_empty_slice_size(file);
    int64_t uncompressed_size = 0;
    size_t count = 0;
    for (; file->next_group + count < file->footer.group_count; count++) {
        const row_group *group = &file->footer.groups[file->next_group + count];
        size += estimate_group_size(group);
        uncompressed_size += group->uncompressed_size;
        if (count > 0 && (size > max_size || size > TARGET_SIZE ||
                          uncompressed_size > TARGET_UNCOMPRESSED_SIZE ||
                          *row_count + group->row_count > TARGET_ROW_COUNT))
            break;
        *row_count += group->row_count;
    }
    return count;
}

/* Returns false if the file cannot be read. */
static bool assemble_slice(const parquet_file *file, size_t group_count, parquet_slice *slice) {
    const row_group *groups = file->footer.groups + file->next_group;
    text_builder output;
    text_builder_open(&output);
    parquet_footer_write(&file->footer, file->next_group, group_count, output.stream);
    char *footer = text_builder_finish(&output);
    size_t footer_size = output.size;

    slice->size = PARQUET_MAGIC_SIZE + footer_size + TRAILER_SIZE;
    for (size_t i = 0; i < group_count; i++)
        slice->size += (size_t)(groups[i].end - groups[i].start);
    char *cursor = slice->data = check_allocation(malloc(slice->size));
    memcpy(cursor, MAGIC, sizeof MAGIC);
    cursor += sizeof MAGIC;
    bool is_read = true;
    for (size_t i = 0; i < group_count; i++) {
        size_t size = (size_t)(groups[i].end - groups[i].start);
        is_read = is_read && read_at(file, groups[i].start, cursor, size);
        cursor += size;
    }
    memcpy(cursor, footer, footer_size);
    cursor += footer_size;
    for (unsigned i = 0; i < 4; i++) *cursor++ = (char)(footer_size >> 8 * i);
    memcpy(cursor, MAGIC, sizeof MAGIC);
    free(footer);
    return is_read;
}

exit_code parquet_file_read_slice(parquet_file *file, size_t max_size, parquet_slice *slice) {
    *slice = (parquet_slice){0};
    if (file->has_read_slice && file->next_group == file->footer.group_count) return EXIT_OK;
    size_t group_count = plan_slice(file, max_size, &slice->row_count);
    bool is_read = false;
    if (group_count == file->footer.group_count && file->size <= max_size) {
        slice->size = file->size;
        slice->data = check_allocation(malloc(file->size));
        is_read = read_at(file, 0, slice->data, file->size);
    } else {
        is_read = assemble_slice(file, group_count, slice);
    }
    file->next_group += group_count;
    file->has_read_slice = true;
    if (is_read) return EXIT_OK;
    free(slice->data);
    slice->data = NULL;
    return log_error(EXIT_SYSTEM, "%s: %s.", file->path,
                     feof(file->stream) ? "The file was truncated during the load"
                                        : strerror(errno));
}
