#include "base/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/binary_io.h"

/* New events are dropped while the queue holds MAX_QUEUED_BYTES. */
enum { MAX_QUEUED_BYTES = 256 * 1024 };

/* An event's kind is a chsink_sample or one of these log levels. */
enum { EVENT_WARNING = CHSINK_SAMPLE_COUNT, EVENT_INFO };

void chs_report_init(chs_report *report) {
    *report = (chs_report){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void chs_report_free(chs_report *report) {
    chs_buffer_free(&report->events);
    pthread_mutex_destroy(&report->lock);
}

void chs_update_memory_gauge(chs_report *report, size_t *reported_bytes, size_t current_bytes) {
    int64_t delta_bytes = (int64_t)current_bytes - (int64_t)*reported_bytes;
    *reported_bytes = current_bytes;
    int64_t total_bytes =
        atomic_fetch_add(&report->metrics[CHSINK_MEMORY_BYTES], delta_bytes) + delta_bytes;
    _Atomic int64_t *peak_bytes = &report->metrics[CHSINK_PEAK_MEMORY_BYTES];
    for (int64_t previous_peak = *peak_bytes; previous_peak < total_bytes;)
        if (atomic_compare_exchange_weak(peak_bytes, &previous_peak, total_bytes)) break;
}

static void enqueue_event(chs_report *report, unsigned kind, chsink_bytes payload) {
    pthread_mutex_lock(&report->lock);
    if (report->events.size < MAX_QUEUED_BYTES) {
        chs_write_varint(&report->events, kind);
        chs_write_string(&report->events, payload);
        report->has_events = true;
    }
    pthread_mutex_unlock(&report->lock);
}

__attribute__((format(printf, 3, 0))) static void
enqueue_message(chs_report *report, unsigned level, const char *format, va_list arguments) {
    char text[2048];
    (void)vsnprintf(text, sizeof text, format, arguments);
    enqueue_event(report, level, (chsink_bytes){text, strlen(text) + 1});
}

void chs_log_warning(chs_report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    enqueue_message(report, EVENT_WARNING, format, arguments);
    va_end(arguments);
}

void chs_log_info(chs_report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    enqueue_message(report, EVENT_INFO, format, arguments);
    va_end(arguments);
}

void chs_record_sample(chs_report *report, chsink_sample sample, int64_t value) {
    enqueue_event(report, sample, (chsink_bytes){&value, sizeof value});
}

void chs_report_dispatch_events(chs_report *report, const chsink_host *host) {
    if (!report->has_events) return;
    pthread_mutex_lock(&report->lock);
    chs_buffer events = report->events;
    report->events = (chs_buffer){0};
    report->has_events = false;
    pthread_mutex_unlock(&report->lock);

    chs_reader reader = chs_make_reader(chs_buffer_get_bytes(&events));
    while (reader.remaining_bytes > 0) {
        uint64_t kind = chs_read_varint(&reader);
        chsink_bytes payload = chs_read_string(&reader);
        if (reader.has_failed) break;
        if (kind == EVENT_WARNING && host->warn != NULL) host->warn(host->context, payload.data);
        if (kind == EVENT_INFO && report->info_callback != NULL)
            report->info_callback(host->context, payload.data);
        if (kind < EVENT_WARNING && host->sample != NULL) {
            int64_t value = 0;
            memcpy(&value, payload.data, sizeof value);
            host->sample(host->context, (chsink_sample)kind, value);
        }
    }
    chs_buffer_free(&events);
}
