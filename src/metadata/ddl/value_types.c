#include "metadata/ddl/value_types.h"

#include "metadata/ddl/arrow_columns.h"
#include "types/sql.h"
#include "types/values/json.h"
#include "types/values/variant_tag.h"

/* A container below this depth gets the type String or Dynamic. */
enum { MAX_TYPE_DEPTH = 16 };

typedef struct summary_context {
    chs_arena *arena;
    chs_arena *scratch_arena;
    bool is_inside_json; /* a String column accepts any part of a JSON document, as its text */
    unsigned depth;
} summary_context;

static bool add_value(chs_value_summary *summary, const chsink_value *value,
                      summary_context context);

static size_t count_child_types(const chsink_value *container) {
    if (container->kind == CHSINK_STRUCT) return container->as.items.count;
    return container->kind == CHSINK_MAP ? 2 : 1;
}

static const char *const *get_field_names(const chsink_value *container) {
    return container->kind == CHSINK_STRUCT ? container->as.items.names : NULL;
}

static bool create_children(chs_value_summary *summary, const chsink_value *container,
                            chs_arena *arena) {
    const char *const *names = get_field_names(container);
    size_t count = count_child_types(container);
    summary->children = chs_arena_alloc(arena, count, sizeof *summary->children);
    if (summary->children == NULL) return false;
    summary->child_count = count;
    if (names == NULL || *names[0] == '\0') return true;
    summary->names = (const char **)chs_arena_alloc(arena, count, sizeof *summary->names);
    for (size_t i = 0; summary->names != NULL && i < count; i++)
        if ((summary->names[i] = chs_arena_copy_string(arena, chs_string_to_bytes(names[i]))) ==
            NULL)
            return false;
    return summary->names != NULL;
}

static bool has_same_fields(const chs_value_summary *summary, const chsink_value *container) {
    const char *const *names = get_field_names(container);
    bool is_same = summary->child_count == count_child_types(container);
    for (size_t i = 0; is_same && summary->names != NULL && i < summary->child_count; i++)
        is_same = names != NULL && strcmp(names[i], summary->names[i]) == 0;
    return is_same;
}

static bool add_items(chs_value_summary *summary, const chsink_value *container,
                      summary_context context) {
    summary->is_irregular |= summary->kinds != 1U << container->kind ||
                             ++context.depth > MAX_TYPE_DEPTH || count_child_types(container) == 0;
    if (summary->is_irregular) return true;
    if (summary->children == NULL && !create_children(summary, container, context.arena))
        return false;
    summary->is_irregular = !has_same_fields(summary, container);
    size_t item_count = container->as.items.count * (container->kind == CHSINK_MAP ? 2 : 1);
    for (size_t i = 0; !summary->is_irregular && i < item_count; i++) {
        chs_value_summary *child = &summary->children[i % summary->child_count];
        if (!add_value(child, &container->as.items.values[i], context)) return false;
        summary->has_inexact_integer |= child->has_inexact_integer;
    }
    return true;
}

static bool add_value(chs_value_summary *summary, const chsink_value *value,
                      summary_context context) {
    if (chs_kind_is_absent(value->kind) || !chs_value_is_valid(value)) return true;
    chsink_value decoded = *chs_value_untag(value);
    if (decoded.kind == CHSINK_JSON && !context.is_inside_json) {
        if (!chs_json_decode(&decoded, context.scratch_arena)) return false;
        context.is_inside_json = true;
    }
    if (chs_kind_is_absent(decoded.kind)) return true;
    /* Only text keeps all digits of a JSON integer beyond 64 bits. */
    if (context.is_inside_json && decoded.kind == CHSINK_DECIMAL) decoded.kind = CHSINK_JSON;
    summary->kinds |= 1U << decoded.kind;
    summary->has_negative_integer |= decoded.kind == CHSINK_INT && decoded.as.int64 < 0;
    summary->has_large_integer |= decoded.kind == CHSINK_UINT && decoded.as.uint64 > INT64_MAX;
    summary->has_inexact_integer |= chs_value_is_inexact_integer(&decoded);
    summary->has_non_text_value |=
        !context.is_inside_json &&
        chs_kind_is_in(decoded.kind, CHS_CONTAINER_KINDS | CHS_TIME_KINDS);
    return !chs_kind_is_in(decoded.kind, CHS_CONTAINER_KINDS) ||
           add_items(summary, &decoded, context);
}

bool chs_value_summary_add(chs_value_summary *summary, const chsink_value *value, chs_arena *arena,
                           chs_arena *scratch_arena) {
    return add_value(summary, value, (summary_context){arena, scratch_arena, false, 0});
}

