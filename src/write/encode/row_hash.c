#include "write/encode/row_hash.h"

#include <stdlib.h>

#include "base/hash.h"
#include "format/arrow/view.h"

#define MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)
#define NULL_HASH UINT64_C(0xC2B2AE3D27D4EB4F)

enum { NULL_DISCRIMINATOR = 255 };

/* MurmurHash3's finalizer: a bijection that maps 0 to 0. */
static inline uint64_t mix_bits(uint64_t value) {
    value = (value ^ value >> 33) * UINT64_C(0xFF51AFD7ED558CCD);
    value = (value ^ value >> 33) * UINT64_C(0xC4CEB9FE1A85EC53);
    return value ^ value >> 33;
}

static inline uint64_t combine_hashes(uint64_t previous, uint64_t next) {
    return mix_bits(previous + MULTIPLIER) + next;
}

static bool hash_column(const chs_column *column, uint64_t *hashes);

/* Returns a hash for each row, for free(); or NULL when out of memory. */
static uint64_t *compute_hashes(const chs_column *column) {
    uint64_t *hashes = calloc(column->row_count + 1, sizeof *hashes);
    if (hashes != NULL && hash_column(column, hashes)) return hashes;
    free(hashes);
    return NULL;
}

/* A cell of up to 8 bytes is its own hash. Sign extension keeps that when a column is widened. */
static void hash_cells(const chs_column *column, uint64_t *hashes) {
    const uint8_t *cells = column->data.data;
    size_t width = column->type->width;
    size_t row_count = column->row_count;
    if (width == 8) {
        if (row_count > 0) memcpy(hashes, cells, row_count * width);
    } else if (width == 4) {
        for (size_t row = 0; row < row_count; row++)
            hashes[row] = CHS_LOAD(uint32_t, cells + 4 * row);
    } else if (width == 2) {
        for (size_t row = 0; row < row_count; row++)
            hashes[row] = CHS_LOAD(uint16_t, cells + 2 * row);
    } else if (width == 1) {
        for (size_t row = 0; row < row_count; row++) hashes[row] = cells[row];
    } else {
        for (size_t row = 0; row < row_count; row++)
            hashes[row] = XXH3_64bits(cells + width * row, width);
    }
    if (column->type->id != CHS_TYPE_INT || !column->type->is_signed || width >= 8) return;
    uint64_t sign_bit = UINT64_C(1) << (8 * width - 1);
    for (size_t row = 0; row < row_count; row++) hashes[row] = (hashes[row] ^ sign_bit) - sign_bit;
}

static void hash_strings(const chs_column *column, uint64_t *hashes) {
    chs_reader reader = chs_make_reader(chs_buffer_get_bytes(&column->data));
    for (size_t row = 0; row < column->row_count; row++) {
        chsink_bytes text = chs_read_string(&reader);
        hashes[row] = XXH3_64bits(text.data, text.size);
    }
}

static bool hash_dictionary_rows(const chs_column *column, uint64_t *hashes) {
    uint64_t *keys = compute_hashes(column->children);
    if (keys == NULL) return false;
    if (chs_type_is_nullable(column->type)) keys[0] = NULL_HASH;
    for (size_t row = 0; row < column->row_count; row++)
        hashes[row] = keys[CHS_LOAD(uint32_t, column->data.data + 4 * row)];
    free(keys);
    return true;
}

/* Sets a hash for each row of the children, which all have `row_count` rows. */
static bool hash_children(const chs_column *column, size_t row_count, uint64_t *hashes) {
    memset(hashes, 0, row_count * sizeof *hashes);
    for (size_t i = 0; i < column->child_count; i++) {
        uint64_t *child = compute_hashes(&column->children[i]);
        if (child == NULL) return false;
        for (size_t row = 0; row < row_count; row++)
            hashes[row] = combine_hashes(hashes[row], child[row]);
        free(child);
    }
    return true;
}

static bool hash_collections(const chs_column *column, uint64_t *hashes) {
    size_t element_count = column->children->row_count;
    uint64_t *elements = calloc(element_count + 1, sizeof *elements);
    bool is_hashed = elements != NULL && hash_children(column, element_count, elements);
    for (size_t row = 0, element = 0; is_hashed && row < column->row_count; row++) {
        uint64_t hash = 0;
        for (size_t end = CHS_LOAD(uint64_t, column->data.data + 8 * row); element < end; element++)
            hash = column->type->id == CHS_TYPE_MAP ? hash + mix_bits(elements[element])
                                                    : combine_hashes(hash, elements[element]);
        hashes[row] = hash;
    }
    free(elements);
    return is_hashed;
}

