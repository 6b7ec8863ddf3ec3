/*
 * Looks up many keys with IN lists. Each key becomes the cells that its columns would store, and a
 * returned row is matched to its keys by those cells.
 */
#include <stdlib.h>

#include "base/vector.h"
#include "read/export/batch_builder.h"
#include "read/source/cell_literal.h"
#include "read/source/cell_search.h"
#include "read/source/scan_key.h"

/* Below the server's default max_query_size and max_ast_elements, with room for the rest. */
enum { MAX_QUERY_BYTES = 240 * 1024, MAX_LITERALS_WITH_CALLS = 3000 };

typedef struct lookup_key {
    chsink_bytes cells; /* length-prefixed */
    int32_t index;      /* in the caller's array */
} lookup_key;

typedef struct lookup {
    chsink_source *source;
    size_t field_count;
    const chs_source_field **fields;
    size_t *column_indexes; /* of `fields` in the response */
    chs_string_list select_list;
    CHS_VECTOR(lookup_key) keys; /* sorted by their cells */

    chs_field batch_field;
    chs_batch_builder *builder;
    chs_column *columns; /* shallow copies of a block's, and then one for the key index */
    chs_arena arena;
    chs_buffer cells;
    chs_buffer scratch;
} lookup;

static const chs_type INDEX_TYPE = {CHS_TYPE_INT, "Int32", .width = 4, .is_signed = true};

static int compare_cells(chsink_bytes a, chsink_bytes b) {
    if (a.size != b.size) return a.size < b.size ? -1 : 1;
    return memcmp(a.data, b.data, a.size);
}

static int compare_keys(const void *a, const void *b) {
    return compare_cells(((const lookup_key *)a)->cells, ((const lookup_key *)b)->cells);
}

/* Adds each combination of cells for the values from `field_index` on, after those in `cells`. */
static chsink_status add_key(lookup *self, const chsink_value *values, size_t field_index,
                             int32_t key_index, chsink_error *error) {
    CHS_TRY(chs_buffer_get_status(&self->cells, error));
    size_t prefix_size = self->cells.size;
    if (field_index == self->field_count) {
        const char *cells = chs_arena_copy_string(&self->arena, chs_buffer_get_bytes(&self->cells));
        if (cells == NULL) return chs_fail_no_memory(error);
        chs_vector_push(&self->keys, (lookup_key){{cells, prefix_size}, key_index});
        return chs_vector_get_status(&self->keys, error);
    }
    const chs_field *field = &self->fields[field_index]->field;
    const chsink_value *value = &values[field_index];
    for (size_t i = 0; i < CHS_MAX_CELL_CANDIDATES && !chs_kind_is_absent(value->kind); i++) {
        chs_cell_position position = chs_find_cell(field, value, i, &self->scratch);
        CHS_TRY(chs_buffer_get_status(&self->scratch, error));
        if (position == CHS_NOT_COMPARABLE)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "Cannot look up %s in the column %.200s of type %.200s. A key must be "
                            "a scalar, in a type that holds the column's values exactly.",
                            chs_kind_get_name(value->kind), field->column_name, field->type->name);
        if (position != CHS_AT_CELL) continue;
        self->cells.size = prefix_size;
        chs_write_string(&self->cells, chs_buffer_get_bytes(&self->scratch));
        CHS_TRY(add_key(self, values, field_index + 1, key_index, error));
    }
    return CHSINK_OK;
}

static chsink_status add_keys(lookup *self, const chs_arrow_view *keys, chsink_error *error) {
    chsink_value *values = chs_arena_alloc(&self->arena, self->field_count, sizeof *values);
    if (values == NULL) return chs_fail_no_memory(error);
    for (size_t row = 0; row < keys->length; row++) {
        if (!chs_arrow_is_present(keys, row)) continue;
        for (size_t i = 0; i < self->field_count; i++)
            if (!chs_arrow_get_value(&keys->children[i], row, &self->arena, &values[i]))
                return chs_fail_no_memory(error);
        self->cells.size = 0;
        CHS_TRY(add_key(self, values, 0, (int32_t)row, error));
    }
    size_t count = chs_vector_get_count(&self->keys);
    if (count > 1) qsort(self->keys.items, count, sizeof *self->keys.items, compare_keys);
    return CHSINK_OK;
}

