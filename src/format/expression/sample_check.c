#include "format/expression/sample_check.h"

#include "base/result.h"
#include "format/expression/hashes.h"
#include "format/expression/node.h"
#include "format/native/mutable_block.h"
#include "types/sql.h"
#include "types/values/calendar.h"

/* Each branch of the hash algorithms has one of these sizes. */
static const size_t STRING_SIZES[] = {0, 1, 3, 4, 8, 9, 15, 16, 17, 32, 33, 64, 65, 129, 241, 7};
enum { SAMPLE_COUNT = sizeof STRING_SIZES / sizeof STRING_SIZES[0], SECONDS_IN_2023 = 1700000000 };

static uint64_t make_sample_number(const chs_type *type, size_t row, uint64_t random) {
    uint64_t seconds = 86400 * UINT64_C(400) + random % UINT64_C(4000000000);
    uint64_t sign_bit = UINT64_C(1) << (8 * type->width - 1);
    const uint64_t integers[] = {0,
                                 1,
                                 UINT64_MAX,
                                 sign_bit,
                                 sign_bit - 1,
                                 SECONDS_IN_2023,
                                 SECONDS_IN_2023 * UINT64_C(1000) + 999};
    switch (type->id) {
    case CHS_TYPE_BOOL: return random % 2;
    case CHS_TYPE_ENUM: return (uint64_t)(int64_t)type->labels[random % type->label_count].number;
    case CHS_TYPE_DATE: return seconds / CHS_SECONDS_PER_DAY;
    case CHS_TYPE_DATETIME: {
        uint64_t ticks_per_second = (uint64_t)chs_powers_of_ten[type->scale];
        return seconds * ticks_per_second + random % ticks_per_second;
    }
    case CHS_TYPE_FLOAT: { /* never NaN, whose bits need not survive */
        uint64_t bits = random & ~(sign_bit >> 1);
        if (type->width == sizeof(double) && row % 2 == 0)
            memcpy(&bits, &(double){(double)seconds + 0.75}, sizeof bits);
        return bits;
    }
    default: return row < sizeof integers / sizeof integers[0] ? integers[row] : random;
    }
}

/* Replaces the content of `cell`. */
static void make_sample_cell(const chs_type *type, size_t column_index, size_t row,
                             chs_buffer *cell) {
    uint64_t random = chs_compute_int_hash_64(column_index * SAMPLE_COUNT + row);
    cell->size = 0;
    if (type->width > 0 && type->width <= sizeof random) {
        chs_buffer_append(cell, &(uint64_t){make_sample_number(type, row, random)}, type->width);
        return;
    }
    for (size_t i = 0; i < (type->width > 0 ? type->width : STRING_SIZES[row]); i++)
        chs_buffer_append_byte(cell, (uint8_t)chs_compute_int_hash_64(random + i));
}

static void append_hex(chs_buffer *text, chsink_bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        chs_buffer_printf(text, "%02X", ((const uint8_t *)bytes.data)[i]);
}

static bool is_first_use(const chs_key_expression *key, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (key->columns.items[i] == key->columns.items[index]) return false;
    return true;
}

/* reinterpret() produces only some types, so the others are cast from their storage type. */
static void append_sample_column(const chs_key_expression *key, size_t index, chs_buffer *sql) {
    const chs_type *type = chs_type_unwrap(key->columns.items[index]->type);
    chs_buffer cell = {0};
    chs_buffer_append_string(sql, ", CAST(");
    bool is_bytes = type->id == CHS_TYPE_STRING || type->id == CHS_TYPE_FIXED_STRING;
    bool is_ipv6 = type->id == CHS_TYPE_IP && type->width > sizeof(uint32_t);
    if (!is_bytes) chs_buffer_append_string(sql, is_ipv6 ? "toFixedString(" : "reinterpret(");
    chs_buffer_append_string(sql, "unhex([");
    for (size_t row = 0; row < SAMPLE_COUNT; row++) {
        make_sample_cell(type, index, row, &cell);
        chs_buffer_append_string(sql, row > 0 ? ",'" : "'");
        append_hex(sql, chs_buffer_get_bytes(&cell));
        chs_buffer_append_byte(sql, '\'');
    }
    chs_buffer_append_string(sql, "][`chsink sample`])");
    if (is_ipv6) {
        chs_buffer_append_string(sql, ", 16)");
    } else if (type->id == CHS_TYPE_ENUM || type->id == CHS_TYPE_IP || type->id == CHS_TYPE_BOOL ||
               type->id == CHS_TYPE_DATE) {
        chs_buffer_printf(sql, ", '%sInt%zu')", chs_get_node_type(type).is_signed ? "" : "U",
                          8 * type->width);
    } else if (!is_bytes) {
        chs_buffer_append_string(sql, ", ");
        chs_sql_append_literal(sql, type->name);
        chs_buffer_append_byte(sql, ')');
    }
    chs_buffer_append_string(sql, ", ");
    chs_sql_append_literal(sql, type->name);
    chs_buffer_append_string(sql, ") AS ");
    chs_sql_append_identifier(sql, key->columns.items[index]->name);
    sql->has_failed |= cell.has_failed;
    chs_buffer_free(&cell);
}

