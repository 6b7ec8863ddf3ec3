/* Compiles a table's key for evaluation in the client, and checks it against the server. */
#pragma once

#include "format/expression/key_expression.h"
#include "metadata/catalog.h"

/*
 * One attempt. An item whose sample values differ from the server's becomes unsupported. A key of
 * plain columns sends no query, and others send one, whose result the catalog caches for all tables
 * with the same key and column types. Release `*key` with chs_key_expression_release.
 */
chsink_status chs_load_key_expression(chs_catalog *catalog, chs_session *session,
                                      chs_schema *schema, const char *sql, chs_key_expression **key,
                                      chsink_error *error);
