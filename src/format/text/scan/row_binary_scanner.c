/*
 * The RowBinary scanner. The format has no separators, so it finds a row's end by skipping one
 * value of each column's type.
 */
#include "base/binary_io.h"
#include "format/text/scan/scanner.h"
#include "types/type.h"

enum { MAX_DYNAMIC_NODES = 128, NULL_DISCRIMINATOR = 255 };

typedef struct scan_state {
    chs_reader reader;
    bool reads_json_as_string;
    const char *syntax_error;
    size_t node_count;
    chs_type nodes[MAX_DYNAMIC_NODES]; /* type nodes of the enclosing Dynamic values */
} scan_state;

static void set_syntax_error(scan_state *state, const char *syntax_error) {
    if (!state->reader.has_failed) state->syntax_error = syntax_error;
    state->reader.has_failed = true;
}

static uint8_t read_byte(scan_state *state) {
    return *(const uint8_t *)chs_read_bytes(&state->reader, 1).data;
}

/* Reads an element count. Each element takes at least one byte, which bounds the count. */
static size_t read_count(scan_state *state) {
    uint64_t count = chs_read_varint(&state->reader);
    if (count > state->reader.remaining_bytes) state->reader.has_failed = true;
    return state->reader.has_failed ? 0 : (size_t)count;
}

static void read_type(scan_state *state, chs_type *type);

static void read_children(scan_state *state, chs_type *type, chs_type_id id, size_t count,
                          bool has_names) {
    if (count == 0 || count > MAX_DYNAMIC_NODES - state->node_count) {
        set_syntax_error(state,
                         "the type of a Dynamic value is empty, or has more than 128 nested types");
        return;
    }
    *type =
        (chs_type){.id = id, .children = state->nodes + state->node_count, .child_count = count};
    state->node_count += count;
    for (size_t i = 0; i < count; i++) {
        if (has_names) chs_read_string(&state->reader);
        read_type(state, &type->children[i]);
    }
}

static void skip_strings(scan_state *state, size_t suffix_size) {
    for (size_t count = read_count(state); count > 0; count--) {
        chs_read_string(&state->reader);
        chs_read_bytes(&state->reader, suffix_size);
    }
}

/*
 * Layout: version, max_dynamic_paths, max_dynamic_types, typed paths, SKIP paths, SKIP REGEXP
 * patterns.
 */
static void read_json_type(scan_state *state, chs_type *type) {
    type->id = CHS_TYPE_JSON;
    read_byte(state);
    chs_read_varint(&state->reader);
    read_byte(state);
    if (read_count(state) != 0) set_syntax_error(state, "a Dynamic value is JSON with typed paths");
    skip_strings(state, 0);
    skip_strings(state, 0);
}

/*
 * Decodes a type in ClickHouse's binary type encoding. Keeps only what determines a value's size,
 * so every fixed-width type becomes a FixedString.
 */
static void read_type(scan_state *state, chs_type *type) {
    static const struct {
        uint8_t width;
        uint8_t parameter_size;
    } fixed_width_types[] = {
        [0x01] = {1, 0},  [0x02] = {2, 0},  [0x03] = {4, 0}, [0x04] = {8, 0}, [0x05] = {16, 0},
        [0x06] = {32, 0}, [0x07] = {1, 0},  [0x08] = {2, 0}, [0x09] = {4, 0}, [0x0a] = {8, 0},
        [0x0b] = {16, 0}, [0x0c] = {32, 0}, [0x0d] = {4, 0}, [0x0e] = {8, 0}, [0x0f] = {2, 0},
        [0x10] = {4, 0},  [0x11] = {4, 0},  [0x12] = {4, 0}, [0x13] = {8, 1}, [0x14] = {8, 1},
        [0x17] = {1, 0},  [0x18] = {2, 0},  [0x19] = {4, 2}, [0x1a] = {8, 2}, [0x1b] = {16, 2},
        [0x1c] = {32, 2}, [0x1d] = {16, 0}, [0x22] = {8, 1}, [0x28] = {4, 0}, [0x29] = {16, 0},
        [0x2d] = {1, 0},  [0x31] = {2, 0},  [0x32] = {4, 0}, [0x34] = {8, 1}};
    uint8_t code = read_byte(state);
    *type = (chs_type){.id = CHS_TYPE_FIXED_STRING};
    if (code < sizeof fixed_width_types / sizeof *fixed_width_types) {
        type->width = fixed_width_types[code].width;
        chs_read_bytes(&state->reader, fixed_width_types[code].parameter_size);
    }
    switch (code) {
    case 0x00: break; /* Nothing */
    case 0x12:
    case 0x14: chs_read_string(&state->reader); break; /* a time zone */
    case 0x15: type->id = CHS_TYPE_STRING; break;
    case 0x16: type->width = read_count(state); break;
    case 0x17:
    case 0x18: skip_strings(state, type->width); break; /* an enum's labels */
    case 0x1e: read_children(state, type, CHS_TYPE_ARRAY, 1, false); break;
    case 0x1f:
    case 0x20: read_children(state, type, CHS_TYPE_TUPLE, read_count(state), code == 0x20); break;
    case 0x23: read_children(state, type, CHS_TYPE_NULLABLE, 1, false); break;
    case 0x26: read_children(state, type, CHS_TYPE_LOW_CARDINALITY, 1, false); break;
    case 0x27: read_children(state, type, CHS_TYPE_MAP, 2, false); break;
    case 0x2a: read_children(state, type, CHS_TYPE_VARIANT, read_count(state), false); break;
    case 0x2b:
        type->id = CHS_TYPE_DYNAMIC;
        read_byte(state);
        break;
    case 0x30: read_json_type(state, type); break;
    default:
        if (type->width == 0) set_syntax_error(state, "a Dynamic value has a type of unknown size");
    }
}

