#include "types/values/value.h"

#include "types/values/calendar.h"
#include "types/values/number.h"
#include "types/values/uuid_ip.h"

const char *chs_kind_get_name(chsink_kind kind) {
    static const char *const names[] = {
        [CHSINK_NULL] = "NULL",          [CHSINK_DEFAULT] = "DEFAULT",
        [CHSINK_BOOL] = "a boolean",     [CHSINK_INT] = "an integer",
        [CHSINK_UINT] = "an integer",    [CHSINK_FLOAT] = "a float",
        [CHSINK_DOUBLE] = "a double",    [CHSINK_DECIMAL] = "a decimal",
        [CHSINK_STRING] = "a string",    [CHSINK_BINARY] = "a binary value",
        [CHSINK_JSON] = "a JSON value",  [CHSINK_UUID] = "a UUID",
        [CHSINK_IP] = "an IP address",   [CHSINK_DATE] = "a date",
        [CHSINK_INSTANT] = "an instant", [CHSINK_DATETIME] = "a timestamp",
        [CHSINK_TIME] = "a time",        [CHSINK_LIST] = "a list",
        [CHSINK_MAP] = "a map",          [CHSINK_STRUCT] = "a struct"};
    return chs_kind_is_in(kind, CHS_ALL_KINDS) ? names[kind] : "a value of an unknown kind";
}

bool chs_value_is_valid(const chsink_value *value) {
    if (chs_kind_is_in(value->kind, CHS_TIME_KINDS))
        return value->as.time.nanos >= 0 && value->as.time.nanos < CHS_NANOS_PER_SECOND;
    switch (value->kind) {
    case CHSINK_UUID: return value->as.bytes.size == 16;
    case CHSINK_IP: return value->as.bytes.size == 4 || value->as.bytes.size == 16;
    case CHSINK_DECIMAL: return value->as.decimal.unscaled.size <= CHS_MAX_DECIMAL_BYTES;
    default: return chs_kind_is_in(value->kind, CHS_ALL_KINDS);
    }
}

void chs_format_value(chs_buffer *out, const chsink_value *value) {
    if (chs_kind_is_in(value->kind, CHS_BYTES_KINDS))
        chs_buffer_append(out, value->as.bytes.data, value->as.bytes.size);
    else if (chs_kind_is_in(value->kind, CHS_TIME_KINDS | CHS_KIND(DATE)))
        chs_format_time(out, value);
    else if (value->kind == CHSINK_UUID)
        chs_format_uuid(out, value->as.bytes.data);
    else if (value->kind == CHSINK_IP)
        chs_format_ip(out, value->as.bytes);
    else
        chs_format_number(out, value);
}
