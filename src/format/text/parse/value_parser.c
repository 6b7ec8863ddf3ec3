/* The fast path: scalars in canonical form. Its results equal those of the typed conversions. */
#include "format/text/parse/value_parser.h"

#include "format/native/codec.h"
#include "format/text/parse/convert.h"
#include "format/text/parse/numbers.h"
#include "types/values/calendar.h"
#include "types/values/uuid_ip.h"
#include "types/values/zone.h"

enum {
    MAX_CELL_SIZE = 32,
    NANOSECOND_DIGIT_COUNT = 9,
    SCALAR_KINDS = CHS_TEXT_FIELD_OR_STRING | CHS_TEXT_ANY_WORD
};
_Static_assert((int)MAX_CELL_SIZE <= (int)CHS_TEXT_PADDING_SIZE,
               "the space reserved for padding must hold any cell");

static inline bool store_in_range(const chs_type *type, int64_t value, uint8_t *cell) {
    memcpy(cell, &value, sizeof value);
    return value >= type->min && value <= type->max;
}

static inline bool store_ticks(const chs_type *type, int64_t seconds, int32_t nanos,
                               uint8_t *cell) {
    int64_t ticks = 0;
    uint32_t fraction_ticks =
        (uint32_t)nanos / (uint32_t)chs_powers_of_ten[NANOSECOND_DIGIT_COUNT - type->scale];
    return !__builtin_mul_overflow(seconds, chs_powers_of_ten[type->scale], &ticks) &&
           !__builtin_add_overflow(ticks, fraction_ticks, &ticks) &&
           store_in_range(type, ticks, cell);
}

/* Parses a Unix timestamp: 10 digits of seconds, or 13 of milliseconds for a DateTime64(3). */
static bool read_timestamp(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    uint64_t error_bits = *(const uint8_t *)text.data == '0';
    return (type->scale == 0 || type->scale == 3) && text.size == 10 + type->scale &&
           store_in_range(type, (int64_t)chs_parse_digit_run(text.data, text.size, &error_bits),
                          cell) &&
           error_bits == 0;
}

static inline bool read_datetime(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    chsink_value value;
    if (!chs_parse_datetime(text, &value)) return read_timestamp(text, type, cell);
    bool is_date = value.kind == CHSINK_DATE;
    int64_t seconds = is_date ? value.as.int64 * CHS_SECONDS_PER_DAY : value.as.time.seconds;
    if (seconds < CHS_EPOCH_SECOND_1900) return false;
    if (type->zone != NULL && value.kind != CHSINK_INSTANT)
        seconds = chs_zone_local_to_utc(type->zone, seconds);
    return store_ticks(type, seconds, is_date ? 0 : value.as.time.nanos, cell);
}

static inline bool read_bool(chsink_bytes text, uint8_t *cell) {
    const uint8_t *cursor = text.data;
    bool is_true = (text.size == 4) & (memcmp(cursor, "true", 4) == 0);
    bool is_false = (text.size == 5) & (memcmp(cursor, "fals", 4) == 0) & (cursor[4] == 'e');
    bool is_digit = (text.size == 1) & ((*cursor | 1) == '1');
    *cell = is_true | (*cursor == '1');
    return is_true | is_false | is_digit;
}

static bool convert_string(chsink_bytes text, const chs_type *type, uint8_t *cell) {
    return chs_convert_to_cell(type, &(chsink_value){CHSINK_STRING, .as.bytes = text}, cell);
}

/* Parses any scalar except a string. May write MAX_CELL_SIZE bytes to `cell`. */
__attribute__((always_inline)) static inline bool read_cell(chsink_bytes text, const chs_type *type,
                                                            uint8_t *cell) {
    switch (type->id) {
    case CHS_TYPE_INT: return chs_read_integer(text, type, cell);
    case CHS_TYPE_FLOAT:
        return type->width < sizeof(float) ? convert_string(text, type, cell)
                                           : chs_read_float(text, type, cell);
    case CHS_TYPE_DECIMAL: return chs_read_scaled(text, type, cell);
    case CHS_TYPE_BOOL: return read_bool(text, cell);
    case CHS_TYPE_DATETIME: return read_datetime(text, type, cell);
    case CHS_TYPE_DATE: {
        int64_t days = 0;
        return chs_parse_date(text, &days) && store_in_range(type, days, cell);
    }
    case CHS_TYPE_UUID: {
        uint8_t uuid[16];
        if (!chs_parse_uuid(text, uuid)) return false;
        chs_swap_uuid_bytes(uuid, cell);
        return true;
    }
    case CHS_TYPE_ENUM: {
        const chs_enum_label *label = chs_enum_find_by_label(type, text);
        if (label != NULL) memcpy(cell, &label->number, sizeof label->number);
        return label != NULL;
    }
    default: return convert_string(text, type, cell);
    }
}

