/*
 * Plans splits from a sample: the key of every n-th row of each part, which costs one granule each
 * and needs no grant beyond SELECT. The sample decides only where the boundaries lie. The splits
 * cover all shards, partitions and keys whatever it holds.
 */
#include <inttypes.h>

#include "base/vector.h"
#include "read/source/split.h"

enum {
    SAMPLES_PER_SPLIT = 16,
    MAX_SAMPLES_PER_PART = 8192, /* their offsets can become a literal in a shard's query */
    SPLITS_PER_READER = 4,       /* so that readers finish at similar times */
    MIN_SPLIT_ROWS = 100000,     /* unless scan.split.max-rows is lower */
    MAX_KEY_BYTES = 8 * 1024     /* a split's query has each bound twice */
};

typedef enum sample_part { SHARD, PARTITION, KEY, PART_COUNT } sample_part;

/* The parts are bounds as in scan_key.h. One that the table lacks is empty. */
typedef struct sample {
    chsink_bytes parts[PART_COUNT];
} sample;

/* Samples from `start` up to `end`. */
typedef struct sample_range {
    size_t start;
    size_t end;
} sample_range;

typedef struct split_planner {
    chsink_source *source;
    size_t parallelism;
    chs_string_list expressions;
    uint64_t row_count;
    uint64_t rows_per_sample;
    size_t samples_per_split;
    CHS_VECTOR(sample) samples; /* sorted */
    chs_arena arena;
    chs_buffer scope;
    chs_buffer scratch;
    chsink_result *splits;
} split_planner;

static uint64_t divide_up(uint64_t dividend, uint64_t divisor) {
    return dividend / divisor + (dividend % divisor != 0);
}

static uint64_t get_split_row_count(const split_planner *planner, uint64_t row_count) {
    uint64_t max_count = (uint64_t)planner->source->runtime->config->max_split_rows;
    if (planner->parallelism <= 1) return max_count;
    uint64_t count = row_count / SPLITS_PER_READER / planner->parallelism;
    if (count < MIN_SPLIT_ROWS) count = MIN_SPLIT_ROWS;
    return count < max_count ? count : max_count;
}

static chsink_status count_rows(split_planner *planner, chs_session *session, chsink_error *error) {
    chs_buffer *sql = &planner->scratch;
    const chs_buffer *from_clause = &planner->source->relation.from_clause;
    chs_buffer_clear(sql);
    chs_buffer_append_string(sql, "SELECT count() FROM ");
    chs_buffer_append(sql, from_clause->data, from_clause->size);
    chs_query query = {.sql = chs_buffer_get_string(sql)};
    CHS_TRY(chs_buffer_get_status(sql, error));
    chsink_result *result = NULL;
    CHS_TRY(chs_session_query(session, query, &result, error));
    planner->row_count = (uint64_t)chs_result_get_int(result, 0, 0);
    chsink_result_free(result);
    return CHSINK_OK;
}

static chsink_status add_samples(split_planner *planner, const chs_decoded_block *block,
                                 const size_t *part_ends, chsink_error *error) {
    size_t column_count = part_ends[KEY];
    if (column_count > 0 && block->column_count != column_count)
        return chs_fail(error, CHSINK_ERR_SERVER, "A sample has %zu columns; expected %zu.",
                        block->column_count, column_count);
    for (size_t i = 0; i < column_count; i++)
        if (!chs_type_is_scalar(chs_type_unwrap(block->columns[i].type)))
            return chs_fail(error, CHSINK_ERR_SCHEMA, "The sorting key's types have changed.");
    chs_buffer *bound = &planner->scratch;
    for (size_t row = 0; row < block->row_count; row++) {
        sample entry;
        for (size_t part = 0, column = 0; part < PART_COUNT; part++) {
            chs_buffer_clear(bound);
            for (; column < part_ends[part]; column++)
                chs_append_row_to_bound(block, &column, 1, row, bound);
            CHS_TRY(chs_buffer_get_status(bound, error));
            if (bound->size > MAX_KEY_BYTES) break;
            entry.parts[part] = (chsink_bytes){
                chs_arena_copy_string(&planner->arena, chs_buffer_get_bytes(bound)), bound->size};
            if (entry.parts[part].data == NULL) return chs_fail_no_memory(error);
        }
        if (bound->size <= MAX_KEY_BYTES) chs_vector_push(&planner->samples, entry);
    }
    return chs_vector_get_status(&planner->samples, error);
}

