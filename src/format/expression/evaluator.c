/* Evaluates an expression tree, one node at a time over a chunk of rows that fits in the cache. */

#include <stdlib.h>
#include <xxhash.h>

#include "format/expression/hashes.h"
#include "format/expression/node.h"
#include "format/native/mutable_block.h"
#include "format/native/row_access.h"

enum { CHUNK_ROWS = 128 };

/* One use of a column. Strings have variable sizes, so it reads them in order. */
typedef struct column_cursor {
    bool is_bound;
    bool has_other_type;
    const chs_column *cells;    /* without wrappers; NULL if the block has no usable column */
    const uint8_t *null_flags;  /* of a Nullable */
    const uint8_t *key_indexes; /* of a LowCardinality, as uint32_t */
    bool has_null_key;
    chs_reader strings;
    size_t next_row; /* of `strings` */
} column_cursor;

typedef struct evaluation {
    const chs_key_expression *key;
    chs_block *block;
    size_t first_row; /* of the chunk */
    size_t row_count;
    column_cursor *cursors;
    chs_arena text_arena; /* the results of toString in this chunk */
    chs_buffer text;
    const char *inexact_source;
    bool is_out_of_memory;
} evaluation;

static void evaluate_numbers(evaluation *state, const chs_node *node, uint64_t *values);
static void evaluate_bytes(evaluation *state, const chs_node *node, chsink_bytes *values);

static void bind_cursor(evaluation *state, const chs_node *node, column_cursor *cursor) {
    cursor->is_bound = true;
    chs_column *column = NULL;
    for (size_t i = 0; column == NULL && i < chs_block_get_column_count(state->block); i++)
        if (strcmp(chs_block_get_schema_column(state->block, i)->name, node->name) == 0)
            column = &chs_block_get_columns(state->block)[i];
    if (column == NULL) return;
    chs_node_type type = chs_get_node_type(column->type);
    cursor->has_other_type = type.id != node->type.id || type.width != node->type.width ||
                             type.is_signed != node->type.is_signed ||
                             type.scale != node->type.scale;
    if (cursor->has_other_type) return;
    bool is_wrapped = column->type != chs_type_unwrap(column->type);
    chs_column *cells = is_wrapped ? column->children : column;
    size_t end_row = state->first_row + state->row_count;
    if (column->type->id == CHS_TYPE_LOW_CARDINALITY) {
        cursor->key_indexes = column->data.data;
        cursor->has_null_key = chs_type_is_nullable(column->type);
        state->is_out_of_memory |= !chs_column_build_row_index(cells);
    } else if (is_wrapped) {
        cursor->null_flags = column->data.data;
    }
    /* A push that failed to allocate leaves a column short. */
    state->is_out_of_memory |=
        column->data.has_failed || cells->data.has_failed || column->row_count < end_row;
    if (state->is_out_of_memory) return;
    cursor->cells = cells;
    cursor->strings = chs_make_reader(chs_buffer_get_bytes(&cells->data));
}

static column_cursor *get_cursor(evaluation *state, const chs_node *node) {
    column_cursor *cursor = &state->cursors[node->cursor_index];
    if (!cursor->is_bound) bind_cursor(state, node, cursor);
    return cursor;
}

static inline size_t get_cell_index(const column_cursor *cursor, size_t row) {
    uint32_t key_index = 0;
    if (cursor->key_indexes == NULL) return row;
    memcpy(&key_index, cursor->key_indexes + row * sizeof key_index, sizeof key_index);
    return key_index;
}

static bool is_absent(const column_cursor *cursor, size_t row) {
    return cursor->cells == NULL || (cursor->null_flags != NULL && cursor->null_flags[row] != 0) ||
           (cursor->has_null_key && get_cell_index(cursor, row) == 0);
}

/* The expression for the chunk's rows that have no value in the block; NULL if there are none. */
static const chs_node *find_replacement(evaluation *state, const chs_node *node,
                                        const column_cursor *cursor) {
    bool can_be_absent =
        cursor->cells == NULL || cursor->null_flags != NULL || cursor->has_null_key;
    bool has_absent_row = false;
    for (size_t i = 0; can_be_absent && i < state->row_count; i++)
        has_absent_row |= is_absent(cursor, state->first_row + i);
    if (!has_absent_row) return NULL;
    const chs_node *replacement =
        cursor->cells == NULL ? node->omitted_replacement : node->null_replacement;
    if (replacement != NULL && !cursor->has_other_type &&
        (replacement->kind == CHS_NODE_CONSTANT || !state->key->has_unverified_defaults))
        return replacement;
    state->inexact_source = node->name;
    return node->zero;
}

static inline void load_cells(const evaluation *state, const column_cursor *cursor, size_t width,
                              uint64_t *restrict values) {
    const uint8_t *cells = cursor->cells->data.data;
    const column_cursor source = *cursor;
    for (size_t i = 0, row = state->first_row, count = state->row_count; i < count; i++) {
        uint64_t value = 0;
        memcpy(&value, cells + get_cell_index(&source, row + i) * width, width);
        values[i] = value;
    }
}

