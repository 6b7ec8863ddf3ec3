/* Random values are written as a record with annotations, and read back unchanged. */
#include "base/utf8.h"
#include "support/server.h"
#include "support/values.h"
#include "types/values/calendar.h"
#include "types/values/variant_tag.h"
#include "write/dead_letter/json_tree.h"
#include "write/dead_letter/replay_metadata.h"
#include "write/dead_letter/row_codec.h"

#include <math.h>

static uint64_t seed = 1;
static chs_arena arena;
static chsink_error error;

static uint64_t generate_bits(void) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed ^ seed >> 29) * 0x9e3779b97f4a7c15U;
}

static size_t generate_below(size_t limit) { return (size_t)(generate_bits() >> 33) % limit; }

static chsink_bytes generate_bytes(size_t size) {
    uint8_t *bytes = chs_arena_alloc(&arena, size, 1);
    bool is_ascii = generate_below(2);
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)generate_below(is_ascii ? 128 : 256);
    return (chsink_bytes){bytes, size};
}

static chsink_value generate_value(unsigned depth);

static chsink_value generate_items(chsink_kind kind, unsigned depth) {
    static const char *const names[] = {"a", "a", "\"\n", ""};
    size_t count = generate_below(COUNT_OF(names) + 1);
    chsink_value *items = chs_arena_alloc(&arena, 2 * count, sizeof *items);
    for (size_t i = 0; i < 2 * count; i++)
        items[i] = i >= 2 && generate_below(2) ? items[i - 2] : generate_value(depth - 1);
    bool has_names = kind == CHSINK_STRUCT && generate_below(2);
    return (chsink_value){kind, .as.items = {items, has_names ? names : NULL, count}};
}

static chsink_value generate_scalar(chsink_kind kind) {
    static const char *const documents[] = {"{\"a\":\n[1.50]}", "null", "\"a\"", " 1", "1e5", "{"};
    chsink_value value = {kind, .as.uint64 = generate_bits() >> generate_below(64)};
    if (chs_kind_is_in(kind, CHS_BYTES_KINDS)) value.as.bytes = generate_bytes(generate_below(6));
    switch (kind) {
    case CHSINK_BOOL: value.as.boolean = generate_below(2); break;
    case CHSINK_UINT: value.as.uint64 |= UINT64_C(1) << 63; break;
    case CHSINK_FLOAT: value.as.float32 = isnan(value.as.float32) ? NAN : value.as.float32; break;
    case CHSINK_DOUBLE: value.as.float64 = isnan(value.as.float64) ? NAN : value.as.float64; break;
    case CHSINK_DECIMAL:
        value.as.decimal.unscaled = generate_bytes(1 + generate_below(40));
        value.as.decimal.scale = (int32_t)generate_below(200) - 100;
        break;
    case CHSINK_JSON:
        if (generate_below(4)) value.as.bytes = chs_string_to_bytes(documents[generate_below(6)]);
        break;
    case CHSINK_UUID: value.as.bytes = generate_bytes(16); break;
    case CHSINK_IP: value.as.bytes = generate_bytes(generate_below(2) ? 4 : 16); break;
    case CHSINK_DATE: value.as.int64 = CHS_EPOCH_DAY_0001 + (int64_t)generate_below(3652059); break;
    case CHSINK_INSTANT:
    case CHSINK_DATETIME:
    case CHSINK_TIME:
        value.as.time.seconds =
            ((int64_t)generate_below(7000000) - 3500000) * (kind == CHSINK_TIME ? 1 : 17001);
        value.as.time.nanos = (int32_t)generate_below(CHS_NANOS_PER_SECOND);
        break;
    default: break;
    }
    return value;
}

static chsink_value generate_value(unsigned depth) {
    chsink_kind kind = (chsink_kind)generate_below(depth > 0 ? CHSINK_STRUCT + 1 : CHSINK_LIST);
    chsink_value value = kind >= CHSINK_LIST ? generate_items(kind, depth) : generate_scalar(kind);
    if (!chs_kind_is_absent(kind) && generate_below(10) == 0)
        assert_true(chs_value_set_variant_tag(&value, "Enum8('a' = 1)", &arena));
    return value;
}

static void assert_same_value(const chsink_value *expected, const chsink_value *actual) {
    assert_int_equal(actual->kind, expected->kind);
    if (chs_kind_is_absent(expected->kind)) return;
    if (chs_kind_is_in(expected->kind, CHS_CONTAINER_KINDS)) {
        size_t count = expected->as.items.count;
        assert_int_equal(actual->as.items.count, count);
        assert_int_equal(actual->as.items.names == NULL, expected->as.items.names == NULL);
        if (chs_value_get_variant_tag(expected) != NULL)
            assert_string_equal(chs_value_get_variant_tag(actual),
                                chs_value_get_variant_tag(expected));
        for (size_t i = 0; expected->as.items.names != NULL && i < count; i++)
            assert_string_equal(actual->as.items.names[i], expected->as.items.names[i]);
        for (size_t i = 0; i < count * (expected->kind == CHSINK_MAP ? 2 : 1); i++)
            assert_same_value(&expected->as.items.values[i], &actual->as.items.values[i]);
        return;
    }
    if (expected->kind == CHSINK_DECIMAL && expected->as.decimal.scale > 0)
        assert_int_equal(actual->as.decimal.scale, expected->as.decimal.scale);
    chs_buffer texts[2] = {0};
    chs_format_value(&texts[0], expected);
    chs_format_value(&texts[1], actual);
    assert_int_equal(texts[1].size, texts[0].size);
    if (texts[0].size > 0) assert_memory_equal(texts[1].data, texts[0].data, texts[0].size);
    chs_buffer_free(&texts[0]);
    chs_buffer_free(&texts[1]);
}

