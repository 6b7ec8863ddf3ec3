#include "metadata/definition/snapshot.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"

enum { MAX_RESULT_ROWS = 250000, LOAD_POLL_INTERVAL_MS = 5 };

typedef struct cached_query {
    struct cached_query *next;
    bool is_loading;
    chs_snapshot_result result;
    char sql[];
} cached_query;

struct chs_snapshot {
    uint64_t options_hash;
    size_t endpoint_index;
    int64_t created_ns;
    _Atomic int64_t loaded_ms;
    _Atomic int64_t demand;

    /* Guarded by `lock`. */
    chs_snapshot *next;
    size_t user_count;
    size_t loading_count;
    cached_query *queries;

    char database[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held during a request */
static chs_snapshot *snapshots;                          /* oldest first */

/* Any option can change what a query sees: the URL, the user, a role, a header or a setting. */
static uint64_t hash_options(const chsink_config *config) {
    uint64_t hash = 0;
    for (size_t i = 0; i < chs_string_list_get_count(&config->explicit_options); i++)
        hash = chs_hash_string(chs_string_list_get(&config->explicit_options, i), hash);
    return hash;
}

static void free_snapshot(chs_snapshot *snapshot) {
    for (cached_query *query = snapshot->queries, *next = NULL; query != NULL; query = next) {
        next = query->next;
        chsink_result_free(query->result.rows);
        free(query);
    }
    free(snapshot);
}

static bool is_expired(const chs_snapshot *snapshot) {
    return snapshot->loading_count == 0 &&
           chs_get_monotonic_ms() - snapshot->loaded_ms > CHS_METADATA_TTL_MS;
}

/* Frees the unused snapshots that have expired, or have `*options_hash` if that is not NULL. */
static void free_unused_snapshots(const uint64_t *options_hash) {
    for (chs_snapshot **link = &snapshots; *link != NULL;) {
        chs_snapshot *snapshot = *link;
        bool has_options = options_hash != NULL && snapshot->options_hash == *options_hash;
        if (snapshot->user_count == 0 && (has_options || is_expired(snapshot))) {
            *link = snapshot->next;
            free_snapshot(snapshot);
        } else {
            link = &snapshot->next;
        }
    }
}

static chs_snapshot *create_snapshot(uint64_t options_hash, size_t endpoint_index,
                                     const char *database) {
    size_t size = strlen(database) + 1;
    chs_snapshot *snapshot = calloc(1, sizeof *snapshot + size);
    if (snapshot == NULL) return NULL;
    snapshot->options_hash = options_hash;
    snapshot->endpoint_index = endpoint_index;
    snapshot->created_ns = chs_read_clock_ns(CLOCK_MONOTONIC);
    snapshot->loaded_ms = chs_get_monotonic_ms();
    memcpy(snapshot->database, database, size);
    return snapshot;
}

static bool is_of_database(const chs_snapshot *snapshot, const chs_session *session,
                           const char *database) {
    return snapshot->endpoint_index == chs_session_get_endpoint_index(session) &&
           (database == NULL || strcmp(snapshot->database, database) == 0);
}

chs_snapshot *chs_snapshot_acquire(const chs_session *session, const char *database,
                                   int64_t min_created_ns) {
    uint64_t options_hash = hash_options(chs_session_get_config(session));
    pthread_mutex_lock(&lock);
    int64_t preceding_demand = 0;
    chs_snapshot **link = &snapshots;
    for (; *link != NULL; link = &(*link)->next) {
        if ((*link)->options_hash != options_hash || !is_of_database(*link, session, database))
            continue;
        if ((*link)->created_ns >= min_created_ns && !is_expired(*link)) break;
        preceding_demand = (*link)->demand;
    }
    bool is_new = *link == NULL;
    if (is_new)
        *link = create_snapshot(options_hash, chs_session_get_endpoint_index(session), database);
    chs_snapshot *snapshot = *link;
    if (snapshot != NULL) snapshot->user_count++;
    if (snapshot != NULL && is_new) {
        snapshot->demand = preceding_demand / 4;
        free_unused_snapshots(NULL);
    }
    pthread_mutex_unlock(&lock);
    return snapshot;
}

void chs_snapshot_release(chs_snapshot *snapshot) {
    if (snapshot == NULL) return;
    pthread_mutex_lock(&lock);
    snapshot->user_count--;
    pthread_mutex_unlock(&lock);
}

void chs_snapshot_free_unused(const chsink_config *config) {
    uint64_t options_hash = hash_options(config);
    pthread_mutex_lock(&lock);
    free_unused_snapshots(&options_hash);
    pthread_mutex_unlock(&lock);
}

int64_t chs_snapshot_get_created_ns(const chs_snapshot *snapshot) { return snapshot->created_ns; }
int64_t chs_snapshot_get_loaded_ms(const chs_snapshot *snapshot) { return snapshot->loaded_ms; }
int64_t chs_snapshot_increment_demand(chs_snapshot *snapshot) { return ++snapshot->demand; }

chs_snapshot *chs_snapshot_find_attached(const chs_session *session, const char *database) {
    chs_snapshot *snapshot = chs_session_get_snapshot(session);
    return snapshot != NULL && is_of_database(snapshot, session, database) ? snapshot : NULL;
}

/* Sets `*is_new` if the caller must load the query. Returns NULL when out of memory. */
static cached_query *find_or_add_query(chs_snapshot *snapshot, const char *sql, bool *is_new) {
    pthread_mutex_lock(&lock);
    cached_query *query = snapshot->queries;
    while (query != NULL && strcmp(query->sql, sql) != 0) query = query->next;
    *is_new = query == NULL;
    if (*is_new) query = calloc(1, sizeof *query + strlen(sql) + 1);
    if (*is_new && query != NULL) {
        memcpy(query->sql, sql, strlen(sql) + 1);
        query->is_loading = true;
        query->next = snapshot->queries;
        snapshot->queries = query;
        snapshot->loading_count++;
    }
    pthread_mutex_unlock(&lock);
    return query;
}

static chsink_status load_query(chs_snapshot *snapshot, chs_session *session, cached_query *query,
                                chsink_error *error) {
    int64_t started_ms = chs_get_monotonic_ms();
    chs_buffer sql = {0};
    chs_buffer_printf(&sql, "%s LIMIT %d", query->sql, MAX_RESULT_ROWS + 1);
    chs_query request = {chs_buffer_get_string(&sql), CHS_PARAMETERS(snapshot->database)};
    chsink_result *rows = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, request, &rows, error);
    chs_buffer_free(&sql);
    if (rows != NULL && chsink_result_rows(rows) > MAX_RESULT_ROWS) {
        chsink_result_free(rows);
        rows = NULL;
    }
    pthread_mutex_lock(&lock);
    query->result = (chs_snapshot_result){rows, chs_get_monotonic_ms()};
    query->is_loading = false;
    snapshot->loading_count--;
    /* Otherwise a slow server would expire each snapshot before its first use. */
    if (rows != NULL) snapshot->loaded_ms += query->result.received_ms - started_ms;
    pthread_mutex_unlock(&lock);
    return status == CHSINK_ERR_CANCELLED ? status : CHSINK_OK;
}

chsink_status chs_snapshot_query(chs_snapshot *snapshot, chs_session *session, const char *sql,
                                 chs_snapshot_result *result, chsink_error *error) {
    *result = (chs_snapshot_result){0};
    bool is_new = false;
    cached_query *query = find_or_add_query(snapshot, sql, &is_new);
    if (query == NULL) return CHSINK_OK;
    if (is_new) CHS_TRY(load_query(snapshot, session, query, error));
    for (;;) {
        pthread_mutex_lock(&lock);
        bool is_loading = query->is_loading;
        *result = query->result;
        pthread_mutex_unlock(&lock);
        if (!is_loading) return CHSINK_OK;
        CHS_TRY(chs_sleep(chs_session_get_waiter(session), LOAD_POLL_INTERVAL_MS, error));
    }
}
