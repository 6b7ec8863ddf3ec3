#include "config/quantity.h"

#include <string.h>
#include <strings.h>

int chs_find_word(const char *list, const char *word) {
    for (int index = 0;; index++) {
        size_t size = strcspn(list, ",");
        if (strlen(word) == size && strncasecmp(list, word, size) == 0) return index;
        if (list[size] == '\0') return -1;
        list += size + strspn(list + size, ", ");
    }
}

chs_quantity_status chs_parse_quantity(const char *text, const chs_unit *units, int64_t *value) {
    const char *cursor = text + strspn(text, " ");
    if (*cursor < '0' || *cursor > '9') return CHS_QUANTITY_MALFORMED;
    int64_t number = 0;
    bool has_overflow = false;
    for (; *cursor >= '0' && *cursor <= '9'; cursor++)
        has_overflow |= __builtin_mul_overflow(number, 10, &number) ||
                        __builtin_add_overflow(number, *cursor - '0', &number);
    cursor += strspn(cursor, " ");
    while (units->names != NULL && chs_find_word(units->names, cursor) < 0) units++;
    if (units->names == NULL) return CHS_QUANTITY_MALFORMED;
    has_overflow |= __builtin_mul_overflow(number, units->factor, &number);
    *value = has_overflow ? INT64_MAX : number;
    return has_overflow ? CHS_QUANTITY_OVERFLOW : CHS_QUANTITY_VALID;
}
