/*
 * Writes events through one write function of the C API for MILLISECONDS.
 *
 *   c_api_benchmark rows|arrow|raw MILLISECONDS CSV_FILE KEY=VALUE...
 *
 * Prints the row count, elapsed ns, CPU ns, and the growth of peak resident memory in KiB.
 */
#include <chsink.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "events.h"
#include "format/arrow/abi.h"

enum { FIELD_COUNT = 12, SESSION_FIELD_INDEX = 6, CHUNK_ROW_COUNT = 1000 };

static const char *const field_names[FIELD_COUNT] = {"id",         "ts",  "user_id", "country",
                                                     "event_type", "url", "session", "amount",
                                                     "score",      "ref", "flag",    "tags"};
static event_pool pool;
static char csv[EVENT_ROW_COUNT * 256];
static int32_t line_offsets[EVENT_ROW_COUNT + 1];
static chsink_error error;

static void check_status(chsink_status status) {
    if (status == CHSINK_OK) return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

static chsink_value get_string_value(const string_column *column, int32_t index) {
    const int32_t *offset = &column->offsets[index];
    return (chsink_value){CHSINK_STRING,
                          .as.bytes = {column->data + offset[0], (size_t)(offset[1] - offset[0])}};
}

static void write_rows(chsink_stream *stream, int32_t first_row) {
    for (int32_t row = first_row; row < first_row + CHUNK_ROW_COUNT; row++) {
        chsink_value tags[MAX_TAG_COUNT];
        size_t tag_count = 0;
        for (int32_t tag = pool.tag_offsets[row]; tag < pool.tag_offsets[row + 1]; tag++)
            tags[tag_count++] = get_string_value(&pool.tags, tag);
        int64_t millis = pool.ts_millis[row];
        chsink_value values[FIELD_COUNT] = {
            {CHSINK_UINT, .as.uint64 = pool.id[row]},
            {CHSINK_INSTANT, .as.time = {millis / 1000, (int32_t)(millis % 1000) * 1000000}},
            {CHSINK_UINT, .as.uint64 = pool.user_id[row]},
            get_string_value(&pool.country, row),
            get_string_value(&pool.event_type, row),
            get_string_value(&pool.url, row),
            {CHSINK_UUID, .as.bytes = {pool.session[row], 16}},
            {CHSINK_DECIMAL, .as.decimal = {{pool.amount[row], 8}, 4}},
            {CHSINK_DOUBLE, .as.float64 = pool.score[row]},
            {pool.has_ref[row / 8] >> (row % 8) & 1 ? CHSINK_INT : CHSINK_NULL,
             .as.int64 = pool.ref[row]},
            {CHSINK_BOOL, .as.boolean = pool.flag[row / 8] >> (row % 8) & 1},
            {CHSINK_LIST, .as.items = {.values = tags, .count = tag_count}}};
        check_status(chsink_write_row(stream, values, CHSINK_INSERT, &error));
    }
}

static void release_schema_noop(struct ArrowSchema *schema) { (void)schema; }
static void release_array_noop(struct ArrowArray *array) { (void)array; }

static void write_arrow(chsink_stream *stream, int32_t first_row) {
    /* The fields, followed by the child array of `tags`. */
    static struct {
        const char *format;
        const void *buffers[3];
    } columns[FIELD_COUNT + 1] = {{"L", {NULL, pool.id}},
                                  {"tsm:UTC", {NULL, pool.ts_millis}},
                                  {"I", {NULL, pool.user_id}},
                                  {"u", {NULL, pool.country.offsets, pool.country.data}},
                                  {"u", {NULL, pool.event_type.offsets, pool.event_type.data}},
                                  {"u", {NULL, pool.url.offsets, pool.url.data}},
                                  {"w:16", {NULL, pool.session}},
                                  {"d:18,4", {NULL, pool.amount}},
                                  {"g", {NULL, pool.score}},
                                  {"i", {pool.has_ref, pool.ref}},
                                  {"b", {NULL, pool.flag}},
                                  {"+l", {NULL, pool.tag_offsets}},
                                  {"u", {NULL, pool.tags.offsets, pool.tags.data}}};
    struct ArrowSchema schemas[FIELD_COUNT + 1], *schema_pointers[FIELD_COUNT + 1];
    struct ArrowArray arrays[FIELD_COUNT + 1], *array_pointers[FIELD_COUNT + 1];
    for (int i = 0; i <= FIELD_COUNT; i++) {
        bool is_list = i == FIELD_COUNT - 1, is_nullable = columns[i].buffers[0] != NULL;
        schemas[i] = (struct ArrowSchema){.format = columns[i].format,
                                          .name = i < FIELD_COUNT ? field_names[i] : "item",
                                          .flags = is_nullable ? ARROW_FLAG_NULLABLE : 0,
                                          .n_children = is_list,
                                          .children = &schema_pointers[FIELD_COUNT],
                                          .release = release_schema_noop};
        arrays[i] =
            (struct ArrowArray){.length = i < FIELD_COUNT ? EVENT_ROW_COUNT : pool.tags.count,
                                .null_count = is_nullable ? -1 : 0,
                                .n_buffers = columns[i].buffers[2] != NULL ? 3 : 2,
                                .buffers = columns[i].buffers,
                                .n_children = is_list,
                                .children = &array_pointers[FIELD_COUNT],
                                .release = release_array_noop};
        schema_pointers[i] = &schemas[i];
        array_pointers[i] = &arrays[i];
    }
    /* Arrow metadata: the pair count, then the length-prefixed key and value. */
    schemas[SESSION_FIELD_INDEX].metadata =
        "\1\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow.uuid";
    const void *null_validity_buffer = NULL;
    struct ArrowSchema schema = {.format = "+s",
                                 .n_children = FIELD_COUNT,
                                 .children = schema_pointers,
                                 .release = release_schema_noop};
    struct ArrowArray batch = {.offset = first_row,
                               .length = CHUNK_ROW_COUNT,
                               .n_buffers = 1,
                               .buffers = &null_validity_buffer,
                               .n_children = FIELD_COUNT,
                               .children = array_pointers,
                               .release = release_array_noop};
    check_status(chsink_write_arrow(stream, &schema, &batch, NULL, &error));
}

static void write_raw(chsink_stream *stream, int32_t first_row) {
    check_status(chsink_write_raw(stream, csv, &line_offsets[first_row], CHUNK_ROW_COUNT, &error));
}

static bool read_csv_lines(const char *path) {
    FILE *file = fopen(path, "r");
    if (file == NULL) return false;
    int32_t row = 0;
    for (; row < EVENT_ROW_COUNT && fgets(csv + line_offsets[row], 256, file) != NULL; row++)
        line_offsets[row + 1] = line_offsets[row] + (int32_t)strlen(csv + line_offsets[row]);
    return fclose(file) == 0 && row == EVENT_ROW_COUNT;
}

static int64_t get_clock_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Reads VmHWM, because getrusage's ru_maxrss is inherited from the parent process. */
static long get_peak_resident_kib(void) {
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    if (status == NULL) exit(EXIT_FAILURE);
    while (fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "VmHWM:", 6) == 0) kib = strtol(line + 6, NULL, 10);
    (void)fclose(status);
    return kib;
}

