/* The query for a table's columns in system.columns, and access to its result. */
#pragma once

#include "format/native/schema.h"
#include "metadata/definition/system_tables.h"

/* Marks a column whose integer type sink.add-columns has inferred. Tables store this text. */
#define CHS_WIDENABLE_COMMENT "chsink inferred this type, and may widen it"

/* The index in the result of the first of chs_query_columns' `extra_fields`. */
enum { CHS_FIRST_EXTRA_FIELD = 6 };

/*
 * One attempt. The result has a row for each column of the table, in order, and none if the table
 * is missing. `extra_fields` is a list of further SELECT expressions, or NULL; like the `clauses`
 * of chs_query_system_table, it may use {p0:String} and {p1:String}.
 */
chsink_status chs_query_columns(chs_session *session, const chs_table_ref *ref,
                                const char *extra_fields, chsink_result **columns,
                                chsink_error *error);

/* The strings point into `columns`, and are empty if `index` is out of range. `type` is NULL. */
chs_schema_column chs_column_list_get(const chsink_result *columns, size_t index);

/* Returns the index of the column, or SIZE_MAX. */
size_t chs_column_list_find(const chsink_result *columns, const char *name);

/* Whether the column is MATERIALIZED or an ALIAS. False if `index` is out of range. */
bool chs_column_list_is_computed(const chsink_result *columns, size_t index);

/* As system.columns spells it: "" for an ordinary column. */
const char *chs_column_list_get_default_kind_name(const chsink_result *columns, size_t index);
