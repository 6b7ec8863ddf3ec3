#include "write/writer/grouping.h"

#include <stdlib.h>

#include "metadata/key_loader.h"
#include "metadata/table_schema.h"
#include "write/writer/group.h"

enum {
    /* A chunk stays in the CPU cache until its rows are moved. */
    MAX_CHUNK_BYTES = 1 << 20,
    MAX_CHUNK_ROWS = 32768,
    MIN_CHUNKS_PER_BATCH = 8,
    MIN_CHUNKS_PER_BUDGET = 24, /* a chunk and its copy must fit into the budget's headroom */
    /* Below both, an insert for each partition would cost more than it saves. */
    MIN_CHUNK_BYTES = MAX_CHUNK_BYTES / MIN_CHUNKS_PER_BATCH,
    MIN_CHUNK_ROWS = 1024,
    MIN_BUDGET_BYTES = 6 << 20,

    MAX_PARTITION_GROUP_COUNT = 256,
    EMPTY_COLUMN_BYTES = 512, /* an estimate of a column's memory in a small group */
    GROUP_CACHE_SIZE = 512,

    /* The server sorts fewer rows almost as fast as it checks their order. */
    MIN_SORTED_GROUP_ROWS = 16384,
    MIN_SORTED_BLOCK_ROWS = 100000,
    MIN_SORTED_CHANGELOG_ROWS = 4096,

    MIN_COMPRESSION_RATIO = 2,
    TOO_MANY_PARTS_DURATION_MS = 300000
};

static chs_replacement_rule get_replacement_rule(const chsink_stream *stream,
                                                 const chs_insert_path *path) {
    const chs_changelog *changelog = &stream->typed.changelog;
    /* If the replacing row could be rejected alone, the row that it replaces must be stored. */
    if (stream->typed.accepted_changes == 0 || changelog->engine != CHS_ENGINE_REPLACING ||
        stream->runtime->config->on_error != CHS_ON_ERROR_FAIL ||
        (path->traits & CHS_INSERT_SHARDS) != 0 || !path->has_deterministic_routing ||
        path->part_layout.has_version != (changelog->version_column != NULL))
        return (chs_replacement_rule){0};
    return (chs_replacement_rule){&changelog->key_columns, changelog->version_column};
}

static chsink_status load_key(const chsink_stream *stream, chs_session *session, const char *sql,
                              chs_key_expression **key, chsink_error *error) {
    chs_key_expression_release(*key);
    *key = NULL;
    if (*sql == '\0') return CHSINK_OK;
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chsink_status status =
        chs_load_key_expression(stream->table->catalog, session, schema, sql, key, error);
    chs_schema_release(schema);
    return status;
}

chsink_status chs_grouping_open(chsink_stream *stream, chs_session *session, chsink_error *error) {
    chs_grouping *grouping = &stream->grouping;
    chs_insert_path path;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_table_get_path(stream->table, session, CHS_PATH_CACHED, &path, &settings, error));
    const chs_part_layout *layout = &path.part_layout;
    grouping->part_layout_hash = chs_part_layout_get_hash(layout);
    grouping->prefers_large_batches = layout->is_merge_tree && !layout->has_constraints;
    grouping->is_partitioned = layout->partition_key[0] != '\0';
    grouping->replacement_rule = get_replacement_rule(stream, &path);
    CHS_TRY(load_key(stream, session, layout->partition_key, &grouping->partition_key, error));
    if (stream->kind == CHS_STREAM_RAW) return CHSINK_OK;
    CHS_TRY(load_key(stream, session, layout->sorting_key, &grouping->sorting_key, error));
    if (grouping->sorting_key == NULL || chs_key_is_sortable(grouping->sorting_key))
        return CHSINK_OK;
    chs_key_expression_release(grouping->sorting_key);
    grouping->sorting_key = NULL;
    return CHSINK_OK;
}

void chs_grouping_free(chsink_stream *stream) {
    chs_stream_free_groups(stream);
    chs_key_expression_release(stream->grouping.partition_key);
    chs_key_expression_release(stream->grouping.sorting_key);
}

bool chs_stream_has_too_many_parts(const chsink_stream *stream) {
    int64_t error_ms = stream->table->too_many_parts_ms;
    return error_ms != 0 && chs_get_monotonic_ms() - error_ms < TOO_MANY_PARTS_DURATION_MS;
}

