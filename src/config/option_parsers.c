#include "config/option_parsers.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "config/quantity.h"
#include "types/sql.h"
#include "types/sql_fragment.h"

/* All parsers have the same signature, and most do not use every parameter. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static chsink_status fail_invalid_value(const char *value, const char *expected,
                                        chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_CONFIG, "'%.100s' is not %s.", value, expected);
}

bool chs_is_valid_header_value(const char *text) {
    for (const uint8_t *cursor = (const uint8_t *)text; *cursor != 0; cursor++)
        if (*cursor < ' ' || *cursor == 0x7f) return false;
    return true;
}

CHS_OPTION_PARSER(chs_parse_string_option) {
    *(const char **)field = *value != '\0' ? value : NULL;
    return CHSINK_OK;
}

static chsink_status validate_header_value(const char *value, chsink_error *error) {
    if (chs_is_valid_header_value(value)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "the value must not contain a line break or another control character.");
}

CHS_OPTION_PARSER(chs_parse_header_value_option) {
    CHS_TRY(validate_header_value(value, error));
    return chs_parse_string_option(option, key_suffix, value, field, error);
}

CHS_OPTION_PARSER(chs_parse_sql_option) {
    CHS_TRY(chs_validate_sql_fragment(value, error));
    return chs_parse_string_option(option, key_suffix, value + strspn(value, " \t\r\n"), field,
                                   error);
}

static chsink_status parse_bounded_quantity(const chs_option *option, const char *value,
                                            const chs_unit *units, const char *expected,
                                            int64_t *field, chsink_error *error) {
    int64_t number = 0;
    chs_quantity_status status = chs_parse_quantity(value, units, &number);
    if (status == CHS_QUANTITY_MALFORMED) return fail_invalid_value(value, expected, error);
    if (status == CHS_QUANTITY_OVERFLOW || number < option->min || number > option->max)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "%.100s is outside the range %" PRId64 " to %" PRId64 ".", value,
                        option->min, option->max);
    *field = number;
    return CHSINK_OK;
}

CHS_OPTION_PARSER(chs_parse_integer_option) {
    static const chs_unit units[] = {{"", 1}, {0}};
    return parse_bounded_quantity(option, value, units, "a non-negative integer", field, error);
}

CHS_OPTION_PARSER(chs_parse_size_option) {
    static const chs_unit units[] = {{"", 1},
                                     {"b, bytes", 1},
                                     {"k, kb, kib, kibibytes", 1 << 10},
                                     {"m, mb, mib, mebibytes", 1 << 20},
                                     {"g, gb, gib, gibibytes", 1 << 30},
                                     {0}};
    return parse_bounded_quantity(option, value, units, "a size such as 65536 or 8mb", field,
                                  error);
}

CHS_OPTION_PARSER(chs_parse_duration_option) {
    static const chs_unit units[] = {{"", 1},
                                     {"ms, milli, millis, millisecond, milliseconds", 1},
                                     {"s, sec, secs, second, seconds", 1000},
                                     {"m, min, minute, minutes", 60000},
                                     {"h, hour, hours", 3600000},
                                     {"d, day, days", 86400000},
                                     {0}};
    if (strcasecmp(value, "forever") != 0)
        return parse_bounded_quantity(option, value, units, "a duration such as 500ms or 5s", field,
                                      error);
    *(int64_t *)field = CHS_NEVER;
    return CHSINK_OK;
}

/* Does not use strtod, which depends on the locale. */
CHS_OPTION_PARSER(chs_parse_ratio_option) {
    const char *cursor = value;
    double ratio = *cursor == '1' ? 1 : 0;
    if (*cursor == '0' || *cursor == '1') cursor++;
    double divisor = 1;
    if (*cursor == '.')
        for (cursor++; *cursor >= '0' && *cursor <= '9'; cursor++)
            ratio += (*cursor - '0') / (divisor *= 10);
    if (cursor == value || *cursor != '\0' || ratio > 1)
        return fail_invalid_value(value, "a number from 0 to 1", error);
    *(double *)field = ratio;
    return CHSINK_OK;
}

CHS_OPTION_PARSER(chs_parse_boolean_option) {
    int index = chs_find_word("false, true, 0, 1", value);
    if (index < 0) return fail_invalid_value(value, "true or false", error);
    *(bool *)field = index % 2 == 1;
    return CHSINK_OK;
}

CHS_OPTION_PARSER(chs_parse_choice_option) {
    int index = chs_find_word(option->info.type, value);
    if (index < 0)
        return chs_fail(error, CHSINK_ERR_CONFIG, "'%.100s' is not one of %s.", value,
                        option->info.type);
    *(int *)field = index;
    return CHSINK_OK;
}

CHS_OPTION_PARSER(chs_parse_date_format_option) {
    chs_date_order order = chs_get_date_order(value);
    *(chs_date_order *)field = order;
    if (order != CHS_DATE_ORDER_UNSET) return CHSINK_OK;
    return fail_invalid_value(value, "a date pattern such as MM/dd/yyyy, dd.MM.yyyy or yy-MM-dd",
                              error);
}

CHS_OPTION_PARSER(chs_parse_decimal_separator_option) {
    bool is_comma = strcmp(value, ",") == 0;
    *(bool *)field = is_comma;
    return is_comma || strcmp(value, ".") == 0 ? CHSINK_OK
                                               : fail_invalid_value(value, "'.' or ','", error);
}

