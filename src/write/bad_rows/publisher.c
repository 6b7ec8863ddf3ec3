#include "write/bad_rows/publisher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/vector.h"
#include "metadata/table_schema.h"
#include "write/dead_letter/replay_metadata.h"
#include "write/dead_letter/serialization.h"
#include "write/insert/retry_loop.h"

struct chs_publisher {
    chs_runtime *runtime;
    chs_dead_letter_queue *queue;
    chs_table *table;        /* set once it is known to exist */
    chs_buffer create_query; /* which `table` borrows */
    chs_sender sender;
};

chs_publisher *chs_publisher_new(chs_runtime *runtime) {
    chs_publisher *publisher = malloc(sizeof *publisher);
    if (publisher == NULL) return NULL;
    *publisher =
        (chs_publisher){.runtime = runtime,
                        .queue = chs_dead_letter_queue_new(),
                        .sender = {.session = runtime->session, .role = CHS_SENDS_DEAD_LETTERS}};
    if (publisher->queue != NULL) return publisher;
    free(publisher);
    return NULL;
}

void chs_publisher_free(chs_publisher *publisher) {
    if (publisher == NULL) return;
    chs_dead_letter_queue_free(publisher->queue);
    chs_buffer_free(&publisher->create_query);
    free(publisher);
}

chs_dead_letter_queue *chs_publisher_get_queue(const chs_publisher *publisher) {
    return publisher->queue;
}

int64_t chs_publisher_get_due_ms(const chs_publisher *publisher) {
    return chs_dead_letter_queue_get_due_ms(publisher->queue,
                                            publisher->runtime->config->flush_interval_ms);
}

chsink_status chs_check_dead_letter_options(const chs_runtime *runtime, chsink_error *error) {
    const chsink_config *config = runtime->config;
    if (chs_string_list_get_count(&config->dead_letter_table) > 0 ||
        config->dead_letter_path != NULL || runtime->host.dead_letters != NULL)
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "sink.on-error=dead-letter needs a destination. Set "
                    "sink.dead-letter.table or sink.dead-letter.path, or give a callback.");
}

chsink_status chs_find_dead_letter_table(chs_runtime *runtime, chs_table **table,
                                         chsink_error *error) {
    const chs_string_list *name = &runtime->config->dead_letter_table;
    size_t part_count = chs_string_list_get_count(name);
    *table = NULL;
    if (part_count == 0) return CHSINK_OK;
    return chs_catalog_get_table(runtime->catalog,
                                 part_count == 2 ? chs_string_list_get(name, 0)
                                                 : runtime->config->database,
                                 chs_string_list_get(name, part_count - 1), table, error);
}

/* Reading the schema runs the table's `create_query` if the table is missing. */
static chsink_status open_table(chs_session *session, void *context, chsink_error *error) {
    chs_table *table = context;
    chsink_status status = chs_table_refresh_schema(table, session, error);
    if (status == CHSINK_ERR_SERVER)
        chs_error_prepend(error, "The dead-letter table cannot be read or created with: %s. ",
                          table->create_query);
    return status;
}

chsink_status chs_publisher_start(chs_publisher *publisher, chsink_error *error) {
    chs_runtime *runtime = publisher->runtime;
    if (runtime->config->on_error != CHS_ON_ERROR_DEAD_LETTER || publisher->table != NULL)
        return CHSINK_OK;
    CHS_TRY(chs_check_dead_letter_options(runtime, error));
    chs_table *table = NULL;
    CHS_TRY(chs_find_dead_letter_table(runtime, &table, error));
    if (table == NULL) return CHSINK_OK;
    chs_buffer_clear(&publisher->create_query);
    chs_dead_letter_write_ddl(&publisher->create_query, table->database, table->name);
    table->create_query = chs_buffer_get_string(&publisher->create_query);
    CHS_TRY(chs_buffer_get_status(&publisher->create_query, error));
    CHS_TRY(chs_runtime_retry(runtime, "Opening the dead-letter table", open_table, table, error));
    publisher->table = table;
    return CHSINK_OK;
}

