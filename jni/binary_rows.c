/*
 * A row is a null bitmap that starts with the RowKind byte, an 8-byte slot for each field, and the
 * variable-length values, each padded to 8 bytes. An array is an int32 count, a null bitmap, the
 * slots in their natural width, and the variable-length values. A map is the int32 size of its key
 * array, that array, and the value array. All supported platforms are little-endian.
 */
#include "binary_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_SIZE = 8,
    ROW_KIND_BITS = 8,
    DECIMAL_SIZE = 16,
    INLINE_FLAG = 0x80,
    NANOS_PER_MILLI = 1000000,
    /*
     * The engine's Arrow buffers and the output have this padding, so a copy of a constant size,
     * which needs no call or branch, may exceed its value. The next value overwrites the excess.
     */
    PADDING_SIZE = 16,
    MAX_ARRAY_OVERHEAD = 16,         /* the count, and the padding of the bitmap and of the slots */
    GROUP_ROW_COUNT = 32,            /* so few that typical rows stay in the L1 cache */
    MAX_OUTPUT_SIZE = INT32_MAX - 64 /* of a Java array */
};

typedef enum value_kind {
    INTEGER,
    FLOAT,
    DOUBLE,
    BYTES,
    WIDE_DECIMAL,
    WIDE_TIMESTAMP,
    LIST,
    MAP,
    STRUCT
} value_kind;

typedef struct column {
    value_kind kind;
    size_t width;  /* of a slot in an array */
    uint64_t mask; /* `width` bytes of ones */
    size_t child_count;
    struct column *children;
    size_t index; /* among its siblings */
    /* The children that are not numbers, as a linked list. */
    const struct column *first_variable_child;
    const struct column *next_variable_sibling;
    /* The buffers of the current batch. `values` holds the offsets of a variable-length kind. */
    const uint8_t *validity;
    const uint8_t *values;
    const uint8_t *data;
} column;

struct chs_binary_writer {
    column root;
    uint8_t *output;
    size_t capacity; /* without the padding */
    /* Of the current batch. */
    const int32_t *key_indexes;
    size_t row_count;
    size_t next_row;
};

static value_kind get_kind(const char *format) {
    switch (format[0]) {
    case 'f': return FLOAT;
    case 'g': return DOUBLE;
    case 'u':
    case 'z': return BYTES;
    case 'w': return WIDE_TIMESTAMP;
    case 'd': return strstr(format, ",64") ? INTEGER : WIDE_DECIMAL;
    case '+': return format[1] == 'l' ? LIST : format[1] == 'm' ? MAP : STRUCT;
    default: return INTEGER;
    }
}

static size_t get_width(const char *format) {
    switch (format[0]) {
    case 'c': return 1;
    case 's': return 2;
    case 'i':
    case 'f': return 4;
    case 't': return format[1] == 'd' || format[1] == 't' ? 4 : WORD_SIZE;
    default: return WORD_SIZE;
    }
}

static inline bool is_number(const column *column) { return column->kind <= DOUBLE; }

static bool init_column(column *column, const struct ArrowSchema *schema) {
    column->kind = get_kind(schema->format);
    column->width = get_width(schema->format);
    column->mask = UINT64_MAX >> 8 * (WORD_SIZE - column->width);
    if (schema->n_children == 0) return true;
    column->children = calloc((size_t)schema->n_children, sizeof *column->children);
    if (!column->children) return false;
    column->child_count = (size_t)schema->n_children;
    for (size_t i = column->child_count; i-- > 0;) {
        struct column *child = &column->children[i];
        if (!init_column(child, schema->children[i])) return false;
        child->index = i;
        child->next_variable_sibling = column->first_variable_child;
        if (!is_number(child)) column->first_variable_child = child;
    }
    return true;
}

static void free_column(column *column) {
    for (size_t i = 0; i < column->child_count; i++) free_column(&column->children[i]);
    free(column->children);
}

static void bind_buffers(column *column, const struct ArrowArray *array) {
    column->validity = array->buffers[0];
    column->values = array->n_buffers > 1 ? array->buffers[1] : NULL;
    column->data = array->n_buffers > 2 ? array->buffers[2] : NULL;
    for (size_t i = 0; i < column->child_count; i++)
        bind_buffers(&column->children[i], array->children[i]);
}

