/* sink.constant-columns: values that an INSERT adds to each row of a document. */
#pragma once

#include "client/session.h"
#include "write/insert/verify/field_mapping.h"

/* One attempt. Checks the option for a new stream, whose `format` is NULL for typed rows. */
chsink_status chs_check_constant_columns(chs_session *session, const chs_schema *schema,
                                         const char *format, chsink_error *error);

/* Adds each constant whose column has no field in `mapping` to an INSERT ... SELECT. */
chsink_status chs_add_constant_columns(const chsink_config *config,
                                       const chs_field_mapping *mapping, chs_string_list *columns,
                                       chs_buffer *expressions, chsink_error *error);
