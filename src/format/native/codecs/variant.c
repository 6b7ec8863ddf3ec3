/*
 * Codec of Variant(T1, ..., Tn). Native layout:
 *   prefix           UInt64 0, the basic discriminator mode; then each member's prefix
 *   discriminators   for each row, a UInt8: the member's index, or 255 for NULL
 *   values           for each member, only its own rows, as one column
 */
#include "format/native/codecs/variant.h"

#include <stdlib.h>

#include "types/values/variant_tag.h"

static const uint64_t BASIC_DISCRIMINATOR_MODE = 0;

/*
 * A lower rank is preferred: the narrowest integer, the finest fraction, and String last, because
 * it accepts the most values.
 */
static int64_t get_preference_rank(const chs_type *type) {
    type = chs_type_unwrap(type);
    int64_t width = (int64_t)type->width;
    int64_t family = type->id == CHS_TYPE_STRING ? CHS_TYPE_ID_COUNT : type->id;
    return family * INT32_MAX - 64 * (int64_t)type->scale +
           (type->id == CHS_TYPE_FLOAT ? -width : width);
}

static bool init_column(chs_column *column) {
    const chs_type *members = column->type->children;
    size_t member_count = column->type->child_count;
    uint8_t *order = column->member_order = malloc(member_count);
    if (order == NULL) return false;
    for (size_t i = 0; i < member_count; i++) {
        size_t position = i;
        for (; position > 0 && get_preference_rank(&members[order[position - 1]]) >
                                   get_preference_rank(&members[i]);
             position--)
            order[position] = order[position - 1];
        order[position] = (uint8_t)i;
    }
    return chs_column_init_children(column, members, member_count);
}

/* If `value` does not fit, rolls `child` back and returns false with CHS_APPEND_OK. */
static bool try_append_to_member(chs_column *child, const chsink_value *value,
                                 chs_append_context *context) {
    size_t savepoint_offset = context->savepoints.size;
    size_t remaining_before = context->remaining_bytes;
    chs_column_write_savepoint(child, &context->savepoints);
    bool is_appended = chs_append_check_allocation(context, !context->savepoints.has_failed) &&
                       chs_column_append(child, value, context);
    if (context->status == CHS_APPEND_CONVERSION_ERROR) {
        (void)chs_column_roll_back(child, context->savepoints.data + savepoint_offset);
        context->remaining_bytes = remaining_before;
        context->status = CHS_APPEND_OK;
    }
    context->savepoints.size = savepoint_offset;
    return is_appended;
}

/* Tries the members in order of preference; only the member `type_name` if that is not NULL. */
static bool try_append_to_members(chs_column *column, const chsink_value *value,
                                  const char *type_name, chs_append_context *context) {
    for (size_t i = 0; i < column->child_count && context->status == CHS_APPEND_OK; i++) {
        uint8_t member_index = column->member_order[i];
        if (type_name != NULL && strcmp(column->children[member_index].type->name, type_name) != 0)
            continue;
        if (!try_append_to_member(&column->children[member_index], value, context)) continue;
        chs_column_push(column, &member_index, 1);
        return chs_append_check_allocation(context, !column->data.has_failed);
    }
    return false;
}

/*
 * Prefers the member that the value is tagged with, then one that needs no conversion, then one
 * that converts it.
 */
static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    if (!chs_append_consume_bytes(context, 1, 1)) return false;
    const char *tagged_type_name = chs_value_get_variant_tag(value);
    value = chs_value_untag(value);
    if (tagged_type_name != NULL && try_append_to_members(column, value, tagged_type_name, context))
        return true;
    bool was_conversion_disabled = context->is_conversion_disabled;
    context->is_conversion_disabled = true;
    bool is_appended = try_append_to_members(column, value, NULL, context);
    context->is_conversion_disabled = was_conversion_disabled;
    if (is_appended ||
        (!was_conversion_disabled && try_append_to_members(column, value, NULL, context)))
        return true;
    return context->status == CHS_APPEND_OK &&
           chs_append_reject_value(context, column->type, value, NULL);
}

