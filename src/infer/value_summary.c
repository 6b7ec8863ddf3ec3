#include "infer/value_summary.h"

#include <stdlib.h>
#include <xxhash.h>

#include "format/text/ascii.h"
#include "types/sql.h"
#include "types/values/calendar.h"
#include "types/values/decimal_digits.h"
#include "types/values/json.h"

enum {
    KIND_STRING = 1 << 0,
    KIND_BOOL = 1 << 1,
    KIND_INTEGER = 1 << 2,
    KIND_FRACTION = 1 << 3,
    KIND_EXPONENT = 1 << 4,
    KIND_NON_FINITE = 1 << 5,
    KIND_DATE = 1 << 6,
    KIND_LOCAL_TIME = 1 << 7,
    KIND_INSTANT = 1 << 8,
    KIND_UUID = 1 << 9,
    KIND_ARRAY = 1 << 10,
    FINITE_KINDS = KIND_INTEGER | KIND_FRACTION | KIND_EXPONENT
};

enum {
    MAX_NUMBER_SIZE = 100,
    MAX_ARRAY_DEPTH = 8,
    DOUBLE_DIGITS = 15, /* a double keeps any number with this many */
    DECIMAL128_DIGITS = 38,
    DECIMAL256_DIGITS = 76,
    /* More than most files need, because a later file's extra digits would be truncated. */
    MIN_DECIMAL_SCALE = 9,
    NANOSECOND_DIGITS = 9,
    MAX_LOW_CARDINALITY_BITS = 1000,
    MIN_VALUES_PER_DISTINCT_VALUE = 100
};

void chs_value_summary_free(chs_value_summary *summary) {
    if (summary->element != NULL) chs_value_summary_free(summary->element);
    free(summary->element);
}

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

/* Writes the digits without leading and trailing zeros, and returns their count. */
static size_t get_significant_digits(const chs_decimal_digits *digits,
                                     uint8_t output[MAX_NUMBER_SIZE]) {
    size_t count = 0;
    for (size_t i = 0; i < chs_decimal_digits_get_count(digits) && count < MAX_NUMBER_SIZE; i++)
        if (count > 0 || chs_decimal_digits_get(digits, i) != 0)
            output[count++] = (uint8_t)chs_decimal_digits_get(digits, i);
    while (count > 0 && output[count - 1] == 0) count--;
    return count;
}

/* Whether the shortest text of the nearest double is the same number. */
static bool round_trips_as_double(chs_value_summary *summary, const chs_decimal_digits *digits) {
    if (chs_decimal_digits_get_count(digits) <= DOUBLE_DIGITS && llabs(digits->exponent) < 290)
        return true;
    chsink_value nearest = {CHSINK_DOUBLE,
                            .as.float64 = chs_decimal_digits_to_float(digits, false)};
    chs_buffer text = {0};
    chs_format_number(&text, &nearest);
    summary->is_out_of_memory |= text.has_failed;
    chs_decimal_digits printed;
    uint8_t expected[MAX_NUMBER_SIZE];
    uint8_t actual[MAX_NUMBER_SIZE];
    size_t count = get_significant_digits(digits, expected);
    bool is_equal =
        !text.has_failed && chs_decimal_digits_parse(chs_buffer_get_bytes(&text), &printed) &&
        get_significant_digits(&printed, actual) == count && memcmp(expected, actual, count) == 0;
    chs_buffer_free(&text);
    return is_equal;
}

static void add_integer_range(chs_value_summary *summary, chsink_bytes text) {
    chs_int256 number;
    bool is_truncated = false;
    uint64_t cell = 0;
    bool is_parsed = chs_parse_scaled(text, 0, &number, &is_truncated);
    summary->exceeds_int64 |= !is_parsed || !chs_int256_store(&number, sizeof cell, true, &cell);
    summary->exceeds_uint64 |= !is_parsed || !chs_int256_store(&number, sizeof cell, false, &cell);
}

