#include "insert/rerun.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int compare_names(const void *a, const void *b) {
    char **first = *(char **const *)a;
    char **second = *(char **const *)b;
    int order = strcmp(*first, *second);
    return order != 0 ? order : (first > second) - (first < second);
}

/* A path that is given twice is loaded twice, so each occurrence needs a journal of its own. */
static void number_repeated_names(char **names, size_t count) {
    char ***sorted = (char ***)check_allocation(calloc(count, sizeof *sorted));
    size_t named_count = 0;
    for (size_t i = 0; i < count; i++)
        if (names[i] != NULL) sorted[named_count++] = &names[i];
    qsort((void *)sorted, named_count, sizeof *sorted, compare_names);
    for (size_t i = 1, first = 0; i < named_count; i++) {
        if (strcmp(*sorted[i], *sorted[first]) != 0) {
            first = i;
            continue;
        }
        free(*sorted[i]);
        *sorted[i] = format_string("%zu %s", i - first, *sorted[first]);
    }
    free((void *)sorted);
}

/* Returns NULL for a pipe without --load-id: identical rows from it may be new rows. */
static char *make_journal_name(const cli_arguments *arguments, const char *path) {
    if (arguments->load_id != NULL) return format_string("id %s", arguments->load_id);
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return NULL;
    return realpath(path, NULL);
}

/* A command holds this lock until it ends, since it closes each file's journal before that. */
static bool lock_command(batch_journal *lock, const table_state *table, digest command_id) {
    return journal_open(lock, table, command_id.text);
}

static bool belongs_to_running_command(const batch_journal *journal, const rerun_state *rerun) {
    if (journal->state_unix_ms == 0 || strcmp(journal->command_id.text, rerun->locked_id.text) == 0)
        return false;
    batch_journal lock;
    bool is_running = !lock_command(&lock, &rerun->table, journal->command_id);
    if (!is_running) journal_remove(&rerun->table, journal->command_id.text);
    journal_close(&lock);
    return is_running;
}

/* Returns false if another process is using the journal. Close it in any case. */
static bool open_idle_journal(const rerun_state *rerun, const char *name, batch_journal *journal) {
    return journal_open(journal, &rerun->table, name) &&
           !belongs_to_running_command(journal, rerun);
}

/* Runs before the first file: the table is no longer empty when the later ones are opened. */
static void discard_batches_in_all_journals(const rerun_state *rerun,
                                            const cli_arguments *arguments) {
    for (size_t i = 0; i < arguments->path_count; i++) {
        const char *name = rerun->journal_names[i];
        if (name == NULL) continue;
        batch_journal journal;
        journal_read(&journal, &rerun->table, name);
        bool has_batches = journal.batch_count > 0;
        journal_close(&journal);
        if (has_batches && open_idle_journal(rerun, name, &journal))
            journal_discard_removed_batches(&journal, &rerun->table, false);
        journal_close(&journal);
    }
}

/* Only the newest journal of a command accounts for all the rows that the command has stored. */
static void find_earlier_command(rerun_state *rerun, const cli_arguments *arguments) {
    char *seed = format_string("%lld %d", (long long)time(NULL), (int)getpid());
    digest new_id = compute_digest(seed, strlen(seed));
    free(seed);
    int64_t newest_ms = 0;
    for (size_t i = 0; i < arguments->path_count; i++) {
        if (rerun->journal_names[i] == NULL) continue;
        batch_journal journal;
        journal_read(&journal, &rerun->table, rerun->journal_names[i]);
        if (journal.state_unix_ms > 0 && journal.state_unix_ms >= newest_ms &&
            !belongs_to_running_command(&journal, rerun)) {
            newest_ms = journal.state_unix_ms;
            rerun->is_id_verified = journal_matches_table(&journal, &rerun->table);
            rerun->command_id = journal.command_id;
        }
        journal_close(&journal);
    }
    if (!rerun->is_id_verified) rerun->command_id = new_id;
    if (lock_command(&rerun->command_lock, &rerun->table, rerun->command_id))
        rerun->locked_id = rerun->command_id;
}

/*
 * Whether skipping depends on the table being unchanged. An in-doubt batch is resent, so it matters
 * only after a DELETE, which removes its rows but keeps its token.
 */
static bool depends_on_table(const batch_journal *journal, const table_state *table) {
    bool may_have_deletes =
        table->delete_marker < 0 || table->delete_marker != journal->delete_marker;
    for (size_t i = 0; i < journal->batch_count; i++) {
        batch_status status = journal->batches[i].status;
        if (status == BATCH_DONE || (status == BATCH_IN_DOUBT && may_have_deletes)) return true;
    }
    return false;
}

exit_code rerun_open_journal(rerun_state *rerun, const cli_session *session, size_t index,
                             batch_journal *journal, bool *is_trusted) {
    const cli_arguments *arguments = session->arguments;
    bool is_first = rerun->journal_names == NULL;
    if (is_first) {
        rerun->journal_names =
            (char **)check_allocation(calloc(arguments->path_count, sizeof(char *)));
        for (size_t i = 0; i < arguments->path_count; i++)
            rerun->journal_names[i] = make_journal_name(arguments, arguments->paths[i]);
        number_repeated_names(rerun->journal_names, arguments->path_count);
    }
    char **name = &rerun->journal_names[index];
    if (*name == NULL && (!is_first || arguments->path_count == 1)) return EXIT_OK;
    TRY(query_table_state(session, arguments_get_database(arguments),
                          arguments_get_option(arguments, "table"), &rerun->table));
    if (is_first && rerun->table.row_count == 0) discard_batches_in_all_journals(rerun, arguments);
    if (is_first) find_earlier_command(rerun, arguments);
    if (*name == NULL) return EXIT_OK;
    if (!open_idle_journal(rerun, *name, journal)) {
        log_message(
            "warning: Another chsink is loading %s into this table, so its rows are stored twice.",
            arguments->paths[index]);
        journal_close(journal);
        free(*name);
        *name = NULL;
        return EXIT_OK;
    }
    journal_discard_removed_batches(journal, &rerun->table, arguments->rerun_mode == RERUN_RESTART);
    *is_trusted =
        arguments->rerun_mode == RERUN_RESUME || !depends_on_table(journal, &rerun->table) ||
        (rerun->is_id_verified && strcmp(journal->command_id.text, rerun->command_id.text) == 0);
    if (*is_trusted) journal_add_table_state(journal, &rerun->table, rerun->command_id);
    return EXIT_OK;
}

void rerun_finish(rerun_state *rerun, const cli_arguments *arguments, bool is_complete) {
    for (size_t i = 0; rerun->journal_names != NULL && i < arguments->path_count; i++) {
        char *name = rerun->journal_names[i];
        if (is_complete && name != NULL) journal_remove(&rerun->table, name);
        free(name);
    }
    free((void *)rerun->journal_names);
    if (rerun->locked_id.text[0] != '\0') journal_remove(&rerun->table, rerun->locked_id.text);
    journal_close(&rerun->command_lock);
}
