/*
 * Makes one allocation fail. Include it once, in a program named *allocation_test, which the build
 * links with these wrappers.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * The number of allocations that succeed before one fails. Negative after the failure, or if none
 * should fail.
 */
static atomic_long allocations_until_failure = -1;

static bool should_fail_allocation(void) {
    return allocations_until_failure >= 0 && atomic_fetch_sub(&allocations_until_failure, 1) == 0;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size) { return should_fail_allocation() ? NULL : __real_malloc(size); }

void *__wrap_calloc(size_t count, size_t size) {
    return should_fail_allocation() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
    return should_fail_allocation() ? NULL : __real_realloc(memory, size);
}