static bool pad_fixed_string(chs_value_parser *value_parser, const chs_type *type,
                             chsink_bytes *text) {
    if (text->size >= type->width) return text->size == type->width;
    uint8_t *cell = chs_reserve_scratch(&value_parser->fixed_string_buffer, type->width);
    if (cell == NULL) return false;
    memcpy(cell, text->data, text->size);
    memset(cell + text->size, 0, type->width - text->size);
    *text = (chsink_bytes){cell, type->width};
    return true;
}

/* The caller has reserved space for the length prefix, the text and the padding. */
static inline void push_string(chs_column *column, chsink_bytes text) {
    uint8_t *output = chs_store_varint(column->data.data + column->data.size, text.size);
    size_t copied_size = 0;
    do {
        memcpy(output + copied_size, (const uint8_t *)text.data + copied_size,
               CHS_TEXT_PADDING_SIZE);
        copied_size += CHS_TEXT_PADDING_SIZE;
    } while (copied_size < text.size);
    column->data.size = (size_t)(output - column->data.data) + text.size;
    column->row_count++;
}

/* Each case is a separate function, so that the common path saves few registers. */
#define NOT_INLINED __attribute__((noinline)) static

NOT_INLINED bool push_dictionary_key(chs_value_parser *value_parser, chs_column *column,
                                     chsink_bytes text, chs_text_kind kind) {
    const chs_type *type = column->children[0].type;
    uint8_t cell[MAX_CELL_SIZE + CHS_TEXT_PADDING_SIZE];
    chsink_bytes key = text;
    bool is_parsed = (value_parser->fast_path_kinds[type->id] & kind) != 0;
    if (is_parsed && type->id == CHS_TYPE_FIXED_STRING) {
        is_parsed = pad_fixed_string(value_parser, type, &key);
    } else if (is_parsed && type->id != CHS_TYPE_STRING) {
        is_parsed = read_cell(text, type, cell);
        key = (chsink_bytes){cell, type->width};
    }
    if (!is_parsed) return chs_push_converted(value_parser, column, text, kind);
    chs_column_push_key(column, key, key.size + CHS_TEXT_PADDING_SIZE);
    return true;
}

NOT_INLINED bool push_nullable(chs_value_parser *value_parser, chs_column *column,
                               chsink_bytes text, chs_text_kind kind) {
    chs_column_push(column, &(uint8_t){0}, 1);
    return chs_push_text(value_parser, column->children, text, kind);
}

NOT_INLINED bool push_fixed_string(chs_value_parser *value_parser, chs_column *column,
                                   chsink_bytes text, chs_text_kind kind) {
    if (!pad_fixed_string(value_parser, column->type, &text))
        return chs_push_converted(value_parser, column, text, kind);
    chs_column_push(column, text.data, text.size);
    return true;
}

NOT_INLINED bool grow_and_push(chs_value_parser *value_parser, chs_column *column,
                               chsink_bytes text, chs_text_kind kind, size_t size) {
    return chs_append_check_allocation(&value_parser->append,
                                       chs_buffer_grow(&column->data, size)) &&
           chs_push_text(value_parser, column, text, kind);
}

NOT_INLINED bool push_cell(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                           chs_text_kind kind) {
    if (!read_cell(text, column->type, column->data.data + column->data.size))
        return chs_push_converted(value_parser, column, text, kind);
    column->data.size += column->type->width;
    column->row_count++;
    return true;
}

