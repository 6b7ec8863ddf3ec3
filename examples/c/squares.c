/* Writes typed rows with chsink_write_row. Arguments: URL DATABASE */
#include <chsink.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static chsink_error error;

static void check_status(chsink_status status) {
    if (status == CHSINK_OK) return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    chsink_config *config = chsink_config_new();
    if (argc != 3 || config == NULL) return EXIT_FAILURE;
    check_status(chsink_config_set(config, "url", argv[1], &error));
    check_status(chsink_config_set(config, "password-env", "CLICKHOUSE_PASSWORD", &error));
    check_status(chsink_config_set(config, "database", argv[2], &error));
    check_status(chsink_config_set(config, "table", "squares", &error));

    chsink *sink;
    chsink_stream *stream;
    check_status(chsink_open(config, NULL, &sink, &error));
    chsink_config_free(config);
    check_status(chsink_stream_open(sink, NULL, &stream, &error));
    check_status(
        chsink_stream_set_fields(stream, (const char *[]){"n", "square", "parity"}, 3, &error));

    for (uint64_t n = 1; n <= 100000; n++) {
        const char *parity = n % 2 ? "odd" : "even";
        chsink_value row[] = {{CHSINK_UINT, .as.uint64 = n},
                              {CHSINK_UINT, .as.uint64 = n * n},
                              {CHSINK_STRING, .as.bytes = {parity, strlen(parity)}}};
        check_status(chsink_write_row(stream, row, CHSINK_INSERT, &error));
    }
    check_status(chsink_flush(sink, &error)); /* The rows are durable only after this. */
    printf("%" PRId64 " rows stored\n", chsink_metric_value(sink, CHSINK_RECORDS_SENT));
    chsink_close(sink);
    return EXIT_SUCCESS;
}
