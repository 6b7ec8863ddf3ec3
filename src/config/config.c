#include "config/config.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/edit_distance.h"
#include "config/option_parsers.h"
#include "types/values/zone_name.h"

/* Offsets within a batch are 32 bits wide, and each in-flight insert uses a thread. */
enum { MAX_BATCH_BYTES = 1 << 30, MAX_IN_FLIGHT_COUNT = 256 };

static void *get_field(chsink_config *config, const chs_option *option) {
    return (char *)config + option->field_offset;
}

chsink_config *chsink_config_new(void) {
    chsink_config *config = calloc(1, sizeof *config);
    chsink_error ignored_error;
    const chs_option *option = NULL;
    for (size_t i = 0; config != NULL && (option = chs_get_option(i)) != NULL; i++) {
        void *field = get_field(config, option);
        if (option->info.default_value != NULL)
            (void)option->parse(option, "", option->info.default_value, field, &ignored_error);
        else if (option->max > 0)
            *(int64_t *)field = CHS_UNSET;
    }
    return config;
}

void chsink_config_free(chsink_config *config) {
    if (config == NULL) return;
    chs_string_list *lists[] = {
        &config->explicit_options, &config->urls,        &config->dead_letter_table,
        &config->columns,          &config->primary_key, &config->server_settings,
        &config->table_settings,   &config->headers,     &config->shard_urls};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) chs_string_list_free(lists[i]);
    free(config);
}

/*
 * Returns the part of `key` that the option's '*' matches ("" if it has no '*'), or NULL if `key`
 * does not name the option.
 */
static const char *match_key(const chs_option *option, const char *key) {
    size_t prefix_size = strcspn(option->info.key, "*");
    if (strncmp(option->info.key, key, prefix_size) != 0) return NULL;
    return option->info.key[prefix_size] == '*' || key[prefix_size] == '\0' ? key + prefix_size
                                                                            : NULL;
}

/* Returns the edit distance between the keys. Omitting a prefix such as "sink." is one edit. */
static size_t compute_key_distance(chsink_bytes key, const char *option_key) {
    chsink_bytes expected = {option_key, strcspn(option_key, "*")};
    if (option_key[expected.size] == '*') {
        /* '*' stands for the text after the last dot, so that text is not compared. */
        while (key.size > 0 && ((const char *)key.data)[key.size - 1] != '.') key.size--;
        return chs_compute_edit_distance(key, expected);
    }
    size_t distance = chs_compute_edit_distance(key, expected);
    for (const char *dot = option_key; distance > 1 && (dot = strchr(dot, '.')) != NULL;)
        if (chs_compute_edit_distance(key, chs_string_to_bytes(++dot)) == 0) distance = 1;
    return distance;
}

/* Returns the option key closest to `key`, or NULL if none is close enough. */
static const char *find_similar_key(chsink_bytes key) {
    const char *closest_key = NULL;
    size_t min_distance = key.size < 12 ? 3 : 4;
    const chs_option *option = NULL;
    for (size_t i = 0; (option = chs_get_option(i)) != NULL; i++) {
        size_t distance = compute_key_distance(key, option->info.key);
        if (distance >= min_distance) continue;
        min_distance = distance;
        closest_key = option->info.key;
    }
    return closest_key;
}

static chsink_status fail_unknown_option(const char *key, chsink_error *error) {
    static const char client_prefix[] = "clickhouse.client.";
    bool is_client_key = strncmp(key, client_prefix, sizeof client_prefix - 1) == 0;
    /* A key that contains '=' may be a whole assignment, whose value could be a secret. */
    size_t key_size = strcspn(key, "=");
    chs_error_set(error, CHSINK_ERR_CONFIG, "Unknown option '%.*s'. ", (int)key_size, key);
    const char *similar_key = find_similar_key((chsink_bytes){key, key_size});
    if (similar_key != NULL) {
        chs_error_append(error, "Did you mean '%s'?", similar_key);
        return CHSINK_ERR_CONFIG;
    }
    chs_error_append(error, "The supported options are");
    const char *separator = ": ";
    const chs_option *option = NULL;
    for (size_t i = 0; (option = chs_get_option(i)) != NULL; i++) {
        if (is_client_key &&
            strncmp(option->info.key, client_prefix, sizeof client_prefix - 1) != 0)
            continue;
        chs_error_append(error, "%s%s", separator, option->info.key);
        separator = ", ";
    }
    return CHSINK_ERR_CONFIG;
}

chsink_status chsink_config_set(chsink_config *config, const char *key, const char *value,
                                chsink_error *error) {
    if (key == NULL || value == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "chsink_config_set: %s must not be NULL.",
                        key == NULL ? "key" : "value");
    const chs_option *option = NULL;
    for (size_t i = 0; (option = chs_get_option(i)) != NULL && match_key(option, key) == NULL;) i++;
    if (option == NULL) return fail_unknown_option(key, error);

    chs_string_list_add(&config->explicit_options, key);
    chs_string_list_add(&config->explicit_options, value);
    CHS_TRY(chs_string_list_get_status(&config->explicit_options, error));
    const char *owned_value = chs_string_list_get(
        &config->explicit_options, chs_string_list_get_count(&config->explicit_options) - 1);
    chsink_status status = option->parse(option, match_key(option, key), owned_value,
                                         get_field(config, option), error);
    if (status == CHSINK_ERR_CONFIG) chs_error_prepend(error, "Option %s: ", key);
    return status;
}

