/*
 * Parses values for Variant and Dynamic columns. Type inference follows the server's for the same
 * text.
 */
#pragma once

#include "format/text/parse/value_parser.h"

bool chs_push_variant(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                      chs_text_kind kind);
bool chs_push_dynamic(chs_value_parser *value_parser, chs_column *column, chsink_bytes text,
                      chs_text_kind kind);