static chsink_status bind_key_fields(lookup *self, const size_t *field_indexes,
                                     chsink_error *error) {
    const chsink_source *source = self->source;
    size_t count = self->field_count;
    self->fields = (const chs_source_field **)chs_arena_alloc(&self->arena, count, sizeof(void *));
    self->column_indexes = chs_arena_alloc(&self->arena, count, sizeof *self->column_indexes);
    if (self->fields == NULL || self->column_indexes == NULL) return chs_fail_no_memory(error);
    chs_string_list_add_all(&self->select_list, &source->select_list);
    for (size_t i = 0; i < count; i++) {
        size_t index = field_indexes[i];
        if (index >= source->field_count || source->fields[index].expression == NULL)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "key_field_indexes[%zu] is %zu, which is no readable field of %s.", i,
                            index, chs_schema_get_table_name(source->relation.schema));
        self->fields[i] = &source->fields[index];
        self->column_indexes[i] =
            chs_add_select_expression(&self->select_list, self->fields[i]->expression);
    }
    return chs_string_list_get_status(&self->select_list, error);
}

static chsink_status create_builder(lookup *self, chsink_error *error) {
    const chs_field *projection = &self->source->batch_field;
    size_t count = projection->child_count;
    size_t column_count = chs_string_list_get_count(&self->select_list);
    chs_field *fields = chs_arena_alloc(&self->arena, count + 1, sizeof *fields);
    self->columns = chs_arena_alloc(&self->arena, column_count + 1, sizeof *self->columns);
    if (fields == NULL || self->columns == NULL) return chs_fail_no_memory(error);
    memcpy(fields, projection->children, count * sizeof *fields);
    CHS_TRY(chs_field_init(&fields[count], "key_index", &INDEX_TYPE, NULL, &self->arena, error));
    fields[count].source_index = column_count;
    self->batch_field = chs_make_batch_field(fields, count + 1);
    self->builder = chs_batch_builder_new(&self->batch_field);
    return self->builder != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

static size_t get_max_keys_per_query(const lookup *self) {
    size_t max_count = (size_t)self->source->runtime->config->lookup_batch_size;
    size_t call_count = 0;
    for (size_t i = 0; i < self->field_count; i++)
        call_count += !chs_has_plain_literals(self->fields[i]->field.type);
    if (call_count == 0) return max_count;
    /* One call makes the server parse every literal of the list as a separate expression. */
    size_t max_count_with_calls = MAX_LITERALS_WITH_CALLS / self->field_count + 1;
    return max_count < max_count_with_calls ? max_count : max_count_with_calls;
}

static void append_key_literal(const lookup *self, const lookup_key *key, chs_buffer *sql) {
    chs_reader cells = chs_make_reader(key->cells);
    for (size_t i = 0; i < self->field_count; i++) {
        if (self->field_count > 1) chs_buffer_append_byte(sql, i == 0 ? '(' : ',');
        chs_append_cell_literal(self->fields[i]->field.type, chs_read_string(&cells), sql);
    }
    if (self->field_count > 1) chs_buffer_append_byte(sql, ')');
}

/* Writes the query for as many keys from `start` on as fit, and returns the end of those. */
static size_t append_query(const lookup *self, size_t start, chs_buffer *sql) {
    chs_source_append_select(self->source, &self->select_list, true, sql);
    for (size_t i = 0; i < self->field_count; i++)
        chs_buffer_printf(sql, "%s%s", i == 0 ? " AND (" : ",", self->fields[i]->comparand);
    chs_buffer_append_string(sql, ") IN (");
    const lookup_key *keys = self->keys.items;
    size_t remaining_count = get_max_keys_per_query(self);
    size_t end = start;
    for (; end < chs_vector_get_count(&self->keys); end++) {
        if (end > start && compare_keys(&keys[end - 1], &keys[end]) == 0) continue;
        size_t old_size = sql->size;
        if (end > start) chs_buffer_append_byte(sql, ',');
        append_key_literal(self, &keys[end], sql);
        if (end > start && (--remaining_count == 0 || sql->size > MAX_QUERY_BYTES)) {
            sql->size = old_size;
            break;
        }
    }
    chs_buffer_append_byte(sql, ')');
    return end;
}

/* Returns the first key from `start` up to `end` whose cells are not less than `cells`. */
static size_t find_first_key(const lookup *self, size_t start, size_t end, chsink_bytes cells) {
    while (start < end) {
        size_t middle = start + (end - start) / 2;
        if (compare_cells(self->keys.items[middle].cells, cells) < 0)
            start = middle + 1;
        else
            end = middle;
    }
    return start;
}

static chsink_status match_block(lookup *self, const chs_decoded_block *block, size_t start,
                                 size_t end, chsink_error *error) {
    chs_buffer *indexes = &self->scratch;
    chs_buffer_clear(indexes);
    if (!chs_buffer_reserve(indexes, block->row_count * sizeof(int32_t)))
        return chs_fail_no_memory(error);
    memcpy(self->columns, block->columns, block->column_count * sizeof *self->columns);
    self->columns[block->column_count] = (chs_column){&INDEX_TYPE, .data = *indexes};
    for (size_t row = 0; row < block->row_count; row++) {
        chs_buffer_clear(&self->cells);
        chsink_bytes cell;
        for (size_t i = 0; i < self->field_count; i++)
            if (chs_get_scalar_cell(&block->columns[self->column_indexes[i]], row, &cell))
                chs_write_string(&self->cells, cell);
        CHS_TRY(chs_buffer_get_status(&self->cells, error));
        chsink_bytes cells = chs_buffer_get_bytes(&self->cells);
        for (size_t i = find_first_key(self, start, end, cells);
             i < end && compare_cells(self->keys.items[i].cells, cells) == 0; i++) {
            memcpy(indexes->data + row * sizeof(int32_t), &self->keys.items[i].index,
                   sizeof(int32_t));
            CHS_TRY(chs_batch_builder_append(self->builder, self->columns, row, 1, error));
        }
    }
    return CHSINK_OK;
}

/* Looks up the keys from `*next_index` on that fit one query, and advances it. */
static chsink_status run_query(lookup *self, size_t *next_index, chs_result_stream *stream,
                               chsink_error *error) {
    chsink_source *source = self->source;
    size_t start = *next_index;
    chs_buffer_clear(&self->scratch);
    *next_index = append_query(self, start, &self->scratch);
    CHS_TRY(chs_source_run_query(source, source->session, &self->scratch, CHS_LOOKS_UP_KEYS, stream,
                                 error));
    CHS_TRY(chs_source_check_block(source, stream->block,
                                   chs_string_list_get_count(&self->select_list), error));
    for (size_t i = 0; i < self->field_count; i++)
        CHS_TRY(chs_source_check_column(stream->block, self->column_indexes[i],
                                        self->fields[i]->field.type, error));
    while (stream->block->row_count > 0) {
        CHS_TRY(match_block(self, stream->block, start, *next_index, error));
        CHS_TRY(chs_source_read_block(source, stream, error));
    }
    return CHSINK_OK;
}

static chsink_status attempt_lookup(chs_session *session, void *context, chsink_error *error) {
    (void)session;
    lookup *self = context;
    chs_batch_builder_clear(self->builder);
    for (size_t index = 0; index < chs_vector_get_count(&self->keys);) {
        chs_result_stream stream = {0};
        chsink_status status = run_query(self, &index, &stream, error);
        chs_result_stream_close(&stream);
        CHS_TRY(status);
    }
    return CHSINK_OK;
}

static chsink_status run_lookup(lookup *self, const size_t *field_indexes,
                                const struct ArrowSchema *key_schema, const struct ArrowArray *keys,
                                chsink_error *error) {
    chs_arrow_view view;
    CHS_TRY(chs_arrow_import(key_schema, keys, &self->arena, &self->scratch, &view, error));
    if (view.child_count == 0 || view.child_count > CHS_MAX_NESTING_DEPTH ||
        view.length > INT32_MAX)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "A lookup needs 1 to %d key fields and fewer than 2^31 keys, but has %zu "
                        "and %zu.",
                        CHS_MAX_NESTING_DEPTH, view.child_count, view.length);
    self->field_count = view.child_count;
    CHS_TRY(bind_key_fields(self, field_indexes, error));
    CHS_TRY(add_keys(self, &view, error));
    CHS_TRY(create_builder(self, error));
    chs_retry_limit limit = {self->source->runtime->config->lookup_max_retries,
                             "lookup.max-retries"};
    return chs_session_retry_with_limit(self->source->session, "The lookup", limit, attempt_lookup,
                                        self, error);
}

chsink_status chsink_source_look_up_keys(chsink_source *source, const size_t *key_field_indexes,
                                         const struct ArrowSchema *key_schema,
                                         const struct ArrowArray *keys, struct ArrowArray *rows,
                                         chsink_error *error) {
    *rows = (struct ArrowArray){0};
    lookup self = {.source = source};
    chsink_status status = run_lookup(&self, key_field_indexes, key_schema, keys, error);
    if (status == CHSINK_OK) status = chs_batch_builder_finish(self.builder, rows, error);
    chs_runtime_dispatch_events(source->runtime);
    chs_batch_builder_free(self.builder);
    chs_string_list_free(&self.select_list);
    chs_vector_free(&self.keys);
    chs_arena_free(&self.arena);
    chs_buffer_free(&self.cells);
    chs_buffer_free(&self.scratch);
    return status;
}