bool chs_stream_is_tracked(const chsink_stream *stream) {
    const chs_batch_tracking *tracking = &stream->tracking;
    return tracking->callback != NULL || tracking->resend.is_active ||
           tracking->replay.current_id != NULL ||
           chs_string_list_get_count(&tracking->replay.open_ids) > 0;
}

static bool has_router(const chsink_stream *stream) { return stream->shard_router.routes != NULL; }

/* Raw records can also be routed when their batch is sealed. */
static bool requires_groups(const chsink_stream *stream) {
    return stream->kind == CHS_STREAM_TYPED && has_router(stream);
}

static bool has_several_destinations(const chsink_stream *stream) {
    if (stream->kind == CHS_STREAM_TYPED) return stream->grouping.is_partitioned;
    /* Grouping raw records saves parts only if it separates shards or partitions. */
    const chs_route *route = stream->shard_router.route;
    return (route != NULL && route->key != NULL) ||
           (stream->grouping.is_partitioned && !chs_table_requires_ordered_inserts(stream->table));
}

/*
 * Grouping copies each row, and large batches leave memory for fewer concurrent inserts. An
 * unpartitioned table therefore gets them only after a "too many parts" error.
 */
static bool is_enabled(const chsink_stream *stream) {
    if (chs_stream_is_tracked(stream)) return false;
    if (requires_groups(stream)) return true;
    return stream->grouping.prefers_large_batches && !stream->table->has_split_batches &&
           stream->runtime->budget.limit_bytes >= MIN_BUDGET_BYTES &&
           (has_several_destinations(stream) || chs_stream_has_too_many_parts(stream));
}

bool chs_grouping_has_full_chunk(const chsink_stream *stream) {
    if (stream->open_bytes < MIN_CHUNK_BYTES || stream->grouping.has_varying_columns) return false;
    size_t max_bytes = chs_stream_get_max_group_bytes(stream);
    return max_bytes >= MAX_CHUNK_BYTES &&
           (stream->open_bytes >= MAX_CHUNK_BYTES || stream->open_row_count >= MAX_CHUNK_ROWS ||
            stream->open_bytes >= max_bytes / MIN_CHUNKS_PER_BATCH ||
            stream->open_bytes >= stream->runtime->budget.limit_bytes / MIN_CHUNKS_PER_BUDGET) &&
           is_enabled(stream);
}

bool chs_grouping_accepts_chunk(const chsink_stream *stream, bool is_full) {
    bool is_large =
        stream->open_row_count >= MIN_CHUNK_ROWS || stream->open_bytes >= MIN_CHUNK_BYTES;
    return (requires_groups(stream) || stream->grouping.row_count > 0 || (is_full && is_large)) &&
           is_enabled(stream);
}

void chs_grouping_plan_order(const chsink_stream *stream, size_t row_count, bool is_grouped,
                             chs_assembly *assembly) {
    const chs_grouping *grouping = &stream->grouping;
    const chs_table *table = stream->table;
    if (grouping->sorting_key == NULL || chs_stream_is_tracked(stream) ||
        table->summary.part_layout_hash != grouping->part_layout_hash)
        return;
    /* The table sorts the same way itself, but a view gets the rows in the order of the insert. */
    if (table->summary.has_views && chs_table_requires_ordered_inserts(table)) return;
    bool can_drop_rows =
        grouping->replacement_rule.key_columns != NULL && !table->summary.has_views;
    if (row_count < (can_drop_rows ? MIN_SORTED_CHANGELOG_ROWS
                     : is_grouped  ? MIN_SORTED_GROUP_ROWS
                                   : MIN_SORTED_BLOCK_ROWS))
        return;
    assembly->sorting_key = grouping->sorting_key;
    assembly->part_layout_hash = grouping->part_layout_hash;
    if (can_drop_rows) assembly->replacement_rule = grouping->replacement_rule;
}

void chs_grouping_on_finish(chs_grouping *grouping, const chs_job *job) {
    const chs_batch *batch = &job->batch;
    chs_memory_budget *budget = &job->stream->runtime->budget;
    size_t body_bytes = batch->codec != CHS_CODEC_NONE ? batch->body.size : batch->size;
    if (job->is_grouped && job->kind == CHS_JOB_STAGE && body_bytes > budget->max_staged_bytes)
        budget->max_staged_bytes = body_bytes;
    if (job->is_grouped && job->is_full && batch->codec != CHS_CODEC_NONE)
        grouping->is_compressible = batch->body.size * MIN_COMPRESSION_RATIO <= batch->size;
}

