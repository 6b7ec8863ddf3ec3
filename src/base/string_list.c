#include "base/string_list.h"

#include <stdlib.h>

char *chs_copy_to_string(chsink_bytes text) {
    char *copy = malloc(text.size + 1);
    if (copy == NULL) return NULL;
    if (text.size > 0) memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

void chs_string_list_add_bytes(chs_string_list *list, chsink_bytes text) {
    if (!chs_buffer_reserve(&list->pointers, sizeof(char *))) return;
    char *copy = chs_copy_to_string(text);
    if (copy == NULL) {
        list->pointers.has_failed = true;
        return;
    }
    ((char **)list->pointers.data)[chs_string_list_get_count(list)] = copy;
    list->pointers.size += sizeof copy;
}

void chs_string_list_add_all(chs_string_list *list, const chs_string_list *source) {
    for (size_t i = 0; i < chs_string_list_get_count(source); i++)
        chs_string_list_add(list, chs_string_list_get(source, i));
}

void chs_string_list_truncate(chs_string_list *list, size_t count) {
    for (size_t end = chs_string_list_get_count(list); end > count; end--) {
        free((void *)chs_string_list_get(list, end - 1));
        list->pointers.size -= sizeof(char *);
    }
}

void chs_string_list_free(chs_string_list *list) {
    for (size_t i = 0; i < chs_string_list_get_count(list); i++)
        free(((char **)list->pointers.data)[i]);
    chs_buffer_free(&list->pointers);
}

bool chs_string_list_contains(const chs_string_list *list, const char *text) {
    for (size_t i = 0; i < chs_string_list_get_count(list); i++)
        if (strcmp(chs_string_list_get(list, i), text) == 0) return true;
    return false;
}

bool chs_string_list_equals(const chs_string_list *a, const chs_string_list *b) {
    if (chs_string_list_get_count(a) != chs_string_list_get_count(b)) return false;
    for (size_t i = 0; i < chs_string_list_get_count(a); i++)
        if (strcmp(chs_string_list_get(a, i), chs_string_list_get(b, i)) != 0) return false;
    return true;
}
