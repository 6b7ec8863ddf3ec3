#include "write/commit/envelope.h"

#include <xxhash.h>

static const char MAGIC[] = "chsink";
enum { FORMAT_VERSION = 1, MAGIC_SIZE = sizeof MAGIC - 1, HEADER_SIZE = MAGIC_SIZE + 2 };

void chs_envelope_begin(chs_buffer *out, chs_envelope_kind kind) {
    chs_buffer_clear(out);
    chs_buffer_append_string(out, MAGIC);
    chs_buffer_append_byte(out, (uint8_t)kind);
    chs_buffer_append_byte(out, FORMAT_VERSION);
}

void chs_envelope_set_version(chs_buffer *out, uint8_t version) {
    if (!out->has_failed) out->data[HEADER_SIZE - 1] = version;
}

uint8_t chs_envelope_get_version(chsink_bytes envelope) {
    return ((const uint8_t *)envelope.data)[HEADER_SIZE - 1];
}

void chs_envelope_end(chs_buffer *out) {
    uint64_t checksum = XXH3_64bits(out->data, out->size);
    chs_buffer_append(out, &checksum, sizeof checksum);
}

chsink_status chs_envelope_compute_checksum(const chsink_bytes *parts, size_t part_count,
                                            uint64_t *checksum, chsink_error *error) {
    XXH3_state_t *state = XXH3_createState();
    if (state == NULL) return chs_fail_no_memory(error);
    (void)XXH3_64bits_reset(state);
    for (size_t i = 0; i < part_count; i++)
        (void)XXH3_64bits_update(state, parts[i].data, parts[i].size);
    *checksum = XXH3_64bits_digest(state);
    (void)XXH3_freeState(state);
    return CHSINK_OK;
}

chsink_status chs_fail_corrupt(const char *description, chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_IO, "%s is damaged: its checksum or layout is wrong.",
                    description);
}

chsink_status chs_envelope_open(chsink_bytes envelope, chs_envelope_kind kind,
                                const char *description, chs_reader *content, chsink_error *error) {
    const uint8_t *bytes = envelope.data;
    uint64_t checksum = 0;
    if (envelope.size < HEADER_SIZE + sizeof checksum) return chs_fail_corrupt(description, error);
    size_t size = envelope.size - sizeof checksum;
    memcpy(&checksum, bytes + size, sizeof checksum);
    if (checksum != XXH3_64bits(bytes, size) || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0 ||
        bytes[MAGIC_SIZE] != kind)
        return chs_fail_corrupt(description, error);
    int version = chs_envelope_get_version(envelope);
    int max_version = kind == CHS_ENVELOPE_BATCH ? CHS_BOUND_BATCH_VERSION : FORMAT_VERSION;
    if (version < FORMAT_VERSION || version > max_version)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "%s has format version %d, and chsink " CHSINK_VERSION " reads version %d. "
                        "Use the release that wrote it, or a later one.",
                        description, version, max_version);
    *content = chs_make_reader((chsink_bytes){bytes + HEADER_SIZE, size - HEADER_SIZE});
    return CHSINK_OK;
}
