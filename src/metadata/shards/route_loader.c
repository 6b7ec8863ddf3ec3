/* Builds a route, and checks that writing to the local tables stores what the server would. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "metadata/key_loader.h"
#include "metadata/shards/route.h"
#include "metadata/table_schema.h"
#include "types/sql_lexer.h"
#include "types/type.h"

typedef struct route_loader {
    chs_route *route;
    const chs_table *table;
    const chs_definition *definition; /* of `table` */
    chs_session *session;
    chs_shard_clients *clients;
} route_loader;

/* Keeps the first reason. */
CHS_PRINTF(2) static void reject_route(chs_route *route, const char *format, ...) {
    if (!chs_route_is_supported(route)) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(route->unsupported_reason, sizeof route->unsupported_reason, format, arguments);
    va_end(arguments);
}

/* Whether `sql` is rand() or one of its variants, alone or as the argument of a hash function. */
static bool is_random_key(const char *sql) {
    static const char *const names[] = {"rand", "rand32", "rand64", "randConstant"};
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    bool has_random_call = false;
    while (chs_sql_lexer_next(&lexer)) {
        chsink_bytes text = lexer.token.text;
        if (chs_sql_token_is_symbol(lexer.token, '(') || chs_sql_token_is_symbol(lexer.token, ')'))
            continue;
        char name[32];
        (void)snprintf(name, sizeof name, "%.*s", (int)text.size, (const char *)text.data);
        if (lexer.token.kind != CHS_SQL_FUNCTION || has_random_call) return false;
        for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
            has_random_call |= strcasecmp(name, names[i]) == 0;
        if (!has_random_call && strstr(name, "Hash") == NULL) return false;
    }
    return has_random_call;
}

static chsink_status compile_key(const route_loader *loader, const char *sql, chsink_error *error) {
    chs_route *route = loader->route;
    if (chs_topology_get_total_weight(&route->topology) == 0)
        reject_route(route, "no shard of %s has a weight above 0", route->topology.cluster);
    if (route->topology.shard_count == 1 || is_random_key(sql)) return CHSINK_OK;
    CHS_TRY(chs_load_key_expression(loader->table->catalog, loader->session, route->schema, sql,
                                    &route->key, error));
    if (chs_key_expression_get_item_count(route->key) != 1) {
        reject_route(route, "it has no sharding key");
        return CHSINK_OK;
    }
    const chs_key_item *item = chs_key_expression_get_item(route->key, 0);
    if (!item->is_integer)
        reject_route(route, "the sink cannot evaluate its sharding key %.300s, because %s",
                     item->sql,
                     item->unsupported_reason != NULL ? item->unsupported_reason
                                                      : "it is not an integer of up to 64 bits");
    return CHSINK_OK;
}

static chsink_status load_key(const route_loader *loader, chsink_error *error) {
    chs_buffer sql = {0};
    chs_append_sharding_key(loader->definition, &sql);
    const char *text = chs_buffer_get_string(&sql);
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = compile_key(loader, text, error);
    chs_buffer_free(&sql);
    return status;
}

static void check_bypassed_features(const route_loader *loader) {
    chs_sql_lexer lexer = chs_make_sql_lexer(loader->definition->create_query);
    if (loader->definition->has_views)
        reject_route(loader->route, "a materialized view reads from it, and would miss the rows. "
                                    "Make the view read from the local table");
    if (chs_sql_lexer_find_keyword(&lexer, "CONSTRAINT"))
        reject_route(loader->route, "its constraints would not be checked. Keep them only on the "
                                    "local table");
}

/* Whether the local column stores the values that the key was computed from. */
static bool has_same_values(const chs_schema_column *column, const char *local_type_name) {
    chs_arena arena = {0};
    chs_type *local_type = NULL;
    chsink_error error;
    bool is_same =
        strcmp(column->type_name, local_type_name) == 0 ||
        (column->type != NULL &&
         chs_type_parse(chs_string_to_bytes(local_type_name), &arena, &local_type, &error) ==
             CHSINK_OK &&
         strcmp(chs_type_unwrap(column->type)->name, chs_type_unwrap(local_type)->name) == 0);
    chs_arena_free(&arena);
    return is_same;
}

