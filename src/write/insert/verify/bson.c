#include "write/insert/verify/bson.h"

#include <inttypes.h>
#include <math.h>

#include "format/arrow/view.h"
#include "types/name_matching.h"

enum {
    BSON_DOUBLE = 0x01,
    BSON_DOCUMENT = 0x03,
    BSON_ARRAY = 0x04,
    BSON_DATETIME = 0x09,
    BSON_REGEX = 0x0b,
    BSON_INT32 = 0x10,
    BSON_INT64 = 0x12,
    MIN_DOCUMENT_SIZE = 5
};

typedef struct bson_normalizer {
    const chs_schema *schema;
    const chs_schema_column *column; /* the column of the current top-level element */
    chs_buffer *output;
    chsink_error *error;
} bson_normalizer;

static chsink_status reject_malformed(const bson_normalizer *normalizer) {
    return chs_fail(normalizer->error, CHSINK_ERR_BAD_ROW, "The BSON document is malformed");
}

/*
 * Returns the size of the value at `cursor`. The size exceeds end - cursor if the value is
 * malformed.
 */
static size_t measure_value(uint8_t tag, const uint8_t *cursor, const uint8_t *end) {
    /* Indexed by tag: the fixed size, and whether a leading int32 gives an additional size. */
    static const struct {
        uint8_t size;
        bool has_length;
    } layouts[] = {{0, false}, {8, false}, {4, true},   {0, true},  {0, true},
                   {5, true},  {0, false}, {12, false}, {1, false}, {8, false},
                   {0, false}, {0, false}, {16, true},  {4, true},  {4, true},
                   {0, true},  {4, false}, {8, false},  {8, false}, {16, false}};
    size_t available_size = (size_t)(end - cursor);
    if (tag == BSON_REGEX) {
        size_t pattern_size = strnlen((const char *)cursor, available_size) + 1;
        if (pattern_size > available_size) return SIZE_MAX;
        return pattern_size +
               strnlen((const char *)cursor + pattern_size, available_size - pattern_size) + 1;
    }
    if (tag >= sizeof layouts / sizeof layouts[0]) return tag == 0x7f || tag == 0xff ? 0 : SIZE_MAX;
    if (!layouts[tag].has_length) return layouts[tag].size;
    return available_size < sizeof(uint32_t)
               ? SIZE_MAX
               : layouts[tag].size + (size_t)CHS_LOAD(uint32_t, cursor);
}

static bool fits_integer(const chs_type *type, uint8_t tag, int64_t number) {
    switch (type->id) {
    case CHS_TYPE_ENUM: return chs_enum_find_by_number(type, number) != NULL;
    case CHS_TYPE_INT:
        /* BSON has no unsigned type, so a UInt64 is written as an int64 with the same bits. */
        if (tag == BSON_INT64 && type->width == sizeof(int64_t)) return true;
        __attribute__((fallthrough));
    case CHS_TYPE_BOOL:
    case CHS_TYPE_DATE:
    case CHS_TYPE_DATETIME: return number >= type->min && number <= type->max;
    default: return true;
    }
}

static chsink_status check_number(const bson_normalizer *normalizer, const chs_type *type,
                                  uint8_t tag, const uint8_t *value) {
    if (tag == BSON_DOUBLE) {
        double float_value = CHS_LOAD(double, value);
        if (type->id != CHS_TYPE_FLOAT || type->width == sizeof float_value ||
            !isfinite(float_value) || isfinite((float)float_value))
            return CHSINK_OK;
        chs_error_set(normalizer->error, CHSINK_ERR_BAD_ROW, "%g", float_value);
    } else {
        int64_t number = tag == BSON_INT32 ? CHS_LOAD(int32_t, value) : CHS_LOAD(int64_t, value);
        if (fits_integer(type, tag, number)) return CHSINK_OK;
        chs_error_set(normalizer->error, CHSINK_ERR_BAD_ROW, "%" PRId64, number);
    }
    chs_error_append(normalizer->error, " does not fit the column %s %.200s",
                     normalizer->column->name, normalizer->column->type_name);
    return CHSINK_ERR_BAD_ROW;
}

/*
 * Returns the type of element `index` of `parent`, or of the row if `parent` is NULL. Replaces
 * `*name` with the name of the matching column or tuple member.
 */
