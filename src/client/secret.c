#include "client/secret.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/utf8.h"
#include "config/option_parsers.h"

enum { MAX_SECRET_BYTES = 64 * 1024 };

void chs_secret_store_init(chs_secret_store *store, const chsink_config *config) {
    *store = (chs_secret_store){.config = config};
    (void)pthread_mutex_init(&store->lock, NULL);
}

void chs_secret_store_free(chs_secret_store *store) {
    (void)pthread_mutex_destroy(&store->lock);
    free(store->secret);
}

/* Returns NULL if the secret does not come from a file. */
static const char *get_secret_path(const chsink_config *config) {
    return config->password_file != NULL ? config->password_file : config->access_token_file;
}

static const char *get_source_option_key(const chsink_config *config) {
    if (config->password_env != NULL) return "password-env";
    return config->password_file != NULL ? "password-file" : "access-token-file";
}

/*
 * A mistake such as password-env=$PASSWORD makes the secret itself the option's value. So the value
 * is quoted only if it is an absolute path or an upper-case variable name.
 */
static void append_source_name(const chsink_config *config, chsink_error *error) {
    const char *path = get_secret_path(config);
    const char *name = path != NULL ? path : config->password_env;
    bool is_quotable = path != NULL
                           ? path[0] == '/'
                           : name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] == '\0' &&
                                 (name[0] < '0' || name[0] > '9');
    chs_error_append(error, "%s", get_source_option_key(config));
    if (is_quotable) chs_error_append(error, " '%s'", name);
}

static bool receive_bounded(void *content, const void *data, size_t size) {
    return chs_receive_into_buffer(content, data, size) &&
           ((chs_buffer *)content)->size <= MAX_SECRET_BYTES;
}

/* Stops without an error once `content` exceeds MAX_SECRET_BYTES. */
static chsink_status read_secret_file(const char *path, chs_buffer *content, chsink_error *error) {
    /* Opening a FIFO could block forever, and a pipe cannot be read again. */
    struct stat metadata;
    if (stat(path, &metadata) == 0 && !S_ISREG(metadata.st_mode))
        return chs_fail(error, CHSINK_ERR_CONFIG, "expected a regular file, but found %s.",
                        S_ISDIR(metadata.st_mode) ? "a directory" : "a pipe, a socket or a device");
    chsink_status status = chs_local_filesystem.read(NULL, path, receive_bounded, content, error);
    if (status == CHSINK_OK || content->size > MAX_SECRET_BYTES) return CHSINK_OK;
    if (status == CHSINK_ERR_NO_MEMORY) return status;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "%s Every process that connects to ClickHouse must be able to read the file%s.",
                    error->message,
                    path[0] == '/' ? "" : ", and this path is relative to its working directory");
}

static chsink_status read_secret_variable(const char *name, chs_buffer *content,
                                          chsink_error *error) {
    const char *value = getenv(name);
    if (value == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "the environment variable is not set. The option takes a variable's name, "
                        "without '$'. Set it for every process that connects to ClickHouse.");
    chs_buffer_append_string(content, value);
    return CHSINK_OK;
}

/* Removes a UTF-8 byte order mark and one trailing LF or CRLF. A NUL must follow `content`. */
static chsink_bytes trim_content(chsink_bytes content) {
    static const char utf8_bom[] = "\xef\xbb\xbf";
    size_t start = chs_has_prefix(content.data, utf8_bom) ? strlen(utf8_bom) : 0;
    const char *text = (const char *)content.data + start;
    size_t size = content.size - start;
    if (size > 0 && text[size - 1] == '\n') size -= size > 1 && text[size - 2] == '\r' ? 2 : 1;
    return (chsink_bytes){text, size};
}

/* Returns why `secret` is not one line of UTF-8 text, or NULL. */
static const char *find_text_defect(chsink_bytes secret) {
    if (chs_has_prefix(secret.data, "\xff\xfe") || chs_has_prefix(secret.data, "\xfe\xff"))
        return "starts with a UTF-16 or UTF-32 byte order mark. Save it as UTF-8";
    if (memchr(secret.data, '\0', secret.size) != NULL)
        return "contains a NUL byte, as UTF-16 and binary data do. Save it as UTF-8";
    if (!chs_utf8_is_valid(secret)) return "is not valid UTF-8. Save it as UTF-8";
    if (memchr(secret.data, '\n', secret.size) != NULL ||
        memchr(secret.data, '\r', secret.size) != NULL)
        return "contains a line break. Expected only the secret, and at most one final LF or CRLF";
    return NULL;
}

