/* The public functions of the two-phase commit. */
#include "api/sink.h"
#include "write/commit/claim.h"
#include "write/commit/progress.h"

chsink_status chsink_prepare(chsink *sink, chsink_bytes *committable, chsink_error *error) {
    *committable = (chsink_bytes){0};
    return CHS_UNLESS_FAILED(&sink->runtime, error,
                             chs_writer_prepare(sink->writer, committable, error));
}

static bool is_committer_idle(const void *committer) { return chs_committer_is_idle(committer); }

static chsink_status wait_for_commits(chsink *sink, chsink_error *error) {
    if (!chs_committer_is_idle(sink->committer)) chs_writer_trim(sink->writer);
    return chs_writer_poll_until(sink->writer, is_committer_idle, sink->committer, error);
}

static chsink_status add_batches(chsink *sink, const chs_committable *batches,
                                 chsink_error *error) {
    CHS_TRY(chs_publisher_start(sink->publisher, error));
    if (!chs_committer_can_add(sink->committer, batches)) CHS_TRY(wait_for_commits(sink, error));
    if (chs_committer_is_idle(sink->committer)) {
        /* The committer shares the memory budget with the writer. */
        CHS_TRY(chs_writer_drain(sink->writer, error));
        chs_writer_trim(sink->writer);
    }
    CHS_TRY(chs_committer_add(sink->committer, batches,
                              chs_writer_get_staged_batch_count(sink->writer), error));
    return chs_writer_poll(sink->writer, error);
}

static chsink_status start_commit(chsink *sink, chsink_bytes committable, chsink_error *error) {
    if (committable.size == 0) return chs_committer_add_empty(sink->committer, error);
    chs_committable batches;
    chs_buffer directory = {0};
    chsink_status status = chs_committable_read(committable, &batches, &directory, error);
    if (status == CHSINK_OK) status = add_batches(sink, &batches, error);
    chs_buffer_free(&directory);
    return status;
}

static chsink_status commit_and_wait(chsink *sink, chsink_bytes committable, chsink_error *error) {
    CHS_TRY(start_commit(sink, committable, error));
    return wait_for_commits(sink, error);
}

chsink_status chsink_commit(chsink *sink, chsink_bytes committable, chsink_error *error) {
    return CHS_UNLESS_FAILED(&sink->runtime, error, commit_and_wait(sink, committable, error));
}

chsink_status chsink_start_commit(chsink *sink, chsink_bytes committable, chsink_error *error) {
    return CHS_UNLESS_FAILED(&sink->runtime, error, start_commit(sink, committable, error));
}

size_t chsink_pending_commits(const chsink *sink) {
    return chs_committer_get_pending_count(sink->committer);
}

chsink_status chsink_is_committed(chsink *sink, chsink_bytes committable, bool *is_committed,
                                  chsink_error *error) {
    *is_committed = committable.size == 0;
    if (*is_committed) return CHSINK_OK;
    chs_committable batches = {0};
    chs_buffer directory = {0};
    chs_progress progress = {0};
    chsink_status status = chs_committable_read(committable, &batches, &directory, error);
    if (status == CHSINK_OK)
        status = chs_progress_load(&progress, sink->runtime.files, &batches, error);
    *is_committed = status == CHSINK_OK;
    for (uint64_t number = batches.first_number; *is_committed && number < batches.end_number;
         number++)
        *is_committed = chs_progress_is_committed(&progress, number);
    chs_progress_free(&progress);
    chs_buffer_free(&directory);
    return status;
}

chsink_status chsink_claim_commit(chsink *sink, const char *job_id, unsigned writer_index,
                                  unsigned writer_count, chsink_bytes committable,
                                  chsink_error *error) {
    if (sink->runtime.config->guarantee != CHS_EXACTLY_ONCE) return CHSINK_OK;
    chs_claim claim = {sink->runtime.config->staging_dir, job_id, writer_index, writer_count, NULL};
    if (committable.size == 0) return chs_claim_acquire(&claim, sink->runtime.files, error);
    chs_committable batches;
    chs_buffer directory = {0};
    chsink_status status = chs_committable_read(committable, &batches, &directory, error);
    claim.attempt = &batches.attempt;
    if (status == CHSINK_OK) status = chs_claim_acquire(&claim, sink->runtime.files, error);
    chs_buffer_free(&directory);
    return status;
}
