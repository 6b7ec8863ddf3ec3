#include <stdlib.h>

#include "write/writer/stream.h"

chsink_status chs_writer_new(chs_runtime *runtime, chs_bad_row_policy *policy,
                             chs_publisher *publisher, chs_committer *committer,
                             chs_writer **writer, chsink_error *error) {
    chs_writer *created = *writer = malloc(sizeof *created);
    if (created == NULL) return chs_fail_no_memory(error);
    *created = (chs_writer){.runtime = runtime,
                            .policy = policy,
                            .publisher = publisher,
                            .committer = committer,
                            .pool = chs_pool_new(runtime, chs_publisher_get_queue(publisher)),
                            .seal_due_ms = CHS_NEVER};
    if (created->pool == NULL) return chs_fail_no_memory(error);
    return chs_config_is_staged(runtime->config) ? chs_stager_new(runtime, &created->stager, error)
                                                 : CHSINK_OK;
}

void chs_writer_free(chs_writer *writer) {
    if (writer == NULL) return;
    chs_pool_free(writer->pool); /* first, because its threads use the stager */
    chs_job_queue_free(&writer->deferred_jobs, &writer->runtime->report);
    while (writer->streams != NULL) chs_writer_remove_stream(writer, writer->streams);
    chs_stager_free(writer->stager);
    free(writer);
}

void chs_writer_set_layout_callback(chs_writer *writer, chsink_layout_callback callback) {
    writer->layout_callback = callback;
}

chsink_status chs_writer_prepare(chs_writer *writer, chsink_bytes *committable,
                                 chsink_error *error) {
    CHS_TRY(chs_writer_flush(writer, error));
    return writer->stager != NULL
               ? chs_stager_prepare_committable(writer->stager, committable, error)
               : CHSINK_OK;
}

uint64_t chs_writer_get_staged_batch_count(const chs_writer *writer) {
    return writer->stager != NULL ? chs_stager_get_batch_count(writer->stager) : 0;
}

int64_t chs_writer_get_oldest_sealed_ms(const chs_writer *writer) {
    return chs_pool_get_oldest_sealed_ms(writer->pool);
}
