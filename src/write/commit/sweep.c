/* chsink_sweep: lists or removes the staged files of writer attempts that are no longer active. */
#include "base/clock.h"
#include "base/result.h"
#include "config/quantity.h"
#include "write/commit/claim.h"
#include "write/commit/progress.h"

typedef struct sweeper {
    const char *directory;
    int64_t cutoff_ms; /* Unix time; a file modified after it is recent */
    unsigned flags;    /* chsink_sweep_flag bits */
    chs_files files;
    chsink_modified_time_callback get_modified_time;
    chs_waiter waiter;
    chsink_result *paths; /* the swept files */
    chs_buffer path;      /* scratch space for get_path */
} sweeper;

/* The unit is required, and is at least a second, so that a typo cannot select recent files. */
static const chs_unit AGE_UNITS[] = {
    {"s", 1000}, {"min", 60000}, {"h", 3600000}, {"d", 86400000}, {0}};

static bool is_batch_name(const char *name) { return chs_is_numbered_name(name, "", ".batch"); }

static bool is_progress_or_claim_name(const char *name) {
    return chs_is_progress_name(name) || chs_is_claim_name(name);
}

static const char *get_path(sweeper *self, const char *attempt, const char *name) {
    return chs_format_path(&self->path, self->directory, "%s/%s", attempt, name);
}

static chsink_status check_cancelled(const sweeper *self, chsink_error *error) {
    return self->waiter.keep_waiting != NULL ? chs_check_cancellation(self->waiter, error)
                                             : CHSINK_OK;
}

/* One recent file means that a writer or committer may still need all files of `attempt`. */
static chsink_status find_recent_file(sweeper *self, const char *attempt,
                                      const chs_string_list *names, bool *is_found,
                                      chsink_error *error) {
    for (size_t i = 0; !*is_found && i < chs_string_list_get_count(names); i++) {
        const char *name = chs_string_list_get(names, i);
        if (!is_batch_name(name) && !is_progress_or_claim_name(name)) continue;
        CHS_TRY(check_cancelled(self, error));
        int64_t modified_ms = 0;
        chsink_status status =
            chs_files_get_modified_time(self->files, self->get_modified_time,
                                        get_path(self, attempt, name), &modified_ms, error);
        if (status != CHSINK_OK && status != CHSINK_ERR_NOT_FOUND) return status;
        /* A listed file that no longer exists was removed by a running commit. */
        *is_found = status == CHSINK_ERR_NOT_FOUND || modified_ms > self->cutoff_ms;
    }
    return CHSINK_OK;
}

static chsink_status sweep_files(sweeper *self, const char *attempt, const chs_string_list *names,
                                 bool (*is_selected)(const char *name), chsink_error *error) {
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        if (!is_selected(chs_string_list_get(names, i))) continue;
        CHS_TRY(check_cancelled(self, error));
        const char *path = get_path(self, attempt, chs_string_list_get(names, i));
        if (path == NULL) return chs_fail_no_memory(error);
        if (self->flags & CHSINK_SWEEP_DELETE) CHS_TRY(chs_files_remove(self->files, path, error));
        chs_result_add_string(self->paths, path);
    }
    return chs_result_get_status(self->paths, error);
}

static chsink_status sweep_attempt(sweeper *self, const char *attempt, chs_string_list *names,
                                   chsink_error *error) {
    CHS_TRY(chs_files_list(
        self->files, chs_format_path(&self->path, self->directory, "%s", attempt), names, error));
    bool has_recent_file = false;
    CHS_TRY(find_recent_file(self, attempt, names, &has_recent_file, error));
    if (has_recent_file) return CHSINK_OK;
    /* Remove batches first: a batch without its progress file could be committed twice. */
    CHS_TRY(sweep_files(self, attempt, names, is_batch_name, error));
    if (!(self->flags & CHSINK_SWEEP_PROGRESS)) return CHSINK_OK;
    CHS_TRY(sweep_files(self, attempt, names, is_progress_or_claim_name, error));
    /* Remove the directory. This fails, harmlessly, if it is not empty. */
    chsink_error ignored;
    if (self->flags & CHSINK_SWEEP_DELETE)
        (void)chs_files_remove(
            self->files, chs_format_path(&self->path, self->directory, "%s", attempt), &ignored);
    return CHSINK_OK;
}

static chsink_status sweep_directory(sweeper *self, chs_string_list *entries, chsink_error *error) {
    CHS_TRY(chs_files_list(self->files, self->directory, entries, error));
    /* A missing directory is listed as empty. It is probably a typo, so report it. */
    if (chs_string_list_get_count(entries) == 0)
        return chs_files_get_modified_time(self->files, self->get_modified_time, self->directory,
                                           &(int64_t){0}, error);
    for (size_t i = 0; i < chs_string_list_get_count(entries); i++) {
        chs_token attempt;
        if (!chs_token_parse(chs_string_to_bytes(chs_string_list_get(entries, i)), &attempt))
            continue;
        chs_string_list names = {0};
        chsink_status status = sweep_attempt(self, attempt.text, &names, error);
        chs_string_list_free(&names);
        CHS_TRY(status);
    }
    return CHSINK_OK;
}

chsink_status chsink_sweep(const char *directory, const char *older_than, unsigned flags,
                           const chsink_host *host, chsink_modified_time_callback get_modified_time,
                           chsink_result **paths, chsink_error *error) {
    *paths = chs_result_new(1);
    if (*paths == NULL) return chs_fail_no_memory(error);
    int64_t age_ms = 0;
    if (chs_parse_quantity(older_than, AGE_UNITS, &age_ms) == CHS_QUANTITY_MALFORMED)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "--older-than must be a number with the unit s, min, h or d, as in 7d, but "
                        "is '%.100s'.",
                        older_than);
    const chsink_host callbacks = host != NULL ? *host : (chsink_host){0};
    sweeper self = {.directory = directory,
                    .cutoff_ms = chs_get_epoch_ms() - age_ms,
                    .flags = flags,
                    .files = chs_files_from_host(&callbacks),
                    .get_modified_time = get_modified_time,
                    .waiter = {callbacks.keep_waiting, callbacks.context},
                    .paths = *paths};
    chs_string_list entries = {0};
    chsink_status status = sweep_directory(&self, &entries, error);
    chs_string_list_free(&entries);
    chs_buffer_free(&self.path);
    return status;
}
