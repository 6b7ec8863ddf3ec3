/*
 * Carries dead letters from any thread that rejects a row to the calling thread, which stores them.
 * Every function is thread-safe.
 */
#pragma once

#include "base/clock.h"

typedef struct chs_dead_letter_queue chs_dead_letter_queue;

typedef struct chs_dead_letter_node {
    struct chs_dead_letter_node *next;
    chsink_dead_letter dead_letter; /* points into `storage` */
    char storage[];
} chs_dead_letter_node;

/* At this size the calling thread should drain the queue, and worker threads wait for that. */
enum { CHS_DEAD_LETTER_QUEUE_FULL_BYTES = 2 << 20 };

/* Returns NULL when out of memory. */
chs_dead_letter_queue *chs_dead_letter_queue_new(void);
void chs_dead_letter_queue_free(chs_dead_letter_queue *queue); /* accepts NULL */

/* Copies `dead_letter`, and sets the copy's time. It never blocks, even if the queue is full. */
chsink_status chs_dead_letter_queue_push(chs_dead_letter_queue *queue,
                                         const chsink_dead_letter *dead_letter,
                                         chsink_error *error);

bool chs_dead_letter_queue_is_full(const chs_dead_letter_queue *queue);

/*
 * The monotonic time at which to drain the queue: `max_delay_ms` after its oldest entry was pushed,
 * 0 if it is full or a thread waits for it, and CHS_NEVER if it is empty.
 */
int64_t chs_dead_letter_queue_get_due_ms(const chs_dead_letter_queue *queue, int64_t max_delay_ms);

/* For worker threads: makes the queue due, and blocks until all entries so far are stored. */
chsink_status chs_dead_letter_queue_wait_until_stored(chs_dead_letter_queue *queue,
                                                      chs_waiter waiter, chsink_error *error);

/* Removes all entries, oldest first. Free them with chs_dead_letter_list_free. */
chs_dead_letter_node *chs_dead_letter_queue_take_all(chs_dead_letter_queue *queue);
void chs_dead_letter_list_free(chs_dead_letter_node *first);

/* Reports that `count` of the removed entries are durable. */
void chs_dead_letter_queue_mark_stored(chs_dead_letter_queue *queue, size_t count);
