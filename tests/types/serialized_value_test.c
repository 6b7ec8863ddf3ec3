/* chs_deserialize_value on complete and on malformed input. */
#include "types/values/serialized_value.h"

#include "support/fixture.h"
#include "support/values.h"
#include "types/values/variant_tag.h"

static chsink_value deserialize(const chs_buffer *buffer, size_t size, chs_arena *arena) {
    chsink_value value;
    assert_true(chs_deserialize_value((chsink_bytes){buffer->data, size}, arena, &value));
    return value;
}

static void test_only_the_exact_bytes_give_a_value(void **state) {
    (void)state;
    chs_buffer buffer = {0};
    chs_arena arena = {0};
    chs_serialize_member_header(&buffer, "Tuple(a Int8, b String)");
    chs_serialize_container_header(&buffer, CHSINK_STRUCT, 2, NAMES("a", "b"));
    chs_serialize_scalar(&buffer, VALUES(V_INT(-5)));
    chs_serialize_scalar(&buffer, VALUES(V_STRING("text")));
    size_t size = buffer.size;
    chs_buffer_append_byte(&buffer, 0);

    chsink_value tagged = deserialize(&buffer, size, &arena);
    assert_string_equal(chs_value_get_variant_tag(&tagged), "Tuple(a Int8, b String)");
    const chsink_value *tuple = chs_value_untag(&tagged);
    assert_string_equal(tuple->as.items.names[1], "b");
    assert_true(tuple->as.items.values[0].as.int64 == -5);
    for (size_t other_size = 0; other_size <= buffer.size; other_size++)
        if (other_size != size)
            assert_int_equal(deserialize(&buffer, other_size, &arena).kind, CHS_UNKNOWN_KIND);
    chs_buffer_free(&buffer);
    chs_arena_free(&arena);
}

static void test_excessive_count_or_depth_is_malformed(void **state) {
    (void)state;
    chs_buffer buffer = {0};
    chs_arena arena = {0};
    chs_serialize_container_header(&buffer, CHSINK_MAP, SIZE_MAX / 2 + 1, NULL);
    assert_int_equal(deserialize(&buffer, buffer.size, &arena).kind, CHS_UNKNOWN_KIND);
    chs_buffer_clear(&buffer);
    for (int i = 0; i < 2 * CHS_MAX_NESTING_DEPTH; i++)
        chs_serialize_container_header(&buffer, CHSINK_LIST, 1, NULL);
    chs_serialize_scalar(&buffer, VALUES(V_INT(1)));
    assert_int_equal(deserialize(&buffer, buffer.size, &arena).kind, CHS_UNKNOWN_KIND);
    chs_buffer_free(&buffer);
    chs_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_exact_bytes_give_a_value),
        cmocka_unit_test(test_excessive_count_or_depth_is_malformed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