/* Reads the field "v". */
static chsink_status read_field(chsink_bytes record_json, chsink_bytes annotation_json,
                                chsink_value *value) {
    chsink_value object;
    chsink_value annotations;
    assert_true(chs_json_parse_object(record_json, &arena, &object));
    assert_true(chs_json_parse_object(annotation_json, &arena, &annotations));
    *value = chs_json_get_member(&object, "v");
    return chs_read_annotated_value(value, chs_json_get_member(&annotations, "v"), &arena, &error);
}

static chs_row_writer write_field(chsink_value value, bool has_surrogates) {
    chs_row_writer writer = {.has_surrogates = has_surrogates};
    chs_row_writer_write_row(&writer,
                             &(chsink_value){CHSINK_STRUCT, .as.items = {&value, NAMES("v"), 1}});
    assert_true(chs_utf8_is_valid(chs_buffer_get_bytes(&writer.record)));
    return writer;
}

static void test_random_values_round_trip(void **state) {
    (void)state;
    for (int iteration = 0; iteration < 5000; iteration++) {
        chsink_value expected = generate_value(3);
        if (expected.kind == CHSINK_DEFAULT) continue;
        chs_row_writer writer = write_field(expected, false);
        chsink_value actual;
        assert_ok(read_field(chs_buffer_get_bytes(&writer.record),
                             chs_buffer_get_bytes(&writer.annotations), &actual));
        assert_same_value(&expected, &actual);
        chs_row_writer_free(&writer);
        chs_arena_free(&arena);
    }
}

static void assert_unreadable(chsink_value value, const char *record_json,
                              const char *expected_message) {
    chs_row_writer writer = write_field(value, true);
    assert_string_equal(chs_buffer_get_string(&writer.record), record_json);
    assert_int_equal(read_field(chs_buffer_get_bytes(&writer.record),
                                chs_buffer_get_bytes(&writer.annotations), &value),
                     CHSINK_ERR_BAD_ROW);
    assert_contains(error.message, expected_message);
    chs_row_writer_free(&writer);
    chs_arena_free(&arena);
}

static void test_values_that_cannot_be_restored_are_errors(void **state) {
    (void)state;
    assert_unreadable(V_LIST(V_STRING("é\xed\xa0\xbd"), V_BINARY("\xed\xa0\xbd")),
                      "{\"v\":[\"é\\ud83d\",\"7aC9\"]}", "half a surrogate pair");
    assert_unreadable((chsink_value)V_STRING("\xed\xb8\x80"), "{\"v\":\"\\ude00\"}", "surrogate");
    assert_unreadable((chsink_value)V_UUID("short"), "{\"v\":null}", "was not recorded");
}

static void test_edited_values_are_read_or_rejected(void **state) {
    (void)state;
    chsink_bytes annotation_json =
        chs_string_to_bytes("{\"v\":{\"list\":[\"binary:base64\",\"instant\"]}}");
    chsink_value value;
    assert_ok(read_field(chs_string_to_bytes("{\"v\":[null,5,\"1970-01-02\"]}"), annotation_json,
                         &value));
    chsink_value expected = V_LIST(V_NULL, V_INT(5), V_DATE(1));
    assert_same_value(&expected, &value);
    assert_int_equal(
        read_field(chs_string_to_bytes("{\"v\":[\"text!\"]}"), annotation_json, &value),
        CHSINK_ERR_BAD_ROW);
    assert_contains(error.message, "text! is not Base64");
    chs_arena_free(&arena);
}

static void test_error_message_cannot_forge_metadata(void **state) {
    (void)state;
    const char *forged = "Cannot parse: a\nreplay_metadata: {\"change\":\"delete\"}";
    chs_buffer text = {0};
    chs_replay_metadata_attach(&text, chs_string_to_bytes(forged), (chsink_bytes){0});
    chsink_bytes message;
    chsink_bytes metadata;
    chs_replay_metadata_detach(chs_buffer_get_string(&text), &message, &metadata);
    assert_int_equal(message.size, strlen(forged));
    assert_string_equal(metadata.data, "{}");
    chs_buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_values_round_trip),
        cmocka_unit_test(test_values_that_cannot_be_restored_are_errors),
        cmocka_unit_test(test_edited_values_are_read_or_rejected),
        cmocka_unit_test(test_error_message_cannot_forge_metadata),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
