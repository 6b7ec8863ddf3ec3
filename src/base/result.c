#include "base/result.h"

#include <stdlib.h>

#include "base/backslash.h"
#include "base/vector.h"

typedef struct cell_span {
    size_t offset;
    size_t size; /* SIZE_MAX for SQL NULL */
} cell_span;

struct chsink_result {
    size_t column_count;
    chs_buffer text; /* the cells' bytes, each followed by a NUL */
    CHS_VECTOR(cell_span) cells;
};

chsink_result *chs_result_new(size_t column_count) {
    chsink_result *result = calloc(1, sizeof *result);
    if (result != NULL) result->column_count = column_count;
    return result;
}

void chsink_result_free(chsink_result *result) {
    if (result == NULL) return;
    chs_buffer_free(&result->text);
    chs_vector_free(&result->cells);
    free(result);
}

static void finish_cell(chsink_result *result, size_t offset, bool is_null) {
    cell_span span = {offset, is_null ? SIZE_MAX : result->text.size - offset};
    chs_buffer_append_byte(&result->text, 0);
    chs_vector_push(&result->cells, span);
}

void chs_result_add_cell(chsink_result *result, chsink_bytes cell) {
    size_t offset = result->text.size;
    if (cell.data != NULL) chs_buffer_append(&result->text, cell.data, cell.size);
    finish_cell(result, offset, cell.data == NULL);
}

void chs_result_add_string(chsink_result *result, const char *text) {
    chs_result_add_cell(result, chs_string_to_bytes(text));
}

void chs_result_add_cells(chsink_result *result, const chsink_result *source, size_t row,
                          size_t first_column) {
    for (size_t column = first_column; column < source->column_count; column++)
        chs_result_add_cell(result, chsink_result_cell(source, row, column));
}

chsink_status chs_result_get_status(const chsink_result *result, chsink_error *error) {
    CHS_TRY(chs_buffer_get_status(&result->text, error));
    return chs_vector_get_status(&result->cells, error);
}

/* Passes `built` to the caller, or frees it if one of its allocations failed. */
static chsink_status finish_result(chsink_result *built, chsink_result **result,
                                   chsink_error *error) {
    chsink_status status = chs_result_get_status(built, error);
    if (status != CHSINK_OK) chsink_result_free(built);
    *result = status == CHSINK_OK ? built : NULL;
    return status;
}

chsink_status chs_result_slice(const chsink_result *source, size_t first_row, size_t end_row,
                               size_t first_column, chsink_result **result, chsink_error *error) {
    chsink_result *slice = chs_result_new(source->column_count - first_column);
    if (slice == NULL) return chs_fail_no_memory(error);
    for (size_t row = first_row; row < end_row; row++)
        chs_result_add_cells(slice, source, row, first_column);
    return finish_result(slice, result, error);
}

chsink_status chs_result_parse_tsv(chsink_bytes tsv, chsink_result **result, chsink_error *error) {
    chsink_result *parsed = chs_result_new(0);
    if (parsed == NULL) return chs_fail_no_memory(error);
    const uint8_t *text = tsv.data;
    size_t offset = 0;
    bool is_null = false;
    for (size_t i = 0; i < tsv.size; i++) {
        if (text[i] == '\t' || text[i] == '\n') {
            finish_cell(parsed, offset, is_null);
            offset = parsed->text.size;
            is_null = false;
            if (text[i] == '\n' && parsed->column_count == 0)
                parsed->column_count = chs_vector_get_count(&parsed->cells);
        } else if (text[i] == '\\' && i + 1 < tsv.size) {
            is_null = text[++i] == 'N';
            chs_buffer_append_byte(&parsed->text, chs_decode_escape_letter(text[i]));
        } else {
            chs_buffer_append_byte(&parsed->text, text[i]);
        }
    }
    return finish_result(parsed, result, error);
}

size_t chsink_result_rows(const chsink_result *result) {
    return result->column_count == 0 ? 0
                                     : chs_vector_get_count(&result->cells) / result->column_count;
}

size_t chsink_result_columns(const chsink_result *result) { return result->column_count; }

chsink_bytes chsink_result_cell(const chsink_result *result, size_t row, size_t column) {
    if (row >= chsink_result_rows(result) || column >= result->column_count)
        return (chsink_bytes){0};
    cell_span span = result->cells.items[row * result->column_count + column];
    if (span.size == SIZE_MAX) return (chsink_bytes){0};
    return (chsink_bytes){result->text.data + span.offset, span.size};
}

const char *chs_result_get_string(const chsink_result *result, size_t row, size_t column) {
    const char *text = chsink_result_cell(result, row, column).data;
    return text != NULL ? text : "";
}

int64_t chs_result_get_int(const chsink_result *result, size_t row, size_t column) {
    return strtoll(chs_result_get_string(result, row, column), NULL, 10);
}

bool chs_result_equals(const chsink_result *a, const chsink_result *b) {
    return a->text.size == b->text.size &&
           (a->text.size == 0 || memcmp(a->text.data, b->text.data, a->text.size) == 0);
}
