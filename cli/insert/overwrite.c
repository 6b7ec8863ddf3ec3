#include "insert/overwrite.h"

#include <stdlib.h>
#include <strings.h>

#include "common/session.h"
#include "insert/path_values.h"

#define STAGING_TABLE_OPTION "sink.overwrite.staging-table"

static bool has_mode(const cli_arguments *arguments, const char *mode) {
    const char *value = arguments_get_option(arguments, OVERWRITE_OPTION);
    return strcasecmp(value != NULL ? value : "none", mode) == 0;
}

bool is_overwrite_requested(const cli_arguments *arguments) { return !has_mode(arguments, "none"); }

/*
 * The directory dt=2024-01-02 stands for one day. As the scope, its name makes the library reject a
 * table whose partition could also hold other days, as in one without that column. Returns whether
 * it has set the scope.
 */
static bool set_scope_from_path(cli_arguments *arguments) {
    if (arguments_get_option(arguments, PARTITION_OPTION) != NULL) return false;
    path_values values = path_values_parse(arguments, arguments->paths[0]);
    bool has_values = values.count > 0;
    char *names = path_values_format(&values, false);
    if (has_values) arguments_set_option(arguments, PARTITION_OPTION, names);
    free(names);
    path_values_free(&values);
    return has_values;
}

exit_code overwrite_begin(cli_arguments *arguments) {
    bool has_path_scope = has_mode(arguments, "partitions") && set_scope_from_path(arguments);
    chsink *sink = NULL;
    TRY(open_configured_sink(arguments, (stream_target){0}, NULL, &sink));
    chsink_error error;
    const char *staging_table = NULL;
    chsink_status status = chsink_begin_overwrite(sink, NULL, &staging_table, &error);
    if (status == CHSINK_OK) arguments_set_option(arguments, STAGING_TABLE_OPTION, staging_table);
    chsink_close(sink);
    exit_code result = report_status(status, &error);
    if (has_path_scope && status == CHSINK_ERR_SCHEMA)
        log_message("The partition columns %s come from the directory names. To name others, pass "
                    "--partition. With --partition '', each whole partition that gets a row is "
                    "replaced.",
                    arguments_get_option(arguments, PARTITION_OPTION));
    return result;
}

static void log_info(void *context, const char *message) {
    (void)context;
    log_message("%s", message);
}

exit_code overwrite_finish(cli_arguments *arguments, exit_code result) {
    const char *staging_table = arguments_get_option(arguments, STAGING_TABLE_OPTION);
    if (result != EXIT_OK) {
        log_message("The table is unchanged.");
        arguments_set_option(arguments, "sink.retry-timeout", "2s");
    }
    chsink *sink = NULL;
    TRY(open_configured_sink(arguments, (stream_target){0}, NULL, &sink));
    chsink_set_info_callback(sink, log_info);
    chsink_error error;
    if (result == EXIT_OK)
        result = report_status(chsink_commit_overwrite(sink, &staging_table, 1, &error), &error);
    if (chsink_drop_staging_tables(sink, &staging_table, 1, &error) != CHSINK_OK)
        log_message("warning: Cannot drop the staging table %s. %s", staging_table, error.message);
    chsink_close(sink);
    return result;
}
