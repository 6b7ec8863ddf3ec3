/* The elements of a sorting or partition key, which is one expression or a tuple of them. */
#pragma once

#include "format/native/schema.h"

/* Adds the SQL of each element. Accepts "a, b", "(a, b)" and "tuple(a, b)". */
void chs_split_key(const char *key, chs_string_list *elements);

/*
 * Returns the index of an element that has another value for each value of `column`, so that no
 * partition holds two of those. Returns SIZE_MAX if there is none.
 */
size_t chs_find_partition_element(const chs_string_list *elements, chs_schema_column column);
