/* Rewrites documents of the JSON formats as JSONEachRow, so that the sink can parse them. */
#pragma once

#include "format/text/format.h"

/*
 * Appends one JSONEachRow line for each row of `document`. `columns` supplies the keys if the
 * document has no names. Only finds value boundaries; does not validate values. CHSINK_ERR_BAD_ROW:
 * the document does not have `layout`.
 */
chsink_status chs_split_json_document(chs_json_layout layout, chsink_bytes document,
                                      const chs_string_list *columns, chs_buffer *rows,
                                      chsink_error *error);
