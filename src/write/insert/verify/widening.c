#include "write/insert/verify/widening.h"

#include "write/insert/verify/type_pairs.h"

/* Returns NULL if values of `type` cannot overflow, or cannot be read in a wider type. */
static const char *get_wider_scalar(chs_widening widening, const chs_type *type) {
    bool is_binary = widening == CHS_WIDEN_MSGPACK;
    switch (type->id) {
    case CHS_TYPE_INT:
        if (is_binary) return type->width < sizeof(int64_t) ? "Int64" : NULL;
        if (type->width > 2 * sizeof(int64_t)) return NULL;
        return widening == CHS_WIDEN_SQL ? "Decimal(76, 18)" : "Int256";
    case CHS_TYPE_FLOAT: return !is_binary ? "Float64" : NULL;
    case CHS_TYPE_BOOL:
    case CHS_TYPE_ENUM: return is_binary ? "Int64" : NULL;
    case CHS_TYPE_DATE: return is_binary ? "Int64" : "String";
    case CHS_TYPE_DATETIME:
        if (!is_binary) return "String";
        return type->width < sizeof(int64_t) ? "Int64" : NULL;
    default: return NULL;
    }
}

static void append_wider_type(chs_widening widening, const chs_type *type, bool is_nullable,
                              chs_buffer *name) {
    const chs_type *inner = chs_type_unwrap(type);
    const char *scalar = get_wider_scalar(widening, inner);
    if (scalar != NULL) {
        chs_buffer_printf(name, is_nullable || chs_type_is_nullable(type) ? "Nullable(%s)" : "%s",
                          scalar);
    } else if (inner == type && chs_are_matching_containers(type, type)) {
        for (size_t i = 0; i < type->child_count; i++) {
            chs_append_child_prefix(type, i, name);
            append_wider_type(widening, &type->children[i], false, name);
        }
        chs_buffer_append_byte(name, ')');
    } else {
        chs_buffer_append_string(name, type->name);
    }
}

void chs_append_widened_type(chs_widening widening, const chs_type *type, chs_buffer *name) {
    append_wider_type(widening, type, true, name);
}
