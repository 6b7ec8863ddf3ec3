#include "common/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

digest compute_digest(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    digest result;
    (void)snprintf(result.text, sizeof result.text, "%016" PRIx64 "%016" PRIx64, hash.high64,
                   hash.low64);
    return result;
}

static int64_t get_unix_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define WHERE_TABLE(column) " WHERE database = {p0:String} AND " column " = {p1:String}"

/* total_rows includes the rows that a lightweight DELETE hides. */
static bool may_have_rows(const cli_session *session, const char *const *database_and_table) {
    chsink_error error;
    chsink_result *result = NULL;
    bool is_empty =
        chsink_query(session->sink, "SELECT 1 FROM {p0:Identifier}.{p1:Identifier} LIMIT 1",
                     database_and_table, 2, &result, &error) == CHSINK_OK &&
        chsink_result_rows(result) == 0;
    chsink_result_free(result);
    return !is_empty;
}

exit_code query_table_state(const cli_session *session, const char *database, const char *table,
                            table_state *state) {
    static const char *const queries[] = {
        "SELECT if(match(engine, 'MergeTree$|^Memory$'), ifNull(toInt64(total_rows), -1), -1), "
        "toString(uuid) "
        "FROM system.tables" WHERE_TABLE("name"),
        /* A lightweight DELETE leaves total_rows as it is. */
        "SELECT toInt64(max(create_time)) * 1000 + count() FROM system.mutations" WHERE_TABLE(
            "table") " AND (command LIKE '%DELETE %' OR command LIKE '%_row_exists%')"};
    int64_t *outputs[] = {&state->row_count, &state->delete_marker};
    const char *parameters[] = {database, table};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        chsink_error error;
        chsink_result *result = NULL;
        chsink_status status =
            chsink_query(session->sink, queries[i], parameters, 2, &result, &error);
        if (status != CHSINK_OK && status != CHSINK_ERR_SERVER)
            return report_status(status, &error);
        bool is_known = status == CHSINK_OK && chsink_result_rows(result) == 1;
        *outputs[i] = is_known ? strtoll(get_cell(result, 0, 0), NULL, 10) : -1;
        if (i == 0) {
            char *identity =
                format_string("%s\n%s\n%s\n%s", arguments_get_option(session->arguments, "url"),
                              database, table, is_known ? get_cell(result, 0, 1) : "");
            state->identity = compute_digest(identity, strlen(identity));
            free(identity);
        }
        chsink_result_free(result);
    }
    if (state->delete_marker > 0 && state->row_count > 0 && !may_have_rows(session, parameters))
        state->row_count = 0;
    return EXIT_OK;
}

static char *build_path(const table_state *table, const char *name) {
    const char *state_home = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    bool has_state_home = state_home != NULL && *state_home != '\0';
    return format_string("%s%s/chsink/%s-%s.journal",
                         has_state_home ? state_home
                         : home != NULL ? home
                                        : ".",
                         has_state_home ? "" : "/.local/state", table->identity.text,
                         compute_digest(name, strlen(name)).text);
}

static void append_batch(batch_journal *journal, journal_batch batch) {
    /* The capacity is one less than a power of two. */
    if ((journal->batch_count & (journal->batch_count + 1)) == 0)
        journal->batches = check_allocation(
            realloc(journal->batches, (2 * journal->batch_count + 1) * sizeof batch));
    journal->batches[journal->batch_count++] = batch;
}

/* Splits one line at spaces. */
typedef struct line_parser {
    char *remaining_text;
    bool has_failed;
} line_parser;

static const char *parse_word(line_parser *parser) {
    const char *word = strsep(&parser->remaining_text, " ");
    parser->has_failed |= word == NULL || *word == '\0';
    return word != NULL ? word : "";
}

static uint64_t parse_number(line_parser *parser) {
    char *end = NULL;
    uint64_t number = strtoull(parse_word(parser), &end, 10);
    parser->has_failed |= *end != '\0';
    return number;
}

static digest parse_digest(line_parser *parser) {
    digest result;
    parser->has_failed |= snprintf(result.text, sizeof result.text, "%s", parse_word(parser)) !=
                          sizeof result.text - 1;
    return result;
}

