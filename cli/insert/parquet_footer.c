#include "insert/parquet_footer.h"

#include <stdlib.h>

/* The field ids of parquet.thrift. */
enum { FILE_ROW_COUNT = 3, FILE_ROW_GROUPS = 4, FILE_ENCRYPTION = 8 };
enum {
    GROUP_COLUMNS = 1,
    GROUP_UNCOMPRESSED_SIZE = 2,
    GROUP_ROW_COUNT = 3,
    GROUP_FILE_OFFSET = 5,
    GROUP_ORDINAL = 7
};
enum { CHUNK_FILE_PATH = 1, CHUNK_FILE_OFFSET = 2, CHUNK_METADATA = 3 };
enum {
    COLUMN_COMPRESSED_SIZE = 7,
    COLUMN_DATA_OFFSET = 9,
    COLUMN_INDEX_OFFSET = 10,
    COLUMN_DICTIONARY_OFFSET = 11,
    COLUMN_BLOOM_FILTER_OFFSET = 14,
    COLUMN_BLOOM_FILTER_SIZE = 15
};

/* One pass over a row group's metadata, which measures it, and copies it unless `output` is NULL.
 */
typedef struct group_visitor {
    thrift_reader reader;
    FILE *output;
    int64_t shift; /* added to each file offset */
    row_group group;
} group_visitor;

/* Copies an i64 field, and returns its original value. Only a positive one is shifted. */
static int64_t copy_integer(group_visitor *visitor, thrift_field field, int64_t shift) {
    int64_t value = thrift_read_integer(&visitor->reader);
    visitor->reader.has_failed |= field.type != THRIFT_I64;
    thrift_write_field(visitor->output, field);
    thrift_write_integer(visitor->output, value > 0 && value > -shift ? value + shift : value);
    return value;
}

static void visit_column_metadata(group_visitor *visitor) {
    int64_t size = 0;
    int64_t start = INT64_MAX;
    for (thrift_field field = {0}; thrift_read_field(&visitor->reader, &field);) {
        if (field.id == COLUMN_COMPRESSED_SIZE) {
            size = copy_integer(visitor, field, 0);
        } else if (field.id == COLUMN_DATA_OFFSET || field.id == COLUMN_DICTIONARY_OFFSET) {
            int64_t offset = copy_integer(visitor, field, visitor->shift);
            if (offset > 0 && offset < start) start = offset;
        } else {
            bool is_index = field.id == COLUMN_INDEX_OFFSET ||
                            field.id == COLUMN_BLOOM_FILTER_OFFSET ||
                            field.id == COLUMN_BLOOM_FILTER_SIZE;
            thrift_copy_field(&visitor->reader, field, is_index ? NULL : visitor->output);
        }
    }
    thrift_write_struct_end(visitor->output);
    int64_t end = 0;
    if (size <= 0 || __builtin_add_overflow(start, size, &end)) end = INT64_MAX;
    if (start < visitor->group.start) visitor->group.start = start;
    if (end > visitor->group.end) visitor->group.end = end;
}

/* Page indexes and Bloom filters lie outside the row group. A full read does not need them. */
static void visit_column_chunk(group_visitor *visitor) {
    for (thrift_field field = {0}; thrift_read_field(&visitor->reader, &field);) {
        if (field.id == CHUNK_FILE_OFFSET) {
            (void)thrift_read_integer(&visitor->reader);
            thrift_write_field(visitor->output, field);
            thrift_write_integer(visitor->output, 0); /* required, but deprecated */
        } else if (field.id == CHUNK_METADATA && field.type == THRIFT_STRUCT) {
            thrift_write_field(visitor->output, field);
            visit_column_metadata(visitor);
        } else {
            const uint8_t *start = visitor->reader.cursor;
            thrift_copy_field(&visitor->reader, field, NULL);
            visitor->reader.has_failed |=
                field.id == CHUNK_FILE_PATH && visitor->reader.cursor - start > 1;
        }
    }
    thrift_write_struct_end(visitor->output);
}

