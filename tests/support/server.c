#include "support/server.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/result.h"
#include "types/server_version.h"

static CURL *curl;
static chs_buffer response;
static size_t full_response_size; /* including the final newline */
static char database[64] = "default";

static char version[32];

/* Settings for the test's own statements. 24.8 accepts none in a CREATE TABLE's SETTINGS clause. */
static const char SUSPICIOUS_TYPE_SETTINGS[] =
    "&allow_suspicious_low_cardinality_types=1"
    "&allow_suspicious_variant_types=1&allow_suspicious_fixed_string_types=1";
static const char *experimental_type_settings = "";

static const char *override_url;

const char *server_get_url(void) {
    if (override_url != NULL) return override_url;
    const char *url = getenv("CLICKHOUSE_URL");
    return url != NULL ? url : "http://127.0.0.1:8123";
}

const char *server_get_database(void) { return database; }

const char *server_get_version(void) { return version; }

bool server_is_before(int major, int minor) { return chs_version_is_before(version, major, minor); }

static size_t append_response(char *data, size_t size, size_t count, void *buffer) {
    chs_buffer_append(buffer, data, size * count);
    return size * count;
}

static bool post_to_server(const char *base_url, const char *database_name, const char *statement,
                           chsink_bytes data) {
    chs_buffer url = {0};
    chs_buffer body = {0};
    chs_buffer_printf(&url, "%s/?wait_end_of_query=1&database=%s%s%s", base_url, database_name,
                      SUSPICIOUS_TYPE_SETTINGS, experimental_type_settings);
    chs_buffer_printf(&body, "%s\n", statement);
    chs_buffer_append(&body, data.data, data.size);
    chs_buffer_clear(&response);
    curl_easy_setopt(curl, CURLOPT_URL, chs_buffer_get_string(&url));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_response);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code != CURLE_OK) chs_buffer_printf(&response, "%s", curl_easy_strerror(code));
    full_response_size = response.size;
    if (response.size > 0 && response.data[response.size - 1] == '\n') response.size--;
    chs_buffer_free(&url);
    chs_buffer_free(&body);
    return code == CURLE_OK && status == 200;
}

static bool post_statement(const char *statement, chsink_bytes data) {
    return post_to_server(server_get_url(), database, statement, data);
}

bool server_is_reachable(const char *url) {
    return post_to_server(url, "default", "SELECT 1", (chsink_bytes){0});
}

void server_switch_to(const char *url) {
    override_url = url;
    char statement[128];
    (void)snprintf(statement, sizeof statement, "CREATE DATABASE IF NOT EXISTS %s", database);
    assert_true(post_to_server(server_get_url(), "default", statement, (chsink_bytes){0}));
}

const char *run_sql(const char *format, ...) {
    char *statement = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&statement, &size);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(text, format, arguments);
    va_end(arguments);
    (void)fclose(text);
    if (!post_statement(statement, (chsink_bytes){0}))
        fail_msg("%s: %s", statement, chs_buffer_get_string(&response));
    free(statement);
    return chs_buffer_get_string(&response);
}

chsink_bytes server_query_bytes(const char *query) {
    if (!post_statement(query, (chsink_bytes){0}))
        fail_msg("%s: %s", query, chs_buffer_get_string(&response));
    return (chsink_bytes){response.data, full_response_size};
}

chsink_result *server_query_rows(const char *query) {
    chsink_error error;
    chsink_result *result = NULL;
    chs_buffer tsv = {0};
    chs_buffer_printf(&tsv, "%s\n", run_sql("%s", query));
    assert_ok(chs_result_parse_tsv(chs_buffer_get_bytes(&tsv), &result, &error));
    chs_buffer_free(&tsv);
    return result;
}

void create_table(const char *table, const char *columns) {
    run_sql("CREATE OR REPLACE TABLE %s (%s) ENGINE = Memory", table, columns);
}

const char *server_insert(const char *statement, chsink_bytes data) {
    return post_statement(statement, data) ? NULL : chs_buffer_get_string(&response);
}

static void detect_version(void) {
    (void)snprintf(version, sizeof version, "%s", run_sql("SELECT version()"));
    if (server_is_before(25, 3))
        experimental_type_settings =
            "&allow_experimental_variant_type=1&allow_experimental_dynamic_type=1"
            "&allow_experimental_json_type=1";
    else if (!server_is_before(25, 6) && server_is_before(25, 12))
        experimental_type_settings = "&allow_experimental_time_time64_type=1";
}

int server_setup(void **state) {
    (void)state;
    curl = curl_easy_init();
    if (*version == '\0') detect_version();
    static int database_count;
    char name[sizeof database];
    (void)snprintf(name, sizeof name, "chsink_test_%ld_%ld_%d", (long)time(NULL), (long)getpid(),
                   database_count++);
    run_sql("CREATE DATABASE %s", name);
    memcpy(database, name, sizeof name);
    return 0;
}

int server_teardown(void **state) {
    (void)state;
    override_url = NULL;
    /* No database of server_setup is left: it failed, or this is a second call. */
    if (strcmp(database, "default") == 0) return 0;
    run_sql("DROP DATABASE %s SYNC", database);
    (void)snprintf(database, sizeof database, "default");
    curl_easy_cleanup(curl);
    chs_buffer_free(&response);
    return 0;
}
