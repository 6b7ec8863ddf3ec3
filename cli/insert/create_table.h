/* --create-table: creates a missing table from all values of the input, and prints its DDL. */
#pragma once

#include "common/arguments.h"

/*
 * The input is read twice, so a pipe is first copied to a temporary file. `copies` has an item for
 * each path, which is set to the descriptor of such a file.
 */
exit_code create_table_from_input(cli_arguments *arguments, int *copies);
