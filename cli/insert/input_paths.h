/* Turns the command's paths into a list of readable files. */
#pragma once

#include "common/arguments.h"

/*
 * Replaces each directory by the files below it, sorted by name, without hidden ones and markers
 * such as _SUCCESS. It checks every path, so that a typo is not reported after half of a load.
 */
exit_code expand_input_paths(cli_arguments *arguments);
