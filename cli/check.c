/* chsink check: reports whether a table is ready for the sink. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "commands.h"
#include "common/session.h"

static exit_code print_checks(const chsink_result *checks, bool requires_exactly_once) {
    exit_code result = EXIT_OK;
    for (size_t row = 0; row < chsink_result_rows(checks); row++) {
        const char *name = chsink_result_cell(checks, row, 0).data;
        const char *verdict = chsink_result_cell(checks, row, 1).data;
        if (strcmp(verdict, "failed") == 0) {
            if (requires_exactly_once || strcmp(name, "exactly-once") != 0)
                result = EXIT_REJECTED;
            else
                verdict = "no";
        }
        printf("%-13s %-7s %s\n", name, verdict,
               (const char *)chsink_result_cell(checks, row, 2).data);
    }
    return result;
}

exit_code run_check(cli_arguments *arguments) {
    if (arguments_get_option(arguments, "table") == NULL)
        return log_error(EXIT_USAGE, "--table is required.");
    const char *guarantee = arguments_get_option(arguments, "sink.delivery-guarantee");
    bool requires_exactly_once = guarantee != NULL && strcasecmp(guarantee, "exactly-once") == 0;
    /* A check stages no files, so any directory will do, and it should fail without retries. */
    if (guarantee != NULL) arguments_set_default(arguments, "sink.staging-dir", ".");
    arguments_set_default(arguments, "sink.max-retries", "0");
    chsink *sink = NULL;
    TRY(open_configured_sink(arguments, (stream_target){0}, NULL, &sink));
    chsink_error error;
    chsink_result *checks = NULL;
    exit_code result = report_status(chsink_check(sink, NULL, &checks, &error), &error);
    if (result == EXIT_OK) result = print_checks(checks, requires_exactly_once);
    chsink_result_free(checks);
    chsink_close(sink);
    return result;
}
