/* Parses a ClickHouse exception into a chs_failure. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/failure.h"

enum {
    CODE_UNKNOWN_SETTING = 115,
    CODE_READONLY = 164,
    CODE_WRONG_PASSWORD = 193,
    CODE_REQUIRED_PASSWORD = 194, /* also a wrong password of the user `default` */
    CODE_UNKNOWN_STATUS_OF_INSERT = 319,
    CODE_THROW_IF = 395,
    CODE_SETTING_CONSTRAINT_VIOLATION = 452,
    CODE_VIOLATED_CONSTRAINT = 469,
    CODE_AUTHENTICATION_FAILED = 516
};

static bool contains(const char *message, const char *text) {
    return strstr(message, text) != NULL;
}

/*
 * Returns the first sign that the error comes from a view or another server, or NULL. Such an
 * error can follow a write.
 */
static const char *find_downstream_marker(const char *message) {
    static const char *const markers[] = {"while pushing to view", "DB::Exception: Received from ",
                                          "Insertion status:"};
    const char *first = NULL;
    for (size_t i = 0; i < sizeof markers / sizeof markers[0]; i++) {
        const char *found = strstr(message, markers[i]);
        if (found != NULL && (first == NULL || found < first)) first = found;
    }
    return first;
}

static bool has_too_many_partitions(const char *message) {
    return contains(message, "Too many partitions for single INSERT block");
}

/* Sets `is_retriable`, `is_endpoint_down` and, as far as the code decides it, `wrote_nothing`. */
static chs_failure classify_code(int32_t code, const char *message, bool is_local) {
    switch (code) {
    case 242: /* TABLE_IS_READ_ONLY: may also follow a lost Keeper session during the insert */
    case 225: /* NO_ZOOKEEPER */
    case 74:  /* CANNOT_READ_FROM_FILE_DESCRIPTOR */
    case 75:  /* CANNOT_WRITE_TO_FILE_DESCRIPTOR */
    case 76:  /* CANNOT_OPEN_FILE */
    case 77:  /* CANNOT_CLOSE_FILE */
    case 204: /* CANNOT_FSYNC */
    case 243: /* NOT_ENOUGH_SPACE */
    case 696: /* ASYNC_LOAD_CANCELED: the server is shutting down */
    case 667: /* NOT_INITIALIZED */
    case 999: /* KEEPER_EXCEPTION */
        return (chs_failure){.is_retriable = true, .is_endpoint_down = true};
    case CHS_CODE_TOO_MANY_PARTS:
        return (chs_failure){.is_retriable = !has_too_many_partitions(message),
                             .wrote_nothing = is_local};
    case 201: /* QUOTA_EXCEEDED */
    case 202: /* TOO_MANY_SIMULTANEOUS_QUERIES */
    case 692: /* TOO_MANY_MUTATIONS */
    case 700: /* USER_SESSION_LIMIT_EXCEEDED */
    case 745: /* SERVER_OVERLOADED */
        return (chs_failure){.is_retriable = true, .wrote_nothing = is_local};
    case 3:   /* UNEXPECTED_END_OF_FILE: the request was truncated */
    case 23:  /* CANNOT_READ_FROM_ISTREAM */
    case 95:  /* CANNOT_READ_FROM_SOCKET */
    case 96:  /* CANNOT_WRITE_TO_SOCKET */
    case 159: /* TIMEOUT_EXCEEDED */
    case 173: /* CANNOT_ALLOCATE_MEMORY */
    case 198: /* DNS_ERROR */
    case 203: /* NO_FREE_CONNECTION */
    case 209: /* SOCKET_TIMEOUT */
    case 210: /* NETWORK_ERROR */
    case CHS_CODE_QUERY_ID_IS_RUNNING:
    case 218: /* TABLE_IS_DROPPED */
    case 236: /* ABORTED */
    case 241: /* MEMORY_LIMIT_EXCEEDED */
    case 244: /* UNEXPECTED_ZOOKEEPER_ERROR */
    case 279: /* ALL_CONNECTION_TRIES_FAILED */
    case 254: /* NO_ACTIVE_REPLICAS */
    case 384: /* PART_IS_TEMPORARILY_LOCKED */
    case 285: /* TOO_FEW_LIVE_REPLICAS */
    case 286: /* UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE */
    case CODE_UNKNOWN_STATUS_OF_INSERT:
    case 394: /* QUERY_WAS_CANCELLED */
    case 425: /* SYSTEM_ERROR */
    case 439: /* CANNOT_SCHEDULE_TASK */
    case 473: /* DEADLOCK_AVOIDED */
    case 499: /* S3_ERROR */
    case 500: /* AZURE_BLOB_STORAGE_ERROR */
    case 519: /* NO_REMOTE_SHARD_AVAILABLE */
    case 561: /* ZSTD_DECODER_FAILED: the body was corrupted in transit */
    case 618: /* LZ4_DECODER_FAILED */
    case 733: /* TABLE_IS_BEING_RESTARTED */
    case 735: /* QUERY_WAS_CANCELLED_BY_CLIENT */
    case 265: /* NO_AVAILABLE_REPLICA */
    case 289: /* REPLICA_IS_NOT_IN_QUORUM */
    case 297: /* SHARD_HAS_NO_CONNECTIONS */
    case 369: /* ALL_REPLICAS_ARE_STALE */
    case 416: /* REPLICA_STATUS_CHANGED */
    case 574: /* DISTRIBUTED_TOO_MANY_PENDING_BYTES */
    case 749: /* TCP_CONNECTION_LIMIT_REACHED */
    case 762: /* HTTP_CONNECTION_LIMIT_REACHED */
    case 776: /* RESOURCE_LIMIT_EXCEEDED */
    case 777: /* MEMORY_RESERVATION_KILLED */
    case 778: /* MEMORY_RESERVATION_FAILED */
    case 1000: /* POCO_EXCEPTION */ return (chs_failure){.is_retriable = true};
    case CODE_READONLY: { /* permanent for a user, transient for a replica */
        bool is_replica = contains(message, "eplica") && !contains(message, "Cannot modify");
        return (chs_failure){.is_retriable = is_replica, .is_endpoint_down = is_replica};
    }
    case 32: /* ATTEMPT_TO_READ_AFTER_EOF: outside a parser, a shard closed its connection */
        return (chs_failure){.is_retriable = !is_local || !contains(message, "While executing")};
    case CODE_UNKNOWN_SETTING:
    case CODE_SETTING_CONSTRAINT_VIOLATION:
    case CHS_CODE_UNKNOWN_TABLE:
    case CHS_CODE_UNKNOWN_DATABASE: return (chs_failure){.wrote_nothing = is_local};
    default: return (chs_failure){0};
    }
}

