/* Assigns a journal to each input of `chsink insert`, and decides whether a rerun may trust it. */
#pragma once

#include "common/journal.h"

/* Zero-initialize it; the first rerun_open_journal sets it up. */
typedef struct rerun_state {
    char **journal_names; /* for each path; NULL if a rerun cannot identify that input */
    table_state table;
    digest command_id;          /* shared by the journals of a command and of its reruns */
    bool is_id_verified;        /* the table matches the newest journal with `command_id` */
    batch_journal command_lock; /* an empty journal that serves as a lock file */
    digest locked_id;           /* `command_id`, once this process holds its lock */
} rerun_state;

/*
 * Opens the journal of `arguments->paths[index]`. `*is_trusted` is set if the rows that it records
 * are known to be still in the table, or if the user passed --resume.
 */
exit_code rerun_open_journal(rerun_state *rerun, const cli_session *session, size_t index,
                             batch_journal *journal, bool *is_trusted);

/* Frees `rerun`. If `is_complete`, removes the journals, so the same input can be loaded again. */
void rerun_finish(rerun_state *rerun, const cli_arguments *arguments, bool is_complete);