static const chs_type *find_element_type(bson_normalizer *normalizer, const chs_type *parent,
                                         size_t index, bool is_in_array, const char **name) {
    if (parent == NULL) {
        normalizer->column = chs_schema_match_field(normalizer->schema, *name);
        if (normalizer->column == NULL) return NULL;
        *name = normalizer->column->name;
        return normalizer->column->type;
    }
    if (parent->id != CHS_TYPE_TUPLE) return &parent->children[parent->child_count - 1];
    if (!is_in_array && parent->field_names != NULL) {
        ptrdiff_t member = chs_find_tuple_field(parent, *name, index);
        if (member < 0) return NULL;
        index = (size_t)member;
        *name = parent->field_names[index];
    }
    return index < parent->child_count ? &parent->children[index] : NULL;
}

static chsink_status copy_document(bson_normalizer *normalizer, const chs_type *parent,
                                   bool is_array, chsink_bytes document);

static chsink_status copy_element(bson_normalizer *normalizer, const chs_type *type, uint8_t tag,
                                  const char *name, chsink_bytes value) {
    chs_buffer *output = normalizer->output;
    if (type != NULL) type = chs_type_unwrap(type);
    bool is_widened = tag == BSON_INT32 && type != NULL && type->id == CHS_TYPE_INT &&
                      type->width == sizeof(int64_t);
    chs_buffer_append_byte(output, is_widened ? BSON_INT64 : tag);
    chs_buffer_append(output, name, strlen(name) + 1);
    if ((tag == BSON_DOCUMENT || tag == BSON_ARRAY) && type != NULL && chs_type_is_container(type))
        return copy_document(normalizer, type, tag == BSON_ARRAY, value);
    if (type != NULL &&
        (tag == BSON_DOUBLE || tag == BSON_DATETIME || tag == BSON_INT32 || tag == BSON_INT64))
        CHS_TRY(check_number(normalizer, type, tag, value.data));
    if (is_widened)
        chs_buffer_append(output, &(int64_t){CHS_LOAD(int32_t, value.data)}, sizeof(int64_t));
    else
        chs_buffer_append(output, value.data, value.size);
    return CHSINK_OK;
}

static chsink_status copy_document(bson_normalizer *normalizer, const chs_type *parent,
                                   bool is_array, chsink_bytes document) {
    if (document.size < MIN_DOCUMENT_SIZE) return reject_malformed(normalizer);
    const uint8_t *cursor = (const uint8_t *)document.data + sizeof(uint32_t);
    const uint8_t *end = (const uint8_t *)document.data + document.size - 1;
    chs_buffer *output = normalizer->output;
    size_t start = output->size;
    chs_buffer_append(output, document.data, sizeof(uint32_t));
    for (size_t index = 0; cursor < end; index++) {
        uint8_t tag = *cursor++;
        const char *name = (const char *)cursor;
        cursor = memchr(cursor, '\0', (size_t)(end - cursor));
        if (cursor == NULL) return reject_malformed(normalizer);
        cursor++;
        chsink_bytes value = {cursor, measure_value(tag, cursor, end)};
        if (value.size > (size_t)(end - cursor)) return reject_malformed(normalizer);
        const chs_type *type = find_element_type(normalizer, parent, index, is_array, &name);
        CHS_TRY(copy_element(normalizer, type, tag, name, value));
        cursor += value.size;
    }
    chs_buffer_append_byte(output, *end);
    CHS_TRY(chs_buffer_get_status(output, normalizer->error));
    memcpy(output->data + start, &(uint32_t){(uint32_t)(output->size - start)}, sizeof(uint32_t));
    return CHSINK_OK;
}

chsink_status chs_normalize_bson(const chs_schema *schema, const chs_batch *batch,
                                 chs_buffer *output, chsink_error *error) {
    bson_normalizer normalizer = {schema, NULL, output, error};
    for (size_t row = 0; row < batch->row_count; row++) {
        chsink_status status =
            copy_document(&normalizer, NULL, false, chs_batch_get_raw_row(batch, row));
        if (status == CHSINK_ERR_BAD_ROW) {
            chs_error_append(error, " (at row %zu).", row + 1);
            error->record = row + 1;
        }
        CHS_TRY(status);
    }
    return CHSINK_OK;
}
