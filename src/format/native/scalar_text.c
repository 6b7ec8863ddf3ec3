#include "format/native/scalar_text.h"

#include <strings.h>

#include "format/native/codec.h"
#include "types/values/calendar.h"
#include "types/values/decimal_digits.h"

enum { NANOS_SCALE = 9, SECONDS_DIGIT_COUNT = 10, NO_SCALE = -1 };

/*
 * Returns the timestamp's scale (0 for seconds, 3 for milliseconds, ...), or NO_SCALE if `number`
 * is not a timestamp.
 */
static int select_scale(const chs_type *type, const chs_decimal_digits *number, bool is_literal) {
    int column_scale = (int)type->scale;
    int64_t excess_digit_count =
        (int64_t)number->integer.size + number->exponent - SECONDS_DIGIT_COUNT;
    bool has_fraction = (int64_t)number->fraction.size > number->exponent;
    bool has_tick_length = excess_digit_count > 0 && (excess_digit_count == column_scale ||
                                                      excess_digit_count == column_scale - 1);
    if (is_literal && !has_fraction && (has_tick_length || number->is_negative))
        return column_scale;
    if (excess_digit_count == 3 || excess_digit_count == 6 || excess_digit_count == 9)
        return (int)excess_digit_count;
    if (excess_digit_count == 0 || excess_digit_count == -1 ||
        (excess_digit_count < 0 && number->is_negative))
        return 0;
    /* These could also be milliseconds or microseconds before 2001. */
    bool is_ambiguous =
        (excess_digit_count == 2 || excess_digit_count == 5) && excess_digit_count < column_scale;
    if (is_literal && has_fraction) return excess_digit_count < 0 ? 0 : NO_SCALE;
    if (is_literal) return is_ambiguous ? NO_SCALE : column_scale;
    if (chs_decimal_digits_get_count(number) == 1 && chs_decimal_digits_get(number, 0) == 0)
        return 0;
    /* Twelve and fourteen digits are also yyyyMMddHHmm and yyyyMMddHHmmss. */
    return has_tick_length && excess_digit_count > 4 ? column_scale : NO_SCALE;
}

bool chs_parse_timestamp(const chs_type *type, chsink_bytes text, bool is_literal,
                         chsink_value *value) {
    chs_decimal_digits number;
    if (!chs_decimal_digits_parse(text, &number)) return false;
    int scale = select_scale(type, &number, is_literal);
    chs_int256 scaled;
    bool is_truncated = false;
    __int128_t nanos = 0;
    if (scale == NO_SCALE ||
        !chs_parse_scaled(text, (unsigned)(NANOS_SCALE - scale), &scaled, &is_truncated) ||
        !chs_int256_store(&scaled, sizeof nanos, true, &nanos))
        return false;
    __int128_t seconds = nanos / CHS_NANOS_PER_SECOND - (nanos % CHS_NANOS_PER_SECOND < 0);
    *value = (chsink_value){
        CHSINK_INSTANT,
        .as.time = {(int64_t)seconds, (int32_t)(nanos - seconds * CHS_NANOS_PER_SECOND)}};
    return value->as.time.seconds == seconds;
}

/* MySQL's 0000-00-00 and 0000-00-00 00:00:00. */
static bool is_zero_date(chsink_bytes text) {
    static const char zero_date[] = "0000-00-00 00:00:00.000000000";
    return text.size >= strlen("0000-00-00") && text.size < sizeof zero_date &&
           memcmp(text.data, zero_date, text.size) == 0;
}

static bool parse_date_or_datetime(const chs_type *type, chsink_bytes text,
                                   const chs_value_rules *rules, chsink_value *value,
                                   const char **reason) {
    *value = (chsink_value){CHSINK_INT, .as.int64 = 0};
    if (is_zero_date(text) ||
        (type->id == CHS_TYPE_DATETIME && chs_parse_timestamp(type, text, false, value)))
        return true;
    chs_date_status status =
        chs_parse_date_text(text, rules->date_order, type->id == CHS_TYPE_DATE, value);
    chs_decimal_digits number;
    if (status == CHS_DATE_INVALID && chs_decimal_digits_parse(text, &number))
        *reason = type->id == CHS_TYPE_DATE ? "As a number, a date must be yyyyMMdd."
                                            : "As a number, it must be yyyyMMdd[HHmmss], or a Unix "
                                              "timestamp of 9, 10, 13, 16 or 19 digits.";
    if (status == CHS_DATE_AMBIGUOUS)
        *reason = "The order of its day and month is ambiguous. Set sink.date-format, for example "
                  "to MM/dd/yyyy or dd/MM/yyyy.";
    return status == CHS_DATE_VALID;
}

