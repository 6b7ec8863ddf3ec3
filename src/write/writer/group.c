#include "write/writer/group.h"

#include <math.h>

#include "write/writer/submit.h"

enum {
    DEFAULT_MAX_GROUP_BYTES = 64 << 20,
    MAX_SHARED_BATCH_BYTES = 4 << 20,
    /* The share of the budget for open groups and the workspace of one. Commits need the rest. */
    GROUP_MEMORY_PERCENT = 94,
    STAGED_GROUP_MEMORY_PERCENT = 55,
    RAW_GROUP_MEMORY_PERCENT = 40,
    /* While it is sent, a raw batch is held as text, as columns, and compressed. */
    RAW_COPY_COUNT = 3
};

static size_t get_max_group_memory(const chsink_stream *stream) {
    size_t percent = stream->kind == CHS_STREAM_RAW                  ? RAW_GROUP_MEMORY_PERCENT
                     : chs_config_is_staged(stream->runtime->config) ? STAGED_GROUP_MEMORY_PERCENT
                                                                     : GROUP_MEMORY_PERCENT;
    return stream->runtime->budget.limit_bytes / 100 * percent;
}

size_t chs_get_default_raw_batch_bytes(const chs_runtime *runtime) {
    size_t max_bytes = (size_t)runtime->config->max_batch_bytes / RAW_COPY_COUNT * 2;
    size_t quarter_budget_bytes = runtime->budget.limit_bytes / 4;
    return max_bytes < quarter_budget_bytes ? max_bytes : quarter_budget_bytes;
}

/* Leaves memory for each worker's copies. The committer has as many workers as the writer. */
static size_t get_default_raw_group_bytes(const chs_runtime *runtime) {
    size_t worker_count =
        (size_t)runtime->config->max_in_flight * (chs_config_is_staged(runtime->config) ? 2 : 1);
    size_t max_bytes = runtime->budget.limit_bytes / (worker_count * RAW_COPY_COUNT + 2);
    size_t min_bytes = chs_get_default_raw_batch_bytes(runtime);
    if (max_bytes < min_bytes) return min_bytes;
    return max_bytes < DEFAULT_MAX_GROUP_BYTES ? max_bytes : DEFAULT_MAX_GROUP_BYTES;
}

size_t chs_stream_get_max_group_bytes(const chsink_stream *stream) {
    const chsink_config *config = stream->runtime->config;
    size_t max_bytes = (size_t)config->max_batch_bytes;
    if (!config->is_max_batch_bytes_explicit && stream->grouping.prefers_large_batches &&
        !stream->table->has_split_batches && max_bytes < DEFAULT_MAX_GROUP_BYTES)
        max_bytes = stream->kind == CHS_STREAM_RAW ? get_default_raw_group_bytes(stream->runtime)
                                                   : DEFAULT_MAX_GROUP_BYTES;
    size_t request_limit = chs_client_get_max_batch_bytes(stream->runtime->client);
    return max_bytes < request_limit ? max_bytes : request_limit;
}

static chsink_status fill_job(chsink_stream *stream, chs_group *group, chs_job *job,
                              chsink_error *error) {
    CHS_TRY(chs_group_move_rows_to_job(group, job, error));
    chs_assembly *assembly = &job->assembly;
    if (stream->kind == CHS_STREAM_RAW) {
        CHS_TRY(chs_batch_copy_layout(&job->batch, &stream->raw.batch_layout, error));
    } else {
        assembly->codec = (chs_codec)stream->runtime->config->codec;
        chs_grouping_plan_order(stream, job->batch.row_count, true, assembly);
    }
    if (chs_assembly_is_pending(assembly))
        assembly->workspace_bytes = chs_estimate_workspace(
            job->batch.block, &assembly->earlier_rows, assembly->sorting_key != NULL);
    if (stream->shard_router.routes != NULL)
        chs_shard_router_bind_job(&stream->shard_router, job, group->key.shard_index);
    return chs_token_generate(&job->batch.token, error);
}

/* Updates only the totals, so that the groups keep their indexes. */
static void update_totals(chsink_stream *stream) {
    chs_grouping *grouping = &stream->grouping;
    size_t row_count = 0;
    size_t memory_bytes = 0;
    for (size_t i = 0; i < chs_vector_get_count(&grouping->groups); i++) {
        row_count += grouping->groups.items[i].row_count;
        memory_bytes += grouping->groups.items[i].memory_bytes;
    }
    /* Unsigned arithmetic handles negative differences. */
    stream->writer->open_row_count += row_count - grouping->row_count;
    stream->writer->group_memory_bytes += memory_bytes - grouping->memory_bytes;
    grouping->row_count = row_count;
    chs_update_memory_gauge(&stream->runtime->report, &grouping->memory_bytes, memory_bytes);
}