static chsink_status parse_name_list(const char *value, char separator, size_t max_count,
                                     const char *expected, chs_string_list *names,
                                     chsink_error *error) {
    chs_string_list_free(names);
    bool is_valid = *value == '\0' || chs_parse_identifier_list(value, separator, names);
    CHS_TRY(chs_string_list_get_status(names, error));
    return is_valid && chs_string_list_get_count(names) <= max_count
               ? CHSINK_OK
               : fail_invalid_value(value, expected, error);
}

CHS_OPTION_PARSER(chs_parse_names_option) {
    return parse_name_list(value, ',', SIZE_MAX, "a list of names such as id, `unit price`", field,
                           error);
}

CHS_OPTION_PARSER(chs_parse_table_name_option) {
    return parse_name_list(value, '.', 2, "a table such as errors or db.`my.errors`", field, error);
}

/* Parses `text` with libcurl. A scheme other than HTTP(S) gives CURLUE_UNSUPPORTED_SCHEME. */
static CURLUcode parse_http_url(const char *text) {
    CURLU *url = curl_url();
    if (url == NULL) return CURLUE_OUT_OF_MEMORY;
    char *scheme = NULL;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);
    if (code == CURLUE_OK) code = curl_url_get(url, CURLUPART_SCHEME, &scheme, 0);
    if (code == CURLUE_BAD_SCHEME ||
        (code == CURLUE_OK && chs_find_word("http, https", scheme) < 0))
        code = CURLUE_UNSUPPORTED_SCHEME;
    curl_free(scheme);
    curl_url_cleanup(url);
    return code;
}

/* Errors identify the endpoint by its 1-based `position`, because `text` may contain a secret. */
static chsink_status validate_endpoint(const char *text, size_t position, chsink_error *error) {
    CURLUcode code = parse_http_url(text);
    if (code == CURLUE_OUT_OF_MEMORY) return chs_fail_no_memory(error);
    /*
     * The delimiters are searched in `text`, not in the parsed URL. libcurl reads the password in
     * http://user:1/x@host as a port and a path, and may omit an empty query or fragment.
     */
    const char *reason = NULL;
    if (code == CURLUE_UNSUPPORTED_SCHEME)
        reason = "must start with http:// or https://, such as http://localhost:8123";
    else if (strchr(text, '@') != NULL)
        reason = "must not contain credentials. Set the username and password options instead";
    else if (strpbrk(text, "?#") != NULL)
        reason = "must not contain a query or a fragment. Set the database option or "
                 "clickhouse.server.* instead";
    if (reason != NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "endpoint %zu %s.", position, reason);
    if (code == CURLUE_OK) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "endpoint %zu is not a valid URL such as http://localhost:8123: %s.", position,
                    curl_url_strerror(code));
}

CHS_OPTION_PARSER(chs_parse_urls_option) {
    chs_string_list *urls = field;
    chs_string_list_free(urls);
    bool is_valid = chs_parse_identifier_list(value, ',', urls);
    CHS_TRY(chs_string_list_get_status(urls, error));
    if (!is_valid)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "expected a comma-separated list of URLs, but an entry is empty or has an "
                        "unclosed backquote.");
    for (size_t i = 0; i < chs_string_list_get_count(urls); i++)
        CHS_TRY(validate_endpoint(chs_string_list_get(urls, i), i + 1, error));
    return CHSINK_OK;
}

CHS_OPTION_PARSER(chs_parse_shard_urls_option) {
    chs_string_list *shards = field;
    chs_string_list_free(shards);
    do {
        size_t size = strcspn(value, ";");
        chs_string_list_add_bytes(shards, (chsink_bytes){value, size});
        value += size;
    } while (*value++ == ';');
    chsink_status status = chs_string_list_get_status(shards, error);
    chs_string_list urls = {0};
    for (size_t i = 0; status == CHSINK_OK && i < chs_string_list_get_count(shards); i++) {
        status =
            chs_parse_urls_option(option, key_suffix, chs_string_list_get(shards, i), &urls, error);
        if (status == CHSINK_ERR_CONFIG) chs_error_prepend(error, "shard %zu: ", i + 1);
    }
    chs_string_list_free(&urls);
    return status;
}

static chsink_status add_pair(chs_string_list *pairs, const char *name,
                              const char *allowed_characters, const char *reserved_names,
                              const char *value, chsink_error *error) {
    if (*name == '\0' || name[strspn(name, allowed_characters)] != '\0')
        return fail_invalid_value(name, "a valid name", error);
    if (chs_find_word(reserved_names, name) >= 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "the sink sets this itself, or has an option of its own for it.");
    chs_string_list_add(pairs, name);
    chs_string_list_add(pairs, value);
    return chs_string_list_get_status(pairs, error);
}

CHS_OPTION_PARSER(chs_parse_header_option) {
    CHS_TRY(validate_header_value(value, error));
    return add_pair(field, key_suffix, LETTERS_AND_DIGITS "-_",
                    "Content-Encoding, Content-Length, Content-Type, Transfer-Encoding, Expect, "
                    "X-ClickHouse-Format, X-ClickHouse-Query-Id, X-ClickHouse-Database",
                    value, error);
}

CHS_OPTION_PARSER(chs_parse_setting_option) {
    /* Settings are sent as URL parameters, where these names have another meaning. */
    return add_pair(field, key_suffix, LETTERS_AND_DIGITS "_",
                    "query, query_id, user, password, database, default_format, compress, "
                    "decompress, session_id, session_check, session_timeout, close_session, "
                    "buffer_size, wait_end_of_query, profile",
                    value, error);
}