static bool needs_samples(const chs_key_expression *key, size_t index) {
    bool is_read = false;
    for (size_t i = 0; !is_read && i < chs_vector_get_count(&key->checked_expressions); i++)
        is_read = chs_node_reads_column(key->checked_expressions.items[i].node,
                                        key->columns.items[index]->name);
    return is_read && is_first_use(key, index);
}

/* Each row has whether the session uses the server's time zone, then a text for each expression. */
chsink_status chs_append_sample_query(const chs_key_expression *key, chs_buffer *sql,
                                      chsink_error *error) {
    size_t expression_count = chs_vector_get_count(&key->checked_expressions);
    if (expression_count == 0) return CHSINK_OK;
    chs_buffer_append_string(sql, "SELECT timezone() = serverTimezone()");
    for (size_t i = 0; i < expression_count; i++) {
        const char *expression = key->checked_expressions.items[i].sql;
        chs_buffer_printf(sql,
                          ", concat(if(toTypeName(%s) LIKE 'Int%%', 'i', ''), "
                          "hex(reinterpretAsFixedString(%s)))",
                          expression, expression);
    }
    chs_buffer_append_string(sql, " FROM (SELECT `chsink sample`");
    for (size_t i = 0; i < chs_vector_get_count(&key->columns); i++)
        if (needs_samples(key, i)) append_sample_column(key, i, sql);
    chs_buffer_printf(sql,
                      " FROM (SELECT arrayJoin(range(1, %d)) AS `chsink sample`)) "
                      "ORDER BY `chsink sample`",
                      SAMPLE_COUNT + 1);
    return chs_buffer_get_status(sql, error);
}

static chsink_status fill_sample_block(const chs_key_expression *key, chs_block *block,
                                       chs_buffer *cell, chsink_error *error) {
    for (size_t i = 0; i < chs_vector_get_count(&key->columns); i++) {
        if (!needs_samples(key, i)) continue;
        const chs_type *type = chs_type_unwrap(key->columns.items[i]->type);
        CHS_TRY(chs_block_add_column_with_type(block, key->columns.items[i], type, error));
        chs_column *column = &chs_block_get_columns(block)[chs_block_get_column_count(block) - 1];
        for (size_t row = 0; row < SAMPLE_COUNT; row++) {
            make_sample_cell(type, i, row, cell);
            CHS_TRY(chs_buffer_get_status(cell, error));
            if (type->width > 0)
                chs_column_push(column, cell->data, cell->size);
            else
                chs_column_push_string(column, chs_buffer_get_bytes(cell));
        }
    }
    return CHSINK_OK;
}

typedef struct comparison {
    const chs_key_expression *key;
    const chsink_result *result;
    chs_block *block;
    chs_buffer text;
} comparison;

/* Sets `*reason` unless the expression matches on each sample that it evaluates exactly. */
static chsink_status compare_expression(comparison *state, size_t index, const char **reason,
                                        chsink_error *error) {
    const chs_node *node = state->key->checked_expressions.items[index].node;
    *reason = "the server cannot evaluate it on sample values";
    if (state->result == NULL) return CHSINK_OK;
    *reason = "session_timezone differs from the server's time zone";
    if (state->key->uses_server_timezone && chs_result_get_int(state->result, 0, 0) == 0)
        return CHSINK_OK;
    *reason = "the server computes other values for it";
    size_t matched_count = 0;
    for (size_t row = 0; row < SAMPLE_COUNT; row++) {
        uint64_t value = 0;
        const char *inexact_source = NULL;
        CHS_TRY(chs_evaluate_node(state->key, node, (chs_row_range){state->block, row, 1}, &value,
                                  &inexact_source, error));
        if (inexact_source != NULL) continue;
        state->text.size = 0;
        if (node->type.id == CHS_TYPE_INT && node->type.is_signed)
            chs_buffer_append_byte(&state->text, 'i');
        append_hex(&state->text, (chsink_bytes){&value, node->type.width});
        const char *actual = chs_buffer_get_string(&state->text);
        CHS_TRY(chs_buffer_get_status(&state->text, error));
        if (strcmp(actual, chs_result_get_string(state->result, row, index + 1)) != 0)
            return CHSINK_OK;
        matched_count++;
    }
    if (matched_count > 0) *reason = NULL;
    return CHSINK_OK;
}

chsink_status chs_apply_sample_result(chs_key_expression *key, const chsink_result *result,
                                      chsink_error *error) {
    comparison state = {.key = key, .result = result};
    CHS_TRY(chs_block_new(key->schema, &state.block, error));
    chsink_status status = fill_sample_block(key, state.block, &state.text, error);
    for (size_t i = 0; status == CHSINK_OK && i < chs_vector_get_count(&key->checked_expressions);
         i++) {
        const chs_checked_expression *expression = &key->checked_expressions.items[i];
        const char *reason = NULL;
        status = compare_expression(&state, i, &reason, error);
        if (reason == NULL) continue;
        if (expression->is_default)
            key->has_unverified_defaults = true;
        else
            key->items.items[expression->item_index] = (chs_compiled_item){
                .description = {.sql = expression->sql, .unsupported_reason = reason}};
    }
    chs_block_free(state.block);
    chs_buffer_free(&state.text);
    return status;
}
