/* Buffers that use pages, across the sizes at which their kind of allocation changes. */
#include "base/buffer.h"
#include "base/pages.h"
#include "support/server.h"

static void test_content_survives_growing_and_shrinking(void **state) {
    (void)state;
    /* Two buffers grow in turn, so that neither can always grow in place. */
    chs_buffer buffers[2] = {{.uses_pages = true}, {.uses_pages = true}};
    size_t count = 3 * CHS_HUGE_PAGE_BYTES / sizeof count + 1;
    for (size_t i = 0; i < 2 * count; i++) chs_buffer_append(&buffers[i % 2], &i, sizeof i);
    for (; count > 0; count /= 3) {
        for (size_t index = 0; index < 2; index++) {
            chs_buffer *buffer = &buffers[index];
            buffer->size = count * sizeof count;
            chs_buffer_shrink(buffer);
            assert_int_equal(buffer->capacity, buffer->size);
            size_t mismatch_count = 0;
            for (size_t i = 0; i < count; i++)
                mismatch_count += ((const size_t *)(const void *)buffer->data)[i] != 2 * i + index;
            assert_int_equal(mismatch_count, 0);
        }
    }
    chs_buffer_free(&buffers[0]);
    chs_buffer_free(&buffers[1]);
}

static void test_huge_page_is_reserved_only_within_the_limits(void **state) {
    (void)state;
    const size_t page_bytes = CHS_HUGE_PAGE_BYTES;
    chs_buffer buffer = {.uses_pages = true};
    assert_int_equal(chs_buffer_reserve_huge_page(&buffer, 1000, page_bytes / 2, SIZE_MAX), 0);
    assert_int_equal(chs_buffer_reserve_huge_page(&buffer, 1000, page_bytes, page_bytes - 1), 0);
    assert_int_equal(chs_buffer_reserve_huge_page(&buffer, 1000, page_bytes, page_bytes),
                     page_bytes);
    assert_int_equal(chs_buffer_reserve_huge_page(&buffer, 1000, 9 * page_bytes, SIZE_MAX), 0);
    buffer.size = page_bytes - 1500;
    assert_int_equal(chs_buffer_reserve_huge_page(&buffer, 1000, 9 * page_bytes, SIZE_MAX),
                     page_bytes);
    assert_int_equal(buffer.capacity, 2 * page_bytes);
    chs_buffer_free(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_content_survives_growing_and_shrinking),
        cmocka_unit_test(test_huge_page_is_reserved_only_within_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