static void visit_row_group(group_visitor *visitor) {
    thrift_reader *reader = &visitor->reader;
    visitor->group = (row_group){.metadata = *reader, .start = INT64_MAX};
    for (thrift_field field = {0}; thrift_read_field(reader, &field);) {
        if (field.id == GROUP_COLUMNS && field.type == THRIFT_LIST) {
            size_t count = thrift_read_struct_count(reader);
            thrift_write_field(visitor->output, field);
            thrift_write_struct_count(visitor->output, count);
            for (size_t i = 0; i < count && !reader->has_failed; i++) visit_column_chunk(visitor);
        } else if (field.id == GROUP_UNCOMPRESSED_SIZE) {
            visitor->group.uncompressed_size = copy_integer(visitor, field, 0);
        } else if (field.id == GROUP_ROW_COUNT) {
            visitor->group.row_count = copy_integer(visitor, field, 0);
        } else {
            bool is_position = field.id == GROUP_FILE_OFFSET || field.id == GROUP_ORDINAL;
            thrift_copy_field(reader, field, is_position ? NULL : visitor->output);
        }
    }
    thrift_write_struct_end(visitor->output);
    visitor->group.metadata.end = reader->cursor;
}

static bool is_valid_group(const row_group *group, int64_t data_end) {
    enum { MAX_COUNT_BITS = 40 }; /* so that sums cannot overflow */
    return group->start >= PARQUET_MAGIC_SIZE && group->start < group->end &&
           group->end <= data_end && (uint64_t)group->row_count >> MAX_COUNT_BITS == 0 &&
           (uint64_t)group->uncompressed_size >> MAX_COUNT_BITS == 0;
}

static void read_row_groups(thrift_reader *reader, int64_t data_end, parquet_footer *footer) {
    size_t count = thrift_read_struct_count(reader);
    footer->groups = check_allocation(calloc(count + 1, sizeof *footer->groups));
    for (size_t i = 0; i < count && !reader->has_failed; i++) {
        group_visitor visitor = {.reader = *reader};
        visit_row_group(&visitor);
        footer->shared_size -= (size_t)(visitor.reader.cursor - reader->cursor);
        *reader = visitor.reader;
        if (visitor.group.row_count == 0) continue;
        reader->has_failed |= !is_valid_group(&visitor.group, data_end);
        footer->groups[footer->group_count++] = visitor.group;
    }
}

static thrift_reader make_reader(chsink_bytes bytes) {
    return (thrift_reader){bytes.data, (const uint8_t *)bytes.data + bytes.size, false};
}

bool parquet_footer_parse(chsink_bytes bytes, int64_t data_end, parquet_footer *footer) {
    *footer = (parquet_footer){.bytes = bytes, .shared_size = bytes.size};
    thrift_reader reader = make_reader(bytes);
    for (thrift_field field = {0}; thrift_read_field(&reader, &field);) {
        if (field.id == FILE_ROW_GROUPS && field.type == THRIFT_LIST && footer->groups == NULL)
            read_row_groups(&reader, data_end, footer);
        else if (field.id == FILE_ROW_GROUPS || field.id == FILE_ENCRYPTION)
            return false;
        else
            thrift_copy_field(&reader, field, NULL);
    }
    return !reader.has_failed && footer->groups != NULL;
}

void parquet_footer_write(const parquet_footer *footer, size_t first_group, size_t group_count,
                          FILE *output) {
    const row_group *groups = footer->groups + first_group;
    int64_t row_count = 0;
    for (size_t i = 0; i < group_count; i++) row_count += groups[i].row_count;
    thrift_reader reader = make_reader(footer->bytes);
    for (thrift_field field = {0}; thrift_read_field(&reader, &field);) {
        /* Skipping the list for each new footer would take quadratic time. */
        if (field.id == FILE_ROW_GROUPS) {
            (void)thrift_read_struct_count(&reader);
            reader.cursor += footer->bytes.size - footer->shared_size;
        } else {
            thrift_copy_field(&reader, field, field.id == FILE_ROW_COUNT ? NULL : output);
        }
    }
    thrift_write_field(output, (thrift_field){FILE_ROW_COUNT, THRIFT_I64});
    thrift_write_integer(output, row_count);
    thrift_write_field(output, (thrift_field){FILE_ROW_GROUPS, THRIFT_LIST});
    thrift_write_struct_count(output, group_count);
    int64_t offset = PARQUET_MAGIC_SIZE;
    for (size_t i = 0; i < group_count; i++) {
        visit_row_group(
            &(group_visitor){groups[i].metadata, output, .shift = offset - groups[i].start});
        offset += groups[i].end - groups[i].start;
    }
    thrift_write_struct_end(output);
}
