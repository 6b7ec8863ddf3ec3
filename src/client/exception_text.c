#include "client/exception_text.h"

#include <stdio.h>
#include <stdlib.h>

static const char CODE_PREFIX[] = "Code: ";

const char *chs_make_printable_string(chs_buffer *text) {
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == 0) text->data[i] = '?';
    return chs_buffer_get_string(text);
}

const char *chs_skip_rows_before_exception(const char *body, int32_t server_code) {
    char prefix[32];
    (void)snprintf(prefix, sizeof prefix, "%s%d. DB::", CODE_PREFIX, server_code);
    const char *start = strstr(body, prefix);
    return start != NULL ? start : body;
}

/* Finds the first "Code: N. ", since an exception's text can quote those of other servers. */
static const char *find_code(const char *text, int32_t *server_code) {
    for (; (text = strstr(text, CODE_PREFIX)) != NULL; text++) {
        const char *digits = text + strlen(CODE_PREFIX);
        size_t digit_count = strspn(digits, "0123456789");
        if (digit_count == 0 || digit_count > 5 || strncmp(digits + digit_count, ". ", 2) != 0)
            continue;
        *server_code = (int32_t)strtol(digits, NULL, 10);
        return text;
    }
    return NULL;
}

/* The layout is "TAG\r\n" text "\n" size " TAG\r\n". */
static const char *find_tagged_exception(char *text, const char *tag, int32_t *server_code) {
    char *start = strstr(text, tag);
    if (start == NULL) return NULL;
    start += strlen(tag);
    start += strspn(start, "\r\n");
    char *end = strstr(start, tag);
    while (end != NULL && end > start && *end != '\n') end--;
    if (end != NULL) *end = '\0';
    (void)find_code(start, server_code);
    return start;
}

const char *chs_find_trailing_exception(chs_buffer *tail, const char *tag, int32_t *server_code) {
    const char *text = chs_make_printable_string(tail);
    *server_code = 0;
    if (tail->has_failed) return NULL;
    if (*tag != '\0') return find_tagged_exception((char *)tail->data, tag, server_code);
    /* The text ends with "(version N)", and rows that were cut off rarely do. */
    size_t size = tail->size;
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\r')) size--;
    return size > 0 && text[size - 1] == ')' ? find_code(text, server_code) : NULL;
}
