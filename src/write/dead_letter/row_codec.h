/*
 * Encodes a typed row as two JSON objects: the record, which holds the values, and the type
 * annotations, which hold what JSON cannot express. Together they restore the chsink_values
 * exactly.
 *
 *   record   {"n":300,"b":"AP8=","t":["2025-01-15",5]}
 *   types    {"b":"binary:base64","t":{"list":["date",null]}}
 *
 * An annotation is one of:
 *   null or missing        the value has its JSON type: string, integer, boolean or null
 *   "KIND"                 one of chs_annotation_names; ":base64" follows if it is not UTF-8
 *   {"list":[A...]}        the last annotation repeats
 *   {"tuple":[A...]}       a struct without names, as an array
 *   {"map":[K,V...]}       the last pair repeats; an object, or else an array of [key,value]
 *   {"struct":{"name":A}}
 *   {"member":["TYPE",A]}  the Variant member that holds the value
 */
#pragma once

#include "base/arena.h"
#include "types/values/value.h"

/* Indexed by chsink_kind. The last entry marks a value that is malformed or nested too deeply. */
extern const char *const chs_annotation_names[CHS_UNKNOWN_KIND + 1];
#define CHS_BASE64_SUFFIX ":base64"

typedef struct chs_row_writer {
    chs_buffer record;
    chs_buffer annotations;
    /*
     * Strings are WTF-8. An unpaired surrogate is written as a \u escape, which replay rejects
     * until the user corrects the record.
     */
    bool has_surrogates;
} chs_row_writer;

/* Appends a CHSINK_STRUCT with names. Fields that are CHSINK_DEFAULT are omitted. */
void chs_row_writer_write_row(chs_row_writer *writer, const chsink_value *row);
/* Appends a value of any kind. */
void chs_row_writer_write_value(chs_row_writer *writer, const chsink_value *value);
void chs_row_writer_free(chs_row_writer *writer);

/*
 * Converts `value`, an item that chs_json_split produced, in place according to `annotation`.
 * Returns CHSINK_ERR_BAD_ROW if it cannot be restored. The result points into the JSON text and
 * `arena`.
 */
chsink_status chs_read_annotated_value(chsink_value *value, chsink_value annotation,
                                       chs_arena *arena, chsink_error *error);
