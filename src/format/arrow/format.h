/* Parsing Arrow format strings and extension names. */
#pragma once

#include "format/arrow/abi.h"
#include "format/arrow/view.h"

/* Returns the value of a metadata key, or empty bytes. */
chsink_bytes chs_arrow_get_metadata(const struct ArrowSchema *schema, const char *key_name);
/* Returns the value of the metadata key ARROW:extension:name, or empty bytes. */
chsink_bytes chs_arrow_get_extension_name(const struct ArrowSchema *schema);
bool chs_arrow_has_extension(const struct ArrowSchema *schema, const char *name);

/*
 * Sets the format, layout, kind, signedness, width and scale of `view`. An unknown or malformed
 * type gives CHS_LAYOUT_UNSUPPORTED.
 */
void chs_arrow_parse_format(const struct ArrowSchema *schema, chsink_bytes extension,
                            chs_arrow_view *view);

/*
 * Fills a union's `type_id_to_child` from its format. Returns false unless that lists one valid
 * type id for each child.
 */
bool chs_arrow_parse_type_ids(chs_arrow_view *view);
