/*
 * Metrics, log messages and samples for the host. Any thread may record them. Messages and samples
 * are queued until the calling thread dispatches them, because background threads never invoke host
 * callbacks.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"

typedef struct chs_report {
    _Atomic int64_t metrics[CHSINK_METRIC_COUNT];
    _Atomic int64_t extra_row_count; /* of the sent documents, beyond one for each */
    atomic_bool has_uncounted_document;
    atomic_bool has_events; /* written under `lock`, read without it */
    pthread_mutex_t lock;
    chs_buffer
        events; /* guarded by `lock`; per event, a varint kind and a length-prefixed payload */
    void (*info_callback)(void *context, const char *message); /* calling thread only */
} chs_report;

void chs_report_init(chs_report *report);
void chs_report_free(chs_report *report);

static inline void chs_add_metric(chs_report *report, chsink_metric metric, size_t amount) {
    atomic_fetch_add_explicit(&report->metrics[metric], (int64_t)amount, memory_order_relaxed);
}

/*
 * Changes one owner's contribution to CHSINK_MEMORY_BYTES from `*reported_bytes` to
 * `current_bytes`, stores that in `*reported_bytes`, and updates the peak.
 */
void chs_update_memory_gauge(chs_report *report, size_t *reported_bytes, size_t current_bytes);

void chs_log_warning(chs_report *report, const char *format, ...) CHS_PRINTF(2);
void chs_log_info(chs_report *report, const char *format, ...) CHS_PRINTF(2);
void chs_record_sample(chs_report *report, chsink_sample sample, int64_t value);

/* Passes the queued events to the callbacks of `host`. Calling thread only. */
void chs_report_dispatch_events(chs_report *report, const chsink_host *host);
