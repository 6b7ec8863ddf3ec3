/* The properties of ClickHouse's input formats. The table in format.c is their only source. */
#pragma once

#include "format/text/settings_view.h"

/* How the rows of a format are delimited. */
typedef enum chs_syntax {
    CHS_SYNTAX_DOCUMENT, /* no row boundaries that the sink can find, as in Parquet */
    CHS_SYNTAX_CSV,
    CHS_SYNTAX_TSV,
    CHS_SYNTAX_TSV_RAW,
    CHS_SYNTAX_TSKV,
    CHS_SYNTAX_LINES,
    CHS_SYNTAX_JSON_OBJECTS,
    CHS_SYNTAX_JSON_ARRAYS,
    CHS_SYNTAX_VALUES,
    CHS_SYNTAX_ROW_BINARY, /* this and all following syntaxes are binary */
    CHS_SYNTAX_ROW_BINARY_DEFAULTS,
    CHS_SYNTAX_BSON,
    CHS_SYNTAX_PROTOBUF,
    CHS_SYNTAX_MSGPACK
} chs_syntax;

/* The structure of a JSON document that the sink can split into rows. */
typedef enum chs_json_layout {
    CHS_JSON_LAYOUT_NONE,
    CHS_JSON_LAYOUT_ROWS,                 /* JSON: {"meta": [...], "data": [{"a": 1}, ...]} */
    CHS_JSON_LAYOUT_COMPACT_ROWS,         /* JSONCompact: {"meta": [...], "data": [[1], ...]} */
    CHS_JSON_LAYOUT_KEYED_ROWS,           /* JSONObjectEachRow: {"row_1": {"a": 1}, ...} */
    CHS_JSON_LAYOUT_COLUMNS,              /* JSONColumns: {"a": [1, ...]} */
    CHS_JSON_LAYOUT_COMPACT_COLUMNS,      /* JSONCompactColumns: [[1, ...]] */
    CHS_JSON_LAYOUT_COLUMNS_WITH_METADATA /* JSONColumnsWithMetadata: {"meta": [...], "data": {"a":
                                             [1]}} */
} chs_json_layout;

/* Where the verifier finds the names and types of the fields of server-parsed records. */
typedef enum chs_field_source {
    CHS_FIELDS_UNAVAILABLE, /* nowhere: the server cannot verify the format for the sink */
    CHS_FIELDS_POSITIONAL,  /* fields map to columns by position */
    CHS_FIELDS_SAMPLED,     /* each row names its own fields */
    CHS_FIELDS_EXTERNAL,    /* format_schema declares them; the server's reader checks ranges */
    CHS_FIELDS_IN_HEADER,   /* the document declares them at its start */
    CHS_FIELDS_IN_FOOTER    /* the document declares them at its end */
} chs_field_source;

/* Selects the wider types in which the verifier reads untyped fields, so that no value wraps. */
typedef enum chs_widening {
    CHS_WIDEN_NONE,
    CHS_WIDEN_TEXT,
    CHS_WIDEN_SQL,
    CHS_WIDEN_MSGPACK
} chs_widening;

/* The bits of chs_format_traits.flags. */
enum {
    CHS_HAS_FIELD_NAMES = 1 << 0,     /* fields map to columns by name */
    CHS_HAS_HEADER_VARIANTS = 1 << 1, /* the suffixes WithNames and WithNamesAndTypes apply */
    CHS_QUOTES_ALL_VALUES = 1 << 2,   /* each value is a JSON string that holds its text */
    CHS_ROW_IS_JSON_VALUE = 1 << 3,   /* each row is the value of one JSON column */

    /* The behaviour of the server's reader. */
    CHS_READS_RAW_INTEGERS = 1 << 4,  /* an integer is a Date's days or a DateTime64's ticks */
    CHS_LACKS_UNSIGNED = 1 << 5,      /* unsigned integers are written as signed, bit for bit */
    CHS_RESCALES_TIMESTAMPS = 1 << 6, /* it converts a DateTime64 to the column's scale */
    CHS_REQUIRES_EQUAL_TYPES = 1 << 7 /* it rejects a field whose type is not the column's */
};

/* One entry of the format table. */
typedef struct chs_format_traits {
    const char *name;
    chs_syntax syntax;
    unsigned flags;
    chs_field_source field_source;
    chs_widening widening;
    chs_json_layout json_layout;
    const char *alias_of; /* the name to send instead, or NULL */
} chs_format_traits;

/* A resolved format name: its table entry, and the header that its suffix adds. */
typedef struct chs_format {
    const chs_format_traits *traits; /* never NULL */
    const char *insert_name;         /* the name without a header suffix; NULL for a document */
    chs_syntax syntax;
    bool has_field_names;
    bool has_names_header;
    bool has_types_header;
} chs_format;

/* Ignores letter case, as the server does. An unknown format is a document. */
chs_format chs_format_find(const char *name);

/* Whether rows are binary. A document is neither binary nor text. */
static inline bool chs_is_binary_syntax(chs_syntax syntax) {
    return syntax >= CHS_SYNTAX_ROW_BINARY;
}

/* Whether rows are text, so that each framed row ends in a line feed. */
static inline bool chs_is_text_syntax(chs_syntax syntax) {
    return syntax != CHS_SYNTAX_DOCUMENT && !chs_is_binary_syntax(syntax);
}

/* Whether rows are positional fields with one delimiter: CSV, TSV or TSVRaw. */
static inline bool chs_is_delimited_syntax(chs_syntax syntax) {
    return syntax == CHS_SYNTAX_CSV || syntax == CHS_SYNTAX_TSV || syntax == CHS_SYNTAX_TSV_RAW;
}

/* Whether a text row can be a header. These are also the syntaxes whose fields can be skipped. */
static inline bool chs_has_text_header(chs_syntax syntax) {
    return chs_is_delimited_syntax(syntax) || syntax == CHS_SYNTAX_JSON_ARRAYS;
}

/* Whether a document declares the types of its fields. */
static inline bool chs_declares_types(const chs_format_traits *traits) {
    return traits->field_source == CHS_FIELDS_IN_HEADER ||
           traits->field_source == CHS_FIELDS_IN_FOOTER;
}