static size_t round_to_words(size_t size) { return (size + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE; }

static size_t get_bitmap_size(const column *row) {
    return round_to_words((ROW_KIND_BITS + row->child_count + 7) / 8);
}

static size_t get_fixed_size(const column *row) {
    return get_bitmap_size(row) + WORD_SIZE * row->child_count;
}

static inline size_t get_offset(const column *column, size_t index) {
    return (size_t)((const int32_t *)column->values)[index];
}

static size_t compute_max_size(const column *column, size_t start, size_t end);

static size_t compute_max_row_size(const column *row, size_t start, size_t end) {
    size_t size = (end - start) * get_fixed_size(row);
    for (size_t i = 0; i < row->child_count; i++)
        size += compute_max_size(&row->children[i], start, end);
    return size;
}

/* Returns an upper bound of what the values from `start` up to `end` need beyond their slots. */
static size_t compute_max_size(const column *column, size_t start, size_t end) {
    size_t count = end - start;
    if (is_number(column)) return 0;
    if (column->kind == WIDE_DECIMAL) return count * DECIMAL_SIZE;
    if (column->kind == WIDE_TIMESTAMP) return count * WORD_SIZE;
    if (column->kind == STRUCT) return compute_max_row_size(column, start, end);
    size_t start_offset = get_offset(column, start);
    size_t end_offset = get_offset(column, end);
    size_t element_count = end_offset - start_offset;
    if (column->kind == BYTES) return element_count + count * (WORD_SIZE - 1);
    size_t size = compute_max_size(column->children, start_offset, end_offset);
    /* A map's entries count as rows, which covers the slots and bitmaps of both arrays. */
    if (column->kind == MAP) return size + count * (WORD_SIZE + 2 * MAX_ARRAY_OVERHEAD);
    return size + count * MAX_ARRAY_OVERHEAD + element_count * (column->children->width + 1);
}

static inline uint64_t load_word(const uint8_t *source) {
    uint64_t word;
    memcpy(&word, source, sizeof word);
    return word;
}

static inline void store_word(uint8_t *target, uint64_t word) {
    memcpy(target, &word, sizeof word);
}

/* May clear up to a word more. */
static inline void clear_bitmap(uint8_t *bitmap, size_t size) {
    store_word(bitmap, 0);
    if (size > WORD_SIZE) memset(bitmap, 0, size);
}

/* Where a value goes. Each write function returns the new `end`. */
typedef struct position {
    const uint8_t *base; /* of the enclosing row or array */
    uint8_t *slot;
    uint8_t *end; /* of the output */
} position;

static inline uint64_t make_reference(position target, size_t low_half) {
    return (uint64_t)(target.end - target.base) << 32 | low_half;
}

/* Lengths are unpredictable, so a value that fits its slot takes the same path. */
static inline uint8_t *write_bytes(const column *column, size_t index, position target) {
    size_t start = get_offset(column, index);
    size_t size = get_offset(column, index + 1) - start;
    const uint8_t *source = column->data + start;
    uint64_t inline_word = (load_word(source) & ((UINT64_C(1) << 8 * (size % WORD_SIZE)) - 1)) |
                           (uint64_t)(INLINE_FLAG | size) << 56;
    if (size <= PADDING_SIZE)
        memcpy(target.end, source, PADDING_SIZE);
    else
        memcpy(target.end, source, size);
    store_word(target.end + size, 0);
    uint64_t inline_mask = -(uint64_t)(size < WORD_SIZE);
    store_word(target.slot,
               (inline_word & inline_mask) | (make_reference(target, size) & ~inline_mask));
    return target.end + (round_to_words(size) & ~inline_mask);
}

/* Writes the bytes of BigInteger.toByteArray: big-endian, and as few as keep the sign. */
static inline uint8_t *write_decimal(const uint8_t *value, position target) {
    uint8_t sign_byte = value[DECIMAL_SIZE - 1] & 0x80 ? 0xFF : 0;
    size_t size = DECIMAL_SIZE;
    while (size > 1 && value[size - 1] == sign_byte && !((value[size - 2] ^ sign_byte) & 0x80))
        size--;
    memset(target.end, 0, DECIMAL_SIZE);
    for (size_t i = 0; i < size; i++) target.end[i] = value[size - 1 - i];
    store_word(target.slot, make_reference(target, size));
    return target.end + DECIMAL_SIZE;
}

/* The slot holds the nanoseconds within the millisecond in place of a size. */
static inline uint8_t *write_timestamp(const uint8_t *value, position target) {
    uint64_t nanos = load_word(value + WORD_SIZE);
    store_word(target.end, load_word(value) * 1000 + nanos / NANOS_PER_MILLI);
    store_word(target.slot, make_reference(target, nanos % NANOS_PER_MILLI));
    return target.end + WORD_SIZE;
}

static uint8_t *append_nested(const column *column, size_t index, uint8_t *base);

static inline uint8_t *write_nested(const column *column, size_t index, position target) {
    uint8_t *end = append_nested(column, index, target.end);
    size_t size = (size_t)(end - target.end);
    store_word(end, 0);
    store_word(target.slot, make_reference(target, size));
    return target.end + round_to_words(size);
}

/* Returns 1 for a NULL, and then sets the bit `bit_index` of `bitmap`. It has no branch on that. */
static inline uint64_t copy_null_bit(const column *column, size_t index, uint8_t *bitmap,
                                     size_t bit_index) {
    if (!column->validity) return 0;
    uint64_t is_null = !(column->validity[index / 8] >> (index % 8) & 1);
    bitmap[bit_index / 8] |= (uint8_t)(is_null << (bit_index % 8));
    return is_null;
}

/* Writes a whole word to `slot`. A NaN takes Java's canonical bits. */
static inline void write_number(const column *column, size_t index, uint64_t is_null,
                                uint8_t *slot) {
    uint64_t word = load_word(column->values + column->width * index) & column->mask;
    if (column->kind == FLOAT && isnan(((const float *)column->values)[index])) word = 0x7fc00000;
    if (column->kind == DOUBLE && isnan(((const double *)column->values)[index]))
        word = 0x7ff8000000000000;
    store_word(slot, word & (is_null - 1));
}

static inline __attribute__((always_inline)) uint8_t *
write_variable_value(const column *column, size_t index, bool is_null, position target) {
    if (is_null) {
        store_word(target.slot, 0);
        return target.end;
    }
    if (column->kind == BYTES) return write_bytes(column, index, target);
    if (column->kind == WIDE_DECIMAL) return write_decimal(column->values + 16 * index, target);
    if (column->kind == WIDE_TIMESTAMP) return write_timestamp(column->values + 16 * index, target);
    return write_nested(column, index, target);
}

/* Leaves the row's numbers to write_number_fields. */
static inline __attribute__((always_inline)) uint8_t *
append_variable_fields(const column *row, size_t index, uint8_t *base) {
    uint8_t *slots = base + get_bitmap_size(row);
    uint8_t *end = base + get_fixed_size(row);
    clear_bitmap(base, get_bitmap_size(row));
    for (const column *field = row->first_variable_child; field;
         field = field->next_variable_sibling) {
        bool is_null = copy_null_bit(field, index, base, ROW_KIND_BITS + field->index);
        end = write_variable_value(field, index, is_null,
                                   (position){base, slots + WORD_SIZE * field->index, end});
    }
    return end;
}

/* Goes column by column, so that the compiler moves the tests of a column out of the row loop. */
static void write_number_fields(const column *row, size_t first_index, size_t count,
                                uint8_t *const *bases) {
    for (size_t i = 0; i < row->child_count; i++) {
        if (!is_number(&row->children[i])) continue;
        const column field = row->children[i];
        size_t slot_offset = get_bitmap_size(row) + WORD_SIZE * i;
        for (size_t j = 0; j < count; j++) {
            uint8_t *base = bases[j];
            uint64_t is_null = copy_null_bit(&field, first_index + j, base, ROW_KIND_BITS + i);
            write_number(&field, first_index + j, is_null, base + slot_offset);
        }
    }
}

static uint8_t *append_array(const column *elements, size_t start, size_t count, uint8_t *base) {
    size_t bitmap_size = (count + 31) / 32 * 4;
    size_t width = elements->width;
    uint8_t *bitmap = base + 4;
    position target = {base, bitmap + bitmap_size,
                       base + round_to_words(4 + bitmap_size + width * count)};
    store_word(target.end - WORD_SIZE, 0);
    memcpy(base, &(uint32_t){(uint32_t)count}, 4);
    clear_bitmap(bitmap, bitmap_size);
    for (size_t i = 0; i < count; i++, target.slot += width) {
        uint64_t is_null = copy_null_bit(elements, start + i, bitmap, i);
        if (is_number(elements))
            write_number(elements, start + i, is_null, target.slot);
        else
            target.end = write_variable_value(elements, start + i, is_null, target);
    }
    return target.end;
}

static uint8_t *append_nested(const column *column, size_t index, uint8_t *base) {
    if (column->kind == STRUCT) {
        uint8_t *end = append_variable_fields(column, index, base);
        write_number_fields(column, index, 1, &base);
        return end;
    }
    size_t start = get_offset(column, index);
    size_t count = get_offset(column, index + 1) - start;
    if (column->kind == LIST) return append_array(column->children, start, count, base);
    const struct column *key_and_value = column->children->children;
    uint8_t *end = append_array(&key_and_value[0], start, count, base + 4);
    memcpy(base, &(uint32_t){(uint32_t)(end - base - 4)}, 4);
    return append_array(&key_and_value[1], start, count, end);
}

static uint8_t *append_row_group(const column *root, size_t start, size_t count,
                                 const int32_t *key_indexes, uint8_t *end) {
    uint8_t *bases[GROUP_ROW_COUNT];
    for (size_t i = 0; i < count; i++) {
        uint8_t *base = bases[i] = end + sizeof(chs_binary_header);
        end = append_variable_fields(root, start + i, base);
        chs_binary_header header = {(int32_t)(end - base),
                                    key_indexes ? key_indexes[start + i] : 0};
        memcpy(base - sizeof header, &header, sizeof header);
    }
    write_number_fields(root, start, count, bases);
    return end;
}

chs_binary_writer *chs_binary_writer_new(const struct ArrowSchema *schema) {
    chs_binary_writer *writer = calloc(1, sizeof *writer);
    if (!writer || init_column(&writer->root, schema)) return writer;
    chs_binary_writer_free(writer);
    return NULL;
}

void chs_binary_writer_free(chs_binary_writer *writer) {
    if (!writer) return;
    free_column(&writer->root);
    free(writer->output);
    free(writer);
}

static size_t compute_max_segment_size(const chs_binary_writer *writer, size_t start, size_t end) {
    return compute_max_row_size(&writer->root, start, end) +
           (end - start) * sizeof(chs_binary_header);
}

static size_t find_segment_end(const chs_binary_writer *writer, size_t start) {
    size_t count = writer->row_count - start;
    while (count > 1 &&
           compute_max_segment_size(writer, start, start + count) > CHS_MAX_SEGMENT_SIZE)
        count = (count + 1) / 2;
    return start + count;
}

size_t chs_binary_writer_start_batch(chs_binary_writer *writer, const struct ArrowArray *batch) {
    bind_buffers(&writer->root, batch);
    size_t field_count = writer->root.child_count;
    writer->key_indexes =
        (size_t)batch->n_children > field_count ? batch->children[field_count]->buffers[1] : NULL;
    writer->row_count = (size_t)batch->length;
    writer->next_row = 0;
    size_t segment_count = 0;
    for (size_t row = 0; row < writer->row_count; row = find_segment_end(writer, row))
        segment_count++;
    return segment_count;
}

static bool reserve_output(chs_binary_writer *writer, size_t size) {
    if (size <= writer->capacity) return true;
    free(writer->output);
    writer->output = malloc(size + PADDING_SIZE);
    writer->capacity = writer->output ? size : 0;
    return writer->output != NULL;
}

chsink_status chs_binary_writer_convert_segment(chs_binary_writer *writer, chsink_bytes *segment) {
    size_t end_row = find_segment_end(writer, writer->next_row);
    size_t max_size = compute_max_segment_size(writer, writer->next_row, end_row);
    if (max_size > MAX_OUTPUT_SIZE) return CHSINK_ERR_BAD_ROW;
    if (!reserve_output(writer, max_size)) return CHSINK_ERR_NO_MEMORY;
    uint8_t *end = writer->output;
    while (writer->next_row < end_row) {
        size_t count = end_row - writer->next_row;
        if (count > GROUP_ROW_COUNT) count = GROUP_ROW_COUNT;
        end = append_row_group(&writer->root, writer->next_row, count, writer->key_indexes, end);
        writer->next_row += count;
    }
    *segment = (chsink_bytes){writer->output, (size_t)(end - writer->output)};
    return CHSINK_OK;
}
