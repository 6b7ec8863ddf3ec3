/* Parses the command line that follows the name of a subcommand. */
#pragma once

#include "common/report.h"

#define CSV_DELIMITER_OPTION "clickhouse.server.format_csv_delimiter"
#define OVERWRITE_OPTION "sink.overwrite"
#define PARTITION_OPTION "sink.overwrite.partition"

/* Bits, so that a flag can list the subcommands that accept it. */
typedef enum subcommand {
    COMMAND_INSERT = 1,
    COMMAND_REPLAY = 2,
    COMMAND_CHECK = 4,
    COMMAND_OPTIONS = 8,
    COMMAND_SWEEP = 16,
    COMMAND_SELECT = 32,
} subcommand;

/* How the batches that an earlier run recorded in its journal are treated. */
typedef enum rerun_mode {
    RERUN_VERIFY, /* skip them if the table and the input are unchanged; otherwise fail */
    RERUN_RESUME, /* --resume: skip them even if the table has changed */
    RERUN_RESTART /* --restart: store every row again */
} rerun_mode;

/* How a CSV or TSV line without values is treated. */
typedef enum empty_row_policy {
    EMPTY_ROWS_REJECT,
    EMPTY_ROWS_SKIP,
    EMPTY_ROWS_KEEP
} empty_row_policy;

typedef struct sink_option {
    char *key;
    char *value;
} sink_option;

typedef struct cli_arguments {
    sink_option *options; /* for chsink_config_set; the last value of a key applies */
    size_t option_count;
    char **paths;
    size_t path_count;

    /* These point into argv, and are NULL if the flag is absent. */
    const char *format;
    const char *encoding;
    const char *from_table;
    const char *load_id;
    const char *older_than;
    const char *output_path;

    uint64_t skip_line_count;
    empty_row_policy empty_rows;
    rerun_mode rerun_mode;
    bool should_create_table;
    bool is_dry_run;
    bool ignores_path_values;
    bool allows_inexact;
    bool should_delete;
    bool includes_progress;
    bool prints_markdown;
    bool prints_help;
} cli_arguments;

/* `argv[0]` is the name of the subcommand. Free `arguments` even after a failure. */
exit_code arguments_parse(cli_arguments *arguments, subcommand command, int argc, char **argv);
void arguments_free(cli_arguments *arguments);

/* Copies `path`. */
void arguments_add_path(cli_arguments *arguments, const char *path);

/* Copies `key` and `value`. */
void arguments_set_option(cli_arguments *arguments, const char *key, const char *value);
/* The same, unless `key` is already set or `value` is NULL. */
void arguments_set_default(cli_arguments *arguments, const char *key, const char *value);
/* Returns the effective value of `key`, or NULL if it is not set. */
const char *arguments_get_option(const cli_arguments *arguments, const char *key);
/* Returns the value of the option `database`, or its default. */
const char *arguments_get_database(const cli_arguments *arguments);

typedef struct table_name {
    char *database; /* NULL if the name is not qualified */
    char *table;
} table_name;

/*
 * Parses `table` or `db.table` as sink.dead-letter.table does, including backquotes. Any other
 * `text`, such as .inner.events, is taken literally as the table's name.
 */
table_name table_name_parse(const char *text);
void table_name_free(table_name *name);
