/*
 * The classification of a failed request. It is computed once, from the whole response, so that no
 * decision depends on the text of a chsink_error, which is truncated and meant for people.
 */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* ClickHouse error codes that code outside this module reads or sets. */
enum {
    CHS_CODE_CANNOT_READ_ALL_DATA = 33,
    CHS_CODE_UNKNOWN_TABLE = 60,
    CHS_CODE_UNKNOWN_FORMAT = 73,
    CHS_CODE_UNKNOWN_DATABASE = 81,
    CHS_CODE_INCORRECT_DATA = 117,
    CHS_CODE_QUERY_ID_IS_RUNNING = 216,
    CHS_CODE_TOO_MANY_PARTS = 252,
    CHS_CODE_VALUE_IS_OUT_OF_RANGE = 321,
    CHS_CODE_ACCESS_DENIED = 497,
    CHS_CODE_INVALID_SHARD_ID = 577,
    CHS_CODE_TOO_LARGE_DISTRIBUTED_DEPTH = 581
};

enum { CHS_HTTP_CONTENT_TOO_LARGE = 413 };

/* The text of the throwIf() with which an INSERT enforces its deadline. */
#define CHS_DEADLINE_MESSAGE "The insert is past its deadline"

/* Ends the message about a record that the sink rejected after the server had examined it. */
#define CHS_VERIFICATION_SUFFIX " With sink.parse-text=false, the server's own rules apply instead."

/* Causes that need specific handling, and that the error code alone does not identify. */
typedef enum chs_failure_cause {
    CHS_CAUSE_OTHER,
    CHS_CAUSE_LOGIN_FAILED,        /* the endpoint or a proxy rejected the credentials */
    CHS_CAUSE_REQUEST_TOO_LARGE,   /* HTTP 413, from a proxy */
    CHS_CAUSE_TOO_MANY_PARTITIONS, /* max_partitions_per_insert_block is exceeded */
    CHS_CAUSE_BLOCK_TOO_LARGE,     /* a locked block size would make the server split the insert */
    CHS_CAUSE_MISSED_DEADLINE,
    CHS_CAUSE_INPUT_FUNCTION_DENIED, /* the user lacks CREATE TEMPORARY TABLE */
    CHS_CAUSE_UNKNOWN_COMMIT_STATUS, /* the replica lost Keeper during the commit */
    CHS_CAUSE_UNKNOWN_SETTING,
    CHS_CAUSE_LOCKED_SETTING
} chs_failure_cause;

/* What caused the error. A row scope is used only if the server has written nothing. */
typedef enum chs_error_scope {
    CHS_SCOPE_REQUEST,       /* the table, the credentials, the server, a view or another shard */
    CHS_SCOPE_ROW_SYNTAX,    /* the input format's parser rejected a row */
    CHS_SCOPE_ROW_CONSTRAINT /* a row violates a constraint of the target table */
} chs_error_scope;

typedef struct chs_failure {
    bool is_retriable;
    bool is_endpoint_down; /* another endpoint is more likely to succeed */
    bool wrote_nothing;    /* true only if that is certain */
    chs_failure_cause cause;
    chs_error_scope scope;
    size_t row_number;      /* the row that the server names, from 1; else 0 */
    int64_t retry_after_ms; /* from the Retry-After header; else 0 */
    char setting_name[128]; /* for CHS_CAUSE_UNKNOWN_SETTING and CHS_CAUSE_LOCKED_SETTING */
} chs_failure;

/* For a transfer that libcurl could not complete. `detail` is its error buffer. */
chs_failure chs_classify_transfer_error(CURLcode code, const char *detail, bool has_sent_body);

/* For a response that does not come from ClickHouse, such as a proxy's. */
chs_failure chs_classify_http_status(long http_status);

/* For a ClickHouse exception. `message` is the whole response body. */
chs_failure chs_parse_server_error(int32_t code, const char *message);
