/* Integer arithmetic, conversions, and the functions that replace NULL. */
#include "format/expression/node.h"

static size_t get_next_width(size_t width) { return width < sizeof(uint64_t) ? 2 * width : width; }

static bool apply_modulo(const chs_node *node, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = node->type.is_signed ? (uint64_t)((int64_t)values[i] % (int64_t)node->number)
                                         : values[i] % node->number;
    return true;
}

static bool apply_integer_division(const chs_node *node, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = node->type.is_signed ? (uint64_t)((int64_t)values[i] / (int64_t)node->number)
                                         : values[i] / node->number;
    return true;
}

/* The results are the bits of Float64 values. */
static bool apply_division(const chs_node *node, uint64_t *values, size_t count) {
    bool is_signed = node->arguments[0]->type.is_signed;
    for (size_t i = 0; i < count; i++) {
        double dividend = is_signed ? (double)(int64_t)values[i] : (double)values[i];
        memcpy(&values[i], &(double){dividend / (double)node->number}, sizeof(double));
    }
    return true;
}

static bool apply_cast(const chs_node *node, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = chs_wrap_to_type(values[i], node->type);
    return true;
}

static bool apply_negation(const chs_node *node, uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = chs_wrap_to_type(0 - values[i], node->type);
    return true;
}

static bool apply_absolute(const chs_node *node, uint64_t *values, size_t count) {
    if (!node->arguments[0]->type.is_signed) return true;
    for (size_t i = 0; i < count; i++)
        if ((int64_t)values[i] < 0) values[i] = 0 - values[i];
    return true;
}

static bool has_integer_arguments(const chs_node *call, size_t expected_count) {
    bool is_valid = call->argument_count == expected_count;
    for (size_t i = 0; is_valid && i < expected_count; i++)
        is_valid = chs_node_is_integer(call->arguments[i]);
    return is_valid;
}

static bool bind_division(chs_node *call, chs_transform transform) {
    if (!has_integer_arguments(call, 2)) return false;
    chs_node_type dividend = call->arguments[0]->type;
    const chs_node *divisor = call->arguments[1];
    if (divisor->kind != CHS_NODE_CONSTANT || divisor->type.is_signed || divisor->number == 0)
        return false;
    call->number = divisor->number;
    call->transform = transform;
    size_t divisor_width = divisor->type.width;
    if (transform == apply_division) {
        call->type = (chs_node_type){.id = CHS_TYPE_FLOAT, .width = sizeof(double)};
        return true;
    }
    /* The server's result for operands of mixed signedness depends on C++ conversions. */
    if (dividend.is_signed &&
        (chs_wrap_to_type(call->number, dividend) != call->number || call->number > INT64_MAX ||
         (divisor_width >= sizeof(int32_t) && divisor_width >= dividend.width)))
        return false;
    size_t remainder_width = dividend.is_signed ? get_next_width(divisor_width) : divisor_width;
    call->type = chs_make_integer_type(transform == apply_modulo ? remainder_width : dividend.width,
                                       dividend.is_signed);
    return true;
}

static bool bind_modulo(chs_node *call) { return bind_division(call, apply_modulo); }
static bool bind_int_div(chs_node *call) { return bind_division(call, apply_integer_division); }
static bool bind_divide(chs_node *call) { return bind_division(call, apply_division); }

static bool bind_operator(chs_node *call, char symbol) {
    if (!has_integer_arguments(call, 2)) return false;
    chs_node_type left = call->arguments[0]->type;
    chs_node_type right = call->arguments[1]->type;
    call->kind = CHS_NODE_OPERATOR;
    call->number = (uint64_t)symbol;
    call->type =
        chs_make_integer_type(get_next_width(left.width > right.width ? left.width : right.width),
                              left.is_signed || right.is_signed || symbol == '-');
    return true;
}

static bool bind_plus(chs_node *call) { return bind_operator(call, '+'); }
static bool bind_minus(chs_node *call) { return bind_operator(call, '-'); }
static bool bind_multiply(chs_node *call) { return bind_operator(call, '*'); }

static bool bind_negate(chs_node *call) {
    if (!has_integer_arguments(call, 1)) return false;
    chs_node_type type = call->arguments[0]->type;
    call->transform = apply_negation;
    call->type =
        chs_make_integer_type(type.is_signed ? type.width : get_next_width(type.width), true);
    return true;
}

