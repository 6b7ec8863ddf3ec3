/*
 * Codec of Dynamic. Native has two layouts, and in both the sink sorts the types by name.
 *
 * Sorted layout: a Variant of the types and SharedVariant, which is always empty here.
 *   prefix           UInt64 1; the type count as a varint, twice; each type name as a String;
 *                    UInt64 0, the Variant's discriminator mode; each type's prefix
 *   discriminators   for each row, a UInt8: the type's rank among the names including
 *                    SharedVariant, or 255 for NULL
 *   values           for each type, its rows as one column
 *
 * Flattened layout, which does not depend on how the server sorts the names:
 *   prefix           UInt64 3; the type count as a varint; each type name; each type's prefix
 *   discriminators   for each row, a UInt8: the type's index, or the type count for NULL
 *   values           for each type, its rows as one column
 *
 * In memory, the children are in order of first occurrence.
 */
#include <stdlib.h>

#include "format/native/codecs/variant.h"
#include "types/server_version.h"
#include "types/type_inference.h"
#include "types/values/variant_tag.h"

enum { MAX_TYPE_COUNT = 254 };
static const char SHARED_VARIANT_NAME[] = "SharedVariant";

/* An inferred member type inherits the Dynamic's time zone, ranges and layout. */
static void inherit_type_properties(chs_type *type, const chs_type *dynamic_type) {
    type->zone = dynamic_type->zone;
    type->is_flattened = dynamic_type->is_flattened;
    if (dynamic_type->has_extended_datetime_range) chs_type_extend_datetime_range(type);
    if (dynamic_type->has_extended_date_range) chs_type_extend_date_range(type);
    for (size_t i = 0; i < type->child_count; i++)
        inherit_type_properties(&type->children[i], dynamic_type);
}

static chs_append_status add_member(chs_column *column, chsink_bytes name) {
    if (column->child_count == MAX_TYPE_COUNT) return CHS_APPEND_TOO_MANY_TYPES;
    chs_column *children = realloc(column->children, (column->child_count + 1) * sizeof *children);
    if (children == NULL) return CHS_APPEND_NO_MEMORY;
    column->children = children;
    chs_column *child = &children[column->child_count];
    *child = (chs_column){0};
    chs_arena arena = {0};
    chs_type *type = NULL;
    chsink_error error;
    chsink_status status = chs_type_parse_result(name, &arena, &type, &error);
    if (status == CHSINK_OK) inherit_type_properties(type, column->type);
    if (status == CHSINK_OK && !chs_column_init(child, type)) status = CHSINK_ERR_NO_MEMORY;
    child->type_arena = arena;
    if (status != CHSINK_OK) {
        chs_column_free(child);
        return status == CHSINK_ERR_NO_MEMORY ? CHS_APPEND_NO_MEMORY : CHS_APPEND_CONVERSION_ERROR;
    }
    column->child_count++;
    return CHS_APPEND_OK;
}

static const char *get_member_name(const chs_column *column, size_t member_index) {
    return column->children[member_index].type->name;
}

static chs_append_status find_or_add_member(chs_column *column, const char *name,
                                            uint8_t *member_index) {
    for (*member_index = 0; *member_index < column->child_count; ++*member_index)
        if (strcmp(get_member_name(column, *member_index), name) == 0) return CHS_APPEND_OK;
    for (size_t i = 0; !column->type->is_flattened && i < column->child_count; i++)
        if (!chs_has_stable_sort_order(get_member_name(column, i), name))
            return CHS_APPEND_TOO_MANY_TYPES;
    return add_member(column, chs_string_to_bytes(name));
}

bool chs_dynamic_append_as(chs_column *column, const char *type_name, const chsink_value *value,
                           chs_append_context *context) {
    uint8_t member_index = 0;
    size_t previous_child_count = column->child_count;
    chs_append_status status = type_name != NULL
                                   ? find_or_add_member(column, type_name, &member_index)
                                   : CHS_APPEND_CONVERSION_ERROR;
    if (status == CHS_APPEND_CONVERSION_ERROR)
        return chs_append_reject_value(
            context, column->type, value,
            "No ClickHouse type can be inferred for it, or it is nested too deeply.");
    if (status != CHS_APPEND_OK) return chs_append_fail(context, status);
    if (member_index == previous_child_count) {
        const char *reason = chs_version_check_type(context->rules.server_version,
                                                    column->children[member_index].type);
        if (reason != NULL) return chs_append_reject_value(context, column->type, value, reason);
    }
    uint8_t *cell = chs_append_cells(column, 1, 1, context);
    if (cell == NULL) return false;
    *cell = member_index;
    /* The type is the value's own or was inferred from it, so any conversion to it is lossless. */
    bool was_conversion_disabled = context->is_conversion_disabled;
    context->is_conversion_disabled = false;
    bool is_appended = chs_column_append(&column->children[member_index], value, context);
    context->is_conversion_disabled = was_conversion_disabled;
    /* The error must not refer to the child's type, which a rollback frees. */
    context->rejecting_type = column->type;
    return is_appended;
}

static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    const char *tagged_type_name = chs_value_get_variant_tag(value);
    if (tagged_type_name != NULL)
        return chs_dynamic_append_as(column, tagged_type_name, chs_value_untag(value), context);
    chs_buffer_clear(&context->scratch_text);
    bool has_type = chs_infer_type(value, &context->scratch_text);
    const char *name = chs_buffer_get_string(&context->scratch_text);
    return chs_append_check_allocation(context, !context->scratch_text.has_failed) &&
           chs_dynamic_append_as(column, has_type ? name : NULL, value, context);
}