bool chs_push_text(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                   chs_text_kind kind) {
    chs_type_id id = column->type->id;
    if ((value_parser->fast_path_kinds[id] & kind) == 0) {
        if (id == CHS_TYPE_LOW_CARDINALITY)
            return push_dictionary_key(value_parser, column, text, kind);
        if (id == CHS_TYPE_NULLABLE) return push_nullable(value_parser, column, text, kind);
        return chs_push_converted(value_parser, column, text, kind);
    }
    size_t max_size = text.size + CHS_MAX_VARINT_SIZE + CHS_TEXT_PADDING_SIZE;
    if (max_size >= column->data.capacity - column->data.size)
        return grow_and_push(value_parser, column, text, kind, max_size);
    if (id == CHS_TYPE_STRING) {
        push_string(column, text);
        return true;
    }
    if (id == CHS_TYPE_FIXED_STRING) return push_fixed_string(value_parser, column, text, kind);
    return push_cell(value_parser, column, text, kind);
}

bool chs_reject_text(chs_value_parser *value_parser, const chs_type *type, chsink_bytes text,
                     const char *reason) {
    return value_parser->append.status == CHS_APPEND_OK &&
           chs_append_reject_value(&value_parser->append, type,
                                   &(chsink_value){CHSINK_STRING, .as.bytes = text}, reason);
}

void chs_value_parser_init(chs_value_parser *value_parser, const chs_dialect *dialect,
                           chs_settings_view settings) {
    chs_text_settings rules = chs_read_text_settings(dialect, settings);
    chs_value_rules value_rules = *chs_schema_get_rules(dialect->schema);
    value_rules.date_order = rules.date_order;
    uint8_t fractional_kinds = value_rules.has_decimal_comma ? CHS_TEXT_ANY_WORD : SCALAR_KINDS;
    bool has_custom_bools =
        strcmp(rules.true_text, "true") != 0 || strcmp(rules.false_text, "false") != 0;
    *value_parser = (chs_value_parser){
        .dialect = dialect,
        .settings = rules,
        .append = {.rules = value_rules, .remaining_bytes = SIZE_MAX},
        .fast_path_kinds = {
            [CHS_TYPE_INT] = SCALAR_KINDS,
            [CHS_TYPE_FLOAT] = fractional_kinds,
            [CHS_TYPE_DECIMAL] = fractional_kinds,
            [CHS_TYPE_BOOL] = has_custom_bools ? CHS_TEXT_JSON_WORD : SCALAR_KINDS,
            [CHS_TYPE_STRING] = CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_FIXED_STRING] = CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_ENUM] =
                rules.reads_enum_as_number ? CHS_TEXT_STRING : CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_DATE] = CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_DATETIME] = SCALAR_KINDS,
            [CHS_TYPE_TIME] = CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_UUID] = CHS_TEXT_FIELD_OR_STRING,
            [CHS_TYPE_IP] = CHS_TEXT_FIELD_OR_STRING,
        }};
}

#define SCRATCH_BUFFERS(value_parser)                                                              \
    {                                                                                              \
        &(value_parser)->field_buffer, &(value_parser)->string_buffer,                             \
            &(value_parser)->key_buffer, &(value_parser)->fixed_string_buffer,                     \
            &(value_parser)->item_stack                                                            \
    }
enum { SCRATCH_BUFFER_COUNT = 5 };

void chs_value_parser_free(chs_value_parser *value_parser) {
    chs_buffer *buffers[] = SCRATCH_BUFFERS(value_parser);
    for (size_t i = 0; i < SCRATCH_BUFFER_COUNT; i++) chs_buffer_free(buffers[i]);
    chs_append_context_free(&value_parser->append);
}

size_t chs_value_parser_get_memory_size(const chs_value_parser *value_parser) {
    const chs_buffer *buffers[] = SCRATCH_BUFFERS(value_parser);
    size_t size = 0;
    for (size_t i = 0; i < SCRATCH_BUFFER_COUNT; i++) size += buffers[i]->capacity;
    return size;
}

bool chs_value_parser_take_memory_failure(chs_value_parser *value_parser) {
    chs_buffer *buffers[] = SCRATCH_BUFFERS(value_parser);
    bool has_failed = value_parser->append.status == CHS_APPEND_NO_MEMORY;
    for (size_t i = 0; i < SCRATCH_BUFFER_COUNT; i++) {
        has_failed |= buffers[i]->has_failed;
        chs_buffer_clear(buffers[i]);
    }
    chs_buffer_clear(&value_parser->append.savepoints);
    value_parser->append.status = CHS_APPEND_OK;
    return has_failed;
}
