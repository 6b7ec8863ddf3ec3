#include "common/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

/* What getopt_long returns. The ids of the flags lie above those of all short options. */
enum {
    POSITIONAL_ARGUMENT = 1,
    MISSING_VALUE = ':',
    UNKNOWN_FLAG = '?',
    FLAG_HELP = 'h',
    FLAG_URL = 256,
    FLAG_USER,
    FLAG_DATABASE,
    FLAG_TABLE,
    FLAG_SET,
    FLAG_DELIMITER,
    FLAG_FORMAT,
    FLAG_OUTPUT,
    FLAG_ENCODING,
    FLAG_SKIP_LINES,
    FLAG_EMPTY_ROWS,
    FLAG_LOAD_ID,
    FLAG_RESUME,
    FLAG_RESTART,
    FLAG_CREATE_TABLE,
    FLAG_DRY_RUN,
    FLAG_OVERWRITE,
    FLAG_PARTITION,
    FLAG_IGNORE_PATH_VALUES,
    FLAG_FROM_TABLE,
    FLAG_ALLOW_INEXACT,
    FLAG_OLDER_THAN,
    FLAG_DELETE,
    FLAG_INCLUDE_PROGRESS,
    FLAG_MARKDOWN
};

enum { SERVER_COMMANDS = COMMAND_INSERT | COMMAND_SELECT | COMMAND_REPLAY | COMMAND_CHECK };

static const struct {
    struct option option;
    unsigned commands;
} FLAGS[] = {
    {{"url", required_argument, NULL, FLAG_URL}, SERVER_COMMANDS},
    {{"user", required_argument, NULL, FLAG_USER}, SERVER_COMMANDS},
    {{"database", required_argument, NULL, FLAG_DATABASE}, SERVER_COMMANDS},
    {{"table", required_argument, NULL, FLAG_TABLE}, SERVER_COMMANDS & ~COMMAND_SELECT},
    {{"set", required_argument, NULL, FLAG_SET}, SERVER_COMMANDS},
    {{"delimiter", required_argument, NULL, FLAG_DELIMITER}, COMMAND_INSERT | COMMAND_REPLAY},
    {{"format", required_argument, NULL, FLAG_FORMAT}, COMMAND_INSERT | COMMAND_SELECT},
    {{"output", required_argument, NULL, FLAG_OUTPUT}, COMMAND_SELECT},
    {{"encoding", required_argument, NULL, FLAG_ENCODING}, COMMAND_INSERT},
    {{"skip-lines", required_argument, NULL, FLAG_SKIP_LINES}, COMMAND_INSERT},
    {{"empty-rows", required_argument, NULL, FLAG_EMPTY_ROWS}, COMMAND_INSERT},
    {{"load-id", required_argument, NULL, FLAG_LOAD_ID}, COMMAND_INSERT},
    {{"resume", no_argument, NULL, FLAG_RESUME}, COMMAND_INSERT},
    {{"restart", no_argument, NULL, FLAG_RESTART}, COMMAND_INSERT | COMMAND_REPLAY},
    {{"create-table", no_argument, NULL, FLAG_CREATE_TABLE}, COMMAND_INSERT},
    {{"dry-run", no_argument, NULL, FLAG_DRY_RUN}, COMMAND_INSERT},
    {{"overwrite", required_argument, NULL, FLAG_OVERWRITE}, COMMAND_INSERT},
    {{"partition", required_argument, NULL, FLAG_PARTITION}, COMMAND_INSERT},
    {{"ignore-path-values", no_argument, NULL, FLAG_IGNORE_PATH_VALUES}, COMMAND_INSERT},
    {{"from-table", required_argument, NULL, FLAG_FROM_TABLE}, COMMAND_REPLAY},
    {{"allow-inexact", no_argument, NULL, FLAG_ALLOW_INEXACT}, COMMAND_REPLAY},
    {{"older-than", required_argument, NULL, FLAG_OLDER_THAN}, COMMAND_SWEEP},
    {{"delete", no_argument, NULL, FLAG_DELETE}, COMMAND_SWEEP},
    {{"include-progress", no_argument, NULL, FLAG_INCLUDE_PROGRESS}, COMMAND_SWEEP},
    {{"markdown", no_argument, NULL, FLAG_MARKDOWN}, COMMAND_OPTIONS},
    {{"help", no_argument, NULL, FLAG_HELP}, ~0U},
};
enum { FLAG_COUNT = sizeof FLAGS / sizeof *FLAGS };

const char *arguments_get_option(const cli_arguments *arguments, const char *key) {
    for (size_t i = arguments->option_count; i-- > 0;)
        if (strcmp(arguments->options[i].key, key) == 0) return arguments->options[i].value;
    return NULL;
}

const char *arguments_get_database(const cli_arguments *arguments) {
    const char *database = arguments_get_option(arguments, "database");
    return database != NULL ? database : "default";
}

