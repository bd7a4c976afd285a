/* html.h: the report: one HTML file that holds its own script, style and data.
 *
 * The data is in named blocks, which the script in web/report/ unpacks when a view first needs
 * them. It offers the views whose blocks it finds. */
#ifndef HL_HTML_H
#define HL_HTML_H

#include "write/html/pack.h"

/* The blocks go between these two. `notices` has a line for each that the user was given. */
void hl_html_begin(hl_sink *sink, hl_str title);
void hl_html_end(hl_sink *sink, hl_str notices);

/* Writes a block, and empties `pack`. */
void hl_html_add(hl_sink *sink, const char *name, hl_pack *pack);

/* A block whose member `document` is this. The one called "answer" is what the page opens on. */
void hl_html_add_document(hl_sink *sink, const char *name, const hl_document *document);

#endif
