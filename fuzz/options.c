/*
 * An option is either rejected with a message, or gives a configuration whose limits are consistent
 * and that resolves again to the same limits. The input is a sequence of assignments: a byte that
 * selects the key, then NUL-terminated text for the key's variable part, if any, and for the value.
 */
#include <stdlib.h>

#include "config/config.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Returns the text up to the next NUL in an allocation of its own, so that ASan sees overruns. */
static char *read_string(const char **cursor, const char *end) {
    char *text = strndup(*cursor, (size_t)(end - *cursor));
    REQUIRE(text != NULL);
    *cursor += strlen(text);
    if (*cursor < end) ++*cursor;
    return text;
}

static size_t count_options(void) {
    size_t count = 0;
    while (chsink_option_at(count) != NULL) count++;
    return count;
}

/* Reads a key. The selector after the last option is followed by an arbitrary key. */
static void read_key(const char **cursor, const char *end, chs_buffer *key) {
    uint8_t selector = (uint8_t)(*cursor)[0];
    ++*cursor;
    const chsink_option *option = chsink_option_at(selector % (count_options() + 1));
    const char *pattern = option != NULL ? option->key : "*";
    chs_buffer_append(key, pattern, strcspn(pattern, "*"));
    if (strchr(pattern, '*') == NULL) return;
    char *suffix = read_string(cursor, end);
    chs_buffer_append_string(key, suffix);
    free(suffix);
}

static void check_invariants(const chsink_config *config) {
    REQUIRE(chs_string_list_get_count(&config->urls) > 0);
    REQUIRE(config->max_batch_rows > 0 && config->max_in_flight > 0);
    REQUIRE(config->max_record_bytes > 0 && config->max_record_bytes <= config->max_batch_bytes);
    REQUIRE(config->max_batch_bytes <= UINT32_MAX);
    REQUIRE(config->max_bad_row_ratio >= 0 && config->max_bad_row_ratio <= 1);
    REQUIRE(chs_string_list_get_count(&config->dead_letter_table) <= 2);
    /* Nothing that is sent in an HTTP header can end that header. */
    REQUIRE(config->access_token == NULL || strpbrk(config->access_token, "\r\n") == NULL);
    for (size_t i = 0; i < chs_string_list_get_count(&config->headers); i++)
        REQUIRE(strpbrk(chs_string_list_get(&config->headers, i), "\r\n") == NULL);
}

static void check_resolution(const chsink_config *config) {
    chsink_config *first = NULL;
    chsink_config *second = NULL;
    chsink_error error;
    if (chs_config_resolve(config, &first, &error) != CHSINK_OK) return;
    check_invariants(first);
    REQUIRE(chs_config_resolve(first, &second, &error) == CHSINK_OK);
    REQUIRE(first->max_batch_bytes == second->max_batch_bytes &&
            first->max_record_bytes == second->max_record_bytes &&
            first->max_in_flight == second->max_in_flight &&
            first->retry_timeout_ms == second->retry_timeout_ms);
    chsink_config_free(first);
    chsink_config_free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    chsink_config *config = chsink_config_new();
    chsink_error error;
    REQUIRE(config != NULL);
    REQUIRE(chsink_config_set(config, "url", "http://localhost:8123", &error) == CHSINK_OK);
    const char *end = (const char *)data + size;
    for (const char *cursor = (const char *)data; cursor < end;) {
        chs_buffer key = {0};
        read_key(&cursor, end, &key);
        char *value = read_string(&cursor, end);
        chsink_status status =
            chsink_config_set(config, chs_buffer_get_string(&key), value, &error);
        REQUIRE(status == CHSINK_OK || (status == CHSINK_ERR_CONFIG && error.message[0] != '\0'));
        free(value);
        chs_buffer_free(&key);
    }
    check_resolution(config);
    chsink_config_free(config);
    return 0;
}
