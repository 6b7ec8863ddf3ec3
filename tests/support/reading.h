/* A source on the fixture's sink, and its rows as text. A row is a JSON array and a line end. */
#pragma once

#include "support/arrow_builder.h"
#include "support/fixture.h"

extern chsink_source *source;

/* Like fixture_teardown, but first closes `source` and frees what the functions below returned. */
int reading_teardown(void **state);
#define READ_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, reading_teardown)

/*
 * Parses fields such as "id l;name u;ts w:16 chsink.instant": a name, a format and optionally an
 * extension. Each is nullable, unless its name ends in '!'. NULL gives NULL.
 */
arrow *make_schema(const char *fields);

/* Both replace `source` and the fixture's sink. */
chsink_status try_open_source(chsink_source_options source_options, const char *const *options);
void open_source(const char *fields, const char *const *options);

/* Appends the rows of `batch`, and releases it. */
void append_batch_rows(const struct ArrowSchema *schema, struct ArrowArray *batch,
                       chs_buffer *rows);
/* The same for a batch of `source`. */
void append_source_rows(struct ArrowArray *batch, chs_buffer *rows);

/* Appends the rows of one scan. */
chsink_status try_scan(chsink_scan_options options, chs_buffer *rows);

/* Returns the sorted lines of `rows`, which it frees. The result is valid until the teardown. */
const char *sort_rows(chs_buffer *rows);
/* The sorted rows of an unordered scan of all of `source`. */
const char *scan_all_rows(void);

/*
 * The sorted rows of all planned splits. Each scan is abandoned after one batch, and continued
 * from its remainder by another. `between_batches` may be NULL.
 */
const char *scan_with_restarts(size_t parallelism, size_t batch_row_count,
                               void (*between_batches)(void), size_t *split_count);
