/*
 * Parses an expression as the server prints it, and binds its columns and functions:
 *   sum      product {('+' | '-') product}
 *   product  operand {('*' | '/' | '%') operand}
 *   operand  number | string | column | name '(' list ')' | '(' list ')' | '-' operand
 */
#include <stdarg.h>
#include <stdio.h>

#include "format/expression/node.h"
#include "types/sql_lexer.h"

enum { MAX_REASON_SIZE = 256 };

void *chs_compiler_allocate(chs_compiler *compiler, size_t size) {
    void *memory = chs_arena_alloc(&compiler->key->arena, 1, size);
    if (memory == NULL) compiler->status = chs_fail_no_memory(compiler->error);
    return memory;
}

bool chs_compiler_reject(chs_compiler *compiler, const char *format, ...) {
    char *reason = chs_compiler_allocate(compiler, MAX_REASON_SIZE);
    if (reason == NULL) return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, MAX_REASON_SIZE, format, arguments);
    va_end(arguments);
    compiler->unsupported_reason = reason;
    return false;
}

bool chs_reject_arguments(chs_compiler *compiler, const chs_node *call) {
    return chs_compiler_reject(compiler, "%s is not supported with these arguments", call->name);
}

static chs_node *reject_node(chs_compiler *compiler, const char *reason) {
    compiler->unsupported_reason = reason;
    return NULL;
}

chs_node *chs_compiler_add_node(chs_compiler *compiler, chs_node_kind kind) {
    if (++compiler->key->node_count > CHS_MAX_NODE_COUNT)
        return reject_node(compiler, "the key has more than 256 terms");
    chs_node *node = chs_compiler_allocate(compiler, sizeof *node);
    if (node != NULL) node->kind = kind;
    return node;
}

chs_node_type chs_get_node_type(const chs_type *type) {
    type = chs_type_unwrap(type);
    bool is_signed = (type->id == CHS_TYPE_INT && type->is_signed) || type->id == CHS_TYPE_ENUM ||
                     type->id == CHS_TYPE_DECIMAL || type->id == CHS_TYPE_TIME ||
                     (type->id == CHS_TYPE_DATE && type->width == sizeof(int32_t)) ||
                     (type->id == CHS_TYPE_DATETIME && type->width == sizeof(int64_t));
    return (chs_node_type){type->id, type->width, is_signed, type->scale, type->timezone};
}

/* The value that the server stores for a column without a default. */
static chs_node *make_zero(chs_compiler *compiler, const chs_type *type) {
    chs_node *zero = chs_compiler_add_node(compiler, CHS_NODE_CONSTANT);
    if (zero == NULL) return NULL;
    type = chs_type_unwrap(type);
    zero->type = chs_get_node_type(type);
    if (type->id == CHS_TYPE_ENUM) zero->number = (uint64_t)(int64_t)type->labels[0].number;
    zero->bytes = (chsink_bytes){chs_compiler_allocate(compiler, type->width + 1), type->width};
    return zero->bytes.data != NULL ? zero : NULL;
}

/* Whether storing the value of `source` in `column` keeps its bits, or only wraps an integer. */
static bool is_assignable(const chs_node *column, const chs_node *source) {
    if (chs_node_is_integer(source) && column->type.id == CHS_TYPE_INT)
        return chs_node_is_number(column);
    return source->type.id == column->type.id && source->type.width == column->type.width &&
           source->type.scale == column->type.scale && source->type.id != CHS_TYPE_ENUM &&
           (chs_node_is_number(source) || source->kind != CHS_NODE_TO_STRING);
}

/* Returns NULL if the default is unsupported, which only matters for rows that need it. */
static const chs_node *compile_default(chs_compiler *compiler, chs_node *column) {
    const char *sql = column->column->default_expression;
    if (sql == NULL) return NULL;
    const chs_node *value = chs_compile_expression(compiler, sql);
    compiler->unsupported_reason = NULL;
    if (value == NULL || !is_assignable(column, value)) return NULL;
    column->height = value->height + 1;
    if (value->kind != CHS_NODE_CONSTANT && chs_node_is_number(value))
        chs_vector_push(&compiler->key->checked_expressions,
                        (chs_checked_expression){.sql = sql, .node = value, .is_default = true});
    return value;
}

