/* The public handle: one instance of each component. Each borrows those declared before it. */
#pragma once

#include "write/overwrite/staging_table.h"
#include "write/writer/writer.h"

struct chsink {
    chs_runtime runtime;
    chs_bad_row_policy *policy;
    chs_publisher *publisher;
    chs_committer *committer;
    chs_writer *writer;
    chs_staging_name staging_table; /* empty until chsink_begin_overwrite */
};
