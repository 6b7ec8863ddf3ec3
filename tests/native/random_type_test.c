/*
 * For random nested types, every input mode, copy and JSON round trip stores the same rows as the
 * values' literals.
 */
#include <stdlib.h>

#include "native/samples.h"
#include "support/encoding.h"

enum { ROUND_COUNT = 12, COLUMN_COUNT = 12, ROW_COUNT = 40, FIELD_COUNT = COLUMN_COUNT + 1 };

static uint64_t seed;
static chsink_error error;

static size_t generate_random(size_t limit) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % limit;
}

typedef struct type_node {
    enum { LEAF, ARRAY, MAP, TUPLE, NAMED_TUPLE, NODE_KIND_COUNT } kind;
    const sample_set *set;
    bool is_nullable;
    bool has_single_kind; /* so that Arrow needs no union */
    struct type_node *children[3];
    size_t count;
} type_node;

static const char *const member_names[] = {"a", "b c", "d"};

static type_node *generate_leaf_type(chs_buffer *type_name, bool can_be_nullable) {
    type_node *node = arrow_allocate(1, sizeof *node);
    *node = (type_node){LEAF,
                        &sample_sets[generate_random(COUNT_OF(sample_sets))],
                        can_be_nullable && generate_random(2),
                        generate_random(3) > 0,
                        {NULL},
                        0};
    while (!server_has_type(node->set))
        node->set = &sample_sets[generate_random(COUNT_OF(sample_sets))];
    if (generate_random(6) == 0)
        while (strcmp(node->set->type, "String") != 0)
            node->set = &sample_sets[generate_random(COUNT_OF(sample_sets))];
    const char *type = node->set->type;
    /* The server allows no LowCardinality of the first three, and turns -0 into 0 in the last. */
    bool is_low_cardinality = generate_random(3) == 0 && strstr(type, "Decimal") == NULL &&
                              strstr(type, "Enum") == NULL && strstr(type, "Time64") == NULL &&
                              strcmp(type, "Float64") != 0;
    chs_buffer_printf(type_name, "%s%s%s%s%s", is_low_cardinality ? "LowCardinality(" : "",
                      node->is_nullable ? "Nullable(" : "", type, node->is_nullable ? ")" : "",
                      is_low_cardinality ? ")" : "");
    return node;
}

static type_node *generate_type(chs_buffer *type_name, int depth) {
    if (depth == 0 || generate_random(4) == 0) return generate_leaf_type(type_name, true);
    type_node *node = arrow_allocate(1, sizeof *node);
    node->kind = ARRAY + (unsigned)generate_random(NODE_KIND_COUNT - ARRAY);
    node->count = node->kind == ARRAY ? 1 : node->kind == MAP ? 2 : 1 + generate_random(3);
    chs_buffer_append_string(type_name, node->kind == ARRAY ? "Array("
                                        : node->kind == MAP ? "Map("
                                                            : "Tuple(");
    for (size_t i = 0; i < node->count; i++) {
        if (i > 0) chs_buffer_append_string(type_name, ", ");
        if (node->kind == NAMED_TUPLE) chs_buffer_printf(type_name, "`%s` ", member_names[i]);
        node->children[i] = node->kind == MAP && i == 0 ? generate_leaf_type(type_name, false)
                                                        : generate_type(type_name, depth - 1);
    }
    chs_buffer_append_byte(type_name, ')');
    return node;
}

static bool is_misread_by_server(const char *literal) {
    /* This BFloat16's shortest text is read imprecisely too, when the block's JSON is loaded. */
    if (server_is_before(26, 7) && strcmp(literal, "-3.4e38") == 0) return true;
    /* The best_effort parser of 24.8 and 25.8 subtracts the fraction of a time before 1970. */
    return is_parsed_imprecisely(literal) ||
           (server_is_before(25, 9) && strstr(literal, "1969-12-31 23:59:59.") != NULL);
}

static chsink_value generate_leaf_value(const type_node *node, chs_buffer *text) {
    const sample *selected = &(sample){V_NULL, "NULL"};
    if (!node->is_nullable || generate_random(3) > 0) {
        do selected = &node->set->samples[generate_random(node->set->count)];
        while (selected->literal == NULL || is_misread_by_server(selected->literal) ||
               (node->has_single_kind && selected->value.kind != node->set->samples->value.kind));
    }
    chs_buffer_append_string(text, selected->literal);
    return selected->value;
}

static chsink_value generate_value(const type_node *node, chs_buffer *text) {
    if (node->kind == LEAF) return generate_leaf_value(node, text);
    bool is_tuple = node->kind >= TUPLE;
    const char *brackets = is_tuple ? "()" : node->kind == MAP ? "{}" : "[]";
    size_t count = is_tuple ? 1 : generate_random(4);
    chsink_value *items = arrow_allocate(count * node->count, sizeof *items);
    chs_buffer_append(text, brackets, 1);
    for (size_t i = 0; i < count * node->count; i++) {
        if (i > 0) chs_buffer_append_byte(text, node->kind == MAP && i % 2 == 1 ? ':' : ',');
        items[i] = generate_value(node->children[i % node->count], text);
    }
    chs_buffer_append(text, brackets + 1, 1);
    if (count == 0 && generate_random(2)) return (chsink_value)V_NULL;
    if (is_tuple)
        return (chsink_value){
            CHSINK_STRUCT,
            .as.items = {items, node->kind == TUPLE ? NULL : member_names, node->count}};
    return (chsink_value){node->kind == MAP ? CHSINK_MAP : CHSINK_LIST,
                          .as.items = {items, NULL, count}};
}

