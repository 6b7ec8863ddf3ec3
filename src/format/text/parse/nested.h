/*
 * Parses self-delimiting values directly into columns: JSON values, and the array, map and tuple
 * literals of CSV and TSV.
 */
#pragma once

#include "format/text/parse/value_parser.h"

/* Each appends the value at `cursor`, and returns the position after it, which may be >= `end`. */
const uint8_t *chs_push_json(chs_value_parser *value_parser, chs_column *column,
                             const uint8_t *cursor, const uint8_t *end);
const uint8_t *chs_push_literal(chs_value_parser *value_parser, chs_column *column,
                                const uint8_t *cursor, const uint8_t *end);
