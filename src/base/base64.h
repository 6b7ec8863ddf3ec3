/* Base64 as in RFC 4648, with padding. */
#pragma once

#include "base/buffer.h"

void chs_base64_encode(chs_buffer *out, chsink_bytes bytes);

/* Whether `text` is canonical: exactly what chs_base64_encode writes for some input. */
bool chs_base64_is_valid(chsink_bytes text);

/* Decodes valid `text` into `out`, which must hold `text.size` bytes. Returns the decoded size. */
size_t chs_base64_decode(chsink_bytes text, uint8_t *out);
