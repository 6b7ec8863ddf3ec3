/* The row parsers for TSV, TSVRaw and TSKV. */
#include "format/text/parse/keys.h"
#include "types/values/escapes.h"

/* Returns the tab or line end after the field at `cursor`. */
static const uint8_t *find_field_end(const chs_dialect *dialect, const uint8_t *cursor,
                                     const uint8_t *end) {
    uint8_t escape = dialect->format.syntax == CHS_SYNTAX_TSV_RAW ? '\t' : '\\';
    const uint8_t *stop = chs_find_any_padded(cursor, end, '\t', '\n', escape);
    while (stop < end - 2 && *stop == '\\')
        stop = chs_find_any_padded(stop + 2, end, '\t', '\n', escape);
    if (stop < end - 1 && *stop == '\t') return stop;
    return end - 1 - (dialect->allows_cr_line_end && end - 1 > cursor && end[-2] == '\r');
}

/* On success, `*text` points into `buffer`, and is NUL-terminated. */
static bool unescape_field(chs_buffer *buffer, chsink_bytes *text) {
    uint8_t *output = chs_reserve_scratch(buffer, text->size);
    uint8_t *output_end = output != NULL ? chs_unescape_backslashes(*text, output) : NULL;
    if (output_end == NULL) return false;
    *output_end = '\0';
    *text = chs_make_span(output, output_end);
    return true;
}

__attribute__((noinline)) static const uint8_t *push_field_slow_path(chs_row_builder *row_builder,
                                                                     chs_target_column *target,
                                                                     const uint8_t *cursor,
                                                                     const uint8_t *end) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    const uint8_t *stop = find_field_end(dialect, cursor, end);
    chsink_bytes text = chs_make_span(cursor, stop);
    if (target == NULL || target->is_skipped) return stop;
    if (chs_equals_text(text, row_builder->value_parser.settings.null_text.data))
        return chs_row_builder_push_null(row_builder, target) ? stop : NULL;
    /* The strings inside a container literal are unescaped separately. */
    if (!target->is_container && dialect->format.syntax != CHS_SYNTAX_TSV_RAW &&
        !unescape_field(&row_builder->value_parser.field_buffer, &text))
        return chs_row_builder_reject_value(row_builder, target, text);
    return chs_row_builder_push_text(row_builder, target, text, CHS_TEXT_FIELD) ? stop : NULL;
}

static inline const uint8_t *push_field(chs_row_builder *row_builder, chs_target_column *target,
                                        const uint8_t *cursor, const uint8_t *end) {
    const uint8_t *stop = chs_find_any_padded(cursor, end, '\t', '\n', '\\');
    if (target == NULL || target->is_skipped || *stop == '\\' || stop == cursor ||
        stop[-1] == '\r' ||
        *cursor == *(const uint8_t *)row_builder->value_parser.settings.null_text.data)
        return push_field_slow_path(row_builder, target, cursor, end);
    return chs_row_builder_push_text(row_builder, target, chs_make_span(cursor, stop),
                                     CHS_TEXT_FIELD)
               ? stop
               : NULL;
}

bool chs_parse_tsv_row(chs_row_builder *row_builder, const uint8_t *cursor, const uint8_t *end) {
    size_t last_field_number = row_builder->last_field_number;
    for (size_t field_count = 1;; field_count++, cursor++) {
        if ((cursor = push_field(row_builder, row_builder->targets_by_position[field_count - 1],
                                 cursor, end)) == NULL)
            return false;
        if (field_count == last_field_number)
            return *cursor != '\t' || chs_row_builder_accept_long_row(row_builder);
        if (*cursor != '\t') return chs_row_builder_finish_short_row(row_builder, field_count);
    }
}

static const uint8_t *push_tskv_field(chs_row_builder *row_builder, chs_key_pass *pass,
                                      const uint8_t *cursor, const uint8_t *end) {
    const uint8_t *stop = find_field_end(row_builder->value_parser.dialect, cursor, end);
    const uint8_t *equals_sign = cursor;
    while (equals_sign < stop && *equals_sign != '=') equals_sign += 1 + (*equals_sign == '\\');
    if (equals_sign >= stop) {
        bool is_marker = cursor == stop || chs_equals_text(chs_make_span(cursor, stop), "tskv");
        return is_marker ? stop
                         : chs_row_builder_reject_row(row_builder, "A TSKV field has no '='.");
    }
    chsink_bytes key = chs_make_span(cursor, equals_sign);
    if (!unescape_field(&row_builder->value_parser.key_buffer, &key) ||
        strlen(key.data) != key.size)
        return chs_row_builder_reject_row(row_builder, "A TSKV key is malformed.");
    chs_target_column *target = NULL;
    if (!chs_match_key(row_builder, pass, key.data, &target)) return NULL;
    return push_field(row_builder, target, equals_sign + 1, end);
}

static bool push_tskv_fields(chs_row_builder *row_builder, chs_key_pass *pass,
                             const uint8_t *cursor, const uint8_t *end) {
    while ((cursor = push_tskv_field(row_builder, pass, cursor, end)) != NULL && *cursor == '\t')
        cursor++;
    return cursor != NULL;
}

bool chs_parse_tskv_row(chs_row_builder *row_builder, const uint8_t *cursor, const uint8_t *end) {
    chs_key_pass pass = {.phase = CHS_PHASE_EXACT_KEYS};
    return push_tskv_fields(row_builder, &pass, cursor, end) &&
           (!pass.has_inexact_keys ||
            push_tskv_fields(row_builder, &(chs_key_pass){.phase = CHS_PHASE_INEXACT_KEYS}, cursor,
                             end)) &&
           chs_finish_keyed_row(row_builder, &pass);
}