/* A chunk, and where each of its rows goes. */
typedef struct chunk_split {
    chs_chunk_rows rows; /* all of them */
    uint64_t *partition_ids;
    uint32_t *shard_indexes;
    uint32_t *group_indexes;
    uint32_t *rows_by_group;
} chunk_split;

/* Past the maximum count of groups, further partitions share one group for each shard. */
static chsink_status find_group(chsink_stream *stream, const chunk_split *split, chs_group_key key,
                                uint32_t *group_index, chsink_error *error) {
    chs_grouping *grouping = &stream->grouping;
    size_t count = chs_vector_get_count(&grouping->groups);
    for (*group_index = 0; *group_index < count; ++*group_index)
        if (chs_group_accepts_rows(&grouping->groups.items[*group_index], key, split->rows.block))
            return CHSINK_OK;
    chs_block *block = split->rows.block;
    size_t empty_bytes =
        count * (block != NULL ? chs_block_get_column_count(block) : 1) * EMPTY_COLUMN_BYTES;
    bool is_at_limit =
        count >= MAX_PARTITION_GROUP_COUNT || empty_bytes > stream->runtime->budget.limit_bytes / 8;
    if (is_at_limit && key.partition_id != CHS_ANY_PARTITION)
        return find_group(stream, split, (chs_group_key){CHS_ANY_PARTITION, key.shard_index},
                          group_index, error);
    chs_vector_push(&grouping->groups, (chs_group){.key = key});
    return chs_vector_get_status(&grouping->groups, error);
}

static chsink_status assign_groups(chsink_stream *stream, const chunk_split *split,
                                   chsink_error *error) {
    struct {
        uint64_t partition_id;
        uint32_t shard_index;
        uint32_t group_number; /* 1 + the index, or 0 */
    } cache[GROUP_CACHE_SIZE] = {0};
    for (size_t row = 0; row < split->rows.row_count; row++) {
        chs_group_key key = {split->partition_ids[row], split->shard_indexes[row]};
        uint64_t hash = (key.partition_id + key.shard_index) * UINT64_C(0x9e3779b97f4a7c15);
        __typeof__(*cache) *entry = &cache[(hash >> 32) % GROUP_CACHE_SIZE];
        if (entry->group_number == 0 || entry->partition_id != key.partition_id ||
            entry->shard_index != key.shard_index) {
            uint32_t group_index = 0;
            CHS_TRY(find_group(stream, split, key, &group_index, error));
            *entry = (__typeof__(*cache)){key.partition_id, key.shard_index, group_index + 1};
        }
        split->group_indexes[row] = entry->group_number - 1;
    }
    return CHSINK_OK;
}

static chsink_status append_to_groups(chsink_stream *stream, const chunk_split *split,
                                      chsink_error *error) {
    size_t group_count = chs_vector_get_count(&stream->grouping.groups);
    uint32_t *offsets = calloc(group_count + 1, sizeof *offsets);
    if (offsets == NULL) return chs_fail_no_memory(error);
    for (size_t row = 0; row < split->rows.row_count; row++)
        offsets[split->group_indexes[row] + 1]++;
    for (size_t i = 1; i < group_count; i++) offsets[i] += offsets[i - 1];
    for (uint32_t row = 0; row < split->rows.row_count; row++)
        split->rows_by_group[offsets[split->group_indexes[row]]++] = row;
    chsink_status status = CHSINK_OK;
    chs_chunk_rows rows = split->rows;
    for (size_t i = 0, start = 0; status == CHSINK_OK && i < group_count; start = offsets[i++]) {
        rows.row_indexes = split->rows_by_group + start;
        rows.row_count = offsets[i] - start;
        status = chs_group_append_rows(stream, &stream->grouping.groups.items[i], rows, error);
    }
    free(offsets);
    return status;
}