static chsink *open_sink(char **options) {
    chsink_config *config = chsink_config_new();
    if (config == NULL) exit(EXIT_FAILURE);
    for (; *options != NULL; options++) {
        const char *key = strtok(*options, "=");
        check_status(chsink_config_set(config, key, strtok(NULL, ""), &error));
    }
    chsink *sink = NULL;
    check_status(chsink_open(config, NULL, &sink, &error));
    chsink_config_free(config);
    return sink;
}

int main(int argc, char **argv) {
    if (argc < 4 || !read_csv_lines(argv[3])) {
        (void)fputs("usage: c_api_benchmark rows|arrow|raw MILLISECONDS CSV_FILE KEY=VALUE...\n",
                    stderr);
        return EXIT_FAILURE;
    }
    void (*write_chunk)(chsink_stream *, int32_t) = strcmp(argv[1], "rows") == 0    ? write_rows
                                                    : strcmp(argv[1], "arrow") == 0 ? write_arrow
                                                                                    : write_raw;
    generate_events(&pool);
    long initial_resident_kib = get_peak_resident_kib();

    chsink *sink = open_sink(argv + 4);
    chsink_stream *stream = NULL;
    chsink_stream_options options = {.format = write_chunk == write_raw ? "CSV" : NULL};
    check_status(chsink_stream_open(sink, &options, &stream, &error));
    if (write_chunk == write_rows)
        check_status(chsink_stream_set_fields(stream, field_names, FIELD_COUNT, &error));

    int64_t row_count = 0, start_ns = get_clock_ns(CLOCK_MONOTONIC);
    int64_t start_cpu_ns = get_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    int64_t end_ns = start_ns + strtoll(argv[2], NULL, 10) * 1000000;
    for (; get_clock_ns(CLOCK_MONOTONIC) < end_ns; row_count += CHUNK_ROW_COUNT)
        write_chunk(stream, (int32_t)(row_count % EVENT_ROW_COUNT));
    check_status(chsink_flush(sink, &error));
    printf("%" PRId64 " %" PRId64 " %" PRId64 " %ld\n", row_count,
           get_clock_ns(CLOCK_MONOTONIC) - start_ns,
           get_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns,
           get_peak_resident_kib() - initial_resident_kib);
    chsink_close(sink);
    return EXIT_SUCCESS;
}
