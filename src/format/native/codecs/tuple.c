/*
 * Codec of Tuple(T1, ..., Tn). Native layout:
 *   prefix   that of each field, in order
 *   fields   for each field, all its rows as one column
 * The empty Tuple() has one placeholder byte for each row. A named field that the input lacks gets
 * its zero value.
 */
#include "format/native/codec.h"
#include "format/native/null_element.h"
#include "types/name_matching.h"

static const char FIELD_COUNT_MISMATCH[] = "Its field count must equal the tuple's.";
static const char UNKNOWN_FIELD[] =
    "It has a field that the tuple lacks. Add it, or set sink.ignore-unknown-columns.";
static const char NO_MATCHING_FIELD[] = "None of its fields matches a field of the tuple.";
static const char AMBIGUOUS_FIELD[] =
    "Its field names are ambiguous. Use the tuple's exact field names, each once.";

/*
 * Sets `*field_index` to the tuple field for the input's member `member_index`, or to a negative
 * value to skip the member. Returns NULL, or the reason why the member is rejected.
 */
static const char *match_field(const chs_type *type, const char *const *names, size_t member_index,
                               const chs_value_rules *rules, ptrdiff_t *field_index) {
    *field_index = names != NULL ? chs_find_tuple_field(type, names[member_index], member_index)
                                 : (ptrdiff_t)member_index;
    if (*field_index == CHS_FIELD_AMBIGUOUS) return AMBIGUOUS_FIELD;
    return *field_index == CHS_FIELD_NOT_FOUND && !rules->should_ignore_unknown_fields
               ? UNKNOWN_FIELD
               : NULL;
}

/*
 * Completes `row_count` rows: appends zeros to the fields that got no value, and adds their size to
 * `*max_row_bytes`.
 */
static bool finish_rows(chs_column *column, size_t row_count, size_t *max_row_bytes,
                        chs_append_context *context) {
    if (column->child_count == 0) return chs_column_append_zeros(column, row_count, context);
    for (size_t i = 0; i < column->child_count; i++) {
        if (column->children[i].row_count > column->row_count) continue;
        if (!chs_column_append_zeros(&column->children[i], row_count, context)) return false;
        *max_row_bytes += context->max_row_bytes;
    }
    column->row_count += row_count;
    return true;
}

static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    const chs_type *type = column->type;
    chsink_value members = *value;
    if (value->kind == CHSINK_MAP) {
        if (type->field_names == NULL || !chs_has_string_keys(value))
            return chs_append_reject_value(context, type, value, NULL);
        if (!chs_append_check_allocation(
                context, chs_convert_map_to_struct(value, &context->arena, &members)))
            return false;
    }
    size_t member_count = members.as.items.count;
    const char *const *names = members.kind == CHSINK_STRUCT ? members.as.items.names : NULL;
    if (value->kind != CHSINK_MAP && !chs_should_match_by_name(type, names, member_count))
        names = NULL;
    if (names == NULL && member_count != type->child_count)
        return chs_append_reject_value(context, type, value, FIELD_COUNT_MISMATCH);
    size_t ignored_count = 0;
    size_t matched_count = 0;
    for (size_t i = 0; i < member_count; i++) {
        if (names != NULL && members.as.items.values[i].kind == CHSINK_DEFAULT) continue;
        ptrdiff_t field_index = 0;
        const char *reason = match_field(type, names, i, &context->rules, &field_index);
        if (field_index >= 0 && column->children[field_index].row_count > column->row_count)
            reason = AMBIGUOUS_FIELD;
        if (reason != NULL) return chs_append_reject_value(context, type, value, reason);
        if (field_index >= 0 && !chs_column_append(&column->children[field_index],
                                                   &members.as.items.values[i], context))
            return chs_explain_null_element(column, (size_t)field_index, NULL, context);
        ignored_count += field_index < 0;
        matched_count += field_index >= 0;
    }
    /* A map may lack every field, but a struct without a matching field is of the wrong type. */
    if (value->kind == CHSINK_STRUCT && ignored_count > 0 && matched_count == 0)
        return chs_append_reject_value(context, type, value, NO_MATCHING_FIELD);
    size_t max_row_bytes = 0;
    return finish_rows(column, 1, &max_row_bytes, context);
}

/* Returns NULL if the members are matched by position. */
static const char *const *get_names_to_match(const chs_type *type, const chs_arrow_view *view) {
    return chs_should_match_by_name(type, view->names, view->child_count) ? view->names : NULL;
}