static void read_number_column(evaluation *state, const chs_node *node, uint64_t *values) {
    const column_cursor *cursor = get_cursor(state, node);
    chs_node_type type = node->type;
    if (cursor->cells != NULL) {
        /* A constant width makes each copy one load. */
        if (type.width == 1) load_cells(state, cursor, 1, values);
        if (type.width == 2) load_cells(state, cursor, 2, values);
        if (type.width == 4) load_cells(state, cursor, 4, values);
        if (type.width == 8) load_cells(state, cursor, 8, values);
    }
    const chs_node *replacement = find_replacement(state, node, cursor);
    if (replacement != NULL) {
        uint64_t replacements[CHUNK_ROWS] = {0};
        evaluate_numbers(state, replacement, replacements);
        for (size_t i = 0; i < state->row_count; i++)
            if (is_absent(cursor, state->first_row + i)) values[i] = replacements[i];
    }
    if (type.width < sizeof(uint64_t) && (type.is_signed || replacement != NULL))
        for (size_t i = 0; i < state->row_count; i++) values[i] = chs_wrap_to_type(values[i], type);
}

static void read_bytes_column(evaluation *state, const chs_node *node, chsink_bytes *values) {
    column_cursor *cursor = get_cursor(state, node);
    if (cursor->cells != NULL && cursor->key_indexes == NULL && chs_node_is_string(node)) {
        for (; cursor->next_row < state->first_row; cursor->next_row++)
            (void)chs_read_string(&cursor->strings);
        for (size_t i = 0; i < state->row_count; i++) values[i] = chs_read_string(&cursor->strings);
        cursor->next_row += state->row_count;
    } else if (cursor->cells != NULL) {
        for (size_t i = 0; i < state->row_count; i++)
            values[i] =
                chs_column_get_cell(cursor->cells, get_cell_index(cursor, state->first_row + i));
    }
    const chs_node *replacement = find_replacement(state, node, cursor);
    if (replacement == NULL) return;
    chsink_bytes replacements[CHUNK_ROWS] = {0};
    evaluate_bytes(state, replacement, replacements);
    for (size_t i = 0; i < state->row_count; i++)
        if (is_absent(cursor, state->first_row + i)) values[i] = replacements[i];
}

/* Moves `state->text` to the arena. */
static chsink_bytes take_text(evaluation *state) {
    chsink_bytes text = chs_buffer_get_bytes(&state->text);
    text.data = state->text.has_failed ? NULL : chs_arena_copy_string(&state->text_arena, text);
    state->is_out_of_memory |= text.data == NULL;
    chs_buffer_clear(&state->text);
    return text.data != NULL ? text : (chsink_bytes){"", 0};
}

static void format_values(evaluation *state, const chs_node *argument, chsink_bytes *values) {
    if (argument->type.id == CHS_TYPE_UUID) {
        evaluate_bytes(state, argument, values);
        for (size_t i = 0; i < state->row_count; i++) {
            uint64_t halves[2];
            memcpy(halves, values[i].data, sizeof halves);
            uint64_t big_endian[] = {__builtin_bswap64(halves[0]), __builtin_bswap64(halves[1])};
            chs_format_value(
                &state->text,
                &(chsink_value){CHSINK_UUID, .as.bytes = {big_endian, sizeof big_endian}});
            values[i] = take_text(state);
        }
        return;
    }
    uint64_t numbers[CHUNK_ROWS] = {0};
    evaluate_numbers(state, argument, numbers);
    for (size_t i = 0; i < state->row_count; i++) {
        chs_format_value(&state->text,
                         &(chsink_value){argument->type.is_signed ? CHSINK_INT : CHSINK_UINT,
                                         .as.uint64 = numbers[i]});
        values[i] = take_text(state);
    }
}

static void evaluate_bytes(evaluation *state, const chs_node *node, chsink_bytes *values) {
    if (node->kind == CHS_NODE_COLUMN)
        read_bytes_column(state, node, values);
    else if (node->kind == CHS_NODE_TO_STRING)
        format_values(state, node->arguments[0], values);
    else
        for (size_t i = 0; i < state->row_count; i++) values[i] = node->bytes;
}

static void hash_argument(evaluation *state, const chs_hash_function *function,
                          const chs_node *argument, uint64_t *hashes) {
    size_t count = state->row_count;
    if (!chs_node_is_number(argument)) {
        chsink_bytes values[CHUNK_ROWS] = {0};
        evaluate_bytes(state, argument, values);
        for (size_t i = 0; i < count; i++)
            hashes[i] = function->hash_bytes(values[i].data, values[i].size);
        return;
    }
    evaluate_numbers(state, argument, hashes);
    chs_node_type type = argument->type;
    bool is_stored_as_decimal =
        type.id == CHS_TYPE_DECIMAL || (type.width == sizeof(int64_t) &&
                                        (type.id == CHS_TYPE_DATETIME || type.id == CHS_TYPE_TIME));
    if (function->uses_int_hash && !is_stored_as_decimal) {
        type.is_signed = false;
        for (size_t i = 0; i < count; i++)
            hashes[i] = chs_compute_int_hash_64(chs_wrap_to_type(hashes[i], type));
    } else {
        for (size_t i = 0; i < count; i++)
            hashes[i] = function->hash_bytes((const uint8_t *)&hashes[i], type.width);
    }
}