static void copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count) {
    for (size_t row = first_row; row < first_row + row_count; row++) {
        uint8_t member_index = source->data.data[row];
        if (member_index != CHS_NULL_DISCRIMINATOR &&
            find_or_add_member(destination, source->children[member_index].type->name,
                               &member_index) != CHS_APPEND_OK) {
            destination->data.has_failed = true;
            return;
        }
        chs_variant_copy_row(destination, member_index, source, row);
    }
}

/* Fills `order` with the child indexes sorted by type name. A measuring writer needs no order. */
static void sort_members(const chs_column *column, const chs_native_writer *writer,
                         uint8_t *order) {
    for (size_t i = 0; i < column->child_count; i++) {
        size_t position = i;
        for (; writer->mode == CHS_NATIVE_WRITE && position > 0 &&
               strcmp(get_member_name(column, order[position - 1]), get_member_name(column, i)) > 0;
             position--)
            order[position] = order[position - 1];
        order[position] = (uint8_t)i;
    }
}

/*
 * Builds the prefix in `encode_buffer`. The discriminators follow it, beyond the buffer's `size`,
 * where write_data finds them.
 */
static void write_prefix(chs_column *column, chs_native_writer *writer) {
    uint8_t order[MAX_TYPE_COUNT];
    uint8_t discriminators[CHS_NULL_DISCRIMINATOR + 1] = {[CHS_NULL_DISCRIMINATOR] =
                                                              CHS_NULL_DISCRIMINATOR};
    sort_members(column, writer, order);
    chs_buffer *prefix = &column->encode_buffer;
    chs_buffer_clear(prefix);
    bool is_flattened = column->type->is_flattened;
    uint64_t version = is_flattened ? CHS_DYNAMIC_FLATTENED : CHS_DYNAMIC_SORTED;
    chs_buffer_append(prefix, &version, sizeof version);
    chs_write_varint(prefix, column->child_count);
    if (!is_flattened) chs_write_varint(prefix, column->child_count);
    for (size_t i = 0; i < column->child_count; i++) {
        const char *name = get_member_name(column, order[i]);
        chs_write_string(prefix, chs_string_to_bytes(name));
        discriminators[order[i]] =
            (uint8_t)(i + (!is_flattened && strcmp(name, SHARED_VARIANT_NAME) > 0));
    }
    if (is_flattened)
        discriminators[CHS_NULL_DISCRIMINATOR] = (uint8_t)column->child_count;
    else
        chs_buffer_append(prefix, chs_variant_codec.prefix_version, sizeof(uint64_t));
    if (writer->mode == CHS_NATIVE_WRITE && chs_buffer_reserve(prefix, column->row_count))
        for (size_t row = 0; row < column->row_count; row++)
            prefix->data[prefix->size + row] = discriminators[column->data.data[row]];
    chs_native_write_buffer(writer, prefix);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_encode_prefix(&column->children[order[i]], writer);
}

static void write_data(chs_column *column, chs_native_writer *writer) {
    if (column->encode_buffer.has_failed) return;
    uint8_t order[MAX_TYPE_COUNT];
    sort_members(column, writer, order);
    chs_native_write_bytes(writer, column->encode_buffer.data + column->encode_buffer.size,
                           column->row_count);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_encode_data(&column->children[order[i]], writer);
}

static bool read_prefix(chs_column *column, chs_native_reader *reader) {
    uint64_t version = chs_native_read_uint64(reader);
    if (version != CHS_DYNAMIC_SORTED && version != CHS_DYNAMIC_FLATTENED) return false;
    column->decoded_layout = (chs_dynamic_layout)version;
    uint64_t type_count = chs_read_varint(&reader->input);
    /* ClickHouse 24.8 writes max_types first, and later releases write the type count twice. */
    if (version == CHS_DYNAMIC_SORTED) type_count = chs_read_varint(&reader->input);
    for (size_t i = 0; i < type_count; i++) {
        chs_append_status status = add_member(column, chs_read_string(&reader->input));
        if (!chs_native_check_allocation(reader, status != CHS_APPEND_NO_MEMORY) ||
            status != CHS_APPEND_OK ||
            (version == CHS_DYNAMIC_SORTED && i > 0 &&
             strcmp(get_member_name(column, i - 1), get_member_name(column, i)) >= 0))
            return false;
    }
    return version == CHS_DYNAMIC_FLATTENED ||
           chs_native_read_uint64(reader) == *chs_variant_codec.prefix_version;
}

static bool read_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    size_t shared_variant_index = 0;
    while (shared_variant_index < column->child_count &&
           strcmp(get_member_name(column, shared_variant_index), SHARED_VARIANT_NAME) < 0)
        shared_variant_index++;
    if (!chs_column_decode_cells(column, row_count, 1, reader)) return false;
    for (uint8_t *discriminator = column->data.data; discriminator < column->data.data + row_count;
         discriminator++) {
        if (column->decoded_layout == CHS_DYNAMIC_FLATTENED) {
            if (*discriminator > column->child_count) return false;
            if (*discriminator == column->child_count) *discriminator = CHS_NULL_DISCRIMINATOR;
        } else {
            if (*discriminator == shared_variant_index) return false;
            if (*discriminator > shared_variant_index && *discriminator != CHS_NULL_DISCRIMINATOR)
                --*discriminator;
        }
    }
    return chs_variant_decode_members(column, reader);
}

const chs_column_codec chs_dynamic_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = 1,
    .append.natural_kinds = CHS_ALL_KINDS,
    .append.append_value = append_value,
    .append.push_zeros = chs_variant_push_nulls,
    .encode.write_prefix = write_prefix,
    .encode.write_data = write_data,
    .decode.read_prefix = read_prefix,
    .decode.read_data = read_data,
    .access.build_row_index = chs_variant_build_row_index,
    .access.get_value = chs_variant_get_value,
    .access.copy_rows = copy_rows,
};
