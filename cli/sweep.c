/* chsink sweep: lists or removes the staged files of writers that are no longer active. */
#include <stdio.h>

#include "commands.h"

exit_code run_sweep(cli_arguments *arguments) {
    if (arguments->path_count != 1 || arguments->older_than == NULL)
        return log_error(
            EXIT_USAGE,
            "Pass one staging directory, and an age in s, min, h or d, as in --older-than 7d.");
    unsigned flags = (arguments->should_delete ? CHSINK_SWEEP_DELETE : 0U) |
                     (arguments->includes_progress ? CHSINK_SWEEP_PROGRESS : 0U);
    chsink_result *paths = NULL;
    chsink_error error;
    chsink_status status =
        chsink_sweep(arguments->paths[0], arguments->older_than, flags, NULL, NULL, &paths, &error);
    size_t path_count = chsink_result_rows(check_allocation(paths));
    for (size_t i = 0; i < path_count; i++)
        printf("%s\n", (const char *)chsink_result_cell(paths, i, 0).data);
    chsink_result_free(paths);
    TRY(report_status(status, &error));
    static const char *const nouns[2][2] = {{"batches", "batch"}, {"files", "file"}};
    log_message("%zu %s %s.", path_count, nouns[arguments->includes_progress][path_count == 1],
                arguments->should_delete ? "deleted" : "found; --delete removes them");
    return EXIT_OK;
}
