/* The format table: name lookup, header suffixes and aliases. Needs no server. */
#include "format/text/format.h"
#include "support/server.h"

static void test_format_names_resolve_to_syntax_and_header_count(void **state) {
    (void)state;
    static const struct {
        const char *name;
        chsink_syntax syntax;
        size_t header_row_count;
    } cases[] = {
        {"CSV", CHSINK_SYNTAX_CSV, 0},
        {"csvwithnames", CHSINK_SYNTAX_CSV, 1},
        {"TabSeparatedWithNamesAndTypes", CHSINK_SYNTAX_TSV, 2},
        {"RawWithNames", CHSINK_SYNTAX_TSV_RAW, 1},
        {"TSKV", CHSINK_SYNTAX_TSKV, 0},
        {"Regexp", CHSINK_SYNTAX_LINES, 0},
        {"NDJSON", CHSINK_SYNTAX_JSON_OBJECTS, 0},
        {"JSONCompactStringsEachRowWithNames", CHSINK_SYNTAX_JSON_ARRAYS, 1},
        {"Values", CHSINK_SYNTAX_VALUES, 0},
        {"RowBinaryWithNamesAndTypesAndDefaults", CHSINK_SYNTAX_BINARY_ROWS, 2},
        {"Protobuf", CHSINK_SYNTAX_BINARY_ROWS, 0},
        {"JSONColumns", CHSINK_SYNTAX_JSON_DOCUMENT, 0},
        {"ProtobufList", CHSINK_SYNTAX_DOCUMENT, 0},
        {"CustomSeparatedWithNames", CHSINK_SYNTAX_DOCUMENT, 0},
        {"JSONEachRowWithNames", CHSINK_SYNTAX_DOCUMENT, 0},
        {"WithNames", CHSINK_SYNTAX_DOCUMENT, 0},
        {"", CHSINK_SYNTAX_DOCUMENT, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        size_t header_row_count = SIZE_MAX;
        chsink_syntax syntax = chsink_get_format_syntax(cases[i].name, &header_row_count);
        if (syntax != cases[i].syntax || header_row_count != cases[i].header_row_count)
            fail_msg("%s: syntax %d, %zu header rows", cases[i].name, syntax, header_row_count);
        assert_int_equal(chsink_get_format_syntax(cases[i].name, NULL), syntax);
    }
}

static void test_insert_name_has_no_alias_or_header_suffix(void **state) {
    (void)state;
    assert_string_equal(chs_format_find("jsonl").insert_name, "JSONEachRow");
    assert_string_equal(chs_format_find("tsvWithNames").insert_name, "TSV");
    assert_string_equal(chs_format_find("RowBinaryWithNamesAndTypesAndDefaults").insert_name,
                        "RowBinaryWithDefaults");
    assert_null(chs_format_find("Parquet").insert_name);
}

static void test_document_variants_do_not_inherit_traits(void **state) {
    (void)state;
    assert_int_equal(chs_format_find("CustomSeparatedWithNames").traits->field_source,
                     CHS_FIELDS_POSITIONAL);
    assert_int_equal(chs_format_find("CustomSeparatedWithNamesAndTypes").traits->field_source,
                     CHS_FIELDS_UNAVAILABLE);
    assert_true(chs_format_find("Parquet").has_field_names);
    assert_false(chs_format_find("ParquetWithNames").has_field_names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_format_names_resolve_to_syntax_and_header_count),
        cmocka_unit_test(test_insert_name_has_no_alias_or_header_suffix),
        cmocka_unit_test(test_document_variants_do_not_inherit_traits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