static bool parse_bool_word(chsink_bytes text, chsink_value *value) {
    static const char *const words[][2] = {
        {"false", "true"},     {"f", "t"},   {"no", "yes"}, {"n", "y"}, {"disabled", "enabled"},
        {"disable", "enable"}, {"off", "on"}};
    for (size_t i = 0; i < 2 * sizeof words / sizeof *words; i++) {
        const char *word = words[i / 2][i % 2];
        *value = (chsink_value){CHSINK_BOOL, .as.boolean = i % 2 == 1};
        if (text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0) return true;
    }
    return false;
}

/* Parses an address such as 192.168.001.010, whose leading zeros are padding and not octal. */
static bool parse_padded_ipv4(chsink_bytes text, uint8_t address[4]) {
    const char *cursor = text.data;
    const char *end = cursor + text.size;
    for (size_t i = 0; i < 4; i++) {
        if (i > 0 && (cursor == end || *cursor++ != '.')) return false;
        const char *start = cursor;
        int octet = 0;
        for (; cursor < end && cursor < start + 3 && *cursor >= '0' && *cursor <= '9'; cursor++)
            octet = octet * 10 + *cursor - '0';
        if (cursor == start || octet > UINT8_MAX) return false;
        address[i] = (uint8_t)octet;
    }
    return cursor == end;
}

/* Converts the text forms that the type's codec does not parse. */
static bool convert_alternative_format(const chs_type *type, chsink_bytes text, uint8_t *cell,
                                       const chs_value_rules *rules, const char **reason) {
    uint8_t address[4];
    chsink_value value = {CHSINK_IP, .as.bytes = {address, sizeof address}};
    bool is_parsed = false;
    switch (type->id) {
    case CHS_TYPE_BOOL: is_parsed = parse_bool_word(text, &value); break;
    case CHS_TYPE_IP: is_parsed = parse_padded_ipv4(text, address); break;
    case CHS_TYPE_DATE:
    case CHS_TYPE_DATETIME:
        is_parsed = parse_date_or_datetime(type, text, rules, &value, reason);
        break;
    default: break;
    }
    return is_parsed && chs_convert_to_cell(type, &value, cell);
}

static bool convert_number(const chs_type *type, const chsink_value *text, uint8_t *cell,
                           chs_append_context *context) {
    chsink_bytes bytes = text->as.bytes;
    const uint8_t *comma = memchr(bytes.data, ',', bytes.size);
    chsink_value value = *text;
    if (!context->rules.has_decimal_comma) {
        if (comma != NULL)
            return chs_append_reject_value(
                context, type, text,
                "Remove commas between digit groups. For a decimal comma, set "
                "sink.decimal-separator.");
    } else if (memchr(bytes.data, '.', bytes.size) != NULL) {
        return chs_append_reject_value(context, type, text,
                                       "It has a point, but sink.decimal-separator is ','.");
    } else if (comma != NULL) {
        char *copy = chs_arena_copy_string(&context->arena, bytes);
        if (!chs_append_check_allocation(context, copy != NULL)) return false;
        copy[comma - (const uint8_t *)bytes.data] = '.';
        value.as.bytes.data = copy;
    }
    return chs_convert_to_cell(type, &value, cell) ||
           chs_append_reject_value(context, type, text, NULL);
}

bool chs_convert_text(const chs_type *type, const chsink_value *text, uint8_t *cell,
                      chs_append_context *context) {
    bool is_number =
        type->id == CHS_TYPE_INT || type->id == CHS_TYPE_FLOAT || type->id == CHS_TYPE_DECIMAL;
    bool is_empty = text->as.bytes.size == 0;
    if (is_number && !is_empty) return convert_number(type, text, cell, context);
    const char *reason = NULL;
    return chs_convert_to_cell(type, text, cell) ||
           (!is_empty &&
            convert_alternative_format(type, text->as.bytes, cell, &context->rules, &reason)) ||
           chs_append_reject_value(context, type, text, reason);
}