static chs_node *bind_column(chs_compiler *compiler, const char *name) {
    chs_key_expression *key = compiler->key;
    const chs_schema_column *column = chs_schema_find_column(key->schema, name);
    if (column == NULL || column->type == NULL ||
        !chs_type_is_scalar(chs_type_unwrap(column->type))) {
        (void)chs_compiler_reject(compiler, "%s is not a column of a scalar type", name);
        return NULL;
    }
    chs_node *node = chs_compiler_add_node(compiler, CHS_NODE_COLUMN);
    if (node == NULL) return NULL;
    node->name = column->name;
    node->column = column;
    node->type = chs_get_node_type(column->type);
    node->cursor_index = chs_vector_get_count(&key->columns);
    chs_vector_push(&key->columns, column);
    node->zero = make_zero(compiler, column->type);
    if (node->zero == NULL) return NULL;
    bool is_nullable = chs_type_is_nullable(column->type);
    if (column->default_kind != CHS_COLUMN_ORDINARY)
        node->omitted_replacement = compile_default(compiler, node);
    else if (!is_nullable)
        node->omitted_replacement = node->zero;
    if (!is_nullable) node->null_replacement = node->omitted_replacement;
    return compiler->status == CHSINK_OK ? node : NULL;
}

static char *decode_token(chs_compiler *compiler, chs_sql_token token, size_t *size) {
    char *text = chs_compiler_allocate(compiler, token.text.size + 1);
    if (text != NULL) *size = chs_sql_token_decode(token, text);
    return text;
}

/* A literal has the narrowest type that holds it, which is unsigned unless it is negative. */
static chs_node *parse_number(chs_compiler *compiler, chs_sql_token token, bool is_negative) {
    uint64_t magnitude = 0;
    for (size_t i = 0; i < token.text.size; i++) {
        unsigned digit = ((const uint8_t *)token.text.data)[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude) ||
            (is_negative && magnitude > INT64_MAX))
            return reject_node(compiler, "only integer literals of up to 64 bits are supported");
    }
    chs_node *node = chs_compiler_add_node(compiler, CHS_NODE_CONSTANT);
    if (node == NULL) return NULL;
    node->number = is_negative ? 0 - magnitude : magnitude;
    node->type = chs_make_integer_type(1, is_negative);
    while (chs_wrap_to_type(node->number, node->type) != node->number) node->type.width *= 2;
    return node;
}

/* assumeNotNull reads the value under a NULL, for which the sink sends zero. */
static bool bind_assume_not_null(chs_compiler *compiler, chs_node *call) {
    if (call->argument_count != 1 || call->arguments[0]->kind != CHS_NODE_COLUMN ||
        call->arguments[0]->type.id == CHS_TYPE_ENUM)
        return chs_reject_arguments(compiler, call);
    *call = *call->arguments[0];
    if (!chs_type_is_nullable(call->column->type) || call->null_replacement != NULL) return true;
    call->null_replacement = call->zero;
    if (call->column->default_kind == CHS_COLUMN_ORDINARY) call->omitted_replacement = call->zero;
    return true;
}

static chs_node *bind_call(chs_compiler *compiler, chs_node *call) {
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i]->height >= call->height)
            call->height = call->arguments[i]->height + 1;
    if (call->height > CHS_MAX_EXPRESSION_DEPTH)
        return reject_node(compiler, "the expression has more than 16 levels");
    if (strcmp(call->name, "assumeNotNull") == 0)
        return bind_assume_not_null(compiler, call) ? call : NULL;
    bool (*const families[])(chs_compiler *, chs_node *) = {
        chs_bind_arithmetic_function, chs_bind_date_function, chs_bind_hash_function};
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++) {
        if (families[i](compiler, call)) return call;
        if (compiler->unsupported_reason != NULL || compiler->status != CHSINK_OK) return NULL;
    }
    (void)chs_compiler_reject(compiler, "the function %s is not supported", call->name);
    return NULL;
}

/* `right` is NULL for a unary operator. */
static chs_node *bind_operator(chs_compiler *compiler, const char *name, const chs_node *left,
                               const chs_node *right) {
    chs_node *call = chs_compiler_add_node(compiler, CHS_NODE_TRANSFORM);
    if (call == NULL) return NULL;
    call->name = name;
    call->arguments[0] = left;
    call->arguments[1] = right;
    call->argument_count = right != NULL ? 2 : 1;
    return bind_call(compiler, call);
}

static const char UNSUPPORTED_SYNTAX[] = "its syntax or one of its operators is not supported";

static chs_node *parse_binary(chs_compiler *compiler, chs_sql_lexer *lexer, int precedence);