/* Returns 0 for text that a number would not reproduce, such as 007 or +4912. */
static unsigned add_number(chs_value_summary *summary, chsink_bytes text) {
    const char *bytes = text.data;
    chs_decimal_digits digits;
    if (text.size > MAX_NUMBER_SIZE || *bytes == '+' || !is_digit(bytes[text.size - 1]) ||
        !chs_decimal_digits_parse(text, &digits) ||
        (digits.integer.size > 1 && *(const char *)digits.integer.data == '0'))
        return 0;
    size_t plain_size =
        digits.is_negative + chs_decimal_digits_get_count(&digits) + (digits.fraction.size > 0);
    unsigned kind = text.size > plain_size     ? KIND_EXPONENT
                    : digits.fraction.size > 0 ? KIND_FRACTION
                                               : KIND_INTEGER;
    summary->has_negative |= digits.is_negative;
    if (digits.integer.size > summary->max_integer_digits)
        summary->max_integer_digits = digits.integer.size;
    if (digits.fraction.size > summary->max_scale) summary->max_scale = digits.fraction.size;
    if (kind == KIND_INTEGER && digits.integer.size > 18) add_integer_range(summary, text);
    if (!summary->is_inexact_as_double)
        summary->is_inexact_as_double = !round_trips_as_double(summary, &digits);
    return kind;
}

/* In a text field, 12e3 is more likely an identifier than a number. */
static bool has_bare_exponent(const char *text) {
    text += strspn(text, "0123456789");
    return (*text == 'e' || *text == 'E') && is_digit(text[1]);
}

static unsigned add_number_field(chs_value_summary *summary, const chsink_config *config,
                                 chsink_bytes text) {
    char copy[MAX_NUMBER_SIZE + 1];
    if (text.size > MAX_NUMBER_SIZE) return 0;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    if (config->has_decimal_comma) {
        if (strchr(copy, '.') != NULL) return 0;
        char *comma = strchr(copy, ',');
        if (comma != NULL) *comma = '.';
    }
    return has_bare_exponent(copy) ? 0 : add_number(summary, (chsink_bytes){copy, text.size});
}

static size_t count_fraction_digits(chsink_bytes text) {
    const char *end = (const char *)text.data + text.size;
    const char *cursor = memchr(text.data, ':', text.size);
    while (cursor != NULL && cursor < end && *cursor != '.' && *cursor != ',') cursor++;
    size_t count = 0;
    while (cursor != NULL && end - cursor > 1 && is_digit(*++cursor)) count++;
    return count;
}

/* Spellings other than ISO 8601 count only with sink.date-format, since 1.2.24 may be a version. */
static unsigned add_time(chs_value_summary *summary, const chsink_config *config,
                         chsink_bytes text) {
    chsink_value value;
    bool is_lenient = config->date_order != CHS_DATE_ORDER_UNSET && text.size >= strlen("1/1/24") &&
                      !chs_decimal_digits_parse(text, &(chs_decimal_digits){0});
    if (!chs_parse_datetime(text, &value) &&
        !(is_lenient &&
          chs_parse_date_text(text, config->date_order, false, &value) == CHS_DATE_VALID))
        return 0;
    int64_t seconds =
        value.kind == CHSINK_DATE ? value.as.int64 * CHS_SECONDS_PER_DAY : value.as.time.seconds;
    /* East of UTC, a local time on 1970-01-01 can precede the epoch, which a DateTime cannot store.
     */
    bool may_precede_epoch = value.kind != CHSINK_DATE && value.kind != CHSINK_INSTANT &&
                             config->timezone != NULL && seconds >= 0 &&
                             seconds < CHS_SECONDS_PER_DAY;
    int64_t min_seconds = may_precede_epoch ? seconds - CHS_SECONDS_PER_DAY : seconds;
    if (min_seconds < summary->min_seconds) summary->min_seconds = min_seconds;
    if (seconds > summary->max_seconds) summary->max_seconds = seconds;
    size_t scale = count_fraction_digits(text);
    if (scale > summary->max_scale) summary->max_scale = scale;
    return value.kind == CHSINK_DATE      ? KIND_DATE
           : value.kind == CHSINK_INSTANT ? KIND_INSTANT
                                          : KIND_LOCAL_TIME;
}

