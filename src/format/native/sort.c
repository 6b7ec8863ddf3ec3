/*
 * A key is read as a sequence of 32-bit digits, most significant first. The rows are sorted by the
 * first digit, and then each run of equal digits by the next. An entry has the digit in its high
 * half and the row in its low half, so the order of entries is stable.
 */
#include "format/native/sort.h"

#include <stdlib.h>

#include "base/pages.h"
#include "format/arrow/view.h"

enum {
    MAX_INSERTION_SORT_COUNT = 48,
    MAX_DIGIT_COUNT = 64, /* of one column */
    DIGIT_SIZE = 4,
    TEXT_BYTES_PER_DIGIT = 3 /* the fourth byte tells whether the text goes on */
};

typedef enum key_kind {
    KEY_NULL_FLAG, /* the next key has the values */
    KEY_INTEGER,
    KEY_TEXT,
    KEY_RANK /* of a LowCardinality key in its sorted dictionary */
} key_kind;

typedef struct sort_key {
    key_kind kind;
    const chs_column *column;
    uint32_t *ranks; /* for KEY_RANK */
} sort_key;

typedef struct sorter {
    sort_key *keys;
    size_t key_count;
    uint64_t *scratch;
} sorter;

typedef struct digit_position {
    size_t key_index;
    size_t digit_index;
} digit_position;

bool chs_type_is_sortable(const chs_type *type) {
    type = chs_type_unwrap(type);
    return chs_type_is_scalar(type) && type->id != CHS_TYPE_FLOAT;
}

bool chs_type_has_signed_cells(const chs_type *type) {
    switch (type->id) {
    case CHS_TYPE_INT: return type->is_signed;
    case CHS_TYPE_DATE: return type->width == sizeof(int32_t);
    case CHS_TYPE_DATETIME: return type->width == sizeof(int64_t);
    case CHS_TYPE_DECIMAL:
    case CHS_TYPE_ENUM:
    case CHS_TYPE_TIME: return true;
    default: return false;
    }
}

static uint32_t get_dictionary_index(const chs_column *column, size_t row) {
    return CHS_LOAD(uint32_t, column->data.data + row * sizeof(uint32_t));
}

bool chs_column_has_equal_rows(const chs_column *column, size_t row, size_t other_row) {
    if (column->type->id == CHS_TYPE_LOW_CARDINALITY)
        return get_dictionary_index(column, row) == get_dictionary_index(column, other_row);
    if (column->type->id == CHS_TYPE_NULLABLE) {
        const uint8_t *null_flags = column->data.data;
        return null_flags[row] == null_flags[other_row] &&
               (null_flags[row] || chs_column_has_equal_rows(column->children, row, other_row));
    }
    chsink_bytes cell = chs_column_get_cell(column, row);
    chsink_bytes other = chs_column_get_cell(column, other_row);
    return cell.size == other.size &&
           (cell.size == 0 || memcmp(cell.data, other.data, cell.size) == 0);
}

static void set_digit(uint64_t *entry, uint32_t digit) {
    *entry = (uint64_t)digit << 32 | (uint32_t)*entry;
}

static void load_integer_digits(const chs_column *column, size_t digit_index, uint64_t *entries,
                                size_t count) {
    size_t width = column->type->width;
    size_t size = width < DIGIT_SIZE ? width : DIGIT_SIZE;
    const uint8_t *cells = column->data.data + width - size * (digit_index + 1);
    uint32_t sign_bit =
        digit_index == 0 && chs_type_has_signed_cells(column->type) ? 1U << (8 * size - 1) : 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *cell = cells + (uint32_t)entries[i] * width;
        uint32_t digit = size == DIGIT_SIZE ? CHS_LOAD(uint32_t, cell)
                         : size == 2        ? CHS_LOAD(uint16_t, cell)
                                            : *cell;
        set_digit(&entries[i], digit ^ sign_bit);
    }
}

/* The low byte is the count of remaining bytes, up to one more than the digit holds. */
static uint32_t get_text_digit(chsink_bytes text, size_t digit_index) {
    size_t offset = digit_index * TEXT_BYTES_PER_DIGIT;
    size_t remaining_size = text.size - offset;
    uint32_t digit = 0;
    for (size_t i = 0; i < TEXT_BYTES_PER_DIGIT; i++)
        digit = digit << 8 | (i < remaining_size ? ((const uint8_t *)text.data)[offset + i] : 0U);
    return digit << 8 | (remaining_size < DIGIT_SIZE ? (uint32_t)remaining_size : DIGIT_SIZE);
}

static void load_digits(const sort_key *key, size_t digit_index, uint64_t *entries, size_t count) {
    const chs_column *column = key->column;
    if (key->kind == KEY_INTEGER) {
        load_integer_digits(column, digit_index, entries, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = (uint32_t)entries[i];
        set_digit(&entries[i], key->kind == KEY_RANK ? key->ranks[get_dictionary_index(column, row)]
                               : key->kind == KEY_NULL_FLAG
                                   ? column->data.data[row]
                                   : get_text_digit(chs_column_get_cell(column, row), digit_index));
    }
}

/* Where rows that have `digit` at `position` can differ next. */
static digit_position get_next_position(const sorter *state, digit_position position,
                                        uint32_t digit) {
    const sort_key *key = &state->keys[position.key_index];
    if (key->kind == KEY_NULL_FLAG) return (digit_position){position.key_index + 1 + digit, 0};
    bool has_more_digits = key->kind == KEY_TEXT ? (uint8_t)digit > TEXT_BYTES_PER_DIGIT
                                                 : key->kind == KEY_INTEGER &&
                                                       (position.digit_index + 1) * DIGIT_SIZE <
                                                           key->column->type->width;
    if (!has_more_digits) return (digit_position){position.key_index + 1, 0};
    if (++position.digit_index == MAX_DIGIT_COUNT) position.key_index = state->key_count;
    return position;
}

static void sort_by_insertion(uint64_t *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t entry = entries[i];
        size_t index = i;
        for (; index > 0 && entries[index - 1] > entry; index--)
            entries[index] = entries[index - 1];
        entries[index] = entry;
    }
}

