#include "write/dead_letter/queue.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct chs_dead_letter_queue {
    pthread_mutex_t lock;

    /* Guarded by `lock`. */
    chs_dead_letter_node *first;
    chs_dead_letter_node *last;
    uint64_t pushed_count;

    /* Written under `lock`, and read without it. */
    atomic_size_t size_bytes;
    _Atomic int64_t oldest_push_ms; /* CHS_NEVER while the queue is empty */
    atomic_bool has_waiter;

    _Atomic uint64_t stored_count;
};

chs_dead_letter_queue *chs_dead_letter_queue_new(void) {
    chs_dead_letter_queue *queue = malloc(sizeof *queue);
    if (queue != NULL)
        *queue =
            (chs_dead_letter_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .oldest_push_ms = CHS_NEVER};
    return queue;
}

void chs_dead_letter_queue_free(chs_dead_letter_queue *queue) {
    if (queue == NULL) return;
    chs_dead_letter_list_free(queue->first);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

void chs_dead_letter_list_free(chs_dead_letter_node *first) {
    for (chs_dead_letter_node *next = NULL; first != NULL; first = next) {
        next = first->next;
        free(first);
    }
}

/* Copies the dead letter into one allocation of `*size` bytes. Returns NULL when out of memory. */
static chs_dead_letter_node *create_node(chsink_dead_letter dead_letter, size_t *size) {
    const char **strings[] = {&dead_letter.id,      &dead_letter.database,
                              &dead_letter.table,   &dead_letter.format,
                              &dead_letter.columns, &dead_letter.error_message};
    enum { STRING_COUNT = sizeof strings / sizeof strings[0] };
    *size = sizeof(chs_dead_letter_node) + dead_letter.record.size;
    for (size_t i = 0; i < STRING_COUNT; i++) *size += strlen(*strings[i]) + 1;
    chs_dead_letter_node *node = malloc(*size);
    if (node == NULL) return NULL;
    char *cursor = node->storage;
    for (size_t i = 0; i < STRING_COUNT; i++) {
        size_t string_size = strlen(*strings[i]) + 1;
        *strings[i] = memcpy(cursor, *strings[i], string_size);
        cursor += string_size;
    }
    if (dead_letter.record.size > 0)
        memcpy(cursor, dead_letter.record.data, dead_letter.record.size);
    dead_letter.record.data = cursor;
    dead_letter.time_ms = chs_get_epoch_ms();
    node->dead_letter = dead_letter;
    node->next = NULL;
    return node;
}

chsink_status chs_dead_letter_queue_push(chs_dead_letter_queue *queue,
                                         const chsink_dead_letter *dead_letter,
                                         chsink_error *error) {
    size_t size = 0;
    chs_dead_letter_node *node = create_node(*dead_letter, &size);
    if (node == NULL) return chs_fail_no_memory(error);
    pthread_mutex_lock(&queue->lock);
    if (queue->first == NULL) queue->oldest_push_ms = chs_get_monotonic_ms();
    *(queue->first != NULL ? &queue->last->next : &queue->first) = node;
    queue->last = node;
    queue->size_bytes += size;
    queue->pushed_count++;
    pthread_mutex_unlock(&queue->lock);
    return CHSINK_OK;
}

bool chs_dead_letter_queue_is_full(const chs_dead_letter_queue *queue) {
    return queue->size_bytes >= CHS_DEAD_LETTER_QUEUE_FULL_BYTES;
}

int64_t chs_dead_letter_queue_get_due_ms(const chs_dead_letter_queue *queue, int64_t max_delay_ms) {
    if (queue->has_waiter || chs_dead_letter_queue_is_full(queue)) return 0;
    return chs_compute_deadline_ms(queue->oldest_push_ms, max_delay_ms);
}

chsink_status chs_dead_letter_queue_wait_until_stored(chs_dead_letter_queue *queue,
                                                      chs_waiter waiter, chsink_error *error) {
    pthread_mutex_lock(&queue->lock);
    uint64_t pushed_count = queue->pushed_count;
    if (queue->first != NULL) queue->has_waiter = true;
    pthread_mutex_unlock(&queue->lock);
    while (queue->stored_count < pushed_count)
        CHS_TRY(chs_sleep(waiter, CHS_CANCEL_POLL_INTERVAL_MS / 10, error));
    return CHSINK_OK;
}

chs_dead_letter_node *chs_dead_letter_queue_take_all(chs_dead_letter_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    chs_dead_letter_node *first = queue->first;
    queue->first = NULL;
    queue->size_bytes = 0;
    queue->oldest_push_ms = CHS_NEVER;
    queue->has_waiter = false;
    pthread_mutex_unlock(&queue->lock);
    return first;
}

void chs_dead_letter_queue_mark_stored(chs_dead_letter_queue *queue, size_t count) {
    queue->stored_count += count;
}
