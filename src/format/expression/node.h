/*
 * The expression tree of a compiled key, private to this directory. Its types follow the server's
 * inference rules, because a hash depends on the width of its argument.
 */
#pragma once

#include "base/vector.h"
#include "format/expression/key_expression.h"
#include "types/type.h"
#include "types/values/zone.h"

enum {
    CHS_MAX_EXPRESSION_DEPTH = 16,
    CHS_MAX_ARGUMENT_COUNT = 16,
    CHS_MAX_NODE_COUNT = 256 /* in one key, including the defaults of its columns */
};

/* A value of at most 8 bytes is held in a uint64_t, sign-extended if `is_signed`. */
typedef struct chs_node_type {
    chs_type_id id;
    size_t width; /* 0 for a String */
    bool is_signed;
    unsigned scale;
    const char *timezone; /* of a DateTime; NULL is the server's */
} chs_node_type;

typedef enum chs_node_kind {
    CHS_NODE_CONSTANT,
    CHS_NODE_COLUMN,
    CHS_NODE_TRANSFORM, /* `transform` maps the values of its one argument */
    CHS_NODE_OPERATOR,  /* +, - or * */
    CHS_NODE_HASH,
    CHS_NODE_TO_STRING,
    CHS_NODE_TUPLE,   /* only as an argument of a hash function, which flattens it */
    CHS_NODE_INTERVAL /* only as an argument of toStartOfInterval */
} chs_node_kind;

typedef struct chs_node chs_node;

/* Maps `values` in place. Returns false if the server's result for one of them is not known. */
typedef bool (*chs_transform)(const chs_node *node, uint64_t *values, size_t count);

typedef struct chs_hash_function {
    const char *name;
    size_t width;
    uint64_t (*hash_bytes)(const uint8_t *data, size_t size);
    /* Adds the hash of a further argument. NULL if the function takes only one. */
    uint64_t (*combine)(uint64_t previous, uint64_t next);
    bool uses_int_hash; /* for numbers of up to 64 bits, instead of `hash_bytes` */
    bool is_signed;
} chs_hash_function;

struct chs_node {
    chs_node_kind kind;
    chs_node_type type;
    const char *name; /* of the function or the column; the unit of an interval */
    const chs_node *arguments[CHS_MAX_ARGUMENT_COUNT];
    size_t argument_count;
    size_t height; /* of the tree below it, which bounds the recursion */

    uint64_t number;    /* a constant, a divisor, a number of seconds, or an operator's symbol */
    chsink_bytes bytes; /* a constant that is not a number */
    chs_transform transform;
    int64_t (*map_day)(int64_t epoch_day);
    const chs_zone *zone;
    const chs_hash_function *hash;

    /* For CHS_NODE_COLUMN. A NULL replacement means that only the server knows the value. */
    const chs_schema_column *column;
    size_t cursor_index;
    const chs_node *zero;
    const chs_node *omitted_replacement;
    const chs_node *null_replacement;
};

/* An expression that is compared with the server: an item, or the default of a column. */
typedef struct chs_checked_expression {
    const char *sql;
    const chs_node *node;
    size_t item_index;
    bool is_default;
} chs_checked_expression;

typedef struct chs_compiled_item {
    chs_key_item description;
    const chs_node *node; /* NULL if it is unsupported, or a column that is not a scalar */
} chs_compiled_item;

struct chs_key_expression {
    _Atomic size_t reference_count;
    chs_schema *schema;
    chs_arena arena;
    CHS_VECTOR(chs_compiled_item) items;
    CHS_VECTOR(const chs_schema_column *) columns; /* by `cursor_index`, with repetitions */
    CHS_VECTOR(chs_checked_expression) checked_expressions;
    size_t node_count;
    bool uses_server_timezone;
    bool has_unverified_defaults; /* they differ from the server's, so they count as unknown */
};

typedef struct chs_compiler {
    chs_key_expression *key;
    chs_zone_query zone_query;
    void *context;
    size_t depth;
    const char *unsupported_reason; /* why the latest function returned NULL or false */
    chsink_status status;           /* a failure that ends the compilation */
    chsink_error *error;
} chs_compiler;

/* Sets `unsupported_reason`, and returns false. */
bool chs_compiler_reject(chs_compiler *compiler, const char *format, ...) CHS_PRINTF(2);
/* These return NULL after a failure. */
void *chs_compiler_allocate(chs_compiler *compiler, size_t size);
chs_node *chs_compiler_add_node(chs_compiler *compiler, chs_node_kind kind);

/* Parses and binds `sql`. Returns NULL if it is unsupported, or after a failure. */
chs_node *chs_compile_expression(chs_compiler *compiler, const char *sql);

/*
 * Each completes `call`, which has its name and arguments, as a function of one family. It returns
 * false if the call is unsupported, and leaves `unsupported_reason` NULL for an unknown name.
 */
bool chs_bind_arithmetic_function(chs_compiler *compiler, chs_node *call);
bool chs_bind_date_function(chs_compiler *compiler, chs_node *call);
bool chs_bind_hash_function(chs_compiler *compiler, chs_node *call);

/* Rejects `call` because of its arguments. */
bool chs_reject_arguments(chs_compiler *compiler, const chs_node *call);

/* As chs_key_expression_evaluate. A NULL `node` selects the ids of chs_key_expression_hash_rows. */
chsink_status chs_evaluate_node(const chs_key_expression *key, const chs_node *node,
                                chs_row_range rows, uint64_t *values, const char **inexact_source,
                                chsink_error *error);

/* Whether the tree, or a default in it, reads the column `name`. Accepts a NULL `node`. */
bool chs_node_reads_column(const chs_node *node, const char *name);

chs_node_type chs_get_node_type(const chs_type *type);

static inline chs_node_type chs_make_integer_type(size_t width, bool is_signed) {
    return (chs_node_type){.id = CHS_TYPE_INT, .width = width, .is_signed = is_signed};
}

/* Whether the values are held in a uint64_t. Others are chsink_bytes. */
static inline bool chs_node_is_number(const chs_node *node) {
    return node->type.width > 0 && node->type.width <= sizeof(uint64_t) &&
           node->type.id != CHS_TYPE_FIXED_STRING;
}

static inline bool chs_node_is_integer(const chs_node *node) {
    return chs_node_is_number(node) &&
           (node->type.id == CHS_TYPE_INT || node->type.id == CHS_TYPE_BOOL);
}

static inline bool chs_node_is_string(const chs_node *node) {
    return node->type.id == CHS_TYPE_STRING;
}

/* Keeps the low `type.width` bytes of `value`, and extends them to 64 bits. */
static inline uint64_t chs_wrap_to_type(uint64_t value, chs_node_type type) {
    unsigned shift = (unsigned)(64 - 8 * type.width);
    return type.is_signed ? (uint64_t)((int64_t)(value << shift) >> shift)
                          : value << shift >> shift;
}
