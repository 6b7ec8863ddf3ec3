/* The server's format settings that the parser implements. */
#pragma once

#include "format/text/dialect.h"

/* The strings are borrowed from the chs_settings_view. */
typedef struct chs_text_settings {
    chsink_bytes null_text; /* the NULL representation of CSV and TSV */
    const char *true_text;
    const char *false_text;
    chs_date_order date_order;
    bool is_string_format; /* each JSON value is a string, as in JSONStringsEachRow */

    bool is_empty_string_missing;
    bool is_empty_nullable_string_missing;
    bool reads_enum_as_number;
    bool flattens_tuples; /* CSV has a field for each element */
    bool imports_nested;  /* {"n":{"x":1}} fills the column n.x */
    bool ignores_unknown_tuple_keys;
    bool allows_materialized;
    bool reads_short_timestamps; /* date_time_input_format=basic */
    bool reads_raw_ticks;
    bool defaults_invalid_ipv4;
    bool defaults_invalid_ipv6;

    bool reads_bools_as_numbers;
    bool reads_bools_as_strings;
    bool reads_numbers_as_strings;
    bool reads_arrays_as_strings;
    bool reads_objects_as_strings;

    /* For Dynamic columns. */
    bool infers_dates;
    bool infers_timestamps;
} chs_text_settings;

chs_text_settings chs_read_text_settings(const chs_dialect *dialect, chs_settings_view settings);

/* Returns the name of an enabled setting for `syntax` that only the server implements, or NULL. */
const char *chs_find_server_only_setting(chs_syntax syntax, chs_settings_view settings);
