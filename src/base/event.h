/*
 * Auto-reset event. Any thread may signal it; it stays signaled until the single waiter returns
 * from chs_event_wait.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct chs_event {
    pthread_mutex_t lock;
    pthread_cond_t condition;
    bool is_signaled; /* guarded by `lock` */
} chs_event;

void chs_event_init(chs_event *event);
void chs_event_free(chs_event *event);

void chs_event_signal(chs_event *event);

/* Blocks until `event` is signaled or CHS_CANCEL_POLL_INTERVAL_MS elapses, then resets it. */
void chs_event_wait(chs_event *event);
