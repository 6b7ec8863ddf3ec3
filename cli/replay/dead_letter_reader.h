/* Reads dead letters from files or from a dead-letter table, without modifying either. */
#pragma once

#include "common/arguments.h"

/* Takes ownership of `dead_letter`, whose time is not set. */
typedef exit_code dead_letter_handler(void *context, chsink_stored_dead_letter *dead_letter);

/* Reads a JSON Lines file, or each .jsonl file of a directory. */
exit_code read_dead_letter_path(const char *path, dead_letter_handler *handler, void *context);

/* Reads the current rows of the table `name` or `database.name`, oldest first. */
exit_code read_dead_letter_table(const cli_arguments *arguments, const char *name,
                                 dead_letter_handler *handler, void *context);