/* Returns NULL if each member of the struct matches a different field, else the reason. */
static const char *check_arrow_fields(const chs_type *type, const chs_arrow_view *view,
                                      const chs_value_rules *rules) {
    const char *const *names = get_names_to_match(type, view);
    if (names == NULL) return view->child_count != type->child_count ? FIELD_COUNT_MISMATCH : NULL;
    ptrdiff_t max_field_index = -1;
    for (size_t i = 0; i < view->child_count; i++) {
        ptrdiff_t field_index = 0;
        const char *reason = match_field(type, names, i, rules, &field_index);
        if (reason != NULL) return reason;
        for (size_t earlier_index = 0;
             field_index >= 0 && field_index <= max_field_index && earlier_index < i;
             earlier_index++)
            if (chs_compare_normalized_names(names[earlier_index], names[i]) == 0 &&
                chs_find_tuple_field(type, names[earlier_index], earlier_index) == field_index)
                return AMBIGUOUS_FIELD;
        if (field_index > max_field_index) max_field_index = field_index;
    }
    return view->child_count > 0 && max_field_index < 0 ? NO_MATCHING_FIELD : NULL;
}

static chs_fast_path_result append_arrow(chs_column *column, const chs_arrow_view *view,
                                         size_t first_row, size_t row_count,
                                         chs_append_context *context) {
    if (view->layout != CHS_LAYOUT_STRUCT || !chs_arrow_is_present(view, first_row) ||
        chs_arrow_get_validity_run_length(view, first_row, row_count) < row_count ||
        check_arrow_fields(column->type, view, &context->rules) != NULL)
        return CHS_FAST_PATH_DECLINED;
    const char *const *names = get_names_to_match(column->type, view);
    size_t max_row_bytes = column->type->width;
    for (size_t i = 0; i < view->child_count; i++) {
        ptrdiff_t field_index = 0;
        (void)match_field(column->type, names, i, &context->rules, &field_index);
        if (field_index < 0) continue;
        if (!chs_column_append_arrow(&column->children[field_index], &view->children[i], first_row,
                                     row_count, context))
            return chs_to_fast_path_result(
                chs_explain_null_element(column, (size_t)field_index, NULL, context));
        max_row_bytes += context->max_row_bytes;
    }
    if (!finish_rows(column, row_count, &max_row_bytes, context)) return CHS_FAST_PATH_FAILED;
    context->max_row_bytes = max_row_bytes;
    return CHS_FAST_PATH_APPENDED;
}

static bool is_compatible(const chs_type *type, const chs_arrow_view *view,
                          const chs_value_rules *rules, chs_buffer *message) {
    if (view->kind == CHSINK_MAP)
        return type->field_names != NULL || chs_report_incompatible_type(type, view, "", message);
    if (view->kind == CHSINK_LIST) {
        if (view->layout == CHS_LAYOUT_FIXED_LIST && view->width != type->child_count)
            return chs_report_incompatible_type(type, view, FIELD_COUNT_MISMATCH, message);
        for (size_t i = 0; i < type->child_count; i++)
            if (!chs_type_is_compatible(&type->children[i], view->children, rules, message))
                return false;
        return true;
    }
    const char *const *names = get_names_to_match(type, view);
    const char *reason = check_arrow_fields(type, view, rules);
    for (size_t i = 0; reason != FIELD_COUNT_MISMATCH && i < view->child_count; i++) {
        ptrdiff_t field_index = 0;
        if (match_field(type, names, i, rules, &field_index) != NULL) {
            chs_buffer_printf(message, "with the field %.200s, ", view->names[i]);
            break;
        }
        if (field_index >= 0 && !chs_type_is_compatible(&type->children[field_index],
                                                        &view->children[i], rules, message))
            return false;
    }
    return reason == NULL || chs_report_incompatible_type(type, view, reason, message);
}

static bool get_value(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value) {
    chsink_value *items = chs_arena_alloc(arena, column->child_count, sizeof *items);
    if (items == NULL) return false;
    *value = (chsink_value){CHSINK_STRUCT,
                            .as.items = {items, column->type->field_names, column->child_count}};
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_column_get_value(&column->children[i], row, arena, &items[i])) return false;
    return true;
}

const chs_column_codec chs_tuple_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .append.natural_kinds = CHS_KIND(STRUCT),
    .append.convertible_kinds = CHS_KIND(LIST) | CHS_KIND(MAP),
    .append.is_compatible = is_compatible,
    .append.append_value = append_value,
    .append.append_arrow = append_arrow,
    .access.get_value = get_value,
};
