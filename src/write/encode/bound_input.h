/*
 * An input together with its binding. Appends the input's rows to one target at a time, and applies
 * the changelog rules.
 */
#pragma once

#include "format/native/append.h"
#include "write/encode/binding.h"

typedef struct chs_bound_input {
    chs_binding binding;
    chs_input_fields fields;
    const uint8_t *changes; /* as in chs_encoder_input */
    uint64_t first_version;
    chs_append_context context;
} chs_bound_input;

static inline bool chs_bound_input_is_delete(const chs_bound_input *input, size_t row) {
    return input->changes != NULL &&
           (input->changes[row] == CHSINK_DELETE || input->changes[row] == CHSINK_UPDATE_BEFORE);
}

/* Whether the encoder, and not the input, supplies the target's value in `row`. */
bool chs_bound_input_is_generated(const chs_bound_input *input, const chs_binding_target *target,
                                  size_t row);
/* That value: a version, a delete flag, or a sign before it is negated. */
chsink_value chs_bound_input_generate_value(const chs_bound_input *input,
                                            const chs_binding_target *target, size_t row);

/* Counts the rows from `first_row`, up to `row_count`, that are all deletes or all not deletes. */
size_t chs_bound_input_count_similar_changes(const chs_bound_input *input, size_t first_row,
                                             size_t row_count);

/* Whether `row` must go into a block without the target's columns. */
bool chs_bound_input_is_omitted(const chs_bound_input *input, const chs_binding_target *target,
                                size_t row);

/* Whether `row` has fields, but none with a column. It would be stored with only DEFAULT values. */
bool chs_bound_input_has_only_ignored_fields(const chs_bound_input *input, size_t row);

/*
 * Counts the rows from `first_row`, up to `row_count`, before the first that has only ignored
 * fields.
 */
size_t chs_bound_input_count_matching_rows(const chs_bound_input *input, size_t first_row,
                                           size_t row_count);

/* Appends rows to `column`: the target's column, or for a Nested a temporary one of its type. */
bool chs_bound_input_append_rows(chs_bound_input *input, const chs_binding_target *target,
                                 chs_column *column, size_t first_row, size_t row_count);

/*
 * The target's value as it will be stored, valid until the next call. Returns false when out of
 * memory.
 */
bool chs_bound_input_get_normalized_value(chs_bound_input *input, const chs_binding_target *target,
                                          size_t row, chsink_value *value);

/* As chs_encoder_get_row. */
chsink_status chs_bound_input_get_row(chs_bound_input *input, size_t row, chsink_value *values,
                                      chsink_error *error);
