#include "client/curl_options.h"

#include "config/option_parsers.h"

/* ClickHouse before 23.11, and many proxies, close a connection that idles for three seconds. */
enum { MAX_IDLE_SECONDS = 2 };

static bool add_header(struct curl_slist **headers, const char *name, const char *value) {
    chs_buffer line = {0};
    chs_buffer_printf(&line, "%s: %s", name, value);
    const char *text = chs_buffer_get_string(&line);
    struct curl_slist *extended = line.has_failed ? NULL : curl_slist_append(*headers, text);
    chs_buffer_free(&line);
    if (extended != NULL) *headers = extended;
    return extended != NULL;
}

static bool set_string(CURL *curl, CURLoption option, const char *text) {
    return text == NULL || curl_easy_setopt(curl, option, text) == CURLE_OK;
}

static bool set_number(CURL *curl, CURLoption option, int64_t number) {
    return curl_easy_setopt(curl, option, (long)(number < INT32_MAX ? number : INT32_MAX)) ==
           CURLE_OK;
}

/* HTTP parsers strip spaces around a header value. */
static bool is_header_safe(const char *text) {
    size_t size = strlen(text);
    return chs_is_valid_header_value(text) &&
           (size == 0 || (text[0] != ' ' && text[size - 1] != ' '));
}

static chsink_status set_credentials(CURL *curl, const chsink_config *config, const char *secret,
                                     struct curl_slist **headers, chsink_error *error) {
    bool is_set = false;
    if (config->access_token != NULL || config->access_token_file != NULL) {
        is_set = set_number(curl, CURLOPT_HTTPAUTH, (int64_t)CURLAUTH_BEARER) &&
                 set_string(curl, CURLOPT_XOAUTH2_BEARER, secret);
    } else if (!config->has_certificate_auth && strchr(config->username, ':') == NULL) {
        /* Basic authentication carries any password, but no user with a colon. */
        is_set = set_string(curl, CURLOPT_USERNAME, config->username) &&
                 set_string(curl, CURLOPT_PASSWORD, secret);
    } else if (is_header_safe(config->username) && is_header_safe(secret)) {
        is_set = add_header(headers, "X-ClickHouse-User", config->username) &&
                 (config->has_certificate_auth
                      ? add_header(headers, "X-ClickHouse-SSL-Certificate-Auth", "on")
                      : add_header(headers, "X-ClickHouse-Key", secret));
    } else {
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "HTTP cannot carry these credentials: with a colon in the username, or "
                        "with ssl_authentication, neither the username nor the password may "
                        "contain a control character or start or end with a space.");
    }
    return is_set ? CHSINK_OK : chs_fail_no_memory(error);
}

static bool set_proxy(CURL *curl, const chsink_config *config) {
    if (config->proxy_host == NULL || config->proxy_type == CHS_PROXY_DIRECT)
        return set_string(curl, CURLOPT_PROXY, "");
    bool is_socks = config->proxy_type == CHS_PROXY_SOCKS;
    return set_string(curl, CURLOPT_PROXY, config->proxy_host) &&
           set_string(curl, CURLOPT_NOPROXY, "") &&
           set_number(curl, CURLOPT_PROXYTYPE,
                      is_socks ? CURLPROXY_SOCKS5_HOSTNAME : CURLPROXY_HTTP) &&
           (config->proxy_port == CHS_UNSET ||
            set_number(curl, CURLOPT_PROXYPORT, config->proxy_port)) &&
           set_string(curl, CURLOPT_PROXYUSERNAME, config->proxy_user) &&
           set_string(curl, CURLOPT_PROXYPASSWORD, config->proxy_password);
}

static bool set_tls(CURL *curl, const chsink_config *config) {
    /* A private CA replaces the system's directory as well as its file. */
    if (config->ca_file != NULL) (void)curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return set_string(curl, CURLOPT_CAINFO, config->ca_file) &&
           set_string(curl, CURLOPT_SSLCERT, config->certificate_file) &&
           set_string(curl, CURLOPT_SSLKEY, config->key_file) &&
           /* With no password at all, OpenSSL would ask for one on the terminal. */
           set_string(curl, CURLOPT_KEYPASSWD,
                      config->key_password != NULL ? config->key_password : "");
}

static bool set_headers(CURL *curl, const chsink_config *config, struct curl_slist **headers) {
    chs_buffer user_agent = {0};
    if (config->client_name != NULL) chs_buffer_printf(&user_agent, "%s ", config->client_name);
    chs_buffer_append_string(&user_agent, "chsink/" CHSINK_VERSION);
    if (config->user_agent != NULL) chs_buffer_printf(&user_agent, " %s", config->user_agent);
    bool is_set = set_string(curl, CURLOPT_USERAGENT, chs_buffer_get_string(&user_agent)) &&
                  !user_agent.has_failed &&
                  add_header(headers, "Content-Type", "application/octet-stream") &&
                  add_header(headers, "Expect", "");
    chs_buffer_free(&user_agent);
    for (size_t i = 0; is_set && i < chs_string_list_get_count(&config->headers); i += 2)
        is_set = add_header(headers, chs_string_list_get(&config->headers, i),
                            chs_string_list_get(&config->headers, i + 1));
    return is_set;
}

chsink_status chs_curl_configure(CURL *curl, const chsink_config *config, const char *secret,
                                 struct curl_slist **headers, chsink_error *error) {
    CHS_TRY(set_credentials(curl, config, secret, headers, error));
    int64_t connect_ms = config->connect_timeout_ms > 0 ? config->connect_timeout_ms : INT32_MAX;
    bool is_set = set_number(curl, CURLOPT_NOSIGNAL, 1) && set_number(curl, CURLOPT_POST, 1) &&
                  set_number(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1) &&
                  set_number(curl, CURLOPT_TCP_KEEPALIVE, 1) &&
                  set_number(curl, CURLOPT_MAXAGE_CONN, MAX_IDLE_SECONDS) &&
                  set_number(curl, CURLOPT_CONNECTTIMEOUT_MS, connect_ms) &&
                  set_number(curl, CURLOPT_UPLOAD_BUFFERSIZE, config->upload_buffer_bytes) &&
                  set_proxy(curl, config) && set_tls(curl, config) &&
                  set_headers(curl, config, headers);
    if (is_set) return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_NO_MEMORY,
        "libcurl rejected a connection option: it is out of memory, or was built without TLS.");
}