/* The server fills in the Distributed table's defaults, whereas a shard knows only its own. */
static void compare_column(chs_route *route, const chs_schema_column *column,
                           const chs_definition *local, const char *url) {
    bool is_in_key = route->key != NULL && chs_route_is_supported(route) &&
                     chs_key_expression_reads_column(route->key, 0, column->name);
    if (!is_in_key && chs_schema_column_is_computed(column)) return;
    size_t index = chs_column_list_find(local->columns, column->name);
    const char *difference = "is missing";
    if (index != SIZE_MAX) {
        chs_schema_column other = chs_column_list_get(local->columns, index);
        bool has_same_default = column->default_kind == other.default_kind &&
                                strcmp(column->default_expression, other.default_expression) == 0;
        if (!has_same_default && (is_in_key || chs_schema_column_has_default(column)))
            difference = "has another default expression";
        else if (is_in_key && !has_same_values(column, other.type_name))
            difference = "has another type";
        else
            return;
    }
    reject_route(route,
                 "its column %s %s in %s.%s at %s. Give both tables the same definition of it",
                 column->name, difference, local->ref.database, local->ref.table, url);
}

/* Compares the local table with the Distributed one, at the session's endpoint. */
static chsink_status check_local_table(const route_loader *loader, const chs_shard *shard,
                                       bool *is_replicated, chsink_error *error) {
    chs_route *route = loader->route;
    chs_definition local;
    chs_table_ref ref = {NULL, shard->database, route->topology.table};
    chsink_status status = chs_definition_load(loader->session, ref, &local, error);
    const char *url = chs_session_get_url(loader->session);
    for (size_t i = 0; status == CHSINK_OK && i < chs_schema_get_column_count(route->schema); i++)
        compare_column(route, chs_schema_get_column(route->schema, i), &local, url);
    *is_replicated = status == CHSINK_OK && chs_engine_is_replicated(&local);
    chs_definition_free(&local);
    return status;
}

/* The session uses the shard's client. Replicas that are down are skipped, unless all are. */
static chsink_status check_replicas(const route_loader *loader, size_t shard_index,
                                    bool *is_replicated, chsink_error *error) {
    const chs_topology *topology = &loader->route->topology;
    bool has_checked_table = false;
    for (size_t i = 0; i < chs_session_get_endpoint_count(loader->session); i++) {
        chs_session_set_endpoint_index(loader->session, i);
        chsink_status status =
            chs_check_shard_membership(loader->session, topology->cluster, shard_index, error);
        if (status == CHSINK_OK && !has_checked_table)
            status =
                check_local_table(loader, &topology->shards[shard_index], is_replicated, error);
        has_checked_table |= status == CHSINK_OK;
        if (status != CHSINK_ERR_UNAVAILABLE) CHS_TRY(status);
    }
    return has_checked_table ? CHSINK_OK : CHSINK_ERR_UNAVAILABLE;
}

static chsink_status add_copy(const route_loader *loader, const chs_shard *shard,
                              const chs_string_list *urls, chs_destination *destination,
                              chsink_error *error) {
    chs_shard_client *client =
        chs_shard_clients_get(loader->clients, chs_session_get_client(loader->session), urls);
    if (client == NULL) return chs_fail_no_memory(error);
    chs_local_table *copy = &destination->copies[destination->copy_count++];
    copy->client = client->client;
    return chs_catalog_get_table(client->catalog, shard->database, loader->route->topology.table,
                                 &copy->table, error);
}

/* Without internal_replication, only a Replicated engine would pass the rows to other replicas. */
static chsink_status add_copy_for_each_replica(const route_loader *loader, size_t shard_index,
                                               chsink_error *error) {
    chs_route *route = loader->route;
    const chs_shard *shard = &route->topology.shards[shard_index];
    size_t url_count = chs_string_list_get_count(&shard->urls);
    if (url_count != chs_string_list_get_count(&shard->addresses))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Shard %zu of %s has no internal_replication, so each of its %zu replicas "
                        "must get the rows. List exactly one endpoint for each in sink.shard-urls.",
                        shard_index + 1, route->topology.cluster,
                        chs_string_list_get_count(&shard->addresses));
    route->destinations[shard_index].copy_count = 0;
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < url_count; i++) {
        chs_string_list urls = {0};
        chs_string_list_add(&urls, chs_string_list_get(&shard->urls, i));
        status = add_copy(loader, shard, &urls, &route->destinations[shard_index], error);
        chs_string_list_free(&urls);
    }
    return status;
}

static chsink_status build_identity(const chs_topology *topology, size_t shard_index,
                                    chs_string_list *identity, chsink_error *error) {
    const chs_shard *shard = &topology->shards[shard_index];
    chs_buffer text = {0};
    chs_buffer_printf(&text, "%zu/%zu", shard_index + 1, topology->shard_count);
    chs_string_list_add_bytes(identity, chs_buffer_get_bytes(&text));
    for (size_t i = 0; i < chs_string_list_get_count(&shard->addresses); i++) {
        text.size = 0;
        chs_buffer_printf(&text, "%s@%s", shard->database,
                          chs_string_list_get(&shard->addresses, i));
        chs_string_list_add_bytes(identity, chs_buffer_get_bytes(&text));
    }
    identity->pointers.has_failed |= text.has_failed;
    chs_buffer_free(&text);
    return chs_string_list_get_status(identity, error);
}

