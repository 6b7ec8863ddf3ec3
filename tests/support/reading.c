#include "support/reading.h"

#include <stdlib.h>

#include "format/arrow/view.h"
#include "types/values/json.h"

chsink_source *source;

static void close_source(void) {
    chsink_source_close(source);
    source = NULL;
}

int reading_teardown(void **state) {
    close_source();
    arrow_release_all();
    return fixture_teardown(state);
}

arrow *make_schema(const char *fields) {
    if (fields == NULL) return NULL;
    arrow *schema = arrow_new("+s", 0, 0, NULL);
    char *text = arrow_allocate(strlen(fields) + 1, 1);
    memcpy(text, fields, strlen(fields) + 1);
    for (char *field = NULL; (field = strsep(&text, ";")) != NULL && *field != '\0';) {
        char *name = strsep(&field, " ");
        arrow *child = arrow_new(strsep(&field, " "), 0, 0, NULL);
        if (field != NULL) arrow_set_extension(child, field);
        child->schema.flags = strchr(name, '!') != NULL ? 0 : ARROW_FLAG_NULLABLE;
        arrow_add_child(schema, strsep(&name, "!"), child);
    }
    return schema;
}

chsink_status try_open_source(chsink_source_options source_options, const char *const *options) {
    close_source();
    close_sink();
    CHS_TRY(create_sink(options, &fixture.sink));
    return chsink_source_open(fixture.sink, &source_options, &source, &error);
}

void open_source(const char *fields, const char *const *options) {
    const arrow *schema = make_schema(fields);
    assert_ok(try_open_source(
        (chsink_source_options){.schema = schema != NULL ? &schema->schema : NULL}, options));
}

void append_batch_rows(const struct ArrowSchema *schema, struct ArrowArray *batch,
                       chs_buffer *rows) {
    chs_arena arena = {0};
    chs_buffer signature = {0};
    chs_arrow_view view;
    assert_ok(chs_arrow_import(schema, batch, &arena, &signature, &view, &error));
    for (size_t row = 0; row < view.length; row++) {
        chsink_value value;
        assert_true(chs_arrow_get_value(&view, row, &arena, &value));
        value.as.items.names = NULL;
        assert_true(chs_json_write_value(rows, &value));
        chs_buffer_append_byte(rows, '\n');
    }
    chs_buffer_free(&signature);
    chs_arena_free(&arena);
    batch->release(batch);
}

void append_source_rows(struct ArrowArray *batch, chs_buffer *rows) {
    struct ArrowSchema schema;
    assert_ok(chsink_source_get_schema(source, &schema, &error));
    append_batch_rows(&schema, batch, rows);
    schema.release(&schema);
}

chsink_status try_scan(chsink_scan_options options, chs_buffer *rows) {
    chsink_scan *scan = NULL;
    CHS_TRY(chsink_scan_open(source, &options, &scan, &error));
    struct ArrowArray batch;
    chsink_status status = CHSINK_OK;
    while ((status = chsink_scan_read_batch(scan, &batch, NULL, &error)) == CHSINK_OK &&
           batch.release != NULL)
        append_source_rows(&batch, rows);
    chsink_scan_close(scan);
    return status;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *sort_rows(chs_buffer *rows) {
    size_t count = count_lines(rows);
    char **lines = (char **)arrow_allocate(count, sizeof *lines);
    char *cursor = (char *)rows->data;
    for (size_t i = 0; i < count; i++) lines[i] = strsep(&cursor, "\n");
    qsort((void *)lines, count, sizeof *lines, compare_lines);
    char *sorted = cursor = arrow_allocate(rows->size + 1, 1);
    for (size_t i = 0; i < count; i++) {
        cursor = stpcpy(cursor, lines[i]);
        *cursor++ = '\n';
    }
    chs_buffer_free(rows);
    return sorted;
}

const char *scan_all_rows(void) {
    chs_buffer rows = {0};
    assert_ok(try_scan((chsink_scan_options){.is_unordered = true}, &rows));
    return sort_rows(&rows);
}

/* Replaces `split` with its remainder. Returns false at its end. */
static bool read_one_batch(chs_buffer *split, size_t batch_row_count, chs_buffer *rows) {
    chsink_scan *scan = NULL;
    chsink_scan_options options = {chs_buffer_get_bytes(split), batch_row_count, false};
    assert_ok(chsink_scan_open(source, &options, &scan, &error));
    struct ArrowArray batch;
    chsink_bytes remainder;
    assert_ok(chsink_scan_read_batch(scan, &batch, &remainder, &error));
    chs_buffer_clear(split);
    chs_buffer_append(split, remainder.data, remainder.size);
    chsink_scan_close(scan);
    if (batch.release == NULL) return false;
    assert_true(batch.length > 0);
    append_source_rows(&batch, rows);
    return true;
}

const char *scan_with_restarts(size_t parallelism, size_t batch_row_count,
                               void (*between_batches)(void), size_t *split_count) {
    chsink_result *splits = NULL;
    assert_ok(chsink_source_plan_splits(source, parallelism, &splits, &error));
    *split_count = chsink_result_rows(splits);
    chs_buffer rows = {0};
    for (size_t i = 0; i < *split_count; i++) {
        chs_buffer split = {0};
        chsink_bytes planned = chsink_result_cell(splits, i, 0);
        chs_buffer_append(&split, planned.data, planned.size);
        while (read_one_batch(&split, batch_row_count, &rows))
            if (between_batches != NULL) between_batches();
        chs_buffer_free(&split);
    }
    chsink_result_free(splits);
    return sort_rows(&rows);
}
