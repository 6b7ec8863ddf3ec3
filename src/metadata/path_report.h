/* Warns about properties of an insert path that weaken the delivery guarantee. */
#pragma once

#include "metadata/table.h"

/* Logs, once, what weakens the guarantee on this path, and updates CHSINK_DEGRADED_TABLES. */
void chs_table_report_path(chs_table *table, const chs_session *session,
                           const chs_insert_path *path);
