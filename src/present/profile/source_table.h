/* source_table.h: a function's source, with the weight on each line. */
#ifndef HL_SOURCE_TABLE_H
#define HL_SOURCE_TABLE_H

#include "analyze/profile/source_lines.h"
#include "write/document/document.h"

/* The table `rows`, which programs see and all files share. */
hl_table *hl_add_source_rows(hl_document *document);

/* Adds one file's lines to `rows`, and a listing of them for people. `text` may be empty. */
void hl_add_source_part(hl_document *document, hl_table *rows, const hl_view *view,
                        const hl_source_part *part, const hl_text_lines *text);

#endif
