/* Initializers for chsink_value. */
#pragma once

#include "chsink.h"

#define COUNT_OF(...) (sizeof(__VA_ARGS__) / sizeof *(__VA_ARGS__))
#define VALUES(...) ((const chsink_value[]){__VA_ARGS__})
#define NAMES(...) ((const char *const[]){__VA_ARGS__})

/* clang-format off */
#define V_NULL {.kind = CHSINK_NULL}
#define V_DEFAULT {.kind = CHSINK_DEFAULT}
#define V_BOOL(b) {CHSINK_BOOL, .as.boolean = (b)}
#define V_INT(n) {CHSINK_INT, .as.int64 = (n)}
#define V_UINT(n) {CHSINK_UINT, .as.uint64 = (n)}
#define V_FLOAT(x) {CHSINK_FLOAT, .as.float32 = (x)}
#define V_DOUBLE(x) {CHSINK_DOUBLE, .as.float64 = (x)}
#define V_DECIMAL(unscaled, scale) {CHSINK_DECIMAL, .as.decimal = {{&(int64_t){unscaled}, 8}, scale}}
/* Two's complement in 64-bit limbs, least significant first. */
#define V_BIG_DECIMAL(scale, ...) {CHSINK_DECIMAL, \
    .as.decimal = {{(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})}, scale}}
#define V_BYTES(kind, literal) {kind, .as.bytes = {literal, sizeof(literal) - 1}}
#define V_STRING(literal) V_BYTES(CHSINK_STRING, literal)
#define V_BINARY(literal) V_BYTES(CHSINK_BINARY, literal)
#define V_JSON(literal) V_BYTES(CHSINK_JSON, literal)
#define V_UUID(literal) V_BYTES(CHSINK_UUID, literal)
#define V_IP(literal) V_BYTES(CHSINK_IP, literal)
#define V_DATE(days) {CHSINK_DATE, .as.int64 = (days)}
#define V_INSTANT(seconds, nanos) {CHSINK_INSTANT, .as.time = {seconds, nanos}}
#define V_DATETIME(seconds, nanos) {CHSINK_DATETIME, .as.time = {seconds, nanos}}
#define V_TIME(seconds, nanos) {CHSINK_TIME, .as.time = {seconds, nanos}}
#define V_EMPTY(of) {.kind = CHSINK_##of}
/* clang-format on */

/* These are function calls, because nested initializers take clang-tidy exponential time. */
#define V_LIST(...)                                                                                \
    make_composite_value(CHSINK_LIST, NULL, VALUES(__VA_ARGS__, {.kind = END_OF_ITEMS}))
#define V_MAP(...)                                                                                 \
    make_composite_value(CHSINK_MAP, NULL, VALUES(__VA_ARGS__, {.kind = END_OF_ITEMS}))
#define V_STRUCT(names, ...)                                                                       \
    make_composite_value(CHSINK_STRUCT, names, VALUES(__VA_ARGS__, {.kind = END_OF_ITEMS}))
#define END_OF_ITEMS ((chsink_kind)(CHSINK_STRUCT + 1))

static inline chsink_value make_composite_value(chsink_kind kind, const char *const *names,
                                                const chsink_value *items) {
    size_t count = 0;
    while (items[count].kind != END_OF_ITEMS) count++;
    return (chsink_value){kind, .as.items = {items, names, kind == CHSINK_MAP ? count / 2 : count}};
}