static chsink_status load_destination(const route_loader *loader, size_t shard_index,
                                      chsink_error *error) {
    chs_route *route = loader->route;
    const chs_shard *shard = &route->topology.shards[shard_index];
    chs_destination *destination = &route->destinations[shard_index];
    destination->route = route;
    destination->copies = chs_arena_alloc(
        &route->topology.arena, chs_string_list_get_count(&shard->urls), sizeof(chs_local_table));
    if (destination->copies == NULL) return chs_fail_no_memory(error);
    CHS_TRY(build_identity(&route->topology, shard_index, &destination->identity, error));
    CHS_TRY(add_copy(loader, shard, &shard->urls, destination, error));

    chs_client *own_client = chs_session_get_client(loader->session);
    size_t own_endpoint_index = chs_session_get_endpoint_index(loader->session);
    bool is_replicated = false;
    chs_session_set_client(loader->session, destination->copies[0].client);
    chsink_status status = check_replicas(loader, shard_index, &is_replicated, error);
    chs_session_set_client(loader->session, own_client);
    chs_session_set_endpoint_index(loader->session, own_endpoint_index);
    if (status != CHSINK_OK) {
        chs_error_prepend(
            error, "Shard %zu of %s%s: ", shard_index + 1, route->topology.cluster,
            chs_string_list_get_count(&chs_client_get_config(own_client)->shard_urls) > 0
                ? ""
                : " (to set its endpoints, use sink.shard-urls)");
        return status;
    }
    bool needs_one_copy = is_replicated || shard->has_internal_replication ||
                          chs_string_list_get_count(&shard->addresses) == 1;
    return needs_one_copy ? CHSINK_OK : add_copy_for_each_replica(loader, shard_index, error);
}

static chsink_status complete_route(const route_loader *loader, chsink_error *error) {
    chs_route *route = loader->route;
    size_t shard_count = route->topology.shard_count;
    if (shard_count == 0) return CHSINK_OK;
    route->destinations =
        chs_arena_alloc(&route->topology.arena, shard_count, sizeof *route->destinations);
    if (route->destinations == NULL) return chs_fail_no_memory(error);
    check_bypassed_features(loader);
    CHS_TRY(load_key(loader, error));
    for (size_t i = 0; i < shard_count; i++) CHS_TRY(load_destination(loader, i, error));
    return CHSINK_OK;
}

/* Returns a route that equals `route`, which needs only its hash and schema if it is supported. */
static chs_route *find_equal_route(chs_route *known_routes, const chs_route *route) {
    while (known_routes != NULL &&
           (known_routes->hash != route->hash || known_routes->schema != route->schema ||
            strcmp(known_routes->unsupported_reason, route->unsupported_reason) != 0))
        known_routes = known_routes->next;
    return known_routes;
}

static chsink_status read_topology(const route_loader *loader, chsink_error *error) {
    chs_route *route = loader->route;
    if (!chs_engine_is(loader->definition, "Distributed")) return CHSINK_OK;
    CHS_TRY(chs_topology_load(loader->session, loader->definition, &route->topology, error));
    route->hash = chs_hash_string(loader->definition->create_query,
                                  route->topology.hash + loader->definition->has_views);
    return CHSINK_OK;
}

chsink_status chs_route_load(chs_table *table, chs_session *session, chs_shard_clients *clients,
                             chs_route *known_routes, chs_route **route, bool *is_new,
                             chsink_error *error) {
    CHS_TRY(chs_table_refresh_schema(table, session, error));
    chs_route *loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL) return chs_fail_no_memory(error);
    loaded->schema = chs_table_acquire_schema(table);
    chs_definition definition;
    route_loader loader = {loaded, table, &definition, session, clients};
    chsink_status status = chs_definition_load(
        session, (chs_table_ref){NULL, table->database, table->name}, &definition, error);
    if (status == CHSINK_OK) status = read_topology(&loader, error);
    if (status == CHSINK_OK && find_equal_route(known_routes, loaded) == NULL)
        status = complete_route(&loader, error);
    chs_definition_free(&definition);
    *route = status == CHSINK_OK ? find_equal_route(known_routes, loaded) : NULL;
    *is_new = status == CHSINK_OK && *route == NULL;
    if (*is_new)
        *route = loaded;
    else
        chs_route_free(loaded);
    return status;
}