static bool bind_abs(chs_node *call) {
    if (!has_integer_arguments(call, 1)) return false;
    call->transform = apply_absolute;
    call->type = chs_make_integer_type(call->arguments[0]->type.width, false);
    return true;
}

static bool bind_cast(chs_node *call) {
    if (call->argument_count != 1) return false;
    const chs_node *argument = call->arguments[0];
    chs_type_id id = argument->type.id;
    bool is_count = id == CHS_TYPE_ENUM || (id == CHS_TYPE_DATE && argument->type.width == 2) ||
                    ((id == CHS_TYPE_DATETIME || id == CHS_TYPE_IP) && argument->type.width == 4);
    if (!chs_node_is_integer(argument) && !is_count) return false;
    const char *bit_count = strpbrk(call->name, "1368");
    size_t width = *bit_count == '8' ? 1 : *bit_count == '1' ? 2 : *bit_count == '3' ? 4 : 8;
    call->transform = apply_cast;
    call->type = chs_make_integer_type(width, chs_has_prefix(call->name, "toInt"));
    return true;
}

static bool bind_to_string(chs_node *call) {
    if (call->argument_count != 1) return false;
    const chs_node *argument = call->arguments[0];
    if (chs_node_is_string(argument)) {
        *call = *argument;
        return true;
    }
    call->kind = CHS_NODE_TO_STRING;
    call->type = (chs_node_type){.id = CHS_TYPE_STRING};
    return argument->type.id == CHS_TYPE_UUID ||
           (argument->type.id == CHS_TYPE_INT && chs_node_is_number(argument));
}

/*
 * Whether the common type of both is that of `column`. For a Nullable(Int8) and 0, which is a
 * UInt8, it is Int16. The sample check cannot detect that, because its columns are not Nullable.
 */
static bool keeps_column_type(const chs_node *column, const chs_node *constant) {
    chs_node_type type = column->type;
    if (chs_wrap_to_type(constant->number, type) != constant->number) return false;
    if (type.is_signed == constant->type.is_signed) return true;
    return type.is_signed &&
           (constant->type.width < type.width || !chs_type_is_nullable(column->column->type));
}

/* ifNull and coalesce, of a column and a constant that the column's type can hold. */
static bool bind_if_null(chs_node *call) {
    if (call->argument_count != 2) return false;
    const chs_node *column = call->arguments[0];
    const chs_node *constant = call->arguments[1];
    if (column->kind != CHS_NODE_COLUMN || constant->kind != CHS_NODE_CONSTANT) return false;
    bool is_compatible = chs_node_is_string(column)
                             ? chs_node_is_string(constant)
                             : chs_node_is_integer(column) && chs_node_is_integer(constant) &&
                                   keeps_column_type(column, constant);
    if (!is_compatible) return false;
    *call = *column;
    if (!chs_type_is_nullable(call->column->type) || call->null_replacement != NULL) return true;
    call->null_replacement = constant;
    call->omitted_replacement = call->column->default_kind == CHS_COLUMN_ORDINARY ? constant : NULL;
    return true;
}

static bool bind_tuple(chs_node *call) {
    call->kind = CHS_NODE_TUPLE;
    call->type = (chs_node_type){.id = CHS_TYPE_TUPLE};
    return true;
}

static const struct {
    const char *name;
    bool (*bind)(chs_node *call);
} FUNCTIONS[] = {
    {"modulo", bind_modulo},  {"intDiv", bind_int_div},   {"divide", bind_divide},
    {"plus", bind_plus},      {"minus", bind_minus},      {"multiply", bind_multiply},
    {"negate", bind_negate},  {"abs", bind_abs},          {"toString", bind_to_string},
    {"ifNull", bind_if_null}, {"coalesce", bind_if_null}, {"tuple", bind_tuple},
    {"toInt8", bind_cast},    {"toInt16", bind_cast},     {"toInt32", bind_cast},
    {"toInt64", bind_cast},   {"toUInt8", bind_cast},     {"toUInt16", bind_cast},
    {"toUInt32", bind_cast},  {"toUInt64", bind_cast},
};

bool chs_bind_arithmetic_function(chs_compiler *compiler, chs_node *call) {
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof FUNCTIONS[0]; i++)
        if (strcmp(call->name, FUNCTIONS[i].name) == 0)
            return FUNCTIONS[i].bind(call) || chs_reject_arguments(compiler, call);
    return false;
}
