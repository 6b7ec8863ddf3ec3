#include "types/type.h"

#include <stdlib.h>
#include <string.h>

#include "types/values/calendar.h"

bool chs_type_is_nullable(const chs_type *type) {
    if (type->id == CHS_TYPE_LOW_CARDINALITY) type = type->children;
    return type->id == CHS_TYPE_NULLABLE;
}

const chs_type *chs_type_unwrap(const chs_type *type) {
    if (type->id == CHS_TYPE_LOW_CARDINALITY) type = type->children;
    return type->id == CHS_TYPE_NULLABLE ? type->children : type;
}

void chs_type_extend_datetime_range(chs_type *type) {
    type->has_extended_datetime_range = true;
    if (type->id != CHS_TYPE_DATETIME || type->width != sizeof(int64_t)) return;
    type->min = (int64_t)CHS_EPOCH_DAY_0001 * CHS_SECONDS_PER_DAY;
    type->max = (int64_t)CHS_EPOCH_DAY_10000 * CHS_SECONDS_PER_DAY - 1;
    chs_scale_range_to_ticks(type->scale, &type->min, &type->max);
}

void chs_type_extend_date_range(chs_type *type) {
    type->has_extended_date_range = true;
    if (type->id != CHS_TYPE_DATE || type->width != sizeof(int32_t)) return;
    type->min = CHS_EPOCH_DAY_0001;
    type->max = CHS_EPOCH_DAY_10000 - 1;
}

/* Returns the slot that holds the label `text`, or the empty slot where it would be inserted. */
static uint32_t *find_label_slot(const chs_type *type, chsink_bytes text) {
    const uint8_t *bytes = text.data;
    size_t hash = text.size;
    for (size_t i = 0; i < text.size; i++) hash = hash * 31 + bytes[i];
    for (size_t index = (hash * 0x9e3779b97f4a7c15U) >> 40;; index++) {
        uint32_t *slot = &type->label_slots[index & type->label_mask];
        if (*slot == 0) return slot;
        chsink_bytes label = type->labels[*slot - 1].text;
        if (label.size != text.size) continue;
        if (text.size == 0 || memcmp(label.data, bytes, text.size) == 0) return slot;
    }
}

const chs_enum_label *chs_enum_find_by_label(const chs_type *type, chsink_bytes text) {
    uint32_t slot = *find_label_slot(type, text);
    return slot != 0 ? &type->labels[slot - 1] : NULL;
}

static int compare_label_numbers(const void *a, const void *b) {
    return ((const chs_enum_label *)a)->number - ((const chs_enum_label *)b)->number;
}

const chs_enum_label *chs_enum_find_by_number(const chs_type *type, int64_t number) {
    if (number < INT16_MIN || number > INT16_MAX) return NULL;
    /* Fast path: most enums are numbered without gaps. */
    size_t dense_index = (size_t)(number - type->labels[0].number);
    if (dense_index < type->label_count && type->labels[dense_index].number == number)
        return &type->labels[dense_index];
    chs_enum_label key = {.number = (int16_t)number};
    return bsearch(&key, type->labels, type->label_count, sizeof key, compare_label_numbers);
}

bool chs_enum_build_index(chs_type *type, chs_arena *arena) {
    qsort(type->labels, type->label_count, sizeof *type->labels, compare_label_numbers);
    size_t slot_count = 16;
    while (slot_count < 4 * type->label_count) slot_count *= 2;
    type->label_mask = slot_count - 1;
    type->label_slots = chs_arena_alloc(arena, slot_count, sizeof *type->label_slots);
    if (type->label_slots == NULL) return false;
    for (uint32_t i = 0; i < type->label_count; i++)
        *find_label_slot(type, type->labels[i].text) = i + 1;
    return true;
}