void arguments_add_path(cli_arguments *arguments, const char *path) {
    size_t count = arguments->path_count++;
    /* The capacity doubles whenever the count is a power of two. */
    if ((count & (count - 1)) == 0)
        arguments->paths = (char **)check_allocation(
            realloc((void *)arguments->paths, (2 * count + 1) * sizeof(char *)));
    arguments->paths[count] = check_allocation(strdup(path));
}

void arguments_set_option(cli_arguments *arguments, const char *key, const char *value) {
    arguments->options = check_allocation(
        realloc(arguments->options, (arguments->option_count + 1) * sizeof(sink_option)));
    arguments->options[arguments->option_count++] =
        (sink_option){check_allocation(strdup(key)), check_allocation(strdup(value))};
}

void arguments_set_default(cli_arguments *arguments, const char *key, const char *value) {
    if (value != NULL && arguments_get_option(arguments, key) == NULL)
        arguments_set_option(arguments, key, value);
}

/* The error does not quote `assignment`, which may be a secret. */
static exit_code parse_option_assignment(cli_arguments *arguments, const char *assignment) {
    const char *equals = strchr(assignment, '=');
    if (equals == NULL) return log_error(EXIT_USAGE, "--set must be followed by KEY=VALUE.");
    char *key = check_allocation(strndup(assignment, (size_t)(equals - assignment)));
    arguments_set_option(arguments, key, equals + 1);
    free(key);
    return EXIT_OK;
}

static exit_code parse_skip_lines(cli_arguments *arguments, const char *value) {
    if (*value == '\0' || value[strspn(value, "0123456789")] != '\0')
        return log_error(EXIT_USAGE, "--skip-lines must be a non-negative integer, but is '%s'.",
                         value);
    arguments->skip_line_count = strtoull(value, NULL, 10);
    return EXIT_OK;
}

static exit_code parse_empty_rows(cli_arguments *arguments, const char *value) {
    bool should_keep = strcmp(value, "keep") == 0;
    if (!should_keep && strcmp(value, "skip") != 0)
        return log_error(EXIT_USAGE, "--empty-rows must be skip or keep, but is '%s'.", value);
    arguments->empty_rows = should_keep ? EMPTY_ROWS_KEEP : EMPTY_ROWS_SKIP;
    return EXIT_OK;
}

static exit_code parse_overwrite(cli_arguments *arguments, const char *value) {
    if (strcmp(value, "table") != 0 && strcmp(value, "partitions") != 0)
        return log_error(
            EXIT_USAGE,
            "--overwrite must be followed by table or partitions, but is followed by '%s'.", value);
    arguments_set_option(arguments, OVERWRITE_OPTION, value);
    return EXIT_OK;
}

static exit_code set_rerun_mode(cli_arguments *arguments, rerun_mode mode) {
    if (arguments->rerun_mode != RERUN_VERIFY && arguments->rerun_mode != mode)
        return log_error(EXIT_USAGE, "Pass either --resume or --restart, not both.");
    arguments->rerun_mode = mode;
    return EXIT_OK;
}

static exit_code apply_argument(cli_arguments *arguments, int id, const char *value) {
    switch (id) {
    case POSITIONAL_ARGUMENT: arguments_add_path(arguments, value); break;
    case FLAG_URL: arguments_set_option(arguments, "url", value); break;
    case FLAG_USER: arguments_set_option(arguments, "username", value); break;
    case FLAG_DATABASE: arguments_set_option(arguments, "database", value); break;
    case FLAG_TABLE: arguments_set_option(arguments, "table", value); break;
    case FLAG_DELIMITER: arguments_set_option(arguments, CSV_DELIMITER_OPTION, value); break;
    case FLAG_SET: return parse_option_assignment(arguments, value);
    case FLAG_SKIP_LINES: return parse_skip_lines(arguments, value);
    case FLAG_EMPTY_ROWS: return parse_empty_rows(arguments, value);
    case FLAG_RESUME: return set_rerun_mode(arguments, RERUN_RESUME);
    case FLAG_RESTART: return set_rerun_mode(arguments, RERUN_RESTART);
    case FLAG_OUTPUT: arguments->output_path = value; break;
    case FLAG_FORMAT: arguments->format = value; break;
    case FLAG_ENCODING: arguments->encoding = value; break;
    case FLAG_LOAD_ID: arguments->load_id = value; break;
    case FLAG_CREATE_TABLE: arguments->should_create_table = true; break;
    case FLAG_DRY_RUN: arguments->is_dry_run = true; break;
    case FLAG_OVERWRITE: return parse_overwrite(arguments, value);
    case FLAG_PARTITION: arguments_set_option(arguments, PARTITION_OPTION, value); break;
    case FLAG_IGNORE_PATH_VALUES: arguments->ignores_path_values = true; break;
    case FLAG_FROM_TABLE: arguments->from_table = value; break;
    case FLAG_OLDER_THAN: arguments->older_than = value; break;
    case FLAG_ALLOW_INEXACT: arguments->allows_inexact = true; break;
    case FLAG_DELETE: arguments->should_delete = true; break;
    case FLAG_INCLUDE_PROGRESS: arguments->includes_progress = true; break;
    case FLAG_MARKDOWN: arguments->prints_markdown = true; break;
    case FLAG_HELP: arguments->prints_help = true; break;
    }
    return EXIT_OK;
}

