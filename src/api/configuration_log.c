/* The line that describes a sink's configuration. It holds no secret. */
#include "api/sink.h"

static const char *get_guarantee_name(const chsink_config *config) {
    if (config->guarantee == CHS_EXACTLY_ONCE) return "exactly-once";
    return chs_config_is_staged(config) ? "after-checkpoint" : "at-least-once";
}

/* Omits "user:password@", which some file systems accept in a URI, and the query. */
static void append_uri(chs_buffer *line, const char *uri) {
    const char *scheme_end = strstr(uri, "://");
    if (scheme_end == NULL) {
        chs_buffer_append_string(line, uri);
        return;
    }
    const char *rest = scheme_end + strlen("://");
    chs_buffer_append(line, uri, (size_t)(rest - uri));
    const char *at_sign = strrchr(rest, '@');
    if (at_sign != NULL && memchr(rest, ':', (size_t)(at_sign - rest)) != NULL) rest = at_sign + 1;
    chs_buffer_append(line, rest, strcspn(rest, "?"));
}

void chsink_log_configuration(chsink *sink) {
    const chsink_config *config = sink->runtime.config;
    chs_buffer line = {0};
    chs_buffer_printf(&line, "table=%s.%s, guarantee=%s, endpoints=", config->database,
                      config->table != NULL ? config->table : "*", get_guarantee_name(config));
    for (size_t i = 0; i < chs_string_list_get_count(&config->urls); i++) {
        if (i > 0) chs_buffer_append_byte(&line, ',');
        append_uri(&line, chs_string_list_get(&config->urls, i));
    }
    chs_buffer_append_string(&line, ", staging=");
    append_uri(&line, chs_config_is_staged(config) ? config->staging_dir : "none");
    chs_log_info(&sink->runtime.report, "Starting chsink " CHSINK_VERSION ": %s",
                 chs_buffer_get_string(&line));
    chs_buffer_free(&line);
    chs_runtime_dispatch_events(&sink->runtime);
}