/* Inserts the dead letters from `first` up to `end`, in halves if a proxy rejects the size. */
static chsink_status store_in_table(chs_publisher *publisher, const chs_dead_letter_node *first,
                                    const chs_dead_letter_node *end, chsink_error *error) {
    chs_batch batch = {.format = chs_copy_to_string(chs_string_to_bytes("TabSeparated"))};
    chs_schema *schema = chs_table_acquire_schema(publisher->table);
    bool has_metadata_column = chs_schema_find_column(schema, CHS_REPLAY_METADATA_COLUMN) != NULL;
    chs_schema_release(schema);
    chs_dead_letter_list_required_columns(&batch.column_names);
    if (has_metadata_column) chs_string_list_add(&batch.column_names, CHS_REPLAY_METADATA_COLUMN);
    const chs_dead_letter_node *middle = first;
    for (const chs_dead_letter_node *node = first; node != end; node = node->next) {
        chs_dead_letter_write_row(&batch.body, &node->dead_letter, has_metadata_column);
        if (++batch.row_count % 2 == 0) middle = middle->next;
    }
    batch.size = batch.body.size;
    chsink_status status = batch.format == NULL || batch.body.has_failed
                               ? chs_fail_no_memory(error)
                               : chs_string_list_get_status(&batch.column_names, error);
    if (status == CHSINK_OK) status = chs_token_generate(&batch.token, error);
    chs_rejection rejection = {0};
    if (status == CHSINK_OK)
        status = chs_insert_with_retries(&publisher->sender, publisher->table, &batch,
                                         CHS_MODE_STORE, &(chs_retry_state){0}, &rejection, error);
    chs_batch_free(&batch);
    chs_sender_trim(&publisher->sender);
    if (rejection.kind != CHS_REJECTION_TOO_LARGE || middle == first) return status;
    CHS_TRY(store_in_table(publisher, first, middle, error));
    return store_in_table(publisher, middle, end, error);
}

static chsink_status store_in_file(const chs_runtime *runtime, const chs_dead_letter_node *first,
                                   chsink_error *error) {
    chs_token name;
    CHS_TRY(chs_token_generate(&name, error));
    chs_buffer lines = {0};
    for (const chs_dead_letter_node *node = first; node != NULL; node = node->next)
        chs_dead_letter_write_line(&lines, &node->dead_letter);
    chs_buffer path_buffer = {0};
    const char *path =
        chs_format_path(&path_buffer, runtime->config->dead_letter_path, "%" PRId64 "-%s.jsonl",
                        first->dead_letter.time_ms, name.text);
    chsink_bytes content = chs_buffer_get_bytes(&lines);
    chsink_status status = chs_buffer_get_status(&lines, error);
    if (status == CHSINK_OK) status = chs_files_write(runtime->files, path, &content, 1, error);
    chs_buffer_free(&lines);
    chs_buffer_free(&path_buffer);
    return status;
}

static chsink_status pass_to_host(const chsink_host *host, const chs_dead_letter_node *first,
                                  chsink_error *error) {
    CHS_VECTOR(chsink_dead_letter) dead_letters = {0};
    for (const chs_dead_letter_node *node = first; node != NULL; node = node->next)
        chs_vector_push(&dead_letters, node->dead_letter);
    chsink_status status = chs_vector_get_status(&dead_letters, error);
    if (status == CHSINK_OK) {
        chs_error_set(error, CHSINK_ERR_IO, "The callback failed.");
        status = host->dead_letters(host->context, dead_letters.items,
                                    chs_vector_get_count(&dead_letters), error);
    }
    chs_vector_free(&dead_letters);
    return status;
}

static chsink_status store_everywhere(chs_publisher *publisher, const chs_dead_letter_node *first,
                                      chsink_error *error) {
    const chs_runtime *runtime = publisher->runtime;
    if (publisher->table != NULL) CHS_TRY(store_in_table(publisher, first, NULL, error));
    if (runtime->config->dead_letter_path != NULL) CHS_TRY(store_in_file(runtime, first, error));
    return runtime->host.dead_letters != NULL ? pass_to_host(&runtime->host, first, error)
                                              : CHSINK_OK;
}

static void log_dropped_rows(chs_runtime *runtime, const chsink_dead_letter *first, size_t count) {
    chsink_bytes message;
    chsink_bytes metadata;
    chs_replay_metadata_detach(first->error_message, &message, &metadata);
    chs_log_warning(&runtime->report, "%s %zu bad row%s. The first, for %s.%s: %.*s",
                    runtime->config->on_error == CHS_ON_ERROR_SKIP ? "Skipped" : "Dead-lettered",
                    count, count == 1 ? "" : "s", first->database, first->table, (int)message.size,
                    (const char *)message.data);
}

chsink_status chs_publisher_flush(chs_publisher *publisher, chsink_error *error) {
    chs_runtime *runtime = publisher->runtime;
    chs_dead_letter_node *first = chs_dead_letter_queue_take_all(publisher->queue);
    if (first == NULL) return CHSINK_OK;
    size_t count = 0;
    for (const chs_dead_letter_node *node = first; node != NULL; node = node->next) count++;
    chsink_status status = runtime->config->on_error == CHS_ON_ERROR_SKIP
                               ? CHSINK_OK
                               : store_everywhere(publisher, first, error);
    if (status == CHSINK_OK) {
        chs_dead_letter_queue_mark_stored(publisher->queue, count);
        chs_add_metric(&runtime->report, CHSINK_DROPPED_RECORDS, count);
        log_dropped_rows(runtime, &first->dead_letter, count);
    } else {
        chs_error_prepend(error, "Dead letters cannot be stored. ");
    }
    chs_dead_letter_list_free(first);
    return status;
}
