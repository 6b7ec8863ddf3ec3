/* The entry point of each subcommand. Each may add default options to `arguments`. */
#pragma once

#include "common/arguments.h"

exit_code run_insert(cli_arguments *arguments);
exit_code run_select(cli_arguments *arguments);
exit_code run_replay(cli_arguments *arguments);
exit_code run_check(cli_arguments *arguments);
exit_code run_options(cli_arguments *arguments);
exit_code run_sweep(cli_arguments *arguments);
