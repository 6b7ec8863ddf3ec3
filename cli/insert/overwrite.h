/* --overwrite: loads into a staging table, and replaces the partitions once every file is in it. */
#pragma once

#include "common/arguments.h"

bool is_overwrite_requested(const cli_arguments *arguments);

/* Creates the staging table, and sets the option that makes the load's sinks write to it. */
exit_code overwrite_begin(cli_arguments *arguments);

/* Commits if `result` is EXIT_OK. Drops the staging table in any case. */
exit_code overwrite_finish(cli_arguments *arguments, exit_code result);
