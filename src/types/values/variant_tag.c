#include "types/values/variant_tag.h"

const char chs_variant_tag[] = "Variant member";

bool chs_value_set_variant_tag(chsink_value *value, const char *type_name, chs_arena *arena) {
    struct {
        chsink_value item;
        const char *names[2];
    } *tag = chs_arena_alloc(arena, 1, sizeof *tag);
    if (tag == NULL) return false;
    tag->item = *chs_value_untag(value);
    tag->names[0] = chs_variant_tag;
    tag->names[1] = type_name;
    *value = (chsink_value){CHSINK_STRUCT, .as.items = {&tag->item, tag->names, 1}};
    return true;
}