static void skip_value(scan_state *state, const chs_type *type, unsigned depth);

static void skip_dynamic(scan_state *state, unsigned depth) {
    size_t node_count = state->node_count;
    chs_type type;
    read_type(state, &type);
    skip_value(state, &type, depth);
    state->node_count = node_count;
}

static void skip_children(scan_state *state, const chs_type *type, size_t repeat_count,
                          unsigned depth) {
    for (; repeat_count > 0 && !state->reader.has_failed; repeat_count--) {
        size_t previous_size = state->reader.remaining_bytes;
        for (size_t i = 0; i < type->child_count; i++) skip_value(state, &type->children[i], depth);
        if (state->reader.remaining_bytes == previous_size) return;
    }
}

static void skip_value(scan_state *state, const chs_type *type, unsigned depth) {
    if (++depth > 2 * CHS_MAX_NESTING_DEPTH)
        set_syntax_error(state, "a value is nested over 200 levels deep");
    if (state->reader.has_failed) return;
    switch (type->id) {
    case CHS_TYPE_STRING: chs_read_string(&state->reader); break;
    case CHS_TYPE_NULLABLE: skip_children(state, type, read_byte(state) == 0, depth); break;
    case CHS_TYPE_LOW_CARDINALITY:
    case CHS_TYPE_TUPLE: skip_children(state, type, 1, depth); break;
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP: skip_children(state, type, read_count(state), depth); break;
    case CHS_TYPE_DYNAMIC: skip_dynamic(state, depth); break;
    case CHS_TYPE_VARIANT: {
        uint8_t discriminator = read_byte(state);
        if (discriminator < type->child_count)
            skip_value(state, &type->children[discriminator], depth);
        else if (discriminator != NULL_DISCRIMINATOR)
            set_syntax_error(state, "a Variant's discriminator is out of range");
        break;
    }
    case CHS_TYPE_JSON:
        if (state->reads_json_as_string) {
            chs_read_string(&state->reader);
            break;
        }
        for (size_t path_count = read_count(state); path_count > 0 && !state->reader.has_failed;
             path_count--) {
            chs_read_string(&state->reader);
            skip_dynamic(state, depth);
        }
        break;
    default: chs_read_bytes(&state->reader, type->width);
    }
}

void chs_scan_row_binary(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                         chs_scanned_row *row) {
    scan_state state;
    state.reader = chs_make_reader(chs_make_span(cursor, end));
    state.reads_json_as_string = dialect->reads_json_as_string;
    state.syntax_error = NULL;
    state.node_count = 0;
    bool has_default_flags = dialect->format.syntax == CHS_SYNTAX_ROW_BINARY_DEFAULTS;
    for (size_t i = 0; i < dialect->column_count; i++)
        if (!has_default_flags || read_byte(&state) == 0)
            skip_value(&state, dialect->columns[i]->type, 0);
    chs_init_binary_row(cursor, state.reader.has_failed ? NULL : state.reader.cursor, end, row);
    if (state.syntax_error != NULL) row->syntax_error = state.syntax_error;
}

bool chs_can_scan_row_binary(const chs_dialect *dialect, const chs_type *type) {
    if (type == NULL || (type->id == CHS_TYPE_TUPLE && type->child_count == 0)) return false;
    /* The type tree does not hold a JSON column's typed paths. */
    if (type->id == CHS_TYPE_JSON) return dialect->reads_json_as_string || !strchr(type->name, '(');
    for (size_t i = 0; i < type->child_count; i++)
        if (!chs_can_scan_row_binary(dialect, &type->children[i])) return false;
    return true;
}