const char *chs_pairs_find_value(const chs_string_list *pairs, const char *name) {
    for (size_t end = chs_string_list_get_count(pairs); end >= 2; end -= 2)
        if (strcmp(chs_string_list_get(pairs, end - 2), name) == 0)
            return chs_string_list_get(pairs, end - 1);
    return NULL;
}

static bool is_explicit(const chsink_config *config, const char *key) {
    return chs_pairs_find_value(&config->explicit_options, key) != NULL;
}

static void apply_upper_bound(int64_t *limit, int64_t upper_bound) {
    if (upper_bound != CHS_UNSET && (*limit == CHS_UNSET || *limit > upper_bound))
        *limit = upper_bound;
}

/* The staging table is on one server, and takes the place of staged files. */
static void apply_overwrite_mode(chsink_config *config) {
    config->guarantee = CHS_AT_LEAST_ONCE;
    config->should_create_overwritten_table = config->should_create_table;
    config->should_create_table = false;
    config->has_unused_urls = chs_string_list_get_count(&config->urls) > 1;
    chs_string_list_truncate(&config->urls, 1);
}

static void compute_derived_options(chsink_config *config) {
    if (config->overwrite_mode != CHS_OVERWRITE_NONE) apply_overwrite_mode(config);
    if (config->username == NULL) config->username = "default";
    if (config->database == NULL) config->database = "default";
    config->is_max_batch_bytes_explicit = is_explicit(config, "sink.buffer-flush.max-bytes");
    config->is_flush_interval_explicit = is_explicit(config, "sink.buffer-flush.interval");
    config->is_max_memory_explicit = is_explicit(config, "sink.memory.max-bytes");
    if (!config->is_max_batch_bytes_explicit && config->max_record_bytes > config->max_batch_bytes)
        config->max_batch_bytes = config->max_record_bytes;
    apply_upper_bound(&config->max_batch_bytes, MAX_BATCH_BYTES);
    apply_upper_bound(&config->max_record_bytes, config->max_batch_bytes);
    apply_upper_bound(&config->max_in_flight, MAX_IN_FLIGHT_COUNT);
    apply_upper_bound(&config->max_in_flight, config->max_connections);
    if (config->max_retries != CHS_UNSET && !is_explicit(config, "sink.retry-timeout"))
        config->retry_timeout_ms = CHS_NEVER;
    if (!config->should_compress_requests) config->codec = CHS_CODEC_NONE;
}

/* Returns a message that describes the first missing or conflicting option, or NULL. */
static const char *find_conflict(const chsink_config *config) {
    if (chs_string_list_get_count(&config->urls) == 0)
        return "Set the url option, such as http://localhost:8123.";
    if (config->has_certificate_auth && config->certificate_file == NULL)
        return "clickhouse.client.ssl_authentication requires clickhouse.client.sslcert.";
    if (chs_config_is_staged(config) && config->staging_dir == NULL)
        return "This sink.delivery-guarantee stages batches in files. Set sink.staging-dir.";
    if (config->overwrite_partition != NULL && config->overwrite_mode != CHS_OVERWRITE_PARTITIONS)
        return "sink.overwrite.partition requires sink.overwrite=partitions.";
    if (config->overwrite_mode != CHS_OVERWRITE_NONE && config->table == NULL)
        return "sink.overwrite requires the table option.";
    if (is_explicit(config, "clickhouse.client.proxy_port") && config->proxy_host == NULL)
        return "clickhouse.client.proxy_port requires clickhouse.client.proxy_host.";
    return NULL;
}

static chsink_status check_single_secret_option(const chsink_config *config, chsink_error *error) {
    const struct {
        const char *key;
        const char *value;
    } options[] = {{"password", config->password},
                   {"password-file", config->password_file},
                   {"password-env", config->password_env},
                   {"access-token", config->access_token},
                   {"access-token-file", config->access_token_file}};
    const char *first_key = NULL;
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++) {
        if (options[i].value == NULL) continue;
        if (first_key != NULL)
            return chs_fail(error, CHSINK_ERR_CONFIG, "Set either %s or %s, not both.", first_key,
                            options[i].key);
        first_key = options[i].key;
    }
    return CHSINK_OK;
}

static chsink_status resolve_into(const chsink_config *config, chsink_config *copy,
                                  chsink_error *error) {
    const chs_string_list *options = &config->explicit_options;
    CHS_TRY(chs_string_list_get_status(options, error));
    for (size_t i = 0; i < chs_string_list_get_count(options); i += 2) {
        const char *key = chs_string_list_get(options, i);
        const char *value = chs_string_list_get(options, i + 1);
        if (chs_pairs_find_value(options, key) == value)
            CHS_TRY(chsink_config_set(copy, key, value, error));
    }
    char fixed_zone[CHS_FIXED_ZONE_NAME_SIZE];
    if (copy->timezone != NULL && chs_convert_zone_offset(copy->timezone, fixed_zone))
        CHS_TRY(chsink_config_set(copy, "sink.timezone", fixed_zone, error));
    compute_derived_options(copy);
    CHS_TRY(check_single_secret_option(copy, error));
    const char *conflict = find_conflict(copy);
    return conflict != NULL ? chs_fail(error, CHSINK_ERR_CONFIG, "%s", conflict) : CHSINK_OK;
}

chsink_status chs_config_resolve(const chsink_config *config, chsink_config **resolved,
                                 chsink_error *error) {
    *resolved = chsink_config_new();
    if (*resolved == NULL) return chs_fail_no_memory(error);
    chsink_status status = resolve_into(config, *resolved, error);
    if (status != CHSINK_OK) {
        chsink_config_free(*resolved);
        *resolved = NULL;
    }
    return status;
}