static void evaluate_hash(evaluation *state, const chs_node *node, uint64_t *values) {
    hash_argument(state, node->hash, node->arguments[0], values);
    for (size_t index = 1; index < node->argument_count; index++) {
        uint64_t hashes[CHUNK_ROWS] = {0};
        hash_argument(state, node->hash, node->arguments[index], hashes);
        for (size_t i = 0; i < state->row_count; i++)
            values[i] = node->hash->combine(values[i], hashes[i]);
    }
    for (size_t i = 0; node->type.is_signed && i < state->row_count; i++)
        values[i] = chs_wrap_to_type(values[i], node->type);
}

static void evaluate_operator(evaluation *state, const chs_node *node, uint64_t *values) {
    uint64_t right[CHUNK_ROWS] = {0};
    evaluate_numbers(state, node->arguments[0], values);
    evaluate_numbers(state, node->arguments[1], right);
    for (size_t i = 0; i < state->row_count; i++) {
        uint64_t result = node->number == '+'   ? values[i] + right[i]
                          : node->number == '-' ? values[i] - right[i]
                                                : values[i] * right[i];
        values[i] = chs_wrap_to_type(result, node->type);
    }
}

static void evaluate_numbers(evaluation *state, const chs_node *node, uint64_t *values) {
    switch (node->kind) {
    case CHS_NODE_COLUMN: read_number_column(state, node, values); break;
    case CHS_NODE_HASH: evaluate_hash(state, node, values); break;
    case CHS_NODE_OPERATOR: evaluate_operator(state, node, values); break;
    case CHS_NODE_TRANSFORM:
        evaluate_numbers(state, node->arguments[0], values);
        if (!node->transform(node, values, state->row_count)) state->inexact_source = node->name;
        break;
    default:
        for (size_t i = 0; i < state->row_count; i++) values[i] = node->number;
    }
}

static uint64_t hash_id_bytes(const uint8_t *data, size_t size) { return XXH3_64bits(data, size); }

static void evaluate_ids(evaluation *state, uint64_t *ids) {
    static const chs_hash_function id_hash = {.hash_bytes = hash_id_bytes, .uses_int_hash = true};
    memset(ids, 0, state->row_count * sizeof *ids);
    for (size_t index = 0; index < chs_vector_get_count(&state->key->items); index++) {
        const chs_node *node = state->key->items.items[index].node;
        if (node == NULL) continue;
        uint64_t hashes[CHUNK_ROWS] = {0};
        hash_argument(state, &id_hash, node, hashes);
        for (size_t i = 0; i < state->row_count; i++)
            ids[i] = ids[i] * 0x9e3779b97f4a7c15U + hashes[i];
    }
}

chsink_status chs_evaluate_node(const chs_key_expression *key, const chs_node *node,
                                chs_row_range rows, uint64_t *values, const char **inexact_source,
                                chsink_error *error) {
    evaluation state = {.key = key, .block = rows.block};
    state.cursors = calloc(chs_vector_get_count(&key->columns) + 1, sizeof *state.cursors);
    state.is_out_of_memory = state.cursors == NULL;
    for (size_t offset = 0; !state.is_out_of_memory && offset < rows.row_count;
         offset += CHUNK_ROWS) {
        state.first_row = rows.first_row + offset;
        state.row_count =
            rows.row_count - offset < CHUNK_ROWS ? rows.row_count - offset : CHUNK_ROWS;
        if (node != NULL)
            evaluate_numbers(&state, node, values + offset);
        else
            evaluate_ids(&state, values + offset);
        chs_arena_clear(&state.text_arena);
    }
    free(state.cursors);
    chs_arena_free(&state.text_arena);
    chs_buffer_free(&state.text);
    *inexact_source = state.inexact_source;
    return state.is_out_of_memory ? chs_fail_no_memory(error) : CHSINK_OK;
}

chsink_status chs_key_expression_evaluate(const chs_key_expression *key, size_t item_index,
                                          chs_row_range rows, uint64_t *values,
                                          const char **inexact_source, chsink_error *error) {
    return chs_evaluate_node(key, key->items.items[item_index].node, rows, values, inexact_source,
                             error);
}

chsink_status chs_key_expression_hash_rows(const chs_key_expression *key, chs_row_range rows,
                                           uint64_t *ids, chsink_error *error) {
    const char *inexact_source = NULL;
    return chs_evaluate_node(key, NULL, rows, ids, &inexact_source, error);
}
