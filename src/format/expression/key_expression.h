/*
 * Evaluates a partition, sorting or sharding key on the columns of a block. A key is a list of
 * items; each is a plain column, a supported expression or unsupported. A compiled key is immutable
 * and reference-counted, so threads may share it. metadata/key_loader.h compiles a key and checks
 * it against the server.
 */
#pragma once

#include "format/native/block.h"

typedef struct chs_key_expression chs_key_expression;

typedef struct chs_key_item {
    const char *sql;
    const char *unsupported_reason; /* NULL if the item is supported */
    /* If the item is just a column, of any type: that column in the key's schema. Else NULL. */
    const chs_schema_column *column;
    /*
     * The size in bytes of the item's values if chs_key_expression_evaluate accepts it, else 0. It
     * accepts all supported expressions, and columns that are stored as integers of up to 64 bits.
     */
    size_t width;
    bool is_signed;
    bool is_integer; /* the type is Int or UInt, as a sharding key requires */
} chs_key_item;

/*
 * `sql` is a key as system.tables prints it: "a, f(b)", with or without parentheses or tuple(). An
 * empty key has no items. Unsupported SQL is no error. Retains `schema`. `zone_query` loads the
 * time zones that the key uses.
 */
chsink_status chs_key_expression_compile(const char *sql, chs_schema *schema,
                                         chs_zone_query zone_query, void *context,
                                         chs_key_expression **key, chsink_error *error);
chs_key_expression *chs_key_expression_retain(chs_key_expression *key);
void chs_key_expression_release(chs_key_expression *key); /* accepts NULL */

size_t chs_key_expression_get_item_count(const chs_key_expression *key);
const chs_key_item *chs_key_expression_get_item(const chs_key_expression *key, size_t item_index);

/* Whether evaluating the item can read the column `name`, also through a DEFAULT. */
bool chs_key_expression_reads_column(const chs_key_expression *key, size_t item_index,
                                     const char *name);

/* A range of a block's rows. The columns' own row counts apply, so the block may still be open. */
typedef struct chs_row_range {
    chs_block *block;
    size_t first_row;
    size_t row_count;
} chs_row_range;

/*
 * Writes the item's value for each row to `values`, sign-extended if `is_signed`. Requires a
 * nonzero `width`. Columns are found by name. One that the block omits, or a NULL that stands for
 * the DEFAULT, gets the value that the server would store.
 *
 * `*inexact_source` is NULL if all values equal the server's. Otherwise it names a column that was
 * read as zero, because of a real NULL, an unsupported DEFAULT such as now(), or another type than
 * in the key's schema; or a date function with a value outside its range. Fails only when out of
 * memory.
 */
chsink_status chs_key_expression_evaluate(const chs_key_expression *key, size_t item_index,
                                          chs_row_range rows, uint64_t *values,
                                          const char **inexact_source, chsink_error *error);

/*
 * Writes an id for each row to `ids`. Rows with equal keys get equal ids, in every block, and other
 * rows almost certainly do not. Unsupported items and columns that are not scalars are ignored,
 * and inexact values count as zero.
 */
chsink_status chs_key_expression_hash_rows(const chs_key_expression *key, chs_row_range rows,
                                           uint64_t *ids, chsink_error *error);
