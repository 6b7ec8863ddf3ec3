/* Comparing server versions, and the minimum version for each column type. */
#pragma once

#include "types/type.h"

/* Whether `version`, such as "24.8.4.1", precedes major.minor. NULL means the latest version. */
bool chs_version_is_before(const char *version, int major, int minor);

/*
 * Returns NULL if a server of `version` can read `type` in the Native encoding that the sink
 * writes, and else an error message that names the minimum version.
 */
const char *chs_version_check_type(const char *version, const chs_type *type);