static bool is_compatible(const chs_type *type, const chs_arrow_view *view,
                          const chs_value_rules *rules, chs_buffer *message) {
    size_t message_size = message->size;
    for (size_t i = 0; i < type->child_count; i++) {
        if (chs_type_is_compatible(&type->children[i], view, rules, message)) return true;
        message->size = message_size;
    }
    return chs_report_incompatible_type(type, view, "", message);
}

void chs_variant_push_nulls(chs_column *column, size_t row_count) {
    uint8_t *discriminators = chs_column_extend(column, row_count, row_count);
    if (discriminators != NULL) memset(discriminators, CHS_NULL_DISCRIMINATOR, row_count);
}

void chs_variant_build_row_index(chs_column *column) {
    size_t member_row_counts[CHS_NULL_DISCRIMINATOR + 1] = {0};
    for (size_t row = 0; row < column->row_count; row++) {
        size_t member_row = member_row_counts[column->data.data[row]]++;
        chs_buffer_append(&column->row_offsets, &member_row, sizeof member_row);
    }
}

bool chs_variant_get_value(const chs_column *column, size_t row, chs_arena *arena,
                           chsink_value *value) {
    uint8_t member_index = column->data.data[row];
    *value = (chsink_value){.kind = CHSINK_NULL};
    return member_index == CHS_NULL_DISCRIMINATOR ||
           chs_column_get_value(&column->children[member_index],
                                chs_column_get_row_offset(column, row), arena, value);
}

/* Tags the value with its member type, so that a copy selects the same member. */
static bool get_tagged_value(const chs_column *column, size_t row, chs_arena *arena,
                             chsink_value *value) {
    uint8_t member_index = column->data.data[row];
    return chs_variant_get_value(column, row, arena, value) &&
           (member_index == CHS_NULL_DISCRIMINATOR ||
            chs_value_set_variant_tag(value, column->children[member_index].type->name, arena));
}

void chs_variant_copy_row(chs_column *destination, uint8_t member_index, const chs_column *source,
                          size_t row) {
    chs_column_push(destination, &member_index, 1);
    if (member_index != CHS_NULL_DISCRIMINATOR)
        chs_column_copy_rows(&destination->children[member_index],
                             &source->children[source->data.data[row]],
                             chs_column_get_row_offset(source, row), 1);
}

static void copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count) {
    for (size_t row = first_row; row < first_row + row_count; row++)
        chs_variant_copy_row(destination, source->data.data[row], source, row);
}

bool chs_variant_decode_members(chs_column *column, chs_native_reader *reader) {
    size_t member_row_counts[CHS_NULL_DISCRIMINATOR + 1] = {0};
    for (size_t row = 0; row < column->row_count; row++)
        member_row_counts[column->data.data[row]]++;
    for (size_t i = 0; i < CHS_NULL_DISCRIMINATOR; i++) {
        if (member_row_counts[i] == 0) continue;
        if (i >= column->child_count ||
            !chs_column_decode_data(&column->children[i], member_row_counts[i], reader))
            return false;
    }
    return true;
}

static bool read_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    return chs_column_decode_cells(column, row_count, 1, reader) &&
           chs_variant_decode_members(column, reader);
}

const chs_column_codec chs_variant_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = 1,
    .prefix_version = &BASIC_DISCRIMINATOR_MODE,
    .init = init_column,
    .append.natural_kinds = CHS_ALL_KINDS,
    .append.is_compatible = is_compatible,
    .append.append_value = append_value,
    .append.push_zeros = chs_variant_push_nulls,
    .decode.read_data = read_data,
    .access.build_row_index = chs_variant_build_row_index,
    .access.get_value = get_tagged_value,
    .access.copy_rows = copy_rows,
};