static void parse_ids(line_parser *parser, journal_batch *batch) {
    free(batch->ids);
    size_t count =
        parser->remaining_text != NULL ? (strlen(parser->remaining_text) + 1) / sizeof(digest) : 0;
    batch->ids = check_allocation(calloc(count + 1, sizeof(digest)));
    for (batch->id_count = 0; batch->id_count < count; batch->id_count++)
        batch->ids[batch->id_count] = parse_digest(parser);
}

static void parse_batch(batch_journal *journal, line_parser *parser) {
    journal_batch batch = {.sealed_unix_ms = (int64_t)parse_number(parser)};
    batch.token = parse_digest(parser);
    batch.row_count = parse_number(parser);
    batch.size = parse_number(parser);
    batch.offset = parse_number(parser);
    batch.input_size = parse_number(parser);
    batch.prefix_hash = parse_number(parser);
    batch.hash = parse_digest(parser);
    parse_ids(parser, &batch);
    if (parser->has_failed) batch.status = BATCH_DISCARDED;
    append_batch(journal, batch);
}

static void parse_line(batch_journal *journal, char *line) {
    line_parser parser = {line, false};
    const char *keyword = parse_word(&parser);
    if (strcmp(keyword, "sealed") == 0) {
        parse_batch(journal, &parser);
    } else if (strcmp(keyword, "table") == 0) {
        journal->state_unix_ms = (int64_t)parse_number(&parser);
        journal->command_id = parse_digest(&parser);
        journal->min_row_count = journal->max_row_count = (int64_t)parse_number(&parser);
        journal->delete_marker = (int64_t)parse_number(&parser);
        journal->first_batch_since_state = journal->batch_count;
    } else {
        size_t index = parse_number(&parser);
        if (parser.has_failed || index >= journal->batch_count) return;
        journal_batch *batch = &journal->batches[index];
        batch->status = strcmp(keyword, "done") == 0 ? BATCH_DONE : BATCH_DISCARDED;
        if (batch->status == BATCH_DISCARDED) return;
        int64_t row_count = (int64_t)parse_number(&parser);
        batch->stored_row_count = (size_t)row_count;
        parse_ids(&parser, batch);
        journal->max_row_count += row_count;
        /* A batch from an earlier run may already be included in the recorded row count. */
        if (index >= journal->first_batch_since_state && journal->min_row_count >= 0)
            journal->min_row_count += row_count;
    }
}

/* Returns the total size of the complete lines; a crash may have truncated the last one. */
static off_t parse_file(batch_journal *journal, FILE *file) {
    char *line = NULL;
    size_t capacity = 0;
    off_t total_size = 0;
    for (ssize_t size = 0;
         (size = getline(&line, &capacity, file)) > 0 && line[size - 1] == '\n';) {
        line[size - 1] = '\0';
        parse_line(journal, line);
        total_size += size;
    }
    free(line);
    for (size_t i = 0; i < journal->batch_count; i++)
        if (journal->batches[i].status == BATCH_IN_DOUBT)
            journal->max_row_count += (int64_t)journal->batches[i].row_count;
    return total_size;
}

void journal_read(batch_journal *journal, const table_state *table, const char *name) {
    *journal = (batch_journal){.path = build_path(table, name), .min_row_count = -1};
    FILE *file = fopen(journal->path, "re");
    if (file == NULL) return;
    (void)parse_file(journal, file);
    (void)fclose(file);
}

static void report_write_failure(batch_journal *journal) {
    static bool has_warned;
    if (!has_warned)
        log_message(
            "warning: %s: %s. A rerun will duplicate rows; set XDG_STATE_HOME to a writable "
            "directory.",
            journal->path, strerror(errno));
    has_warned = true;
    if (journal->file != NULL) (void)fclose(journal->file);
    journal->file = NULL;
}

static void create_parent_directories(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
    }
}

