/*
 * Large allocations that return to the operating system when they are freed. malloc keeps freed
 * memory for each thread's arena, which for batches of tens of MiB doubles the resident size.
 */
#pragma once

#include <stddef.h>

/*
 * Each whole range of this size in an allocation is a transparent huge page where the system allows
 * it, which saves 511 page faults and many TLB misses. An allocation never occupies more than its
 * size.
 */
enum { CHS_HUGE_PAGE_BYTES = 2 << 20 };

/*
 * As realloc and free, given the present size, which is 0 for NULL. Memory from these functions may
 * be passed only to them.
 */
void *chs_resize_pages(void *data, size_t old_size, size_t new_size);
void chs_free_pages(void *data, size_t size);
