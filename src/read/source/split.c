/*
 * Format 1, in varints and length-prefixed strings: the version, the fingerprint, the flags, the
 * scope, the lower and the upper bound, the skipped and the returned row count, and the XXH3 of
 * all the bytes before it.
 */
#include "read/source/split.h"

#include <inttypes.h>

#include "base/hash.h"

enum { FORMAT_VERSION = 1 };
enum { IS_AFTER_LOWER_BOUND = 1, IS_ORDERED_BY_HASH = 2, IS_FINISHED = 4 };

/*
 * Covers what gives the split's bounds their meaning, and what selected the rows before them. The
 * row hash depends on the projection.
 */
static uint64_t compute_fingerprint(const chs_split *split, const chsink_source *source,
                                    const chs_string_list *expressions) {
    const chs_relation *relation = &source->relation;
    uint64_t hash = XXH3_64bits_withSeed(relation->from_clause.data, relation->from_clause.size,
                                         chs_relation_is_final(relation));
    hash = XXH3_64bits_withSeed(source->conditions.data, source->conditions.size, hash);
    hash = XXH3_64bits_withSeed(&source->limit, sizeof source->limit, hash);
    if (relation->database != NULL) hash = chs_hash_string(relation->database, hash);
    size_t count = source->key.count;
    count += chs_count_bound_literals(split->lower_bound) > count ||
             chs_count_bound_literals(split->upper_bound) > count;
    for (size_t i = 0; i < count; i++)
        hash = chs_hash_string(chs_string_list_get(expressions, i), hash);
    return hash;
}

void chs_split_serialize(const chs_split *split, const chsink_source *source,
                         const chs_string_list *expressions, chs_buffer *output) {
    size_t start = output->size;
    chs_write_varint(output, FORMAT_VERSION);
    chs_write_varint(output, compute_fingerprint(split, source, expressions));
    chs_write_varint(output, (split->is_after_lower_bound ? IS_AFTER_LOWER_BOUND : 0U) |
                                 (split->is_ordered_by_hash ? IS_ORDERED_BY_HASH : 0U) |
                                 (split->is_finished ? IS_FINISHED : 0U));
    chs_write_string(output, split->scope);
    chs_write_string(output, split->lower_bound);
    chs_write_string(output, split->upper_bound);
    chs_write_varint(output, split->skipped_row_count);
    chs_write_varint(output, split->returned_row_count);
    if (!output->has_failed)
        chs_write_varint(output, XXH3_64bits(output->data + start, output->size - start));
}

chsink_status chs_split_parse(chsink_bytes bytes, const chsink_source *source,
                              const chs_string_list *expressions, chs_split *split,
                              chsink_error *error) {
    *split = (chs_split){0};
    if (bytes.size == 0) return CHSINK_OK;
    chs_reader reader = chs_make_reader(bytes);
    uint64_t version = chs_read_varint(&reader);
    if (version != FORMAT_VERSION)
        return chs_fail(error, CHSINK_ERR_IO, "A split has the format %" PRIu64 "; expected %d.",
                        version, FORMAT_VERSION);
    uint64_t fingerprint = chs_read_varint(&reader);
    uint64_t flags = chs_read_varint(&reader);
    split->is_after_lower_bound = (flags & IS_AFTER_LOWER_BOUND) != 0;
    split->is_ordered_by_hash = (flags & IS_ORDERED_BY_HASH) != 0;
    split->is_finished = (flags & IS_FINISHED) != 0;
    split->scope = chs_read_string(&reader);
    split->lower_bound = chs_read_string(&reader);
    split->upper_bound = chs_read_string(&reader);
    split->skipped_row_count = chs_read_varint(&reader);
    split->returned_row_count = chs_read_varint(&reader);
    uint64_t checksum = XXH3_64bits(bytes.data, bytes.size - reader.remaining_bytes);
    if (chs_read_varint(&reader) != checksum || reader.has_failed || reader.remaining_bytes > 0)
        return chs_fail(error, CHSINK_ERR_IO, "A split of %zu bytes is corrupt.", bytes.size);
    size_t max_count = chs_string_list_get_count(expressions);
    if (fingerprint == compute_fingerprint(split, source, expressions) &&
        chs_count_bound_literals(split->lower_bound) <= max_count &&
        chs_count_bound_literals(split->upper_bound) <= max_count)
        return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_CONFIG,
        "A split was made for another table, query, sorting key, projection, filter, "
        "limit or value of scan.final than %s has now, so it could lose or repeat rows. Undo that "
        "change, or start the scan again without its state.",
        chs_schema_get_table_name(source->relation.schema));
}
