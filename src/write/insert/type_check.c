#include "write/insert/type_check.h"

#include "base/binary_io.h"
#include "types/type.h"

static bool has_default_markers(const chs_batch *batch) {
    return strcmp(batch->format, "RowBinaryWithDefaults") == 0;
}

bool chs_can_add_type_header(const chs_insert_plan *plan, const chs_batch *batch) {
    chsink_error error;
    return chs_batch_is_raw(batch) && chs_string_list_get_count(&batch->column_types) > 0 &&
           (has_default_markers(batch) ? !plan->table->lacks_defaults_header_format
                                       : strcmp(batch->format, "RowBinary") == 0) &&
           chs_batch_find_changed_column(batch, plan->schema) == SIZE_MAX &&
           chs_settings_check_traits(plan->settings, CHS_INSERT_TYPE_HEADER, &error) == CHSINK_OK;
}

chsink_status chs_add_type_header(chs_batch *batch, chs_batch *copy, chsink_error *error) {
    CHS_TRY(chs_batch_decode(batch, error));
    chs_batch layout = *batch;
    layout.format = has_default_markers(batch) ? (char[]){"RowBinaryWithNamesAndTypesAndDefaults"}
                                               : (char[]){"RowBinaryWithNamesAndTypes"};
    CHS_TRY(chs_batch_copy_layout(copy, &layout, error));
    size_t column_count = chs_string_list_get_count(&batch->column_names);
    chs_write_varint(&copy->body, column_count);
    for (size_t i = 0; i < column_count; i++)
        chs_write_string(&copy->body,
                         chs_string_to_bytes(chs_string_list_get(&batch->column_names, i)));
    for (size_t i = 0; i < column_count; i++)
        chs_write_string(&copy->body,
                         chs_string_to_bytes(chs_string_list_get(&batch->column_types, i)));
    chs_buffer_append(&copy->body, batch->body.data, batch->body.size);
    copy->token = batch->token;
    copy->row_count = batch->row_count;
    copy->size = copy->body.size;
    return chs_buffer_get_status(&copy->body, error);
}

static bool is_lossless_cast(const chs_type *from, const chs_type *to);

static bool has_all_labels(const chs_type *from, const chs_type *to) {
    for (size_t i = 0; i < from->label_count; i++)
        if (chs_enum_find_by_label(to, from->labels[i].text) == NULL) return false;
    return true;
}

/* The server matches the fields of named tuples by name. */
static bool has_lossless_children(const chs_type *from, const chs_type *to) {
    bool has_names = from->field_names != NULL && to->field_names != NULL;
    for (size_t i = 0; i < from->child_count; i++) {
        size_t match = has_names ? 0 : i;
        while (has_names && match < to->child_count &&
               strcmp(to->field_names[match], from->field_names[i]) != 0)
            match++;
        if (match >= to->child_count || !is_lossless_cast(&from->children[i], &to->children[match]))
            return false;
    }
    return true;
}

/* Whether CAST keeps every value. False where that is not certain. */
static bool is_lossless_cast(const chs_type *from, const chs_type *to) {
    if (chs_type_is_nullable(from) && !chs_type_is_nullable(to)) return false;
    from = chs_type_unwrap(from);
    to = chs_type_unwrap(to);
    if (from->id != to->id) return from->id == CHS_TYPE_ENUM && to->id == CHS_TYPE_STRING;
    switch (from->id) {
    case CHS_TYPE_INT:
        return from->is_signed == to->is_signed ? to->width >= from->width
                                                : to->is_signed && to->width > from->width;
    case CHS_TYPE_FLOAT:
    case CHS_TYPE_DATE: return to->width >= from->width;
    case CHS_TYPE_DECIMAL:
        return to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    case CHS_TYPE_ENUM: return has_all_labels(from, to);
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP:
    case CHS_TYPE_TUPLE: return has_lossless_children(from, to);
    default: return strcmp(from->name, to->name) == 0;
    }
}

static bool keeps_values(const chs_schema_column *before, const chs_schema_column *after) {
    /* A NULL that stood for the DEFAULT stays NULL in a column that became Nullable. */
    return before->type != NULL && after->type != NULL &&
           (!chs_schema_column_has_default(before) ||
            chs_type_is_nullable(before->type) == chs_type_is_nullable(after->type)) &&
           is_lossless_cast(before->type, after->type);
}

chsink_status chs_check_stored_types(const chs_insert_plan *plan, const chs_batch *batch,
                                     const chs_schema *latest, chsink_error *error) {
    bool is_row_binary =
        chs_batch_is_raw(batch) && chs_string_list_get_count(&batch->column_types) > 0;
    bool is_cast =
        !is_row_binary && (plan->settings->converts_native_types ||
                           chs_settings_supports_trait(plan->settings, CHS_INSERT_CONVERTS_TYPES));
    for (size_t i = 0; i < chs_schema_get_column_count(plan->schema); i++) {
        const chs_schema_column *before = chs_schema_get_column(plan->schema, i);
        const chs_schema_column *after = chs_schema_find_column(latest, before->name);
        if (!chs_is_sent_column(batch, before) || after == NULL ||
            strcmp(before->type_name, after->type_name) == 0 ||
            (is_cast && keeps_values(before, after)))
            continue;
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s.%s changed from %.300s to %.300s while the query chsink-%s-* stored "
                        "%zu rows, which may have wrong values in that column. Check those rows; "
                        "system.part_log lists their parts by query_id.",
                        plan->table->qualified_name, before->name, before->type_name,
                        after->type_name,
                        (plan->should_reuse_query_id ? plan->first_token : batch->token).text,
                        batch->row_count);
    }
    return CHSINK_OK;
}
