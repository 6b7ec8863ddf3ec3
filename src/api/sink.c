/* Opening, polling and closing a sink. */
#include "api/sink.h"

#include <stdlib.h>

#include "api/overwrite.h"

const char *chsink_version(void) { return CHSINK_VERSION; }

static chsink_status init_sink(chsink *sink, const chsink_config *config, const chsink_host *host,
                               chsink_error *error) {
    chs_runtime *runtime = &sink->runtime;
    CHS_TRY(chs_runtime_init(runtime, config, host, error));
    sink->policy = chs_bad_row_policy_new(runtime);
    sink->publisher = chs_publisher_new(runtime);
    if (sink->policy == NULL || sink->publisher == NULL) return chs_fail_no_memory(error);
    sink->committer = chs_committer_new(runtime, sink->policy, sink->publisher);
    if (sink->committer == NULL) return chs_fail_no_memory(error);
    return chs_writer_new(runtime, sink->policy, sink->publisher, sink->committer, &sink->writer,
                          error);
}

chsink_status chsink_open(const chsink_config *config, const chsink_host *host, chsink **sink,
                          chsink_error *error) {
    *sink = calloc(1, sizeof **sink);
    if (*sink == NULL) return chs_fail_no_memory(error);
    chsink_status status = init_sink(*sink, config, host, error);
    if (status != CHSINK_OK) {
        chsink_close(*sink);
        *sink = NULL;
    }
    return status;
}

void chsink_close(chsink *sink) {
    if (sink == NULL) return;
    /* The committer stops first, because removing the writer's staged files can take long. */
    chs_committer_free(sink->committer);
    chs_writer_free(sink->writer);
    chs_publisher_free(sink->publisher);
    chs_bad_row_policy_free(sink->policy);
    chs_runtime_free(&sink->runtime);
    free(sink);
}

void chsink_set_info_callback(chsink *sink, void (*info)(void *context, const char *message)) {
    sink->runtime.report.info_callback = info;
}

void chsink_set_layout_callback(chsink *sink, chsink_layout_callback callback) {
    chs_writer_set_layout_callback(sink->writer, callback);
}

chsink_status chsink_stream_open(chsink *sink, const chsink_stream_options *options,
                                 chsink_stream **stream, chsink_error *error) {
    *stream = NULL;
    chsink_stream_options resolved = options != NULL ? *options : (chsink_stream_options){0};
    CHS_TRY(chs_redirect_to_staging_table(sink, &resolved, error));
    return chs_writer_open_stream(sink->writer, &resolved, stream, error);
}

chsink_status chsink_poll(chsink *sink, int64_t *next_ms, chsink_error *error) {
    chsink_status status =
        CHS_UNLESS_FAILED(&sink->runtime, error, chs_writer_poll(sink->writer, error));
    if (next_ms != NULL)
        *next_ms = status == CHSINK_OK ? chs_writer_get_poll_delay_ms(sink->writer) : -1;
    return status;
}

chsink_status chsink_flush(chsink *sink, chsink_error *error) {
    CHS_TRY(CHS_UNLESS_FAILED(&sink->runtime, error, chs_writer_flush(sink->writer, error)));
    return CHS_UNLESS_FAILED(&sink->runtime, error, chs_check_staged_rows(sink, error));
}

void chsink_await_batches(chsink *sink, int64_t timeout_ms) {
    chsink_error *failure = &sink->runtime.failure;
    if (failure->status == CHSINK_OK)
        chs_error_set(failure, CHSINK_ERR_CANCELLED,
                      "The sink was stopped by chsink_await_batches.");
    chs_writer_await_batches(sink->writer, timeout_ms);
}

int64_t chsink_metric_value(const chsink *sink, chsink_metric metric) {
    if (metric != CHSINK_OLDEST_BATCH_MS)
        return (unsigned)metric < CHSINK_METRIC_COUNT ? sink->runtime.report.metrics[metric] : 0;
    int64_t oldest_ms = chs_writer_get_oldest_sealed_ms(sink->writer);
    int64_t oldest_commit_ms =
        chs_pool_get_oldest_sealed_ms(chs_committer_get_pool(sink->committer));
    if (oldest_commit_ms < oldest_ms) oldest_ms = oldest_commit_ms;
    return oldest_ms == CHS_NEVER ? 0 : chs_get_monotonic_ms() - oldest_ms;
}

int64_t chsink_get_sent_row_count(const chsink *sink) {
    const chs_report *report = &sink->runtime.report;
    if (report->has_uncounted_document) return -1;
    return report->metrics[CHSINK_RECORDS_SENT] + report->extra_row_count;
}

int64_t chsink_flush_interval_ms(const chsink *sink) {
    return sink->runtime.config->flush_interval_ms;
}
