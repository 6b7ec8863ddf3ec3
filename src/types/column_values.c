#include "types/column_values.h"

#include "types/sql_lexer.h"

/* Reads a quoted string, or the unquoted text up to the next comma. */
static bool read_value(chs_sql_lexer *lexer, chs_buffer *assignment) {
    if (chs_sql_lexer_peek(lexer).kind != CHS_SQL_STRING) {
        chsink_bytes text = chs_sql_lexer_read_list_item(lexer);
        chs_buffer_append(assignment, text.data, text.size);
        return text.size > 0;
    }
    (void)chs_sql_lexer_next(lexer);
    if (chs_buffer_reserve(assignment, lexer->token.text.size))
        assignment->size +=
            chs_sql_token_decode(lexer->token, (char *)assignment->data + assignment->size);
    return true;
}

static bool read_item(chs_sql_lexer *lexer, chs_column_values *list) {
    if (!chs_sql_lexer_next(lexer) || lexer->token.kind != CHS_SQL_NAME) return false;
    chs_sql_token_add_to_list(lexer->token, &list->names);
    chs_buffer assignment = {0};
    bool is_valid = true;
    if (chs_sql_lexer_accept_symbol(lexer, '=')) {
        chs_buffer_append_byte(&assignment, '=');
        is_valid = read_value(lexer, &assignment);
    }
    chs_string_list_add(&list->assignments, chs_buffer_get_string(&assignment));
    list->assignments.pointers.has_failed |= assignment.has_failed;
    chs_buffer_free(&assignment);
    return is_valid;
}

chsink_status chs_column_values_parse(const char *option, const char *text, chs_column_values *list,
                                      chsink_error *error) {
    if (text == NULL) return CHSINK_OK;
    chs_sql_lexer lexer = chs_make_sql_lexer(text);
    bool is_valid = false;
    do {
        is_valid = read_item(&lexer, list);
    } while (is_valid && chs_sql_lexer_accept_symbol(&lexer, ','));
    CHS_TRY(chs_string_list_get_status(&list->names, error));
    CHS_TRY(chs_string_list_get_status(&list->assignments, error));
    if (is_valid && chs_sql_lexer_is_at_end(&lexer)) return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_CONFIG,
        "Option %s: \"%.200s\" is not a list such as dt='2024-01-02', `time zone`='UTC'.", option,
        text);
}

void chs_column_values_free(chs_column_values *list) {
    chs_string_list_free(&list->names);
    chs_string_list_free(&list->assignments);
}