/* Sets the end of each part's columns in `part_ends`. */
static void append_sample_query(const split_planner *planner, size_t *part_ends, chs_buffer *sql) {
    const chsink_source *source = planner->source;
    chs_string_list columns = {0};
    if (source->relation.has_shards) chs_string_list_add(&columns, "_shard_num");
    part_ends[SHARD] = chs_string_list_get_count(&columns);
    /* FINAL merges rows across partitions, so a split must have all of them. */
    if (!source->relation.has_final_modifier) chs_string_list_add(&columns, "_partition_id");
    part_ends[PARTITION] = chs_string_list_get_count(&columns);
    for (size_t i = 0; i < source->key.count; i++)
        chs_string_list_add(&columns, chs_string_list_get(&planner->expressions, i));
    part_ends[KEY] = chs_string_list_get_count(&columns);
    chs_source_append_select(source, &columns, false, sql);
    chs_buffer_printf(sql, " AND _part_offset IN range(0,%" PRIu64 ",%" PRIu64 ")",
                      planner->row_count, planner->rows_per_sample);
    for (size_t i = 0; i < part_ends[KEY]; i++)
        chs_buffer_printf(sql, "%s%s", i == 0 ? " ORDER BY " : ",",
                          chs_string_list_get(&columns, i));
    chs_string_list_free(&columns);
}

static chsink_status load_samples(chs_session *session, void *context, chsink_error *error) {
    split_planner *planner = context;
    chs_vector_clear(&planner->samples);
    CHS_TRY(count_rows(planner, session, error));
    uint64_t split_row_count = get_split_row_count(planner, planner->row_count);
    if (planner->row_count <= split_row_count) return CHSINK_OK;
    planner->rows_per_sample = divide_up(split_row_count, SAMPLES_PER_SPLIT);
    if (planner->row_count / planner->rows_per_sample > MAX_SAMPLES_PER_PART)
        planner->rows_per_sample = planner->row_count / MAX_SAMPLES_PER_PART;
    size_t part_ends[PART_COUNT];
    chs_buffer sql = {0};
    append_sample_query(planner, part_ends, &sql);
    chs_result_stream stream = {0};
    chsink_status status = chs_source_run_query(planner->source, session, &sql, 0, &stream, error);
    chs_buffer_free(&sql);
    while (status == CHSINK_OK && stream.block->row_count > 0) {
        status = add_samples(planner, stream.block, part_ends, error);
        if (status == CHSINK_OK) status = chs_source_read_block(planner->source, &stream, error);
    }
    chs_result_stream_close(&stream);
    /* Filters can leave fewer rows than the table has. */
    uint64_t matching_count = chs_vector_get_count(&planner->samples) * planner->rows_per_sample;
    if (matching_count < planner->row_count) planner->row_count = matching_count;
    planner->samples_per_split =
        divide_up(get_split_row_count(planner, planner->row_count), planner->rows_per_sample);
    return status;
}

static void add_split(split_planner *planner, chs_split split, uint64_t row_count) {
    size_t key_count = planner->source->key.count;
    split.scope = chs_buffer_get_bytes(&planner->scope);
    split.is_ordered_by_hash = chs_count_bound_literals(split.lower_bound) > key_count ||
                               chs_count_bound_literals(split.upper_bound) > key_count;
    chs_buffer *text = &planner->scratch;
    text->size = 0;
    chs_split_serialize(&split, planner->source, &planner->expressions, text);
    chs_result_add_cell(planner->splits, chs_buffer_get_bytes(text));
    text->size = 0;
    chs_buffer_printf(text, "%" PRIu64, row_count);
    chs_result_add_string(planner->splits, chs_buffer_get_string(text));
}

static uint64_t estimate_row_count(const split_planner *planner, size_t sample_count) {
    return (uint64_t)((__uint128_t)planner->row_count * sample_count /
                      chs_vector_get_count(&planner->samples));
}

/* The samples from `range.start` on that share its `part`. */
static sample_range find_run(const split_planner *planner, sample_range range, sample_part part) {
    const sample *samples = planner->samples.items;
    sample_range run = {range.start, range.start + 1};
    while (run.end < range.end &&
           chs_are_bytes_equal(samples[run.end].parts[part], samples[run.start].parts[part]))
        run.end++;
    return run;
}

/* The state of cutting one partition, or group of partitions, into ranges of keys. */
typedef struct key_cutter {
    chs_buffer lower_bound;
    size_t first_sample; /* of the current split */
} key_cutter;

static void cut_split(split_planner *planner, key_cutter *cutter, size_t sample_index,
                      chsink_bytes upper_bound) {
    chs_split split = {.lower_bound = chs_buffer_get_bytes(&cutter->lower_bound),
                       .upper_bound = upper_bound};
    add_split(planner, split, estimate_row_count(planner, sample_index - cutter->first_sample));
    cutter->first_sample = sample_index;
    cutter->lower_bound.size = 0;
    chs_buffer_append(&cutter->lower_bound, upper_bound.data, upper_bound.size);
}

