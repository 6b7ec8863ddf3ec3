/* The chsink command: prints the usage text, and dispatches to the subcommands. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"

static const char USAGE[] =
    "Usage:\n"
    "  chsink insert --table T [PATH...]    Load files, directories or standard input\n"
    "      --format F              A ClickHouse input format; by default the extension's\n"
    "      --create-table          Infer a missing table from the input, and print its DDL\n"
    "      --dry-run               With --create-table: only print the DDL\n"
    "      --overwrite table|partitions\n"
    "                              Replace all rows, or the partitions that get a row\n"
    "      --partition SPEC        The partition to replace, such as dt=2024-01-02\n"
    "      --ignore-path-values    Do not fill columns from directories such as dt=2024-01-02\n"
    "      --delimiter C           The delimiter of CSV\n"
    "      --skip-lines N          Skip the first N lines of each file\n"
    "      --encoding E            The text's encoding, or binary; by default UTF-8\n"
    "      --empty-rows skip|keep  Whether a line with no value is a row\n"
    "      --resume                After a failed load, skip the rows that it stored\n"
    "      --restart               After a failed load, store every row again\n"
    "      --load-id NAME          Identifies the input for a rerun; by default its path\n"
    "  chsink replay PATH...                Send dead letters again, from files or directories\n"
    "  chsink replay --from-table T         The same, from their table\n"
    "      --table T               Only the dead letters for this table\n"
    "      --restart               Also those that an earlier replay stored\n"
    "      --allow-inexact         Also those that cannot be restored exactly\n"
    "  chsink select QUERY [VALUE...]       Write a query's result; VALUEs fill {p0:Type}, ...\n"
    "      --output FILE           By default standard output\n"
    "      --format F              A ClickHouse output format; by default the extension's, or TSV\n"
    "  chsink check --table T               Check whether a table is ready\n"
    "  chsink sweep DIR --older-than 7d     List old batches in a staging directory\n"
    "      --include-progress      Also progress files and commit claims\n"
    "      --delete                Remove them\n"
    "  chsink options [--markdown]          List the keys for --set\n"
    "  chsink --version\n"
    "\n"
    "For insert, select, replay and check:\n"
    "  --url URL        The server, such as http://localhost:8123; or CLICKHOUSE_URL\n"
    "  --user U         The user; or CLICKHOUSE_USER. The password is CLICKHOUSE_PASSWORD\n"
    "  --database D\n"
    "  --set KEY=VALUE  Any option of the sink, such as sink.on-error=skip\n"
    "\n"
    "Exit codes: 0 done, 1 bad input, 2 bad arguments, 3 rejected by the table or the server,\n"
    "4 server unavailable, 5 file or memory error, 130 interrupted.\n";

static const struct {
    const char *name;
    subcommand command;
    exit_code (*run)(cli_arguments *arguments);
} SUBCOMMANDS[] = {
    {"insert", COMMAND_INSERT, run_insert}, {"select", COMMAND_SELECT, run_select},
    {"replay", COMMAND_REPLAY, run_replay}, {"check", COMMAND_CHECK, run_check},
    {"sweep", COMMAND_SWEEP, run_sweep},    {"options", COMMAND_OPTIONS, run_options}};

static exit_code print_usage(FILE *out) {
    (void)fputs(USAGE, out);
    return out == stdout ? EXIT_OK : EXIT_USAGE;
}

/* `argv[0]` is the name of the subcommand. */
static exit_code run_subcommand(int argc, char **argv) {
    const char *name = argv[0];
    for (size_t i = 0; i < sizeof SUBCOMMANDS / sizeof *SUBCOMMANDS; i++) {
        if (strcmp(name, SUBCOMMANDS[i].name) != 0) continue;
        cli_arguments arguments;
        exit_code result = arguments_parse(&arguments, SUBCOMMANDS[i].command, argc, argv);
        if (result == EXIT_OK)
            result = arguments.prints_help ? print_usage(stdout) : SUBCOMMANDS[i].run(&arguments);
        arguments_free(&arguments);
        return result;
    }
    if (strcmp(name, "--version") == 0) {
        printf("chsink %s\n", chsink_version());
        return EXIT_OK;
    }
    bool is_help_requested =
        strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    return print_usage(is_help_requested ? stdout : stderr);
}

int main(int argc, char **argv) {
    exit_code result = argc > 1 ? run_subcommand(argc - 1, argv + 1) : print_usage(stderr);
    if (fflush(stdout) != 0)
        result = log_error(EXIT_SYSTEM, "standard output: %s.", strerror(errno));
    return (int)result;
}