/* Only as the server prints one. */
static bool is_uuid(chsink_bytes text) {
    static const char pattern[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    const char *bytes = text.data;
    bool matches = text.size == strlen(pattern);
    for (size_t i = 0; matches && i < text.size; i++)
        matches = pattern[i] == '-' ? bytes[i] == '-'
                                    : is_digit(bytes[i]) || (bytes[i] >= 'a' && bytes[i] <= 'f');
    return matches;
}

static void count_value(chs_value_summary *summary, chsink_bytes text) {
    uint64_t bit = XXH3_64bits(text.data, text.size) % CHS_DISTINCT_BITMAP_BITS;
    summary->distinct_bitmap[bit / 64] |= UINT64_C(1) << bit % 64;
    summary->value_count++;
}

void chs_summarize_string(chs_value_summary *summary, const chsink_config *config,
                          chsink_bytes text) {
    count_value(summary, text);
    if ((summary->kinds & KIND_STRING) != 0) return;
    unsigned kind = text.size == 0  ? 0
                    : is_uuid(text) ? KIND_UUID
                                    : add_time(summary, config, text);
    summary->kinds |= kind != 0 ? kind : KIND_STRING;
}

static unsigned classify_word(chsink_bytes text) {
    static const char *const non_finite_words[] = {"nan", "inf", "-inf", "infinity", "-infinity"};
    for (size_t i = 0; i < sizeof non_finite_words / sizeof *non_finite_words; i++)
        if (chs_equals_ignore_case(text, non_finite_words[i])) return KIND_NON_FINITE;
    return chs_equals_ignore_case(text, "true") || chs_equals_ignore_case(text, "false") ? KIND_BOOL
                                                                                         : 0;
}

void chs_summarize_field(chs_value_summary *summary, const chsink_config *config,
                         chsink_bytes text) {
    summary->has_empty_field |= text.size == 0;
    if (text.size == 0) return;
    unsigned kind = 0;
    if ((summary->kinds & KIND_STRING) == 0) {
        kind = add_number_field(summary, config, text);
        if (kind == 0) kind = classify_word(text);
    }
    summary->kinds |= kind;
    if (kind == 0)
        chs_summarize_string(summary, config, text);
    else
        count_value(summary, text);
}

static void add_json_value(chs_value_summary *summary, const chsink_config *config,
                           chsink_value value, unsigned depth, chs_arena *arena);

static void add_json_array(chs_value_summary *summary, const chsink_config *config,
                           chsink_value array, unsigned depth, chs_arena *arena) {
    if (summary->element == NULL) summary->element = calloc(1, sizeof *summary->element);
    if (summary->element == NULL || !chs_json_split(&array, arena)) {
        summary->is_out_of_memory = true;
        return;
    }
    summary->kinds |= array.kind == CHSINK_LIST ? KIND_ARRAY : KIND_STRING;
    for (size_t i = 0; array.kind == CHSINK_LIST && i < array.as.items.count; i++)
        add_json_value(summary->element, config, array.as.items.values[i], depth + 1, arena);
    summary->is_out_of_memory |= summary->element->is_out_of_memory;
}

static void add_json_value(chs_value_summary *summary, const chsink_config *config,
                           chsink_value value, unsigned depth, chs_arena *arena) {
    summary->has_null |= value.kind == CHSINK_NULL;
    if (value.kind == CHSINK_STRING) chs_summarize_string(summary, config, value.as.bytes);
    if (value.kind != CHSINK_JSON) return;
    chsink_bytes text = value.as.bytes;
    count_value(summary, text);
    if (*(const char *)text.data == '[' && depth < MAX_ARRAY_DEPTH) {
        add_json_array(summary, config, value, depth, arena);
        return;
    }
    unsigned kind = add_number(summary, text);
    if (kind == 0) kind = classify_word(text);
    summary->kinds |= kind != 0 ? kind : KIND_STRING;
}

void chs_summarize_json(chs_value_summary *summary, const chsink_config *config, chsink_value value,
                        chs_arena *arena) {
    add_json_value(summary, config, value, 0, arena);
}

/* These append nothing if no type of their family can store the values. */

static void append_integer_type(const chs_value_summary *summary, chs_buffer *type) {
    size_t digit_count = summary->max_integer_digits;
    chs_buffer_append_string(type, !summary->exceeds_int64                              ? "Int64"
                                   : !summary->has_negative && !summary->exceeds_uint64 ? "UInt64"
                                   : digit_count <= DECIMAL128_DIGITS                   ? "Int128"
                                   : digit_count <= DECIMAL256_DIGITS                   ? "Int256"
                                                                                        : "");
}

static void append_fractional_type(const chs_value_summary *summary, chs_buffer *type) {
    bool needs_float = (summary->kinds & (KIND_EXPONENT | KIND_NON_FINITE)) != 0;
    size_t scale = summary->max_scale > MIN_DECIMAL_SCALE ? summary->max_scale : MIN_DECIMAL_SCALE;
    size_t precision = summary->max_integer_digits + scale;
    if (!summary->is_inexact_as_double && (needs_float || scale > MIN_DECIMAL_SCALE))
        chs_buffer_append_string(type, "Float64");
    else if (!needs_float && precision <= DECIMAL256_DIGITS)
        chs_buffer_printf(type, "Decimal(%d, %zu)",
                          precision <= DECIMAL128_DIGITS ? DECIMAL128_DIGITS : DECIMAL256_DIGITS,
                          scale);
}

/* A local date-time gets UTC, which has no daylight saving gaps, unless sink.timezone is set. */
static void append_time_type(const chs_value_summary *summary, const char *timezone,
                             chs_buffer *type) {
    size_t scale = (summary->max_scale + 2) / 3 * 3;
    int64_t end_seconds =
        scale == NANOSECOND_DIGITS ? INT64_MAX / CHS_NANOS_PER_SECOND : CHS_EPOCH_SECOND_2300;
    if (summary->min_seconds < CHS_EPOCH_SECOND_1900 || summary->max_seconds >= end_seconds ||
        scale > NANOSECOND_DIGITS)
        return;
    bool is_before_1970 = summary->min_seconds < 0;
    if (summary->kinds == KIND_DATE) {
        bool is_narrow =
            !is_before_1970 && summary->max_seconds / CHS_SECONDS_PER_DAY <= UINT16_MAX;
        chs_buffer_append_string(type, is_narrow ? "Date" : "Date32");
        return;
    }
    if (scale == 0 && !is_before_1970 && summary->max_seconds <= UINT32_MAX - CHS_SECONDS_PER_DAY)
        chs_buffer_append_string(type, "DateTime(");
    else
        chs_buffer_printf(type, "DateTime64(%zu, ", scale);
    chs_sql_append_literal(type, timezone != NULL ? timezone : "UTC");
    chs_buffer_append_byte(type, ')');
}

static void append_non_string_type(const chs_value_summary *summary, const char *timezone,
                                   chs_buffer *type) {
    unsigned kinds = summary->kinds;
    if (kinds == KIND_BOOL || kinds == KIND_UUID)
        chs_buffer_append_string(type, kinds == KIND_BOOL ? "Bool" : "UUID");
    else if (kinds == KIND_INTEGER)
        append_integer_type(summary, type);
    else if ((kinds & FINITE_KINDS) != 0 &&
             (kinds & ~(unsigned)(FINITE_KINDS | KIND_NON_FINITE)) == 0)
        append_fractional_type(summary, type);
    else if (kinds == KIND_DATE || kinds == KIND_LOCAL_TIME || kinds == KIND_INSTANT)
        append_time_type(summary, timezone, type);
}

bool chs_value_summary_is_text(const chs_value_summary *summary) {
    return summary->kinds == 0 || (summary->kinds & KIND_STRING) != 0;
}

static bool has_low_cardinality(const chs_value_summary *summary) {
    uint64_t bit_count = 0;
    for (size_t i = 0; i < CHS_DISTINCT_BITMAP_BITS / 64; i++)
        bit_count += (uint64_t)__builtin_popcountll(summary->distinct_bitmap[i]);
    return bit_count > 0 && bit_count <= MAX_LOW_CARDINALITY_BITS &&
           summary->value_count >= bit_count * MIN_VALUES_PER_DISTINCT_VALUE;
}

void chs_append_inferred_type(const chs_value_summary *summary, const chsink_config *config,
                              bool has_missing_values, chs_buffer *type) {
    type->has_failed |= summary->is_out_of_memory;
    /* An Array cannot be NULL, so arrays next to a null stay JSON text. */
    if (summary->kinds == KIND_ARRAY && !summary->has_null) {
        chs_buffer_append_string(type, "Array(");
        chs_append_inferred_type(summary->element, config, false, type);
        chs_buffer_append_byte(type, ')');
        return;
    }
    chs_buffer base_type = {0};
    append_non_string_type(summary, config->timezone, &base_type);
    bool is_string = base_type.size == 0;
    bool is_nullable = summary->has_null || has_missing_values ||
                       (summary->has_empty_field && (!is_string || summary->kinds == 0));
    bool is_low_cardinality = is_string && has_low_cardinality(summary);
    chs_buffer_printf(type, "%s%s%s%s%s", is_low_cardinality ? "LowCardinality(" : "",
                      is_nullable ? "Nullable(" : "",
                      is_string ? "String" : chs_buffer_get_string(&base_type),
                      is_nullable ? ")" : "", is_low_cardinality ? ")" : "");
    type->has_failed |= base_type.has_failed;
    chs_buffer_free(&base_type);
}