static void assert_table_equals(chs_buffer *expected, const char *stage_name) {
    const char *actual = run_sql("SELECT * FROM t ORDER BY c0");
    const char *expected_text = chs_buffer_get_string(expected);
    size_t common_size = 0;
    while (actual[common_size] == expected_text[common_size] && expected_text[common_size] != '\0')
        common_size++;
    size_t context_start = common_size > 60 ? common_size - 60 : 0;
    if (actual[common_size] != expected_text[common_size])
        fail_msg("after %s:\n%.120s\n%.120s", stage_name, actual + context_start,
                 expected_text + context_start);
    run_sql("TRUNCATE TABLE t");
}

static void assert_copies_match(encoding *run, chs_buffer *expected) {
    chs_buffer bytes = {0};
    append_block_bytes(run->blocks[0], &bytes);
    chs_block *decoded = NULL;
    assert_ok(chs_block_decode(chs_buffer_get_bytes(&bytes), &decoded, &error));
    uint32_t rows[ROW_COUNT];
    for (uint32_t i = 0; i < ROW_COUNT; i++)
        rows[i] = i < ROW_COUNT / 2 ? (i * 7) % (ROW_COUNT / 2) : i;
    for (size_t first = 0; first < ROW_COUNT; first += ROW_COUNT / 2) {
        chs_block *copy = NULL;
        assert_ok(chs_block_copy_rows(first == 0 ? decoded : run->blocks[0], rows + first,
                                      ROW_COUNT / 2, run->schema, &copy, &error));
        insert_block("t", copy);
        chs_block_free(copy);
    }
    assert_table_equals(expected, "reading and copying");
    chs_block_free(decoded);
    chs_buffer_free(&bytes);
}

static void assert_json_replays(const char *json, chs_buffer *expected, const char *stage_name) {
    const char *server_error = server_insert(
        "INSERT INTO t SETTINGS date_time_input_format = 'best_effort' FORMAT JSONEachRow",
        chs_string_to_bytes(json));
    if (server_error != NULL) fail_msg("%s: %s", stage_name, server_error);
    assert_table_equals(expected, stage_name);
}

static void run_round(void) {
    static const char *const names[FIELD_COUNT] = {"c0", "c1", "c2", "c3",  "c4",  "c5", "c6",
                                                   "c7", "c8", "c9", "c10", "c11", "c12"};
    chs_buffer text = {0};
    type_node *types[FIELD_COUNT];
    chs_buffer_append_string(&text, "c0 UInt8");
    for (size_t i = 1; i < FIELD_COUNT; i++) {
        chs_buffer_printf(&text, ", %s ", names[i]);
        types[i] = generate_type(&text, 3);
    }
    create_table("t", chs_buffer_get_string(&text));
    bool uses_time = strstr(chs_buffer_get_string(&text), " Time") != NULL ||
                     strstr(chs_buffer_get_string(&text), "(Time") != NULL;
    chs_buffer_clear(&text);
    chsink_value *values = arrow_allocate(ROW_COUNT * FIELD_COUNT, sizeof *values);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        chs_buffer_printf(&text, "(%zu", row);
        values[row * FIELD_COUNT] = (chsink_value)V_UINT(row);
        for (size_t i = 1; i < FIELD_COUNT; i++) {
            chs_buffer_append_byte(&text, ',');
            values[row * FIELD_COUNT + i] = generate_value(types[i], &text);
        }
        chs_buffer_append_byte(&text, ')');
    }
    insert_literals(&text);
    chs_buffer_clear(&text);
    chs_buffer_append_string(&text, run_sql("SELECT * FROM t ORDER BY c0"));

    encoding *run = encoding_new(load_schema(NULL), &(chs_encoder_options){.max_rows = ROW_COUNT});
    chs_buffer bytes[INPUT_MODE_COUNT] = {0};
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) {
        assert_int_equal(encode_rows(run, mode, names, FIELD_COUNT, values, ROW_COUNT), CHSINK_OK);
        if (run->bad_row_count > 0) fail_msg("%s", run->error.message);
        append_block_bytes(run->blocks[mode], &bytes[mode]);
        assert_int_equal(bytes[mode].size, bytes[0].size);
        assert_memory_equal(bytes[mode].data, bytes[0].data, bytes[0].size);
    }
    for (input_mode mode = 0; mode < INPUT_MODE_COUNT; mode++) chs_buffer_free(&bytes[mode]);
    while (run->block_count > 1) chs_block_free(run->blocks[--run->block_count]);
    encoding_store(run);
    assert_table_equals(&text, "encoding");
    assert_copies_match(run, &text);
    /* Under best_effort, 25.8 reads no Time. */
    if (!uses_time || !server_is_before(25, 9)) {
        assert_json_replays(encoding_get_json(run), &text, "the block's JSON");
        for (size_t row = 0; row < ROW_COUNT; row++)
            assert_ok(chs_encoder_write_row_json(run->encoder, row, &run->dead_letters, &error));
        assert_json_replays(chs_buffer_get_string(&run->dead_letters), &text, "the input's JSON");
    }
    encoding_free(run);
    chs_buffer_free(&text);
}

static void test_random_types_round_trip(void **state) {
    (void)state;
    const char *seed_text = getenv("CHSINK_SEED");
    seed = seed_text != NULL ? strtoull(seed_text, NULL, 10) : 1;
    for (int round = 0; round < ROUND_COUNT; round++) run_round();
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_types_round_trip)};
    return cmocka_run_group_tests(tests, server_setup, server_teardown);
}
