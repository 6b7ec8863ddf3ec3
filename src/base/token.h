/* 128-bit identifiers in hexadecimal, used as deduplication tokens and attempt IDs. */
#pragma once

#include "base/error.h"

typedef struct chs_token {
    char text[33];
} chs_token;

/* Generates a random token. */
chsink_status chs_token_generate(chs_token *token, chsink_error *error);

/* Deterministic: equal `parent` and `suffix` always produce the same token. */
chs_token chs_token_derive(const chs_token *parent, chsink_bytes suffix);

/* Returns false unless `text` is 32 lowercase hexadecimal digits. */
bool chs_token_parse(chsink_bytes text, chs_token *token);
