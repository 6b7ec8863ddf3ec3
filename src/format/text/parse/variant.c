/* Selects the member of a Variant column that stores a text value. */
#include "format/text/parse/dynamic.h"

enum { RANK_COUNT = 6 };

/* Members are tried in ascending rank. Types that accept fewer texts have a lower rank. */
static int get_rank(const chs_type *type) {
    switch (chs_type_unwrap(type)->id) {
    case CHS_TYPE_ENUM:
    case CHS_TYPE_UUID:
    case CHS_TYPE_IP: return 1;
    case CHS_TYPE_INT:
    case CHS_TYPE_BOOL:
    case CHS_TYPE_DECIMAL: return 2;
    case CHS_TYPE_FLOAT: return 3;
    case CHS_TYPE_DATE:
    case CHS_TYPE_DATETIME:
    case CHS_TYPE_TIME: return 4;
    case CHS_TYPE_FIXED_STRING:
    case CHS_TYPE_STRING: return RANK_COUNT - 1;
    default: return 0;
    }
}

/*
 * If `text` does not fit, returns false without recording an error, and leaves `member` unchanged.
 */
static bool try_member(chs_value_parser *value_parser, chs_column *member, chsink_bytes text,
                       chs_text_kind kind) {
    chs_append_context *append = &value_parser->append;
    size_t mark = append->savepoints.size;
    chs_column_write_savepoint(member, &append->savepoints);
    if (!chs_append_check_allocation(append, !append->savepoints.has_failed)) return false;
    bool is_stored = chs_push_text(value_parser, member, text, kind);
    if (append->status == CHS_APPEND_CONVERSION_ERROR) append->status = CHS_APPEND_OK;
    if (!is_stored) (void)chs_column_roll_back(member, append->savepoints.data + mark);
    append->savepoints.size = mark;
    return is_stored;
}

static bool try_members(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                        chs_text_kind kind) {
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        for (size_t i = 0; i < column->child_count && value_parser->append.status == CHS_APPEND_OK;
             i++) {
            uint8_t index = column->member_order[i];
            chs_column *member = &column->children[index];
            if (get_rank(member->type) != rank || !try_member(value_parser, member, text, kind))
                continue;
            chs_column_push(column, &index, 1);
            return true;
        }
    }
    return false;
}

/* Prefers a member for which `text` is in canonical form to one that needs a conversion. */
bool chs_push_variant(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                      chs_text_kind kind) {
    bool was_strict = value_parser->is_strict;
    value_parser->is_strict = true;
    bool is_stored = try_members(value_parser, column, text, kind);
    value_parser->is_strict = was_strict;
    return is_stored || (!was_strict && try_members(value_parser, column, text, kind)) ||
           chs_reject_text(value_parser, column->type, text, NULL);
}