/* Sets `*secret` to a new string, even if the check of an access token then fails. */
static chsink_status parse_secret(const chsink_config *config, chs_buffer *content, char **secret,
                                  chsink_error *error) {
    if (content->size > MAX_SECRET_BYTES)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "the content exceeds %d bytes. Expected only the secret.",
                        MAX_SECRET_BYTES);
    const char *data = chs_buffer_get_string(content);
    CHS_TRY(chs_buffer_get_status(content, error));
    chsink_bytes text = trim_content((chsink_bytes){data, content->size});
    const char *defect = find_text_defect(text);
    if (defect != NULL) return chs_fail(error, CHSINK_ERR_CONFIG, "the content %s.", defect);
    *secret = chs_copy_to_string(text);
    if (*secret == NULL) return chs_fail_no_memory(error);
    if (config->access_token_file != NULL &&
        (text.size == 0 || !chs_is_valid_header_value(*secret)))
        return chs_fail(error, CHSINK_ERR_CONFIG, "expected a bearer token, but the content %s.",
                        text.size == 0 ? "is empty" : "contains a control character");
    return CHSINK_OK;
}

/* Requires `store->lock`. Keeps the stored secret on failure. */
static chsink_status load_secret(chs_secret_store *store, chsink_error *error) {
    const chsink_config *config = store->config;
    const char *path = get_secret_path(config);
    chs_buffer content = {0};
    char *secret = NULL;
    chsink_status status = path != NULL
                               ? read_secret_file(path, &content, error)
                               : read_secret_variable(config->password_env, &content, error);
    if (status == CHSINK_OK) status = parse_secret(config, &content, &secret, error);
    chs_buffer_free(&content);
    if (status == CHSINK_OK) {
        free(store->secret);
        store->secret = secret;
        return CHSINK_OK;
    }
    free(secret);
    if (status != CHSINK_ERR_CONFIG) return status;
    chsink_error cause = *error;
    chs_error_set(error, status, "Cannot use ");
    append_source_name(config, error);
    chs_error_append(error, ": %s", cause.message);
    return status;
}

static bool has_external_secret(const chsink_config *config) {
    return get_secret_path(config) != NULL || config->password_env != NULL;
}

chsink_status chs_secret_store_get(chs_secret_store *store, chs_buffer *secret,
                                   chsink_error *error) {
    const chsink_config *config = store->config;
    chs_buffer_clear(secret);
    if (has_external_secret(config)) {
        (void)pthread_mutex_lock(&store->lock);
        chsink_status status = store->secret == NULL ? load_secret(store, error) : CHSINK_OK;
        if (store->secret != NULL) chs_buffer_append_string(secret, store->secret);
        (void)pthread_mutex_unlock(&store->lock);
        CHS_TRY(status);
    } else if (config->access_token != NULL || config->password != NULL) {
        chs_buffer_append_string(secret, config->access_token != NULL ? config->access_token
                                                                      : config->password);
    }
    (void)chs_buffer_get_string(secret);
    return chs_buffer_get_status(secret, error);
}

/* Describes defects that are invisible in an editor, but valid in a password. */
static const char *get_rejection_hint(const char *secret) {
    if (*secret == '\0') return ", and is empty";
    bool is_padded =
        strchr(" \t", secret[0]) != NULL || strchr(" \t", secret[strlen(secret) - 1]) != NULL;
    return is_padded ? ", and starts or ends with whitespace, which is not removed" : "";
}

bool chs_secret_store_reload(chs_secret_store *store, const char *rejected_secret,
                             chsink_error *login_error) {
    if (!has_external_secret(store->config)) return false;
    if (get_secret_path(store->config) != NULL) {
        chsink_error read_error;
        (void)pthread_mutex_lock(&store->lock);
        chsink_status status = load_secret(store, &read_error);
        /* Another thread may have loaded a new secret, even if this read failed. */
        bool has_changed = store->secret != NULL && strcmp(store->secret, rejected_secret) != 0;
        (void)pthread_mutex_unlock(&store->lock);
        if (has_changed) return true;
        if (status != CHSINK_OK) {
            chs_error_append(login_error, "\n%s", read_error.message);
            return false;
        }
    }
    chs_error_append(login_error, "\nThe rejected secret comes from ");
    append_source_name(store->config, login_error);
    chs_error_append(login_error, "%s.", get_rejection_hint(rejected_secret));
    return false;
}
