/*
 * A sink's share of sink.memory.max-bytes, which the sinks of one memory group divide within the
 * process. An outage fills all of them at once, so the shares are equal: none can starve another.
 */
#pragma once

#include <stdatomic.h>

#include "config/config.h"

typedef struct chs_memory_budget {
    const chsink_config *config;
    bool has_joined;                 /* calling thread */
    struct chs_memory_budget *next;  /* guarded by the process-wide lock of memory_budget.c */
    _Atomic size_t limit_bytes;      /* changes whenever any sink joins or leaves the group */
    _Atomic size_t max_staged_bytes; /* of the large batches so far; the calling thread writes it */
} chs_memory_budget;

/* The part of a share that `limit_bytes` omits, for allocations between two checks. */
enum { CHS_HEADROOM_DIVISOR = 8 };

/*
 * The limit for new allocations. A commit reads its next batch even at that limit, so that it
 * always advances, and the headroom alone may be too small for a large one.
 */
static inline size_t chs_memory_budget_get_usable_bytes(const chs_memory_budget *budget) {
    size_t limit_bytes = budget->limit_bytes;
    size_t headroom_bytes = limit_bytes / (CHS_HEADROOM_DIVISOR - 1);
    size_t staged_bytes = budget->max_staged_bytes;
    /* A batch can be larger only if the share has shrunk since. */
    if (staged_bytes > limit_bytes / 2) staged_bytes = limit_bytes / 2;
    return staged_bytes > headroom_bytes ? limit_bytes + headroom_bytes - staged_bytes
                                         : limit_bytes;
}

/* Until it joins its group, a sink's share is a half. */
void chs_memory_budget_init(chs_memory_budget *budget, const chsink_config *config);
void chs_memory_budget_join_group(chs_memory_budget *budget);
/* Accepts a budget that is zero-initialized, or has not joined. */
void chs_memory_budget_leave_group(chs_memory_budget *budget);
