/* Detects an ALTER that races with an insert whose statement cannot check types with input(). */
#pragma once

#include "write/insert/statement.h"

/* Whether the batch is RowBinary that the server can check against a header with its types. */
bool chs_can_add_type_header(const chs_insert_plan *plan, const chs_batch *batch);

/* Fills the empty batch `copy` with that header and the records. Free it in any case. */
chsink_status chs_add_type_header(chs_batch *batch, chs_batch *copy, chsink_error *error);

/*
 * For a batch that the server stored under `plan`. Fails with CHSINK_ERR_SCHEMA if `latest` has a
 * type under which its values may have changed.
 */
chsink_status chs_check_stored_types(const chs_insert_plan *plan, const chs_batch *batch,
                                     const chs_schema *latest, chsink_error *error);