/* Not inlined, so that its counters are not part of each frame of the recursion. */
__attribute__((noinline)) static void sort_by_radix(uint64_t *entries, uint64_t *scratch,
                                                    size_t count) {
    uint64_t varying_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying_bits |= entries[i] ^ entries[0];
        is_sorted &= entries[i - 1] < entries[i];
    }
    if (is_sorted) return;
    uint64_t *input = entries;
    uint64_t *output = scratch;
    for (unsigned shift = 32; shift < 64; shift += 8) {
        if ((uint8_t)(varying_bits >> shift) == 0) continue;
        uint32_t offsets[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++) offsets[(uint8_t)(input[i] >> shift) + 1]++;
        for (size_t i = 1; i <= UINT8_MAX; i++) offsets[i] += offsets[i - 1];
        for (size_t i = 0; i < count; i++)
            output[offsets[(uint8_t)(input[i] >> shift)]++] = input[i];
        uint64_t *sorted = output;
        output = input;
        input = sorted;
    }
    if (input != entries) memcpy(entries, input, count * sizeof *entries);
}

/* The entries are in the order of their rows, and equal before `position`. */
static void sort_entries(const sorter *state, uint64_t *entries, size_t count,
                         digit_position position) {
    if (position.key_index >= state->key_count) return;
    load_digits(&state->keys[position.key_index], position.digit_index, entries, count);
    if (count <= MAX_INSERTION_SORT_COUNT)
        sort_by_insertion(entries, count);
    else
        sort_by_radix(entries, state->scratch, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        uint32_t digit = (uint32_t)(entries[start] >> 32);
        for (end = start + 1; end < count && entries[end] >> 32 == digit;) end++;
        if (end - start > 1)
            sort_entries(state, entries + start, end - start,
                         get_next_position(state, position, digit));
    }
}

/* Returns NULL when out of memory. */
static uint32_t *rank_dictionary(const chs_column *column) {
    const chs_column *keys = column->children;
    uint32_t *order = calloc(keys->row_count + 1, sizeof *order);
    uint32_t *ranks = malloc((keys->row_count + 1) * sizeof *ranks);
    if (order != NULL && ranks != NULL && chs_sort_rows(&keys, 1, keys->row_count, order)) {
        for (size_t i = 0; i < keys->row_count; i++) ranks[order[i]] = (uint32_t)i;
        if (chs_type_is_nullable(column->type)) ranks[0] = UINT32_MAX;
    } else {
        free(ranks);
        ranks = NULL;
    }
    free(order);
    return ranks;
}

static bool add_keys(sorter *state, const chs_column *column) {
    const chs_type *type = column->type;
    sort_key *key = &state->keys[state->key_count++];
    *key = (sort_key){KEY_INTEGER, column, NULL};
    if (type->id == CHS_TYPE_NULLABLE) {
        key->kind = KEY_NULL_FLAG;
        return add_keys(state, column->children);
    }
    if (type->id == CHS_TYPE_LOW_CARDINALITY) {
        key->kind = KEY_RANK;
        key->ranks = rank_dictionary(column);
        return key->ranks != NULL;
    }
    bool is_ipv6 = type->id == CHS_TYPE_IP && type->width > DIGIT_SIZE;
    if (type->id == CHS_TYPE_STRING || type->id == CHS_TYPE_FIXED_STRING || is_ipv6)
        key->kind = KEY_TEXT;
    return true;
}

bool chs_sort_rows(const chs_column *const *columns, size_t column_count, size_t row_count,
                   uint32_t *row_indexes) {
    if (row_count == 0) return true;
    size_t entries_size = 2 * row_count * sizeof(uint64_t); /* with the scratch space */
    uint64_t *entries = chs_resize_pages(NULL, 0, entries_size);
    if (entries == NULL) return false;
    sorter state = {.keys = calloc(2 * column_count + 1, sizeof *state.keys),
                    .scratch = entries + row_count};
    bool is_allocated = state.keys != NULL;
    for (size_t i = 0; is_allocated && i < column_count; i++)
        is_allocated = add_keys(&state, columns[i]);
    if (is_allocated) {
        for (size_t row = 0; row < row_count; row++) entries[row] = row;
        sort_entries(&state, entries, row_count, (digit_position){0, 0});
        for (size_t i = 0; i < row_count; i++) row_indexes[i] = (uint32_t)entries[i];
    }
    for (size_t i = 0; i < state.key_count; i++) free(state.keys[i].ranks);
    free(state.keys);
    chs_free_pages(entries, entries_size);
    return is_allocated;
}