/* Parses the arguments after an opening parenthesis. `name` is NULL without a function. */
static chs_node *parse_call(chs_compiler *compiler, chs_sql_lexer *lexer, const char *name) {
    chs_node *call = chs_compiler_add_node(compiler, CHS_NODE_TRANSFORM);
    if (call == NULL) return NULL;
    call->name = name != NULL ? name : "tuple";
    chs_node *argument = NULL;
    while (!chs_sql_lexer_accept_symbol(lexer, ')')) {
        if (call->argument_count == CHS_MAX_ARGUMENT_COUNT)
            return reject_node(compiler, "a function has more than 16 arguments");
        if (argument != NULL && !chs_sql_lexer_accept_symbol(lexer, ','))
            return reject_node(compiler, UNSUPPORTED_SYNTAX);
        argument = parse_binary(compiler, lexer, 0);
        if (argument == NULL) return NULL;
        call->arguments[call->argument_count++] = argument;
    }
    return name == NULL && call->argument_count == 1 ? argument : bind_call(compiler, call);
}

static chs_node *parse_operand(chs_compiler *compiler, chs_sql_lexer *lexer);

static chs_node *parse_negation(chs_compiler *compiler, chs_sql_lexer *lexer) {
    if (chs_sql_lexer_peek(lexer).kind == CHS_SQL_NUMBER && chs_sql_lexer_next(lexer))
        return parse_number(compiler, lexer->token, true);
    const chs_node *operand = parse_operand(compiler, lexer);
    return operand != NULL ? bind_operator(compiler, "negate", operand, NULL) : NULL;
}

static chs_node *parse_token(chs_compiler *compiler, chs_sql_lexer *lexer) {
    (void)chs_sql_lexer_next(lexer);
    chs_sql_token token = lexer->token;
    if (token.kind == CHS_SQL_NUMBER) return parse_number(compiler, token, false);
    if (chs_sql_token_is_symbol(token, '(')) return parse_call(compiler, lexer, NULL);
    if (chs_sql_token_is_symbol(token, '-')) return parse_negation(compiler, lexer);
    if (token.kind == CHS_SQL_SYMBOL || token.kind == CHS_SQL_END)
        return reject_node(compiler, UNSUPPORTED_SYNTAX);
    size_t size = 0;
    const char *text = decode_token(compiler, token, &size);
    if (text == NULL) return NULL;
    if (token.kind == CHS_SQL_NAME) return bind_column(compiler, text);
    if (token.kind == CHS_SQL_FUNCTION && chs_sql_lexer_next(lexer))
        return parse_call(compiler, lexer, text);
    chs_node *constant = chs_compiler_add_node(compiler, CHS_NODE_CONSTANT);
    if (constant == NULL) return NULL;
    constant->type.id = CHS_TYPE_STRING;
    constant->bytes = (chsink_bytes){text, size};
    return constant;
}

static chs_node *parse_operand(chs_compiler *compiler, chs_sql_lexer *lexer) {
    if (compiler->depth == CHS_MAX_EXPRESSION_DEPTH)
        return reject_node(compiler, "the expression has more than 16 levels");
    compiler->depth++;
    chs_node *node = parse_token(compiler, lexer);
    compiler->depth--;
    return node;
}

/* Consumes an operator of `precedence`, and returns the name of its function; else NULL. */
static const char *accept_operator(chs_sql_lexer *lexer, int precedence) {
    static const struct {
        char symbol;
        int precedence;
        const char *name;
    } operators[] = {{'+', 0, "plus"},
                     {'-', 0, "minus"},
                     {'*', 1, "multiply"},
                     {'/', 1, "divide"},
                     {'%', 1, "modulo"}};
    for (size_t i = 0; i < sizeof operators / sizeof operators[0]; i++)
        if (operators[i].precedence == precedence &&
            chs_sql_lexer_accept_symbol(lexer, operators[i].symbol))
            return operators[i].name;
    return NULL;
}

/* `precedence` is 0 for a sum, 1 for a product and 2 for an operand. */
static chs_node *parse_binary(chs_compiler *compiler, chs_sql_lexer *lexer, int precedence) {
    if (precedence == 2) return parse_operand(compiler, lexer);
    chs_node *left = parse_binary(compiler, lexer, precedence + 1);
    while (left != NULL) {
        const char *name = accept_operator(lexer, precedence);
        if (name == NULL) break;
        const chs_node *right = parse_binary(compiler, lexer, precedence + 1);
        left = right != NULL ? bind_operator(compiler, name, left, right) : NULL;
    }
    return left;
}

chs_node *chs_compile_expression(chs_compiler *compiler, const char *sql) {
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    chs_node *node = parse_binary(compiler, &lexer, 0);
    if (node == NULL || chs_sql_lexer_is_at_end(&lexer)) return node;
    return reject_node(compiler, UNSUPPORTED_SYNTAX);
}
