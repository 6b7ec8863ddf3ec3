/*
 * JSON: writing values (json_writer.c), and the general-purpose parser (json_parser.c). The parser
 * keeps what C JSON libraries lose: the exact digits of numbers, NUL and invalid UTF-8 in strings,
 * duplicate keys, and the source text of each value.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Appends `text` as a JSON string. Invalid UTF-8 is copied unchanged, which ClickHouse accepts. */
void chs_json_write_string(chs_buffer *out, chsink_bytes text);

/*
 * Appends `value` as JSON. An instant is ISO 8601 in UTC, and a struct without names is an array.
 * If an element is invalid or nested too deeply, writes null for it and returns false.
 */
bool chs_json_write_value(chs_buffer *out, const chsink_value *value);

/* Whether `text` is exactly one well-formed JSON value. Strings may contain any byte from 0x20. */
bool chs_json_is_valid(chsink_bytes text);
/* Like chs_json_is_valid, but the value must be an object. */
bool chs_json_is_object(chsink_bytes text);

/*
 * Converts a CHSINK_JSON in place to the scalar or list that it encodes, recursively. Objects,
 * malformed text and out-of-range numbers stay CHSINK_JSON. Returns false when out of memory.
 */
bool chs_json_decode(chsink_value *value, chs_arena *arena);

/*
 * Converts one level of a CHSINK_JSON in place: an array to a list, or an object to a map. String
 * and null elements are decoded; the others stay CHSINK_JSON, so that a number keeps its digits.
 * Any other document is passed to chs_json_decode. Returns false when out of memory.
 */
bool chs_json_split(chsink_value *value, chs_arena *arena);