static chsink_status read_keys(chsink_stream *stream, chs_chunk_rows rows, chs_row_keys keys,
                               chsink_error *error) {
    if (has_router(stream)) CHS_TRY(chs_shard_router_update(stream, error));
    if (rows.block == NULL) return chs_stream_read_raw_keys(stream, rows.records, keys, error);
    chs_row_range range = {rows.block, 0, rows.row_count};
    if (keys.partition_ids != NULL)
        CHS_TRY(chs_key_expression_hash_rows(stream->grouping.partition_key, range,
                                             keys.partition_ids, error));
    return has_router(stream) ? chs_shard_router_assign_rows(stream, range, keys.shard_ids, error)
                              : CHSINK_OK;
}

static chsink_status split_chunk(chsink_stream *stream, chunk_split *split,
                                 bool should_split_partitions, chsink_error *error) {
    size_t row_count = split->rows.row_count;
    split->partition_ids = calloc(row_count + 1, sizeof(uint64_t) + 3 * sizeof(uint32_t));
    if (split->partition_ids == NULL) return chs_fail_no_memory(error);
    split->shard_indexes = (uint32_t *)(split->partition_ids + row_count);
    split->group_indexes = split->shard_indexes + row_count;
    split->rows_by_group = split->group_indexes + row_count;
    chs_row_keys keys = {.shard_ids = split->shard_indexes};
    if (should_split_partitions && stream->grouping.partition_key != NULL)
        keys.partition_ids = split->partition_ids;
    CHS_TRY(read_keys(stream, split->rows, keys, error));
    CHS_TRY(assign_groups(stream, split, error));
    return append_to_groups(stream, split, error);
}

/* A Dynamic column has a limited number of types, which two chunks could exceed together. */
static bool can_combine_rows(chs_block *block) {
    for (size_t i = 0; i < chs_block_get_column_count(block); i++)
        if (strstr(chs_block_get_columns(block)[i].type->name, "Dynamic") != NULL) return false;
    return true;
}

static bool has_other_columns(const chs_grouping *grouping, const chs_block *block) {
    for (size_t i = 0; i < chs_vector_get_count(&grouping->groups); i++)
        if (!chs_block_has_same_columns(grouping->groups.items[i].block, block)) return true;
    return false;
}

static chsink_status move_rows(chsink_stream *stream, chunk_split *split, chsink_error *error) {
    chs_grouping *grouping = &stream->grouping;
    bool is_ordered = chs_table_requires_ordered_inserts(stream->table);
    chs_block *block = split->rows.block;
    bool is_combinable = block == NULL || can_combine_rows(block);
    bool has_new_columns = block != NULL && has_other_columns(grouping, block);
    grouping->has_varying_columns |=
        has_new_columns || !is_combinable || stream->open_row_count > 0;
    /* Where order matters, a shard has one group at a time. */
    if (is_ordered && has_new_columns)
        CHS_TRY(chs_stream_seal_groups(stream, CHS_SEAL_BYTES, error));
    chsink_status status = split_chunk(stream, split, !is_ordered && is_combinable, error);
    free(split->partition_ids);
    chs_stream_measure_groups(stream);
    CHS_TRY(status);
    return is_combinable ? chs_stream_limit_group_memory(stream, error)
                         : chs_stream_seal_groups(stream, CHS_SEAL_BYTES, error);
}

static chsink_status add_typed_chunk(chsink_stream *stream, chsink_error *error) {
    chs_block *block = NULL;
    CHS_TRY(chs_encoder_take_final_block(stream->typed.encoder, &block, error));
    chunk_split split = {.rows = {.block = block,
                                  .row_count = chs_block_get_row_count(block),
                                  .first_row_ms = stream->first_row_ms}};
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    chsink_status status = move_rows(stream, &split, error);
    chs_encoder_recycle_block(stream->typed.encoder, block);
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    return status;
}

static chsink_status add_raw_chunk(chsink_stream *stream, chsink_error *error) {
    chs_batch records = {0};
    chs_record_positions positions;
    chs_raw_stream_take_rows(&stream->raw, &records, &positions);
    chunk_split split = {.rows = {.records = &records,
                                  .positions = &positions,
                                  .row_count = records.row_count,
                                  .first_row_ms = stream->first_row_ms}};
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    chsink_status status = move_rows(stream, &split, error);
    chs_stream_recycle_batch(stream, &records);
    chs_batch_free(&records);
    chs_vector_free(&positions);
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    return status;
}

chsink_status chs_grouping_add_chunk(chsink_stream *stream, chsink_error *error) {
    return stream->kind == CHS_STREAM_RAW ? add_raw_chunk(stream, error)
                                          : add_typed_chunk(stream, error);
}
