/* escape.h: keeps a name from a capture plain text in each output syntax. All append valid UTF-8.
 */
#ifndef HL_ESCAPE_H
#define HL_ESCAPE_H

#include "base/buf.h"

/* A JSON string, with its quotes. */
void hl_escape_json(hl_buf *out, hl_str text);
/* The same with <, > and & as \u escapes, so that it can stand inside SVG or HTML. */
void hl_escape_json_in_markup(hl_buf *out, hl_str text);
/* Content or an attribute value in XML or HTML. */
void hl_escape_xml(hl_buf *out, hl_str text);
/* A CSV cell. One that a spreadsheet would run as a formula gets a leading apostrophe. */
void hl_escape_csv(hl_buf *out, hl_str text);
/* Markdown text, in a paragraph or a table cell. What would mention a person or an issue, such as
 * @user or #12, becomes code. */
void hl_escape_markdown(hl_buf *out, hl_str text);
/* One word for a POSIX shell, quoted only if it must be. */
void hl_escape_shell(hl_buf *out, hl_str text);

#endif
