#include "types/server_version.h"

#include <stdlib.h>

bool chs_version_is_before(const char *version, int major, int minor) {
    if (version == NULL) return false;
    char *end = NULL;
    long actual_major = strtol(version, &end, 10);
    if (*end != '.') return false;
    return actual_major != major ? actual_major < major : strtol(end + 1, NULL, 10) < minor;
}

const char *chs_version_check_type(const char *version, const chs_type *type) {
    if (type->id == CHS_TYPE_JSON && chs_version_is_before(version, 24, 10))
        return "Writing typed values as JSON requires ClickHouse 24.10 or later.";
    if (type->id == CHS_TYPE_TIME && chs_version_is_before(version, 25, 6))
        return "Time and Time64 require ClickHouse 25.6 or later.";
    const char *reason = NULL;
    for (size_t i = 0; reason == NULL && i < type->child_count; i++)
        reason = chs_version_check_type(version, &type->children[i]);
    return reason;
}
