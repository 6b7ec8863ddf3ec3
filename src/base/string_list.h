/*
 * A list of owned strings, and string helpers. A zero-initialized list is empty. An allocation
 * failure is sticky: check chs_string_list_get_status after a series of additions.
 */
#pragma once

#include <strings.h>

#include "base/buffer.h"

typedef struct chs_string_list {
    chs_buffer pointers; /* an array of `char *` */
} chs_string_list;

/* Returns a NUL-terminated copy of `text` for free(), or NULL when out of memory. */
char *chs_copy_to_string(chsink_bytes text);

static inline bool chs_has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool chs_has_prefix_ignoring_case(chsink_bytes text, const char *prefix) {
    return text.size >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool chs_has_suffix(chsink_bytes text, const char *suffix) {
    size_t size = strlen(suffix);
    return text.size >= size &&
           memcmp((const char *)text.data + text.size - size, suffix, size) == 0;
}

void chs_string_list_add_bytes(chs_string_list *list, chsink_bytes text);
void chs_string_list_add_all(chs_string_list *list, const chs_string_list *source);
/* Keeps at most the first `count` strings. */
void chs_string_list_truncate(chs_string_list *list, size_t count);
void chs_string_list_free(chs_string_list *list);
bool chs_string_list_contains(const chs_string_list *list, const char *text);
bool chs_string_list_equals(const chs_string_list *a, const chs_string_list *b);

static inline void chs_string_list_add(chs_string_list *list, const char *text) {
    chs_string_list_add_bytes(list, chs_string_to_bytes(text));
}

static inline size_t chs_string_list_get_count(const chs_string_list *list) {
    return list->pointers.size / sizeof(char *);
}

static inline const char *const *chs_string_list_get_items(const chs_string_list *list) {
    return (const char *const *)list->pointers.data;
}

static inline const char *chs_string_list_get(const chs_string_list *list, size_t index) {
    return chs_string_list_get_items(list)[index];
}

static inline chsink_status chs_string_list_get_status(const chs_string_list *list,
                                                       chsink_error *error) {
    return chs_buffer_get_status(&list->pointers, error);
}
