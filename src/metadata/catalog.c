#include "metadata/catalog.h"

#include <search.h>
#include <stdlib.h>

#include "metadata/definition/snapshot.h"

struct chs_catalog {
    const chsink_config *config;
    size_t endpoint_count;
    chs_settings_cache *settings;
    chs_query_cache *query_cache;
    _Atomic int64_t invalidated_ns;
    atomic_size_t table_count;
    pthread_mutex_t lock; /* guards the rest; never held during a request */
    chs_table *tables;
    void *table_index; /* a tsearch tree of `tables` */
};

static int compare_table_names(const void *first, const void *second) {
    const chs_table *a = first;
    const chs_table *b = second;
    int order = strcmp(a->name, b->name);
    return order != 0 ? order : strcmp(a->database, b->database);
}

chs_catalog *chs_catalog_new(const chsink_config *config) {
    chs_catalog *catalog = calloc(1, sizeof *catalog);
    if (catalog == NULL) return NULL;
    pthread_mutex_init(&catalog->lock, NULL);
    catalog->config = config;
    catalog->invalidated_ns = chs_read_clock_ns(CLOCK_MONOTONIC);
    catalog->endpoint_count = chs_string_list_get_count(&config->urls);
    catalog->settings = chs_settings_cache_new(catalog->endpoint_count);
    catalog->query_cache = chs_query_cache_new();
    if (catalog->settings != NULL && catalog->query_cache != NULL) return catalog;
    chs_catalog_free(catalog);
    return NULL;
}

static void free_table(chs_table *table) {
    for (size_t i = 0; table->paths != NULL && i < table->path_count; i++) {
        free(table->paths[i].path);
        chs_buffer_free(&table->paths[i].change_query);
    }
    free(table->paths);
    pthread_mutex_destroy(&table->path_lock);
    pthread_mutex_destroy(&table->schema_lock);
    chs_schema_release(table->schema);
    chsink_result_free(table->columns);
    free(table->database);
    free(table->name);
    free(table->qualified_name);
    free(table);
}

void chs_catalog_free(chs_catalog *catalog) {
    if (catalog == NULL) return;
    for (chs_table *table = catalog->tables, *next = NULL; table != NULL; table = next) {
        next = table->next;
        (void)tdelete(table, &catalog->table_index, compare_table_names);
        free_table(table);
    }
    if (catalog->table_count > 1) chs_snapshot_free_unused(catalog->config);
    chs_query_cache_free(catalog->query_cache);
    chs_settings_cache_free(catalog->settings);
    pthread_mutex_destroy(&catalog->lock);
    free(catalog);
}

static chs_table *add_table(chs_catalog *catalog, const char *database, const char *name) {
    chs_table *table = calloc(1, sizeof *table);
    if (table == NULL) return NULL;
    chs_buffer qualified_name = {0};
    chs_buffer_printf(&qualified_name, "%s.%s", database, name);
    table->catalog = catalog;
    table->created_ms = chs_get_monotonic_ms();
    table->qualified_name = (char *)qualified_name.data;
    table->database = chs_copy_to_string(chs_string_to_bytes(database));
    table->name = chs_copy_to_string(chs_string_to_bytes(name));
    table->max_partitions = CHS_INITIAL_MAX_PARTITIONS;
    pthread_mutex_init(&table->schema_lock, NULL);
    pthread_mutex_init(&table->path_lock, NULL);
    table->path_count = catalog->endpoint_count;
    table->paths = calloc(table->path_count, sizeof *table->paths);
    if (qualified_name.has_failed || table->database == NULL || table->name == NULL ||
        table->paths == NULL ||
        tsearch(table, &catalog->table_index, compare_table_names) == NULL) {
        free_table(table);
        return NULL;
    }
    catalog->table_count++;
    table->next = catalog->tables;
    return catalog->tables = table;
}

chsink_status chs_catalog_get_table(chs_catalog *catalog, const char *database, const char *name,
                                    chs_table **table, chsink_error *error) {
    const chs_table key = {.database = (char *)database, .name = (char *)name};
    pthread_mutex_lock(&catalog->lock);
    chs_table **found = (chs_table **)tfind(&key, &catalog->table_index, compare_table_names);
    *table = found != NULL ? *found : add_table(catalog, database, name);
    pthread_mutex_unlock(&catalog->lock);
    return *table != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

size_t chs_catalog_get_table_count(const chs_catalog *catalog) { return catalog->table_count; }

int64_t chs_catalog_get_invalidated_ns(const chs_catalog *catalog) {
    return catalog->invalidated_ns;
}

void chs_catalog_invalidate_schemas(chs_catalog *catalog) {
    catalog->invalidated_ns = chs_read_clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&catalog->lock);
    for (chs_table *table = catalog->tables; table != NULL; table = table->next)
        table->schema_refreshed_ms = 0;
    pthread_mutex_unlock(&catalog->lock);
}

chs_settings_cache *chs_catalog_get_settings_cache(const chs_catalog *catalog) {
    return catalog->settings;
}

chs_query_cache *chs_catalog_get_query_cache(const chs_catalog *catalog) {
    return catalog->query_cache;
}

chsink_status chs_catalog_get_settings(chs_catalog *catalog, chs_session *session,
                                       const chs_settings **settings, chsink_error *error) {
    return chs_settings_cache_get(catalog->settings, session, settings, error);
}