bool journal_open(batch_journal *journal, const table_state *table, const char *name) {
    *journal = (batch_journal){.path = build_path(table, name), .min_row_count = -1};
    create_parent_directories(journal->path);
    journal->file = fopen(journal->path, "a+e");
    if (journal->file == NULL) {
        report_write_failure(journal);
        return true;
    }
    if (flock(fileno(journal->file), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    rewind(journal->file);
    if (ftruncate(fileno(journal->file), parse_file(journal, journal->file)) != 0)
        report_write_failure(journal);
    return true;
}

void journal_close(batch_journal *journal) {
    if (journal->file != NULL) (void)fclose(journal->file);
    for (size_t i = 0; i < journal->batch_count; i++) free(journal->batches[i].ids);
    free(journal->batches);
    free(journal->path);
    *journal = (batch_journal){0};
}

void journal_remove(const table_state *table, const char *name) {
    char *path = build_path(table, name);
    (void)unlink(path);
    free(path);
}

/* Appends `text` and `ids` as one line, and frees `text`. */
static void write_line(batch_journal *journal, char *text, const digest *ids, size_t id_count) {
    if (journal->file != NULL) {
        (void)fputs(text, journal->file);
        for (size_t i = 0; i < id_count; i++) (void)fprintf(journal->file, " %s", ids[i].text);
        if (fputc('\n', journal->file) == EOF || fflush(journal->file) != 0)
            report_write_failure(journal);
    }
    free(text);
}

bool journal_matches_table(const batch_journal *journal, const table_state *table) {
    return journal->min_row_count >= 0 && table->row_count >= journal->min_row_count &&
           table->row_count <= journal->max_row_count && table->delete_marker >= 0 &&
           table->delete_marker == journal->delete_marker;
}

void journal_discard_removed_batches(batch_journal *journal, const table_state *table,
                                     bool discards_all) {
    if (table->row_count != 0 && !discards_all) return;
    /* An in-doubt insert may still be running. TRUNCATE clears its token, but DELETE does not. */
    bool keeps_tokens = !discards_all && table->delete_marker >= 0 &&
                        table->delete_marker == journal->delete_marker;
    size_t kept_count = 0;
    for (size_t i = 0; i < journal->batch_count; i++)
        kept_count += keeps_tokens && journal->batches[i].status == BATCH_IN_DOUBT;
    if (kept_count == 0 && journal->file != NULL && ftruncate(fileno(journal->file), 0) == 0) {
        while (journal->batch_count > 0) free(journal->batches[--journal->batch_count].ids);
        return;
    }
    for (size_t i = 0; i < journal->batch_count; i++)
        if (journal->batches[i].status == BATCH_DONE || !keeps_tokens)
            journal_mark_discarded(journal, i);
}

void journal_add_table_state(batch_journal *journal, const table_state *table, digest command_id) {
    write_line(journal,
               format_string("table %" PRId64 " %s %" PRId64 " %" PRId64, get_unix_ms(),
                             command_id.text, table->row_count, table->delete_marker),
               NULL, 0);
}

size_t journal_add_batch(batch_journal *journal, journal_batch batch) {
    batch.sealed_unix_ms = get_unix_ms();
    append_batch(journal, batch);
    write_line(journal,
               format_string("sealed %" PRId64 " %s %zu %zu %" PRIu64 " %zu %" PRIu64 " %s",
                             batch.sealed_unix_ms, batch.token.text, batch.row_count, batch.size,
                             batch.offset, batch.input_size, batch.prefix_hash, batch.hash.text),
               batch.ids, batch.id_count);
    return journal->batch_count - 1;
}

void journal_mark_done(batch_journal *journal, size_t index, size_t stored_row_count,
                       const digest *ids, size_t id_count) {
    journal->batches[index].status = BATCH_DONE;
    write_line(journal, format_string("done %zu %zu", index, stored_row_count), ids, id_count);
}

void journal_mark_discarded(batch_journal *journal, size_t index) {
    journal->batches[index].status = BATCH_DISCARDED;
    write_line(journal, format_string("void %zu", index), NULL, 0);
}

chsink_status begin_resend(const cli_session *session, const journal_batch *batch,
                           chsink_error *error) {
    return chsink_stream_begin_resend(session->stream, batch->token.text, batch->row_count,
                                      batch->size, batch->sealed_unix_ms, error);
}
