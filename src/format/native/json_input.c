#include "format/native/json_input.h"

#include "types/values/json.h"

static bool is_json_number(chsink_bytes text) {
    uint8_t first_byte = text.size > 0 ? *(const uint8_t *)text.data : 0;
    return (first_byte == '-' || (first_byte >= '0' && first_byte <= '9')) &&
           chs_json_is_valid(text);
}

bool chs_json_convert_for_type(const chs_type *type, chsink_value *value, chs_arena *arena) {
    switch (chs_type_unwrap(type)->id) {
    case CHS_TYPE_STRING:
    case CHS_TYPE_JSON: return true;
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP:
    case CHS_TYPE_TUPLE: return chs_json_split(value, arena);
    case CHS_TYPE_INT:
    case CHS_TYPE_FLOAT:
    case CHS_TYPE_DECIMAL:
        /* These parse the digits themselves, so the number is not rounded to a double first. */
        if (!is_json_number(value->as.bytes)) break;
        value->kind = CHSINK_STRING;
        return true;
    default: break;
    }
    return chs_json_decode(value, arena);
}
