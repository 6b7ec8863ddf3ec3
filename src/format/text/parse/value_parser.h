/*
 * Parses the text of one value, and appends it to a column.
 *
 * Two conventions hold throughout src/format/text/parse:
 * - A false or NULL result means that the row is invalid, and may be partially written.
 * - A function may read up to CHS_TEXT_PADDING_SIZE bytes past the end of any text.
 */
#pragma once

#include "format/native/append.h"
#include "format/text/ascii.h"
#include "format/text/parse/settings.h"
#include "format/text/vec16.h"

enum { CHS_TEXT_PADDING_SIZE = 2 * CHS_VEC16_SIZE };

/* The syntactic form of a value, which determines the types that accept it. Each is one bit. */
typedef enum chs_text_kind {
    CHS_TEXT_FIELD = 1,          /* a TSV field, or an unquoted CSV field */
    CHS_TEXT_QUOTED_FIELD = 2,   /* the content of a quoted CSV field */
    CHS_TEXT_STRING = 4,         /* the content of a quoted string, in JSON or in a literal */
    CHS_TEXT_WORD = 8,           /* an unquoted token in a literal */
    CHS_TEXT_JSON_WORD = 16,     /* an unquoted JSON token */
    CHS_TEXT_COMPOUND = 32,      /* an array, map or tuple literal, with its brackets */
    CHS_TEXT_JSON_COMPOUND = 64, /* a JSON array or object */
    CHS_TEXT_ANY_FIELD = CHS_TEXT_FIELD | CHS_TEXT_QUOTED_FIELD,
    CHS_TEXT_FIELD_OR_STRING = CHS_TEXT_ANY_FIELD | CHS_TEXT_STRING,
    CHS_TEXT_ANY_WORD = CHS_TEXT_WORD | CHS_TEXT_JSON_WORD
} chs_text_kind;

/*
 * An object with keys that match a name only inexactly is parsed in two passes, so that "id" takes
 * precedence over "_id" in either order.
 */
typedef enum chs_key_phase { CHS_PHASE_EXACT_KEYS, CHS_PHASE_INEXACT_KEYS } chs_key_phase;

typedef struct chs_value_parser {
    const chs_dialect *dialect;
    chs_text_settings settings;
    /* Per type: the mask of the chs_text_kind bits that the fast path parses. */
    uint8_t fast_path_kinds[CHS_TYPE_ID_COUNT];
    bool is_strict;            /* disables conversions; for Variant members and DEFAULT literals */
    chs_append_context append; /* holds the cause of a failure, if that is a value */
    chs_buffer field_buffer;   /* an unquoted, unescaped field */
    chs_buffer string_buffer;  /* an unescaped string */
    chs_buffer key_buffer;     /* a NUL-terminated JSON or TSKV key */
    chs_buffer fixed_string_buffer; /* a zero-padded FixedString value */
    chs_buffer item_stack;          /* chsink_value items of a Dynamic value */
} chs_value_parser;

void chs_value_parser_init(chs_value_parser *value_parser, const chs_dialect *dialect,
                           chs_settings_view settings);
void chs_value_parser_free(chs_value_parser *value_parser);
size_t chs_value_parser_get_memory_size(const chs_value_parser *value_parser);
/* Returns whether an allocation has failed since the last call, and clears the error state. */
bool chs_value_parser_take_memory_failure(chs_value_parser *value_parser);

/*
 * Appends a value of any type. Canonical scalars take the fast path; other values go to
 * chs_push_converted.
 */
bool chs_push_text(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                   chs_text_kind kind);

/*
 * Records why `text` does not fit `type`, unless a cause is already recorded, and returns false.
 * `reason` may be NULL.
 */
bool chs_reject_text(chs_value_parser *value_parser, const chs_type *type, chsink_bytes text,
                     const char *reason);

/*
 * Returns scratch memory for `size` bytes plus padding, or NULL if out of memory. It overwrites the
 * buffer's previous contents.
 */
static inline uint8_t *chs_reserve_scratch(chs_buffer *buffer, size_t size) {
    return chs_buffer_reserve(buffer, size + CHS_TEXT_PADDING_SIZE) ? buffer->data : NULL;
}

/* Returns the first `a`, `b` or `c` from `cursor` on, or a pointer >= `end` if there is none. */
static inline const uint8_t *chs_find_any_padded(const uint8_t *cursor, const uint8_t *end,
                                                 uint8_t a, uint8_t b, uint8_t c) {
    do {
        chs_vec16 vector = chs_vec16_load(cursor);
        uint64_t bits = chs_vec16_get_mask(chs_vec16_compare_equal(vector, a) |
                                           chs_vec16_compare_equal(vector, b) |
                                           chs_vec16_compare_equal(vector, c));
        if (bits != 0) return cursor + chs_find_lowest_bit(bits);
        cursor += CHS_VEC16_SIZE;
    } while (cursor < end);
    return end;
}