/* The message may quote a row, so only its end, which the server writes last, can be trusted. */
static bool is_raised_by_parser(const char *message) {
    static const char prefix[] = "While executing ";
    static const char alphanumerics[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const char *processor = NULL;
    for (const char *cursor = message; (cursor = strstr(cursor, prefix)) != NULL;)
        processor = cursor += sizeof prefix - 1;
    if (processor == NULL) return false;
    const char *end = processor + strspn(processor, alphanumerics);
    /* Only the error's name and the server's version may follow. */
    if (strpbrk(end, ":'`\"") != NULL) return false;
    return strncmp(processor, "Native. (", strlen("Native. (")) == 0 ||
           strncmp(end - strlen("Format"), "Format. (", strlen("Format. (")) == 0;
}

/* A constraint error quotes the row's strings, which can contain a marker, so those are skipped. */
static bool is_constraint_error_downstream(const char *message) {
    const char *values = strstr(message, "Column values: ");
    const char *first_quote = values != NULL ? strchr(values, '\'') : NULL;
    const char *last_quote = strrchr(message, '\'');
    const char *marker = find_downstream_marker(message);
    /* If a backquote follows, the last quote may be part of a view's name. */
    if (marker == NULL || first_quote == NULL || strchr(last_quote, '`') != NULL)
        return marker != NULL;
    return marker < first_quote || find_downstream_marker(last_quote) != NULL;
}

static chs_error_scope parse_scope(int32_t code, const char *message) {
    switch (code) {
    case 48:  /* NOT_IMPLEMENTED: the format cannot hold a column's type */
    case 49:  /* LOGICAL_ERROR */
    case 107: /* FILE_DOESNT_EXIST: a format's schema */
    case 344: /* SUPPORT_IS_DISABLED */
    case CHS_CODE_ACCESS_DENIED: return CHS_SCOPE_REQUEST;
    case 190: /* SIZES_OF_ARRAYS_DONT_MATCH */
        if (!contains(message, "of Nested data structure")) break;
        __attribute__((fallthrough));
    case CODE_VIOLATED_CONSTRAINT:
        return is_constraint_error_downstream(message) ? CHS_SCOPE_REQUEST
                                                       : CHS_SCOPE_ROW_CONSTRAINT;
    case 53: /* TYPE_MISMATCH: in Native, it concerns a whole column */
        if (contains(message, "While executing Native. (")) return CHS_SCOPE_REQUEST;
        break;
    default: break;
    }
    return is_raised_by_parser(message) ? CHS_SCOPE_ROW_SYNTAX : CHS_SCOPE_REQUEST;
}

static size_t parse_row_number(int32_t code, const char *message) {
    const char *prefix = code == CODE_VIOLATED_CONSTRAINT ? "violated at row " : "(at row ";
    const char *found = strstr(message, prefix);
    return found != NULL ? (size_t)strtoull(found + strlen(prefix), NULL, 10) : 0;
}

static bool is_raised_before_write(int32_t code, const char *message, bool is_local,
                                   chs_error_scope scope) {
    switch (code) {
    case 16: /* NO_SUCH_COLUMN_IN_TABLE */
    case 44: /* ILLEGAL_COLUMN */
    case CHS_CODE_UNKNOWN_FORMAT:
    case CODE_THROW_IF: /* a changed table, or a missed deadline */
    case CHS_CODE_INVALID_SHARD_ID:
    case CODE_WRONG_PASSWORD:
    case CODE_REQUIRED_PASSWORD:
    case CODE_AUTHENTICATION_FAILED:
    case CHS_CODE_ACCESS_DENIED: return is_local;
    default: return scope != CHS_SCOPE_REQUEST || is_raised_by_parser(message);
    }
}

static chs_failure_cause parse_cause(int32_t code, const char *message, bool is_local) {
    switch (code) {
    case CODE_WRONG_PASSWORD:
    case CODE_REQUIRED_PASSWORD:
    case CODE_AUTHENTICATION_FAILED: /* a shard or a view logs in with other credentials */
        return is_local ? CHS_CAUSE_LOGIN_FAILED : CHS_CAUSE_OTHER;
    case CHS_CODE_TOO_MANY_PARTS:
        return has_too_many_partitions(message) ? CHS_CAUSE_TOO_MANY_PARTITIONS : CHS_CAUSE_OTHER;
    case CODE_THROW_IF: /* another exception can quote the statement, which has the text too */
        return contains(message, "Exception: " CHS_DEADLINE_MESSAGE) ? CHS_CAUSE_MISSED_DEADLINE
                                                                     : CHS_CAUSE_OTHER;
    case CHS_CODE_ACCESS_DENIED:
        return contains(message, "CREATE TEMPORARY TABLE") ? CHS_CAUSE_INPUT_FUNCTION_DENIED
                                                           : CHS_CAUSE_OTHER;
    case CODE_UNKNOWN_STATUS_OF_INSERT: /* an unmet quorum has this code, but keeps its token */
        return contains(message, "quorum") ? CHS_CAUSE_OTHER : CHS_CAUSE_UNKNOWN_COMMIT_STATUS;
    case CODE_UNKNOWN_SETTING: return CHS_CAUSE_UNKNOWN_SETTING;
    case CODE_SETTING_CONSTRAINT_VIOLATION: return CHS_CAUSE_LOCKED_SETTING;
    default: return CHS_CAUSE_OTHER;
    }
}

/* From "Unknown setting 'x'", "Setting x is neither ..." or "Setting x should not be changed". */
static void parse_setting_name(const char *message, chs_failure *failure) {
    const char *name = strstr(message, "etting ");
    if (name == NULL) return;
    name += strlen("etting ");
    name += *name == '\'';
    (void)snprintf(failure->setting_name, sizeof failure->setting_name, "%.*s",
                   (int)strcspn(name, "' .:"), name);
}

chs_failure chs_parse_server_error(int32_t code, const char *message) {
    bool is_local = find_downstream_marker(message) == NULL;
    chs_failure failure = classify_code(code, message, is_local);
    failure.cause = parse_cause(code, message, is_local);
    if (failure.is_retriable) return failure;
    failure.scope = parse_scope(code, message);
    failure.row_number = parse_row_number(code, message);
    failure.wrote_nothing |= is_raised_before_write(code, message, is_local, failure.scope);
    if (failure.cause == CHS_CAUSE_UNKNOWN_SETTING || failure.cause == CHS_CAUSE_LOCKED_SETTING)
        parse_setting_name(message, &failure);
    return failure;
}