static chsink_status seal_group(chsink_stream *stream, chs_group *group, chs_seal_reason reason,
                                chsink_error *error) {
    chs_job *job = chs_stream_new_job(stream, reason);
    if (job == NULL) return chs_fail_no_memory(error);
    int64_t first_row_ms = group->first_row_ms;
    chsink_status status = fill_job(stream, group, job, error);
    update_totals(stream);
    if (status == CHSINK_OK) return chs_stream_submit_job(stream, job, reason, first_row_ms, error);
    chs_job_free(job, &stream->runtime->report);
    return status;
}

/* Lets the columns grow by huge pages where they will probably fill them before a limit applies. */
static void reserve_huge_pages(const chsink_stream *stream, chs_group *group,
                               size_t step_row_count) {
    const chs_runtime *runtime = stream->runtime;
    if (group->block == NULL || group->should_compress) return;
    double row_count = (double)group->row_count;
    double row_size = (double)group->size / row_count;
    /* The writer's groups grow at the same rate, and leave a third of their memory as workspace. */
    double open_row_count = fmax(row_count, (double)stream->writer->open_row_count);
    double memory_factor = (double)get_max_group_memory(stream) * 2 / 3 / row_size / open_row_count;
    double max_row_count = fmin((double)runtime->config->max_batch_rows,
                                (double)chs_stream_get_max_group_bytes(stream) / row_size);
    chs_growth_estimate estimate = {(double)step_row_count / row_count,
                                    fmin(memory_factor, max_row_count / row_count),
                                    chs_runtime_get_available_memory(runtime) / 2};
    for (size_t i = 0; i < chs_block_get_column_count(group->block); i++)
        chs_column_reserve_huge_pages(&chs_block_get_columns(group->block)[i], &estimate);
}

chsink_status chs_group_append_rows(chsink_stream *stream, chs_group *group, chs_chunk_rows rows,
                                    chsink_error *error) {
    size_t max_rows = (size_t)stream->runtime->config->max_batch_rows;
    size_t max_bytes = chs_stream_get_max_group_bytes(stream);
    while (rows.row_count > 0) {
        /* Compressing takes time on the calling thread, so it needs a high compression ratio. */
        if (group->row_count == 0)
            group->should_compress = rows.block != NULL && stream->grouping.is_limited_by_memory &&
                                     stream->grouping.is_compressible;
        chs_chunk_rows step = rows;
        if (step.row_count > max_rows - group->row_count)
            step.row_count = max_rows - group->row_count;
        reserve_huge_pages(stream, group, step.row_count);
        bool is_appended = false;
        CHS_TRY(chs_group_try_append_rows(group, step, max_bytes, &is_appended, error));
        if (is_appended) {
            rows.row_indexes += step.row_count;
            rows.row_count -= step.row_count;
        }
        if (!is_appended || group->row_count == max_rows)
            CHS_TRY(seal_group(stream, group, is_appended ? CHS_SEAL_ROWS : CHS_SEAL_BYTES, error));
        else
            CHS_TRY(chs_group_compress_block(group, max_bytes, error));
    }
    return CHSINK_OK;
}

void chs_stream_measure_groups(chsink_stream *stream) {
    chs_grouping *grouping = &stream->grouping;
    size_t count = 0;
    for (size_t i = 0; i < chs_vector_get_count(&grouping->groups); i++)
        if (grouping->groups.items[i].row_count > 0)
            grouping->groups.items[count++] = grouping->groups.items[i];
    chs_vector_truncate(&grouping->groups, count);
    if (count == 0) chs_vector_free(&grouping->groups);
    update_totals(stream);
}

void chs_stream_free_groups(chsink_stream *stream) {
    for (size_t i = 0; i < chs_vector_get_count(&stream->grouping.groups); i++)
        chs_group_clear(&stream->grouping.groups.items[i]);
    chs_stream_measure_groups(stream);
}

int64_t chs_stream_get_oldest_group_ms(const chsink_stream *stream) {
    int64_t oldest_ms = CHS_NEVER;
    for (size_t i = 0; i < chs_vector_get_count(&stream->grouping.groups); i++)
        if (stream->grouping.groups.items[i].first_row_ms < oldest_ms)
            oldest_ms = stream->grouping.groups.items[i].first_row_ms;
    return oldest_ms;
}

