/* Exports a chs_field as an ArrowSchema. */
#include <stdlib.h>

#include "read/export/field.h"

/* Each child owns its memory, because a consumer may move it out of its parent. */
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release != NULL) schema->children[i]->release(schema->children[i]);
    chs_arena_free(schema->private_data);
    free(schema->private_data);
    schema->release = NULL;
}

static void append_metadata_string(chs_buffer *metadata, const char *text) {
    int32_t size = (int32_t)strlen(text);
    chs_buffer_append(metadata, &size, sizeof size);
    chs_buffer_append_string(metadata, text);
}

static const char *make_extension_metadata(const char *extension, chs_arena *arena) {
    chs_buffer metadata = {0};
    chs_buffer_append(&metadata, &(int32_t){2}, sizeof(int32_t));
    append_metadata_string(&metadata, "ARROW:extension:name");
    append_metadata_string(&metadata, extension);
    append_metadata_string(&metadata, "ARROW:extension:metadata");
    append_metadata_string(&metadata, "");
    const char *copy =
        metadata.has_failed ? NULL : chs_arena_copy_string(arena, chs_buffer_get_bytes(&metadata));
    chs_buffer_free(&metadata);
    return copy;
}

/* After a failure, `schema` must still be released if it has a release callback. */
static bool fill_schema(const chs_field *field, struct ArrowSchema *schema) {
    chs_arena *arena = calloc(1, sizeof *arena);
    *schema = (struct ArrowSchema){0};
    if (arena == NULL) return false;
    size_t count = field->child_count;
    bool has_extension = *field->extension != '\0';
    *schema = (struct ArrowSchema){
        .format = chs_arena_copy_string(arena, chs_string_to_bytes(field->format)),
        .name = chs_arena_copy_string(arena, chs_string_to_bytes(field->name)),
        .metadata = has_extension ? make_extension_metadata(field->extension, arena) : NULL,
        .flags = field->is_nullable ? ARROW_FLAG_NULLABLE : 0,
        .children = (struct ArrowSchema **)chs_arena_alloc(arena, count, sizeof(void *)),
        .release = release_schema,
        .private_data = arena};
    struct ArrowSchema *children = chs_arena_alloc(arena, count, sizeof *children);
    if (schema->format == NULL || schema->name == NULL || schema->children == NULL ||
        children == NULL || (has_extension && schema->metadata == NULL))
        return false;
    for (size_t i = 0; i < count; i++) {
        schema->children[schema->n_children++] = &children[i];
        if (!fill_schema(&field->children[i], &children[i])) return false;
    }
    return true;
}

chsink_status chs_field_export_schema(const chs_field *field, struct ArrowSchema *schema,
                                      chsink_error *error) {
    if (fill_schema(field, schema)) return CHSINK_OK;
    if (schema->release != NULL) schema->release(schema);
    return chs_fail_no_memory(error);
}
