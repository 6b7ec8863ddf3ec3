/* The parts of chsink_check that apply under sink.shard-routing=client. */
#pragma once

#include "runtime/runtime.h"

/* One attempt. Describes the table's route in `error->message`, even if it is supported. */
chsink_status chs_check_route(chs_runtime *runtime, chs_table *table, chsink_error *error);

/*
 * Runs `check` on each table that the sink inserts into: the local tables if
 * chs_check_route has found a supported route, or else `table`.
 */
chsink_status chs_check_written_tables(chs_runtime *runtime, chs_table *table,
                                       chs_table_attempt check, chsink_error *error);
