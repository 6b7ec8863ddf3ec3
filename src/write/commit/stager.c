#include "write/commit/stager.h"

#include <pthread.h>
#include <stdlib.h>

#include "format/compression.h"
#include "write/commit/batch_file.h"

struct chs_stager {
    chs_stager *next; /* guarded by `lock` */
    chs_runtime *runtime;
    /* Staged since the last committable. Other threads read its constant directory and attempt. */
    chs_committable unprepared;
    chs_buffer serialized_committable;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static chs_stager *stagers; /* of the whole process; guarded by `lock` */

chsink_status chs_stager_new(chs_runtime *runtime, chs_stager **stager, chsink_error *error) {
    chs_committable unprepared = {.directory = runtime->config->staging_dir};
    CHS_TRY(chs_token_generate(&unprepared.attempt, error));
    *stager = malloc(sizeof **stager);
    if (*stager == NULL) return chs_fail_no_memory(error);
    pthread_mutex_lock(&lock);
    **stager = (chs_stager){.next = stagers, .runtime = runtime, .unprepared = unprepared};
    stagers = *stager;
    pthread_mutex_unlock(&lock);
    return CHSINK_OK;
}

/* A file that cannot be removed remains as a harmless orphan, for chsink_sweep. */
static void remove_unprepared_batches(const chs_stager *stager) {
    const chs_committable *batches = &stager->unprepared;
    chs_buffer path = {0};
    chsink_error error;
    chsink_status status = CHSINK_OK;
    for (uint64_t number = batches->first_number;
         status == CHSINK_OK && number < batches->end_number; number++)
        status = chs_files_remove(stager->runtime->files,
                                  chs_format_batch_path(batches, number, &path), &error);
    chs_buffer_free(&path);
}

void chs_stager_free(chs_stager *stager) {
    if (stager == NULL) return;
    pthread_mutex_lock(&lock);
    chs_stager **link = &stagers;
    while (*link != stager) link = &(*link)->next;
    *link = stager->next;
    pthread_mutex_unlock(&lock);
    remove_unprepared_batches(stager);
    chs_buffer_free(&stager->serialized_committable);
    free(stager);
}

const chs_token *chs_stager_get_attempt(const chs_stager *stager) {
    return &stager->unprepared.attempt;
}

uint64_t chs_stager_get_batch_count(const chs_stager *stager) {
    return stager->unprepared.end_number;
}

static chsink_status compress_batch(chs_codec codec, chs_job *job, chsink_error *error) {
    if (codec == job->batch.codec) return CHSINK_OK;
    chs_bytes_vector parts = {0};
    chsink_status status = chs_batch_append_body_parts(&job->batch, &parts.buffer, error);
    if (status == CHSINK_OK)
        status = chs_compress(codec, parts.items, chs_vector_get_count(&parts),
                              &job->compressed_body, error);
    chs_vector_free(&parts);
    return status;
}

static chsink_status write_batch_file(const chs_stager *stager, chs_job *job, chsink_error *error) {
    if (job->destination != NULL)
        chs_string_list_add_all(&job->batch.shard_identity, &job->destination->identity);
    CHS_TRY(chs_string_list_get_status(&job->batch.shard_identity, error));
    chs_buffer path = {0};
    chsink_status status = chs_batch_file_write(
        stager->runtime->files,
        chs_format_batch_path(&stager->unprepared, job->batch_number, &path), job->table->database,
        job->table->name, &job->batch, (chs_codec)stager->runtime->config->codec,
        chs_buffer_get_bytes(job->batch.codec != CHS_CODEC_NONE ? &job->batch.body
                                                                : &job->compressed_body),
        error);
    chs_buffer_free(&path);
    return status;
}

/* Worker threads write local files. Only the calling thread may use the host's file system. */
static bool is_written_by_worker(const chs_stager *stager) {
    return chs_files_is_local_path(stager->runtime->files, stager->unprepared.directory);
}

static chsink_status run_on_worker(const void *context, chs_job *job, chsink_error *error) {
    const chs_stager *stager = context;
    CHS_TRY(compress_batch((chs_codec)stager->runtime->config->codec, job, error));
    return is_written_by_worker(stager) ? write_batch_file(stager, job, error) : CHSINK_OK;
}

void chs_stager_begin_job(chs_stager *stager, chs_job *job) {
    job->batch_number = stager->unprepared.end_number++;
    job->stage = run_on_worker;
    job->stager = stager;
}

chsink_status chs_stager_finish_job(chs_stager *stager, chs_job *job, chsink_error *error) {
    if (!is_written_by_worker(stager)) CHS_TRY(write_batch_file(stager, job, error));
    chs_add_metric(&stager->runtime->report, CHSINK_COMMIT_BACKLOG, 1);
    return CHSINK_OK;
}

chsink_status chs_stager_prepare_committable(chs_stager *stager, chsink_bytes *committable,
                                             chsink_error *error) {
    if (stager->unprepared.first_number == stager->unprepared.end_number) return CHSINK_OK;
    CHS_TRY(chs_committable_write(&stager->unprepared, &stager->serialized_committable, error));
    stager->unprepared.first_number = stager->unprepared.end_number;
    *committable = chs_buffer_get_bytes(&stager->serialized_committable);
    return CHSINK_OK;
}

bool chs_decrement_commit_backlog(const chs_token *attempt, size_t batch_count) {
    pthread_mutex_lock(&lock);
    const chs_stager *stager = stagers;
    while (stager != NULL && strcmp(stager->unprepared.attempt.text, attempt->text) != 0)
        stager = stager->next;
    if (stager != NULL)
        stager->runtime->report.metrics[CHSINK_COMMIT_BACKLOG] -= (int64_t)batch_count;
    pthread_mutex_unlock(&lock);
    return stager != NULL;
}
