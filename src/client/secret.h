/*
 * The password or access token, from whichever option supplies it. A file or a variable is read on
 * first use, so a process that never connects does not need it. All threads share one store, and
 * every function except init and free is thread-safe.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "config/config.h"

typedef struct chs_secret_store {
    const chsink_config *config;
    pthread_mutex_t lock;
    char *secret; /* guarded by `lock`; NULL until it has been read */
} chs_secret_store;

/* Borrows `config`, and reads nothing. */
void chs_secret_store_init(chs_secret_store *store, const chsink_config *config);
void chs_secret_store_free(chs_secret_store *store);

/*
 * Replaces the content of `secret` with the stored secret, which is empty if no option sets one.
 * Returns CHSINK_ERR_CONFIG if its source is missing or invalid. No error includes the secret.
 */
chsink_status chs_secret_store_get(chs_secret_store *store, chs_buffer *secret,
                                   chsink_error *error);

/*
 * Reads the secret's file again after a login with `rejected_secret` failed with `login_error`.
 * Returns true if the store now holds a different secret. Otherwise, it appends the secret's
 * source, or the reason why the file cannot be used, to `login_error`.
 */
bool chs_secret_store_reload(chs_secret_store *store, const char *rejected_secret,
                             chsink_error *login_error);
