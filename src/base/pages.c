#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): mremap */
#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The sanitizers do not track mremap. */
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

enum { MIN_MAPPED_BYTES = 256 * 1024 };

typedef enum allocation_kind { HEAP, SMALL_PAGES, HUGE_PAGES } allocation_kind;

static allocation_kind get_allocation_kind(size_t size) {
    return size < MIN_MAPPED_BYTES ? HEAP : size < CHS_HUGE_PAGE_BYTES ? SMALL_PAGES : HUGE_PAGES;
}

static void *null_if_failed(void *pages) { return pages != MAP_FAILED ? pages : NULL; }

static void *map_pages(size_t size) {
    return null_if_failed(
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

/* Only an aligned range can become a huge page, and mmap need not return one. */
static void *map_huge_pages(size_t size) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size = (size + page_size - 1) / page_size * page_size;
    uint8_t *pages = map_pages(size + CHS_HUGE_PAGE_BYTES);
    if (pages == NULL) return NULL;
    size_t padding = -(uintptr_t)pages % CHS_HUGE_PAGE_BYTES;
    if (padding > 0) (void)munmap(pages, padding);
    (void)munmap(pages + padding + size, CHS_HUGE_PAGE_BYTES - padding);
    (void)madvise(pages + padding, size, MADV_HUGEPAGE);
    return pages + padding;
}

static void *remap_huge_pages(void *data, size_t old_size, size_t new_size) {
    if (mremap(data, old_size, new_size, 0) != MAP_FAILED) return data;
    void *destination = map_huge_pages(new_size);
    if (destination == NULL) return NULL;
    /* A failed call may have unmapped `destination`, which another thread could then own. */
    return null_if_failed(
        mremap(data, old_size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, destination));
}

void *chs_resize_pages(void *data, size_t old_size, size_t new_size) {
    allocation_kind kind = get_allocation_kind(new_size);
    if (kind == get_allocation_kind(old_size))
        return kind == HEAP ? realloc(data, new_size)
               : kind == SMALL_PAGES
                   ? null_if_failed(mremap(data, old_size, new_size, MREMAP_MAYMOVE))
                   : remap_huge_pages(data, old_size, new_size);
    void *moved = kind == HEAP          ? malloc(new_size)
                  : kind == SMALL_PAGES ? map_pages(new_size)
                                        : map_huge_pages(new_size);
    if (moved == NULL || data == NULL) return moved;
    memcpy(moved, data, old_size < new_size ? old_size : new_size);
    chs_free_pages(data, old_size);
    return moved;
}

void chs_free_pages(void *data, size_t size) {
    if (get_allocation_kind(size) == HEAP)
        free(data);
    else
        (void)munmap(data, size);
}

#else

void *chs_resize_pages(void *data, size_t old_size, size_t new_size) {
    (void)old_size;
    return realloc(data, new_size);
}

void chs_free_pages(void *data, size_t size) {
    (void)size;
    free(data);
}

#endif
