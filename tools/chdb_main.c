/* Runs libchdb, ClickHouse's embedded build, as the clickhouse-local program. */
#include <stdio.h>
#include <stdlib.h>

typedef struct chdb_result chdb_result;

void chdb_set_signal_handlers_enabled(int enabled);
chdb_result *chdb_query_cmdline(int argc, char **argv);
const char *chdb_result_error(chdb_result *result);

int main(int argc, char **argv) {
    /* libchdb's signal handlers would prevent SIGTERM from terminating the process. */
    chdb_set_signal_handlers_enabled(0);
    const char *error_message = chdb_result_error(chdb_query_cmdline(argc, argv));
    if (error_message == NULL) return EXIT_SUCCESS;
    (void)fprintf(stderr, "clickhouse: %s\n", error_message);
    return EXIT_FAILURE;
}
