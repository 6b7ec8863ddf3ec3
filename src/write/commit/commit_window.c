#include "write/commit/commit_window.h"

void chs_commit_window_add(chs_commit_window *window, const chs_job *job) {
    for (size_t i = 0; i < chs_vector_get_count(window); i++)
        window->items[i].later_count += chs_jobs_share_storage(window->items[i].job, job);
    chs_vector_push(window,
                    (chs_started_batch){job, 0, job->retry.token_state == CHS_TOKEN_RESTORED});
}

void chs_commit_window_remove(chs_commit_window *window, const chs_job *job) {
    size_t count = chs_vector_get_count(window);
    for (size_t i = 0; i < count; i++) {
        if (window->items[i].job != job) continue;
        window->items[i] = window->items[count - 1];
        chs_vector_truncate(window, count - 1);
        return;
    }
}

bool chs_commit_window_allows(const chs_commit_window *window, const chs_job *job,
                              size_t max_distance, size_t max_started_count) {
    size_t started_count = 0;
    for (size_t i = 0; i < chs_vector_get_count(window); i++) {
        const chs_started_batch *started = &window->items[i];
        if (!chs_jobs_share_storage(started->job, job)) continue;
        if (job->is_ordered || started->is_restored || started->later_count + 1 >= max_distance ||
            ++started_count >= max_started_count)
            return false;
    }
    return true;
}
