/* What a sink knows about one table. Its threads share this state; see chs_catalog_get_table. */
#pragma once

#include "metadata/insert_path/insert_path.h"

typedef struct chs_catalog chs_catalog;

/* A table's state at one endpoint. Guarded by `path_lock`, except for `clock_offset_ms`. */
typedef struct chs_path_entry {
    chs_insert_path *path;   /* NULL until it is loaded */
    chs_buffer change_query; /* of `path` */
    int64_t loaded_ms;
    uint64_t definition_hash;     /* from the latest schema query */
    uint64_t change_count;        /* detected changes of the definition */
    uint64_t loaded_change_count; /* `change_count` when the load of `path` began */
    int64_t min_snapshot_ns;      /* a snapshot that was created earlier may be outdated */
    /* The server's Unix time minus chs_get_monotonic_ms, never too high; 0 if unknown. */
    _Atomic int64_t clock_offset_ms;
    bool is_sampled;  /* load balancer detection has run */
    bool is_degraded; /* exactly-once does not hold here */
} chs_path_entry;

/* The most restrictive values among a table's paths. Written under `path_lock`, read without it. */
typedef struct chs_path_summary {
    _Atomic chs_order_scope order_scope;
    _Atomic int64_t window_parts; /* 0 before the first path */
    atomic_bool has_partition_key;
    atomic_bool has_views;
    _Atomic uint64_t part_layout_hash; /* 0 if the paths have different ones */
} chs_path_summary;

/* The warnings that are logged once for each table. */
typedef enum chs_table_warning {
    CHS_WARNING_MISSING_DEADLINE = 1 << 0,
    CHS_WARNING_REPLICA_DUPLICATION = 1 << 1,
    CHS_WARNING_TOKEN_HAZARD = 1 << 2,
    CHS_WARNING_BUFFER_TABLE = 1 << 3,
    CHS_WARNING_UNBOUND_BATCH = 1 << 4,
    CHS_WARNING_COLUMN_NOT_ADDED = 1 << 5
} chs_table_warning;

enum { CHS_INITIAL_MAX_PARTITIONS = 8, CHS_UNLIMITED_PARTITIONS = INT32_MAX };

/* A table lives as long as its catalog. Any thread may use the atomic fields. */
typedef struct chs_table {
    chs_catalog *catalog;
    char *database;
    char *name;
    char *qualified_name; /* database.name, for messages */

    /* Set before the table is used. */
    int64_t created_ms;
    const char *create_query; /* to run when it is missing, or NULL */
    atomic_bool is_exactly_once;
    atomic_bool requires_shared_storage; /* all endpoints must share its rows, as for a changelog */

    _Atomic uint64_t generation;         /* incremented for each new schema or order scope */
    _Atomic int64_t schema_refreshed_ms; /* 0 if the schema must be read again */

    chs_path_summary summary;

    /* Learned from sealed batches and from inserts. */
    atomic_bool has_versioned_batches; /* with the sink's own versions */
    atomic_bool has_unversioned_batches;
    _Atomic int64_t max_partitions;           /* the limit that exactly-once inserts carry */
    _Atomic int64_t confirmed_max_partitions; /* as of the latest success; 0 before it */
    atomic_int deadline_doubling_count;
    atomic_bool has_previous_sink; /* whose last inserts may still arrive */

    /* Learned from inserts that a server rejected. */
    atomic_bool is_input_function_denied;
    atomic_bool is_widening_denied;           /* for sink.add-columns */
    atomic_bool lacks_defaults_header_format; /* RowBinaryWithNamesAndTypesAndDefaults */
    atomic_bool has_resharding_unreadable_shards;
    atomic_bool has_split_batches;     /* of typed rows, for their size or for bad rows */
    _Atomic int64_t too_many_parts_ms; /* when that error last occurred; 0 if never */

    atomic_uint logged_warnings; /* chs_table_warning bits */

    struct chs_table *next; /* guarded by the catalog's lock */

    pthread_mutex_t schema_lock; /* guards the next three, and is never held during a request */
    chs_schema *schema;
    chsink_result *columns;     /* from which `schema` was built */
    int64_t columns_queried_ns; /* when the latest query that returned them began */

    pthread_mutex_t path_lock; /* guards the rest, and is never held during a request */
    chs_path_entry *paths;     /* by endpoint */
    size_t path_count;
    int degraded_endpoint_count;
} chs_table;

/* Returns true on the first call for `warning`, from any thread. That caller logs it. */
static inline bool chs_table_claim_warning(chs_table *table, chs_table_warning warning) {
    return (atomic_fetch_or(&table->logged_warnings, warning) & warning) == 0;
}
