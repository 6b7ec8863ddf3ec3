/* Maps ClickHouse column types to the Flink SQL types that the Flink catalog reports. */
#pragma once

#include "base/buffer.h"
#include "types/type.h"

/*
 * Appends the type in the syntax of Flink's LogicalTypeParser. Flink casts a query's fields to it
 * before the sink sees them, and its casts wrap, round, or give NULL on overflow. So the type is
 * wider than the column and always nullable, which leaves ranges and DEFAULTs to the sink.
 */
void chs_append_flink_type(const chs_type *type, chs_buffer *out);