static bool can_share_batch(const chs_group *group, const chs_group *other, size_t max_rows) {
    return other != group && other->row_count > 0 &&
           other->key.shard_index == group->key.shard_index &&
           group->earlier_rows.row_count + other->earlier_rows.row_count == 0 &&
           group->size + other->size <= MAX_SHARED_BATCH_BYTES &&
           group->row_count + other->row_count <= max_rows &&
           (group->block == NULL || chs_block_has_same_columns(group->block, other->block));
}

/* Saves requests: moves small groups that began by `latest_ms` into `group`. */
static chsink_status absorb_small_groups(chsink_stream *stream, chs_group *group, int64_t latest_ms,
                                         chsink_error *error) {
    size_t max_rows = (size_t)stream->runtime->config->max_batch_rows;
    for (size_t i = 0; i < chs_vector_get_count(&stream->grouping.groups); i++) {
        chs_group *other = &stream->grouping.groups.items[i];
        if (other->first_row_ms > latest_ms || !can_share_batch(group, other, max_rows)) continue;
        chs_chunk_rows rows = {other->block, &other->records,  &other->positions,
                               NULL,         other->row_count, other->first_row_ms};
        bool is_appended = false;
        CHS_TRY(chs_group_try_append_rows(group, rows, chs_stream_get_max_group_bytes(stream),
                                          &is_appended, error));
        if (is_appended) chs_group_clear(other);
    }
    return CHSINK_OK;
}

/* Limits on when a group began, for it to be sealed, and for it to join another's batch. */
typedef struct seal_horizon {
    int64_t due_ms;
    int64_t joining_ms;
} seal_horizon;

static chsink_status seal_old_groups(chsink_stream *stream, seal_horizon horizon,
                                     chs_seal_reason reason, chsink_error *error) {
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_vector_get_count(&stream->grouping.groups);
         i++) {
        chs_group *group = &stream->grouping.groups.items[i];
        if (group->row_count == 0 || group->first_row_ms > horizon.due_ms) continue;
        status = absorb_small_groups(stream, group, horizon.joining_ms, error);
        if (status == CHSINK_OK) status = seal_group(stream, group, reason, error);
    }
    chs_stream_measure_groups(stream);
    return status;
}

chsink_status chs_stream_seal_groups(chsink_stream *stream, chs_seal_reason reason,
                                     chsink_error *error) {
    if (stream->grouping.row_count == 0) return CHSINK_OK;
    return seal_old_groups(stream, (seal_horizon){CHS_NEVER, CHS_NEVER}, reason, error);
}

chsink_status chs_stream_seal_due_groups(chsink_stream *stream, int64_t now_ms,
                                         chsink_error *error) {
    int64_t interval_ms = chs_stream_get_flush_interval_ms(stream);
    return seal_old_groups(stream, (seal_horizon){now_ms - interval_ms, now_ms - interval_ms / 2},
                           CHS_SEAL_TIME, error);
}

/* Returns NULL if the stream has no group. */
static chs_group *find_largest_group(const chsink_stream *stream) {
    chs_group *largest = NULL;
    for (size_t i = 0; i < chs_vector_get_count(&stream->grouping.groups); i++)
        if (largest == NULL || stream->grouping.groups.items[i].size > largest->size)
            largest = &stream->grouping.groups.items[i];
    return largest;
}

chsink_status chs_writer_seal_largest_group(chs_writer *writer, size_t min_size,
                                            chs_seal_reason reason, bool *is_sealed,
                                            chsink_error *error) {
    chsink_stream *owner = NULL;
    chs_group *largest = NULL;
    for (chsink_stream *stream = writer->streams; stream != NULL; stream = stream->next) {
        chs_group *group = find_largest_group(stream);
        if (group == NULL || group->size < min_size) continue;
        owner = stream;
        largest = group;
        min_size = group->size;
    }
    *is_sealed = largest != NULL;
    if (largest == NULL) return CHSINK_OK;
    owner->grouping.is_limited_by_memory |= reason == CHS_SEAL_BYTES;
    chsink_status status = seal_group(owner, largest, reason, error);
    chs_stream_measure_groups(owner);
    return status;
}

chsink_status chs_stream_limit_group_memory(chsink_stream *stream, chsink_error *error) {
    size_t max_bytes = get_max_group_memory(stream);
    for (bool is_sealed = true; is_sealed;) {
        const chs_group *largest = find_largest_group(stream);
        size_t workspace_bytes =
            largest != NULL
                ? chs_group_estimate_workspace(largest, stream->grouping.sorting_key != NULL)
                : 0;
        if (stream->writer->group_memory_bytes + workspace_bytes <= max_bytes) break;
        CHS_TRY(
            chs_writer_seal_largest_group(stream->writer, 0, CHS_SEAL_BYTES, &is_sealed, error));
    }
    return CHSINK_OK;
}
