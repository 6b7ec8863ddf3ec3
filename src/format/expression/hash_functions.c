/* ClickHouse's hash functions: their algorithms, and how each combines several arguments. */
#include <xxhash.h>

#include "format/expression/hashes.h"
#include "format/expression/node.h"

static uint64_t hash_xx_32(const uint8_t *data, size_t size) { return XXH32(data, size, 0); }
static uint64_t hash_xx_64(const uint8_t *data, size_t size) { return XXH64(data, size, 0); }
static uint64_t hash_xx_3(const uint8_t *data, size_t size) { return XXH3_64bits(data, size); }

static uint64_t hash_murmur2_32(const uint8_t *data, size_t size) {
    return chs_compute_murmur2_32(data, size, 0);
}

static uint64_t hash_murmur2_64(const uint8_t *data, size_t size) {
    return chs_compute_murmur2_64(data, size, 0);
}

static uint64_t hash_kafka_murmur(const uint8_t *data, size_t size) {
    return chs_compute_murmur2_32(data, size, 0x9747b28cU) & INT32_MAX;
}

static uint64_t hash_hive(const uint8_t *data, size_t size) {
    return chs_compute_java_hash(data, size) & INT32_MAX;
}

static uint64_t combine_sip(uint64_t previous, uint64_t next) {
    const uint64_t pair[] = {previous, next};
    return chs_compute_sip_hash((const uint8_t *)pair, sizeof pair);
}

static uint64_t combine_32(uint64_t previous, uint64_t next) {
    return chs_compute_int_hash_32(previous) ^ next;
}

static uint64_t combine_64(uint64_t previous, uint64_t next) {
    return chs_compute_int_hash_64(previous) ^ next;
}

static const chs_hash_function HASH_FUNCTIONS[] = {
    {"cityHash64", 8, chs_compute_city_hash, chs_mix_city_pair, .uses_int_hash = true},
    {"sipHash64", 8, chs_compute_sip_hash, .combine = combine_sip},
    {"xxHash32", 4, hash_xx_32, .combine = combine_32},
    {"xxHash64", 8, hash_xx_64, .combine = chs_mix_city_pair},
    {"xxh3", 8, hash_xx_3, .combine = chs_mix_city_pair},
    {"murmurHash2_32", 4, hash_murmur2_32, .combine = combine_32},
    {"murmurHash2_64", 8, hash_murmur2_64, .combine = combine_64},
    {"murmurHash3_32", 4, chs_compute_murmur3_32, .combine = combine_32},
    {"murmurHash3_64", 8, chs_compute_murmur3_64, .combine = combine_64},
    {"kafkaMurmurHash", 4, hash_kafka_murmur, .combine = combine_32},
    {"javaHash", 4, chs_compute_java_hash, .is_signed = true},
    {"hiveHash", 4, hash_hive, .is_signed = true},
};

static bool apply_int_hash_32(const chs_node *node, uint64_t *values, size_t count) {
    (void)node;
    for (size_t i = 0; i < count; i++) values[i] = chs_compute_int_hash_32(values[i]);
    return true;
}

static bool apply_int_hash_64(const chs_node *node, uint64_t *values, size_t count) {
    (void)node;
    for (size_t i = 0; i < count; i++) values[i] = chs_compute_int_hash_64(values[i]);
    return true;
}

/* Java's Integer.hashCode and Long.hashCode. */
static bool apply_java_hash(const chs_node *node, uint64_t *values, size_t count) {
    if (node->arguments[0]->type.width < sizeof(uint64_t)) return true;
    for (size_t i = 0; i < count; i++)
        values[i] = chs_wrap_to_type(values[i] ^ values[i] >> 32, node->type);
    return true;
}

static bool bind_transform(chs_node *call, chs_transform transform, chs_node_type type) {
    call->kind = CHS_NODE_TRANSFORM;
    call->transform = transform;
    call->type = type;
    return true;
}

static bool bind_int_hash(chs_compiler *compiler, chs_node *call, size_t width) {
    if (call->argument_count != 1) return chs_reject_arguments(compiler, call);
    const chs_node *argument = call->arguments[0];
    chs_type_id id = argument->type.id;
    bool is_supported = chs_node_is_number(argument) &&
                        (chs_node_is_integer(argument) || id == CHS_TYPE_DATE ||
                         id == CHS_TYPE_DATETIME || id == CHS_TYPE_IP || id == CHS_TYPE_DECIMAL);
    if (!is_supported) return chs_reject_arguments(compiler, call);
    return bind_transform(call, width == 4 ? apply_int_hash_32 : apply_int_hash_64,
                          chs_make_integer_type(width, false));
}

/* Replaces each tuple among the arguments of `source` with its elements. */
static bool add_flattened_arguments(chs_node *call, const chs_node *source) {
    for (size_t i = 0; i < source->argument_count; i++) {
        const chs_node *argument = source->arguments[i];
        if (argument->kind == CHS_NODE_TUPLE) {
            if (argument->argument_count == 0 || !add_flattened_arguments(call, argument))
                return false;
        } else {
            if (argument->kind == CHS_NODE_INTERVAL ||
                call->argument_count == CHS_MAX_ARGUMENT_COUNT)
                return false;
            call->arguments[call->argument_count++] = argument;
        }
    }
    return true;
}

static bool bind_hash(chs_compiler *compiler, chs_node *call, const chs_hash_function *function) {
    chs_node original = *call;
    call->argument_count = 0;
    if (!add_flattened_arguments(call, &original) || call->argument_count == 0 ||
        (function->combine == NULL && call->argument_count > 1))
        return chs_reject_arguments(compiler, call);
    call->kind = CHS_NODE_HASH;
    call->hash = function;
    call->type = chs_make_integer_type(function->width, function->is_signed);
    if (function->hash_bytes != chs_compute_java_hash) return true;
    const chs_node *argument = call->arguments[0];
    chs_type_id id = argument->type.id;
    if (!chs_node_is_number(argument) ||
        (!chs_node_is_integer(argument) && id != CHS_TYPE_ENUM && id != CHS_TYPE_DATE))
        return true;
    return argument->type.is_signed ? bind_transform(call, apply_java_hash, call->type)
                                    : chs_reject_arguments(compiler, call);
}

bool chs_bind_hash_function(chs_compiler *compiler, chs_node *call) {
    if (strcmp(call->name, "intHash32") == 0) return bind_int_hash(compiler, call, 4);
    if (strcmp(call->name, "intHash64") == 0) return bind_int_hash(compiler, call, 8);
    for (size_t i = 0; i < sizeof HASH_FUNCTIONS / sizeof HASH_FUNCTIONS[0]; i++)
        if (strcmp(call->name, HASH_FUNCTIONS[i].name) == 0)
            return bind_hash(compiler, call, &HASH_FUNCTIONS[i]);
    return false;
}
