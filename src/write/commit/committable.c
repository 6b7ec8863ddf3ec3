#include "write/commit/committable.h"

#include <inttypes.h>

#include "base/files.h"
#include "write/commit/envelope.h"

chsink_status chs_committable_write(const chs_committable *committable, chs_buffer *out,
                                    chsink_error *error) {
    chs_envelope_begin(out, CHS_ENVELOPE_COMMITTABLE);
    chs_write_string(out, chs_string_to_bytes(committable->directory));
    chs_write_string(out, chs_string_to_bytes(committable->attempt.text));
    chs_write_varint(out, committable->first_number);
    chs_write_varint(out, committable->end_number - committable->first_number);
    chs_envelope_end(out);
    return chs_buffer_get_status(out, error);
}

chsink_status chs_committable_read(chsink_bytes serialized, chs_committable *committable,
                                   chs_buffer *directory, chsink_error *error) {
    static const char description[] = "A committable";
    chs_reader reader;
    CHS_TRY(chs_envelope_open(serialized, CHS_ENVELOPE_COMMITTABLE, description, &reader, error));
    chsink_bytes directory_text = chs_read_string(&reader);
    chs_buffer_append(directory, directory_text.data, directory_text.size);
    committable->directory = chs_buffer_get_string(directory);
    bool is_valid = chs_token_parse(chs_read_string(&reader), &committable->attempt);
    committable->first_number = chs_read_varint(&reader);
    committable->end_number = committable->first_number + chs_read_varint(&reader);
    is_valid &= committable->end_number >= committable->first_number; /* no overflow */
    if (!is_valid || reader.has_failed) return chs_fail_corrupt(description, error);
    return chs_buffer_get_status(directory, error);
}

const char *chs_format_batch_path(const chs_committable *committable, uint64_t batch_number,
                                  chs_buffer *path) {
    return chs_format_path(path, committable->directory, "%s/%" PRIu64 ".batch",
                           committable->attempt.text, batch_number);
}
