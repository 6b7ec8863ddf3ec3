/* sink.timezone as a UTC offset, which the server names Fixed/UTC+hh:mm:ss. */
#include "support/fixture.h"

static void test_zone_offset_applies_to_local_times(void **state) {
    (void)state;
    create_table("t", "v DateTime('UTC')");
    const char *const options[] = {"sink.timezone=GMT+08:00", "sink.timezone=-05:30"};
    for (size_t i = 0; i < 2; i++) {
        open_typed_stream("v", OPTIONS(options[i]));
        assert_ok(write_row({CHSINK_DATETIME, .as.time = {86400, 0}}));
        assert_ok(flush_sink());
    }
    assert_sql("1970-01-01 16:00:00\n1970-01-02 05:30:00", "SELECT v FROM t ORDER BY v");
    assert_fails(try_open_stream((chsink_stream_options){0}, OPTIONS("sink.timezone=GMT+19")),
                 CHSINK_ERR_CONFIG, "does not know the time zone 'GMT+19'");
}

int main(void) {
    const struct CMUnitTest tests[] = {SINK_TEST(test_zone_offset_applies_to_local_times)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