/* Returns the kind whose type holds all values, or CHS_UNKNOWN_KIND. */
static chsink_kind find_common_kind(const chs_value_summary *summary) {
    unsigned kinds = summary->kinds;
    if (kinds == 0) return CHSINK_STRING;
    if ((kinds & ~CHS_INTEGER_KINDS) == 0)
        return summary->has_large_integer && !summary->has_negative_integer ? CHSINK_UINT
                                                                            : CHSINK_INT;
    if ((kinds & (kinds - 1)) == 0 && !summary->is_irregular)
        return (chsink_kind)__builtin_ctz(kinds);
    if ((kinds & ~CHS_NUMBER_KINDS) == 0) {
        if ((kinds & CHS_FLOAT_KINDS) == 0) return CHSINK_DECIMAL;
        return summary->has_inexact_integer ? CHSINK_STRING : CHSINK_DOUBLE;
    }
    if (kinds == (CHS_KIND(INSTANT) | CHS_KIND(DATETIME))) return CHSINK_INSTANT;
    return summary->has_non_text_value ? CHS_UNKNOWN_KIND : CHSINK_STRING;
}

static void append_scalar(const chs_value_summary *summary, chsink_kind kind, chs_buffer *type) {
    bool needs_128_bits = kind == CHSINK_INT && summary->has_large_integer;
    (void)chs_append_scalar_type(
        &(chs_arrow_view){.kind = kind, .width = needs_128_bits ? 16 : 8, .scale = 9}, type);
}

static void append_container(const chs_value_summary *summary, chsink_kind kind, chs_buffer *type) {
    chs_buffer_append_string(type, kind == CHSINK_LIST  ? "Array("
                                   : kind == CHSINK_MAP ? "Map("
                                                        : "Tuple(");
    for (size_t i = 0; i < summary->child_count; i++) {
        const chs_value_summary *child = &summary->children[i];
        if (i > 0) chs_buffer_append_string(type, ", ");
        if (summary->names != NULL) {
            chs_sql_append_identifier(type, summary->names[i]);
            chs_buffer_append_byte(type, ' ');
        }
        /* A map's key is a scalar without NULL. The default scalar type is String. */
        if (kind == CHSINK_MAP && i == 0)
            append_scalar(child, find_common_kind(child), type);
        else
            chs_value_summary_append_type(child, type);
    }
    chs_buffer_append_byte(type, ')');
}

void chs_value_summary_append_type(const chs_value_summary *summary, chs_buffer *type) {
    chsink_kind kind = find_common_kind(summary);
    if (kind == CHS_UNKNOWN_KIND) {
        chs_buffer_append_string(type, "Dynamic");
    } else if (chs_kind_is_in(kind, CHS_CONTAINER_KINDS)) {
        append_container(summary, kind, type);
    } else {
        chs_buffer_append_string(type, "Nullable(");
        append_scalar(summary, kind, type);
        chs_buffer_append_byte(type, ')');
    }
}

/* Returns the summary of the values of a container type's child, which may be empty. */
static const chs_value_summary *find_child(const chs_value_summary *summary, const chs_type *type,
                                           size_t index) {
    static const chs_value_summary empty_summary;
    if (summary->names == NULL || type->field_names == NULL)
        return summary->child_count == type->child_count ? &summary->children[index]
                                                         : &empty_summary;
    for (size_t i = 0; i < summary->child_count; i++)
        if (strcmp(summary->names[i], type->field_names[index]) == 0) return &summary->children[i];
    return &empty_summary;
}

bool chs_value_summary_append_widened_type(const chs_value_summary *summary, const chs_type *type,
                                           chs_buffer *output) {
    unsigned fraction_kinds = summary->kinds & CHS_NUMBER_KINDS & ~CHS_INTEGER_KINDS;
    if (fraction_kinds != 0 && strcmp(type->name, CHS_INFERRED_INTEGER_TYPE) == 0) {
        chs_value_summary_append_type(&(chs_value_summary){.kinds = fraction_kinds | CHS_KIND(INT)},
                                      output);
        return true;
    }
    if (!chs_type_is_container(type)) {
        chs_buffer_append_string(output, type->name);
        return false;
    }
    bool is_widened = false;
    chs_buffer_append(output, type->name, strcspn(type->name, "("));
    for (size_t i = 0; i < type->child_count; i++) {
        chs_buffer_append_string(output, i == 0 ? "(" : ", ");
        if (type->field_names != NULL) {
            chs_sql_append_identifier(output, type->field_names[i]);
            chs_buffer_append_byte(output, ' ');
        }
        is_widened |= chs_value_summary_append_widened_type(find_child(summary, type, i),
                                                            &type->children[i], output);
    }
    chs_buffer_append_byte(output, ')');
    return is_widened;
}