/* Each range of hashes reads all the rows with that key, so there is at most one per reader. */
static void cut_by_hash(split_planner *planner, key_cutter *cutter, sample_range run) {
    size_t run_size = run.end - run.start;
    size_t range_count = divide_up(run_size, planner->samples_per_split);
    if (range_count > planner->parallelism) range_count = planner->parallelism;
    chsink_bytes key = planner->samples.items[run.start].parts[KEY];
    chs_buffer bound = {0};
    chs_buffer hash = {0};
    for (size_t i = 1; i < range_count; i++) {
        bound.size = hash.size = 0;
        chs_buffer_append(&bound, key.data, key.size);
        chs_buffer_printf(&hash, "%" PRIu64, UINT64_MAX / range_count * i);
        chs_write_string(&bound, chs_buffer_get_bytes(&hash));
        cut_split(planner, cutter, run.start + run_size * i / range_count,
                  chs_buffer_get_bytes(&bound));
    }
    planner->scratch.has_failed |= bound.has_failed || hash.has_failed;
    chs_buffer_free(&bound);
    chs_buffer_free(&hash);
}

static void cut_by_key(split_planner *planner, sample_range range) {
    size_t size = range.end - range.start;
    size_t even_size = divide_up(size, divide_up(size, planner->samples_per_split));
    key_cutter cutter = {.first_sample = range.start};
    for (sample_range run = {.end = range.start}; size > even_size && run.end < range.end;) {
        run = find_run(planner, (sample_range){run.end, range.end}, KEY);
        if (run.start > cutter.first_sample && run.end - cutter.first_sample > even_size)
            cut_split(planner, &cutter, run.start, planner->samples.items[run.start].parts[KEY]);
        cut_by_hash(planner, &cutter, run);
    }
    cut_split(planner, &cutter, range.end, (chsink_bytes){0});
    planner->scratch.has_failed |= cutter.lower_bound.has_failed;
    chs_buffer_free(&cutter.lower_bound);
}

/* The first and the last group of `range` are open, so that values without a sample are covered. */
static void append_scope(split_planner *planner, sample_range range, sample_range group,
                         sample_part part) {
    for (int is_upper = 0; is_upper <= 1; is_upper++) {
        size_t index = is_upper ? group.end : group.start;
        if (index == range.start || index == range.end) continue;
        chs_reader bound = chs_make_reader(planner->samples.items[index].parts[part]);
        chsink_bytes literal = chs_read_string(&bound);
        chs_buffer_printf(&planner->scope, " AND %s %s ",
                          part == SHARD ? "_shard_num" : "_partition_id", is_upper ? "<" : ">=");
        chs_buffer_append(&planner->scope, literal.data, literal.size);
    }
}

/* Small partitions share a split, and a large one is cut by key. */
static void cut_by_partition(split_planner *planner, sample_range range) {
    size_t scope_size = planner->scope.size;
    for (sample_range group = {.end = range.start}; group.end < range.end;) {
        group = find_run(planner, (sample_range){group.end, range.end}, PARTITION);
        while (group.end < range.end) {
            size_t end = find_run(planner, (sample_range){group.end, range.end}, PARTITION).end;
            if (end - group.start > planner->samples_per_split) break;
            group.end = end;
        }
        planner->scope.size = scope_size;
        append_scope(planner, range, group, PARTITION);
        cut_by_key(planner, group);
    }
}

static chsink_status plan_splits(split_planner *planner, chsink_error *error) {
    chsink_source *source = planner->source;
    CHS_TRY(chs_source_load_key(source, error));
    chs_list_order_expressions(source, &planner->expressions);
    CHS_TRY(chs_string_list_get_status(&planner->expressions, error));
    if (source->relation.has_parts && source->limit == 0)
        CHS_TRY(chs_session_retry(source->session, "Planning the splits", load_samples, planner,
                                  error));
    sample_range all = {0, chs_vector_get_count(&planner->samples)};
    if (all.end == 0) add_split(planner, (chs_split){0}, planner->row_count);
    for (sample_range shard = {0, 0}; shard.end < all.end;) {
        shard = find_run(planner, (sample_range){shard.end, all.end}, SHARD);
        planner->scope.size = 0;
        append_scope(planner, all, shard, SHARD);
        cut_by_partition(planner, shard);
    }
    CHS_TRY(chs_buffer_get_status(&planner->scope, error));
    CHS_TRY(chs_buffer_get_status(&planner->scratch, error));
    return chs_result_get_status(planner->splits, error);
}

chsink_status chsink_source_plan_splits(chsink_source *source, size_t parallelism,
                                        chsink_result **splits, chsink_error *error) {
    split_planner planner = {.source = source, .parallelism = parallelism};
    planner.splits = chs_result_new(2);
    chsink_status status =
        planner.splits != NULL ? plan_splits(&planner, error) : chs_fail_no_memory(error);
    chs_runtime_dispatch_events(source->runtime);
    chs_string_list_free(&planner.expressions);
    chs_vector_free(&planner.samples);
    chs_arena_free(&planner.arena);
    chs_buffer_free(&planner.scope);
    chs_buffer_free(&planner.scratch);
    if (status != CHSINK_OK) chsink_result_free(planner.splits);
    *splits = status == CHSINK_OK ? planner.splits : NULL;
    return status;
}
