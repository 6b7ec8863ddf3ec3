/*
 * The framing of batch files, progress files and committables:
 *
 *   "chsink"   kind (1 byte)   format version (1 byte)   content   checksum (8 bytes)
 *
 * The checksum is the XXH3-64 of all preceding bytes. Within the content, integers are varints and
 * strings have a varint length prefix.
 */
#pragma once

#include "base/binary_io.h"

typedef enum chs_envelope_kind {
    CHS_ENVELOPE_BATCH = 'B',
    CHS_ENVELOPE_PROGRESS = 'P',
    CHS_ENVELOPE_COMMITTABLE = 'C'
} chs_envelope_kind;

/*
 * Version 2 exists only for a batch that is bound to a shard. Everything else is written as version
 * 1, which earlier releases read too.
 */
enum { CHS_BOUND_BATCH_VERSION = 2 };

/* Changes the version of the envelope that `out` begins with. */
void chs_envelope_set_version(chs_buffer *out, uint8_t version);
/* Requires a successful chs_envelope_open. */
uint8_t chs_envelope_get_version(chsink_bytes envelope);

/* Clears `out` and appends the envelope header. */
void chs_envelope_begin(chs_buffer *out, chs_envelope_kind kind);
/* Appends the checksum of `out`, which holds the header and the whole content. */
void chs_envelope_end(chs_buffer *out);
/* Computes the checksum to write after `parts`, the first of which starts with the header. */
chsink_status chs_envelope_compute_checksum(const chsink_bytes *parts, size_t part_count,
                                            uint64_t *checksum, chsink_error *error);

/*
 * Validates `envelope` and positions `content` after its header. Returns CHSINK_ERR_IO if it is
 * corrupt, and CHSINK_ERR_CONFIG if a later release wrote it. `description` names it in errors.
 */
chsink_status chs_envelope_open(chsink_bytes envelope, chs_envelope_kind kind,
                                const char *description, chs_reader *content, chsink_error *error);

/* Sets and returns CHSINK_ERR_IO. */
chsink_status chs_fail_corrupt(const char *description, chsink_error *error);
