/* A chsink_source: a relation, its fields and filters, and the queries that read them. */
#pragma once

#include "read/export/field.h"
#include "read/query/result_stream.h"
#include "read/source/relation.h"
#include "runtime/runtime.h"

/* A field of the caller's schema. */
typedef struct chs_source_field {
    chs_field field;
    const char *type_name;
    const char *expression; /* selects it; NULL if it cannot be read, and is not projected */
    const char *comparand;  /* its value in a condition */
} chs_source_field;

/* The leading expressions of the sorting key whose values have a total order and exact literals. */
typedef struct chs_scan_key {
    bool is_loaded;
    size_t count;
    const chs_type **types;
} chs_scan_key;

struct chsink_source {
    chs_runtime *runtime;
    chs_session *session;        /* for everything but scans, which have their own */
    chs_read_settings *settings; /* by endpoint */
    chs_arena arena;
    chs_relation relation;
    chs_scan_key key;

    chs_source_field *fields;
    size_t field_count;
    chs_field batch_field;       /* the projection; its source indexes refer to `select_list` */
    const char **type_names;     /* of the projected columns */
    chs_string_list select_list; /* distinct expressions */
    chs_buffer conditions;       /* each as " AND (...)" */
    uint64_t limit;
    int64_t open_time_ms;       /* monotonic */
    bool is_replica_lag_hidden; /* the user lacks the grants to check it */

    _Atomic uint64_t received_bytes;
};

chsink_status chs_source_open(chs_runtime *runtime, const chsink_source_options *options,
                              chsink_source **source, chsink_error *error);

/* Returns the index of `expression`, and adds it if it is new. */
size_t chs_add_select_expression(chs_string_list *select_list, const char *expression);

/* Appends "SELECT ... FROM ... WHERE ...", to which " AND ..." can be appended. */
void chs_source_append_select(const chsink_source *source, const chs_string_list *select_list,
                              bool allows_final, chs_buffer *sql);

/*
 * One attempt, at the session's endpoint. `traits` adds to those of every generated query. Close
 * `stream` after a failure too.
 */
chsink_status chs_source_run_query(chsink_source *source, chs_session *session,
                                   const chs_buffer *sql, unsigned traits,
                                   chs_result_stream *stream, chsink_error *error);
/* chs_result_stream_advance, and counts the received bytes. */
chsink_status chs_source_read_block(chsink_source *source, chs_result_stream *stream,
                                    chsink_error *error);

/* Fails unless the block, if there is one, has `column_count` columns that fit the projection. */
chsink_status chs_source_check_block(const chsink_source *source, const chs_decoded_block *block,
                                     size_t column_count, chsink_error *error);
/* Fails unless the column `index` of a block that has passed that check fits `expected`. */
chsink_status chs_source_check_column(const chs_decoded_block *block, size_t index,
                                      const chs_type *expected, chsink_error *error);

static inline int64_t chs_source_get_age_seconds(const chsink_source *source) {
    return (chs_get_monotonic_ms() - source->open_time_ms) / 1000;
}
