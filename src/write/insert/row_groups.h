/* Splits parsed rows that one block cannot hold into groups, one for each insert. */
#pragma once

#include "format/text/parser.h"
#include "write/insert/job.h"

typedef CHS_VECTOR(size_t) chs_group_sizes;

/*
 * Reorders `rows`, which are indexes into the job's batch, so that each group is contiguous, and
 * appends each group's size to `sizes`. `group_keys` has one entry for each of `rows`. In an
 * ordered job, rows with the same sorting key keep their order.
 */
chsink_status chs_group_rows(const chs_job *job, chs_parser *parser, const uint64_t *group_keys,
                             uint32_t *rows, size_t count, chs_group_sizes *sizes,
                             chsink_error *error);
