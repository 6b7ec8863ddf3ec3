/* Loads a schema from the test server, without a client. */
#pragma once

#include "format/native/schema.h"

/* Loads the current schema of the table `t`. NULL `rules` selects the sink's defaults. */
chs_schema *load_schema(const chs_value_rules *rules);