/*
 * Checks the `id` that getopt_long returned for `argument`. `long_option` is the flag that it
 * matched, or NULL. Errors omit the flag's value, which may be a secret.
 */
static exit_code validate_flag(int id, const char *argument, const struct option *long_option) {
    if (id == MISSING_VALUE) return log_error(EXIT_USAGE, "%s needs a value.", argument);
    bool is_long = strncmp(argument, "--", 2) == 0;
    size_t name_size = is_long ? strcspn(argument, "=") : 2;
    /* getopt_long accepts any unique prefix, but --d must not mean --delete. */
    bool is_abbreviated = long_option != NULL && name_size != 2 + strlen(long_option->name);
    if (id != UNKNOWN_FLAG && !is_abbreviated) return EXIT_OK;
    bool has_unexpected_value = is_long && id == UNKNOWN_FLAG && optopt != 0;
    return log_error(EXIT_USAGE, "This command has no option %.*s%s. See chsink --help.",
                     (int)name_size, argument, has_unexpected_value ? " that takes a value" : "");
}

static exit_code parse_flags_and_paths(cli_arguments *arguments, subcommand command, int argc,
                                       char **argv) {
    struct option long_options[FLAG_COUNT + 1] = {{0}};
    for (size_t i = 0, option_count = 0; i < FLAG_COUNT; i++)
        if ((FLAGS[i].commands & command) != 0) long_options[option_count++] = FLAGS[i].option;
    for (;;) {
        const char *argument = argv[optind];
        int index = -1;
        /* '-' keeps argv in order, even under POSIXLY_CORRECT; ':' suppresses getopt's messages. */
        int id = getopt_long(argc, argv, "-:h", long_options, &index);
        if (id == -1) break;
        TRY(validate_flag(id, argument, index >= 0 ? &long_options[index] : NULL));
        TRY(apply_argument(arguments, id, optarg));
    }
    /* Everything after "--" is a path. */
    for (int i = optind; i < argc; i++) arguments_add_path(arguments, argv[i]);
    return EXIT_OK;
}

table_name table_name_parse(const char *text) {
    chsink_error error;
    chsink_result *names = NULL;
    chsink_status status = chsink_parse_names(text, '.', &names, &error);
    if (status != CHSINK_ERR_CONFIG) check_allocation(names);
    size_t name_count = status == CHSINK_OK ? chsink_result_rows(names) : 0;
    if (name_count == 1 || name_count == 2) text = get_cell(names, name_count - 1, 0);
    table_name name = {.database =
                           name_count == 2 ? check_allocation(strdup(get_cell(names, 0, 0))) : NULL,
                       .table = check_allocation(strdup(text))};
    chsink_result_free(names);
    return name;
}

void table_name_free(table_name *name) {
    free(name->database);
    free(name->table);
}

/* With an explicit database, a dot is part of the table's name. */
static void split_table_option(cli_arguments *arguments) {
    const char *table = arguments_get_option(arguments, "table");
    if (table == NULL || arguments_get_option(arguments, "database") != NULL) return;
    table_name name = table_name_parse(table);
    arguments_set_default(arguments, "database", name.database);
    arguments_set_option(arguments, "table", name.table);
    table_name_free(&name);
}

static bool has_secret_option(const cli_arguments *arguments) {
    static const char *const keys[] = {"password", "password-file", "password-env", "access-token",
                                       "access-token-file"};
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++)
        if (arguments_get_option(arguments, keys[i]) != NULL) return true;
    return false;
}

exit_code arguments_parse(cli_arguments *arguments, subcommand command, int argc, char **argv) {
    *arguments = (cli_arguments){0};
    TRY(parse_flags_and_paths(arguments, command, argc, argv));
    if (arguments->path_count > 0 && (command & (COMMAND_CHECK | COMMAND_OPTIONS)) != 0)
        return log_error(EXIT_USAGE, "This command takes no files. See chsink --help.");
    split_table_option(arguments);
    arguments_set_default(arguments, "url", getenv("CLICKHOUSE_URL"));
    arguments_set_default(arguments, "username", getenv("CLICKHOUSE_USER"));
    if (!has_secret_option(arguments))
        arguments_set_default(arguments, "password", getenv("CLICKHOUSE_PASSWORD"));
    return EXIT_OK;
}

void arguments_free(cli_arguments *arguments) {
    for (size_t i = 0; i < arguments->option_count; i++) {
        free(arguments->options[i].key);
        free(arguments->options[i].value);
    }
    free(arguments->options);
    for (size_t i = 0; i < arguments->path_count; i++) free(arguments->paths[i]);
    free((void *)arguments->paths);
}
