#include "base/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

enum { DIGIT_COUNT = 32 };

static chs_token format_token(XXH128_hash_t bits) {
    chs_token token;
    (void)snprintf(token.text, sizeof token.text, "%016" PRIx64 "%016" PRIx64, bits.high64,
                   bits.low64);
    return token;
}

chsink_status chs_token_generate(chs_token *token, chsink_error *error) {
    XXH128_hash_t bits;
    if (getentropy(&bits, sizeof bits) != 0)
        return chs_fail(error, CHSINK_ERR_IO, "Cannot generate a token: getentropy failed.");
    *token = format_token(bits);
    return CHSINK_OK;
}

chs_token chs_token_derive(const chs_token *parent, chsink_bytes suffix) {
    struct {
        char parent[DIGIT_COUNT];
        XXH128_hash_t suffix;
    } hash_input;
    memcpy(hash_input.parent, parent->text, DIGIT_COUNT);
    hash_input.suffix = XXH3_128bits(suffix.data, suffix.size);
    return format_token(XXH3_128bits(&hash_input, sizeof hash_input));
}

bool chs_token_parse(chsink_bytes text, chs_token *token) {
    if (text.size != DIGIT_COUNT) return false;
    memcpy(token->text, text.data, DIGIT_COUNT);
    token->text[DIGIT_COUNT] = '\0';
    return strspn(token->text, "0123456789abcdef") == DIGIT_COUNT;
}
