/* Builds and runs the idempotent statements that create, alter and drop databases and tables. */
#pragma once

#include "client/session.h"
#include "metadata/ddl/column_definitions.h"

typedef struct chs_ddl_request {
    chsink_ddl kind;
    const char *database;
    const char *table;                     /* "" for a statement on the database */
    const chs_column_definitions *columns; /* may be empty */
    chs_buffer *statement;     /* if not NULL, it receives the statement, which is then not run */
    const char *alter_command; /* if not NULL, the SQL that CHSINK_ADD_COLUMNS runs instead */
} chs_ddl_request;

/* A chs_attempt_function for a chs_ddl_request. */
chsink_status chs_attempt_ddl(chs_session *session, void *request, chsink_error *error);