/* The discriminators of a Dynamic differ between blocks, so the member's type name is hashed. */
static bool hash_variants(const chs_column *column, uint64_t *hashes) {
    uint64_t *members[NULL_DISCRIMINATOR] = {0};
    size_t next_rows[NULL_DISCRIMINATOR] = {0};
    uint64_t name_hashes[NULL_DISCRIMINATOR] = {0};
    bool is_hashed = true;
    for (size_t i = 0; is_hashed && i < column->child_count; i++) {
        members[i] = compute_hashes(&column->children[i]);
        name_hashes[i] = chs_hash_string(column->children[i].type->name, 0);
        is_hashed = members[i] != NULL;
    }
    for (size_t row = 0; is_hashed && row < column->row_count; row++) {
        size_t member = column->data.data[row];
        hashes[row] = member >= column->child_count
                          ? NULL_HASH
                          : name_hashes[member] + members[member][next_rows[member]++];
    }
    for (size_t i = 0; i < column->child_count; i++) free(members[i]);
    return is_hashed;
}

static bool hash_column(const chs_column *column, uint64_t *hashes) {
    if (column->data.has_failed) return false;
    switch (column->type->id) {
    case CHS_TYPE_STRING:
    case CHS_TYPE_JSON: hash_strings(column, hashes); return true;
    case CHS_TYPE_NULLABLE:
        if (!hash_column(column->children, hashes)) return false;
        for (size_t row = 0; row < column->row_count; row++)
            if (column->data.data[row] != 0) hashes[row] = NULL_HASH;
        return true;
    case CHS_TYPE_LOW_CARDINALITY: return hash_dictionary_rows(column, hashes);
    case CHS_TYPE_ARRAY:
    case CHS_TYPE_MAP: return hash_collections(column, hashes);
    case CHS_TYPE_TUPLE: return hash_children(column, column->row_count, hashes);
    case CHS_TYPE_VARIANT:
    case CHS_TYPE_DYNAMIC: return hash_variants(column, hashes);
    default: hash_cells(column, hashes); return true;
    }
}

/* The hash of the cell that is equivalent to omitting the column from the block. */
static bool hash_omitted_cell(const chs_schema *schema, const chs_schema_column *schema_column,
                              const chs_type *type, uint64_t *hash) {
    if (chs_schema_column_has_default(schema_column) &&
        chs_schema_get_null_as_default_type(schema, schema_column) == NULL) {
        *hash = MULTIPLIER; /* no cell is */
        return true;
    }
    chs_column zero;
    bool is_hashed = chs_column_init(&zero, type);
    if (is_hashed) chs_column_push_zeros(&zero, 1);
    is_hashed = is_hashed && hash_column(&zero, hash);
    chs_column_free(&zero);
    return is_hashed;
}

static bool add_column_hashes(const chs_schema *schema, const chs_schema_column *schema_column,
                              const chs_column *column, uint64_t *scratch, uint64_t *sums) {
    uint64_t omitted_hash = 0;
    if (!hash_omitted_cell(schema, schema_column, column->type, &omitted_hash) ||
        !hash_column(column, scratch))
        return false;
    uint64_t factor = chs_hash_string(schema_column->name, 0) | 1;
    for (size_t row = 0; row < column->row_count; row++)
        sums[row] += mix_bits((scratch[row] - omitted_hash) * factor);
    return true;
}

static bool is_placeholder(const chs_column *versions, size_t row) {
    return CHS_LOAD(uint64_t, versions->data.data + row * versions->type->width) ==
           CHS_ROW_HASH_PLACEHOLDER;
}

/* Returns the column's cells without their Nullable, or NULL if none is a placeholder. */
static chs_column *find_generated_versions(chs_block *block, const char *name) {
    for (size_t i = 0; i < chs_block_get_column_count(block); i++) {
        if (strcmp(chs_block_get_schema_column(block, i)->name, name) != 0) continue;
        chs_column *column = &chs_block_get_columns(block)[i];
        if (column->child_count > 0) column = column->children;
        for (size_t row = 0; column->type->width >= 8 && row < column->row_count; row++)
            if (is_placeholder(column, row)) return column;
    }
    return NULL;
}

bool chs_block_store_row_hashes(chs_block *block, const chs_schema *schema,
                                const char *version_column, const char *sign_column) {
    chs_column *versions = find_generated_versions(block, version_column);
    if (versions == NULL) return true;
    size_t row_count = versions->row_count;
    uint64_t *sums = calloc(2 * row_count, sizeof *sums);
    bool is_hashed = sums != NULL;
    for (size_t i = 0; is_hashed && i < chs_block_get_column_count(block); i++) {
        const chs_schema_column *column = chs_block_get_schema_column(block, i);
        if (strcmp(column->name, version_column) != 0 && strcmp(column->name, sign_column) != 0)
            is_hashed = add_column_hashes(schema, column, &chs_block_get_columns(block)[i],
                                          sums + row_count, sums);
    }
    for (size_t row = 0; is_hashed && row < row_count; row++) {
        /* 62 bits fit an Int64 and a DateTime64(9). */
        uint64_t version = sums[row] >> 2;
        if (is_placeholder(versions, row))
            memcpy(versions->data.data + row * versions->type->width, &version, sizeof version);
    }
    free(sums);
    return is_hashed;
}
