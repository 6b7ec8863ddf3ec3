/* Fills and seals a stream's groups, within the limits of a batch and of the memory. */
#pragma once

#include "write/writer/group_rows.h"
#include "write/writer/seal.h"

/* Seals the group whenever it is full. Call chs_stream_measure_groups afterwards. */
chsink_status chs_group_append_rows(chsink_stream *stream, chs_group *group, chs_chunk_rows rows,
                                    chsink_error *error);

/* Removes the empty groups, and updates the totals of the stream and of its writer. */
void chs_stream_measure_groups(chsink_stream *stream);
void chs_stream_free_groups(chsink_stream *stream);

/* The size limit of an ungrouped raw batch that is sent compressed, unless max-bytes is set. */
size_t chs_get_default_raw_batch_bytes(const chs_runtime *runtime);
size_t chs_stream_get_max_group_bytes(const chsink_stream *stream);

/* When the first row of the oldest group arrived, or CHS_NEVER. */
int64_t chs_stream_get_oldest_group_ms(const chsink_stream *stream);

/* Seals all groups. Small ones of the same shard share a batch. */
chsink_status chs_stream_seal_groups(chsink_stream *stream, chs_seal_reason reason,
                                     chsink_error *error);
/* Seals the groups whose flush interval has ended, and small ones whose interval ends soon. */
chsink_status chs_stream_seal_due_groups(chsink_stream *stream, int64_t now_ms,
                                         chsink_error *error);

/* Seals the writer's largest group if it has at least `min_size` bytes, and sets `*is_sealed`. */
chsink_status chs_writer_seal_largest_group(chs_writer *writer, size_t min_size,
                                            chs_seal_reason reason, bool *is_sealed,
                                            chsink_error *error);

/* Seals the largest groups, until the writer's groups leave memory for the batches in flight. */
chsink_status chs_stream_limit_group_memory(chsink_stream *stream, chsink_error *error);
