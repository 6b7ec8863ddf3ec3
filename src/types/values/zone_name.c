#include "types/values/zone_name.h"

#include <stdio.h>
#include <string.h>

enum { MAX_OFFSET_MINUTES = 18 * 60 };

/* Consumes up to two digits. Returns -1 if there are fewer than `min_count`. */
static int read_digits(const char **cursor, int min_count) {
    int number = 0;
    int count = 0;
    for (; count < 2 && **cursor >= '0' && **cursor <= '9'; count++)
        number = 10 * number + *(*cursor)++ - '0';
    return count >= min_count ? number : -1;
}

bool chs_convert_zone_offset(const char *name, char fixed_name[CHS_FIXED_ZONE_NAME_SIZE]) {
    const char *cursor = strcmp(name, "Z") == 0 ? "+0" : name;
    if (strncmp(cursor, "GMT", 3) == 0 || strncmp(cursor, "UTC", 3) == 0)
        cursor += 3;
    else if (strncmp(cursor, "UT", 2) == 0)
        cursor += 2;
    char sign = *cursor++;
    if (sign != '+' && sign != '-') return false;
    int hours = read_digits(&cursor, 1);
    int minutes = 0;
    if (*cursor != '\0') {
        cursor += *cursor == ':';
        minutes = read_digits(&cursor, 2);
    }
    if (*cursor != '\0' || hours < 0 || minutes < 0 || minutes > 59 ||
        60 * hours + minutes > MAX_OFFSET_MINUTES)
        return false;
    (void)snprintf(fixed_name, CHS_FIXED_ZONE_NAME_SIZE,
                   hours + minutes == 0 ? "UTC" : "Fixed/UTC%c%02d:%02d:00", sign, hours, minutes);
    return true;
}
