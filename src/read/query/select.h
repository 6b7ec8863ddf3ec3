/* chsink_select and chsink_select_raw. They retry only until the first bytes of the result. */
#pragma once

#include "format/arrow/abi.h"
#include "runtime/runtime.h"

chsink_status chs_select_batches(chs_runtime *runtime, chs_query query,
                                 struct ArrowArrayStream *batches, chsink_error *error);

chsink_status chs_select_bytes(chs_runtime *runtime, chs_query query, const char *format,
                               chsink_receiver receive, void *receiver_context,
                               chsink_error *error);
