#include "base/backslash.h"

/* Corresponding entries. Any other byte is its own escape letter. */
static const uint8_t ESCAPE_LETTERS[] = {'b', 'f', 'n', 'r', 't', '0'};
static const uint8_t CONTROL_BYTES[] = {'\b', '\f', '\n', '\r', '\t', '\0'};

static uint8_t translate_byte(uint8_t byte, const uint8_t *source, const uint8_t *target) {
    const uint8_t *match = memchr(source, byte, sizeof ESCAPE_LETTERS);
    return match != NULL ? target[match - source] : byte;
}

void chs_append_escaped(chs_buffer *out, chsink_bytes text, const char *special_bytes) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = ((const uint8_t *)text.data)[i];
        if (byte != 0 && strchr(special_bytes, byte) != NULL) {
            chs_buffer_append_byte(out, '\\');
            byte = translate_byte(byte, CONTROL_BYTES, ESCAPE_LETTERS);
        }
        chs_buffer_append_byte(out, byte);
    }
}

void chs_tsv_append_field(chs_buffer *out, chsink_bytes text) {
    chs_append_escaped(out, text, "\\\t\n\r");
}

uint8_t chs_decode_escape_letter(uint8_t letter) {
    return translate_byte(letter, ESCAPE_LETTERS, CONTROL_BYTES);
}
