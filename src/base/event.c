#include "base/event.h"

#include "base/clock.h"

void chs_event_init(chs_event *event) {
    *event = (chs_event){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifndef __APPLE__
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(&event->condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void chs_event_free(chs_event *event) {
    pthread_cond_destroy(&event->condition);
    pthread_mutex_destroy(&event->lock);
}

void chs_event_signal(chs_event *event) {
    pthread_mutex_lock(&event->lock);
    event->is_signaled = true;
    pthread_mutex_unlock(&event->lock);
    pthread_cond_signal(&event->condition);
}

void chs_event_wait(chs_event *event) {
    int64_t timeout_ns = (int64_t)CHS_CANCEL_POLL_INTERVAL_MS * 1000000;
    pthread_mutex_lock(&event->lock);
    if (!event->is_signaled) {
#ifdef __APPLE__
        pthread_cond_timedwait_relative_np(&event->changed, &event->lock,
                                           &(struct timespec){.tv_nsec = timeout_ns});
#else
        int64_t deadline_ns = timeout_ns + chs_read_clock_ns(CLOCK_MONOTONIC);
        pthread_cond_timedwait(
            &event->condition, &event->lock,
            &(struct timespec){deadline_ns / 1000000000, deadline_ns % 1000000000});
#endif
    }
    event->is_signaled = false;
    pthread_mutex_unlock(&event->lock);
}
