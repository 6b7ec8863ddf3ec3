/* The dead-letter queue, without a sink or a server. */
#include "write/dead_letter/queue.h"

#include <stdlib.h>

#include "support/server.h"

static chs_dead_letter_queue *queue;
static chsink_error error;

static int create_queue(void **state) {
    (void)state;
    queue = chs_dead_letter_queue_new();
    return queue == NULL;
}

static int free_queue(void **state) {
    (void)state;
    chs_dead_letter_queue_free(queue);
    return 0;
}

static void push_record(const char *id, chsink_bytes record) {
    chsink_dead_letter dead_letter = {.id = id,
                                      .database = "db",
                                      .table = "t",
                                      .format = "CSV",
                                      .columns = "",
                                      .record = record,
                                      .error_message = "bad"};
    assert_ok(chs_dead_letter_queue_push(queue, &dead_letter, &error));
}

static void test_entries_are_copied_and_keep_their_order(void **state) {
    (void)state;
    char text[] = "a";
    push_record(text, chs_string_to_bytes(text));
    text[0] = 'b';
    push_record(text, (chsink_bytes){0});
    chs_dead_letter_node *first = chs_dead_letter_queue_take_all(queue);
    assert_string_equal(first->dead_letter.id, "a");
    assert_memory_equal(first->dead_letter.record.data, "a", 1);
    assert_string_equal(first->next->dead_letter.id, "b");
    assert_int_equal(first->next->dead_letter.record.size, 0);
    assert_null(first->next->next);
    chs_dead_letter_list_free(first);
    assert_null(chs_dead_letter_queue_take_all(queue));
}

static void test_queue_is_due_after_the_delay_or_when_full(void **state) {
    (void)state;
    assert_true(chs_dead_letter_queue_get_due_ms(queue, 1000) == CHS_NEVER);
    int64_t before_ms = chs_get_monotonic_ms();
    push_record("small", chs_string_to_bytes("x"));
    assert_in_range(chs_dead_letter_queue_get_due_ms(queue, 1000), before_ms + 1000,
                    chs_get_monotonic_ms() + 1000);
    assert_false(chs_dead_letter_queue_is_full(queue));

    void *large_record = calloc(1, CHS_DEAD_LETTER_QUEUE_FULL_BYTES);
    push_record("large", (chsink_bytes){large_record, CHS_DEAD_LETTER_QUEUE_FULL_BYTES});
    free(large_record);
    assert_true(chs_dead_letter_queue_is_full(queue));
    assert_int_equal(chs_dead_letter_queue_get_due_ms(queue, 1000), 0);

    chs_dead_letter_list_free(chs_dead_letter_queue_take_all(queue));
    assert_false(chs_dead_letter_queue_is_full(queue));
    assert_true(chs_dead_letter_queue_get_due_ms(queue, 1000) == CHS_NEVER);
}

/* Acts as the calling thread: takes the entries on its first call, and stores them on its third. */
static bool drain_in_steps(void *context) {
    int *call_count = context;
    if (++*call_count == 1) {
        assert_int_equal(chs_dead_letter_queue_get_due_ms(queue, 1000), 0);
        chs_dead_letter_list_free(chs_dead_letter_queue_take_all(queue));
    }
    if (*call_count == 3) chs_dead_letter_queue_mark_stored(queue, 1);
    return true;
}

static void test_waiter_blocks_until_the_entries_are_stored_not_just_taken(void **state) {
    (void)state;
    push_record("a", chs_string_to_bytes("x"));
    int call_count = 0;
    assert_ok(chs_dead_letter_queue_wait_until_stored(
        queue, (chs_waiter){drain_in_steps, &call_count}, &error));
    assert_true(call_count >= 3);
}

static bool cancel_wait(void *context) {
    (void)context;
    return false;
}

static void test_waiter_can_be_cancelled(void **state) {
    (void)state;
    push_record("a", chs_string_to_bytes("x"));
    assert_int_equal(
        chs_dead_letter_queue_wait_until_stored(queue, (chs_waiter){cancel_wait, NULL}, &error),
        CHSINK_ERR_CANCELLED);
}

#define QUEUE_TEST(test) cmocka_unit_test_setup_teardown(test, create_queue, free_queue)

int main(void) {
    const struct CMUnitTest tests[] = {
        QUEUE_TEST(test_entries_are_copied_and_keep_their_order),
        QUEUE_TEST(test_queue_is_due_after_the_delay_or_when_full),
        QUEUE_TEST(test_waiter_blocks_until_the_entries_are_stored_not_just_taken),
        QUEUE_TEST(test_waiter_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
