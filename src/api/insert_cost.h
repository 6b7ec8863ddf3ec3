/* The check that names what would make inserts into a table cheaper for the server. */
#pragma once

#include "metadata/catalog.h"

/* One attempt. `table` must have a schema. On success, `error->message` has the findings. */
chsink_status chs_describe_insert_cost(chs_session *session, chs_table *table, chsink_error *error);
