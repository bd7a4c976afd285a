/* own_tables.h: the parts of a document that describe the user's own code. Their views are built
 * with `own_only`. */
#ifndef HL_OWN_TABLES_H
#define HL_OWN_TABLES_H

#include "analyze/profile/ranking.h"
#include "write/document/document.h"

/* The weight of the stacks that have any own code. */
hl_fixed hl_own_weight(const hl_view *own);

/* For people: the first `most` rows, each with its hottest line where the profile has lines. */
void hl_show_own_functions(hl_document *document, const hl_view *own, hl_view_options options,
                           const hl_ranking *ranking, size_t most);

/* The field `own_code`, and a paragraph that says the same. `pattern` may be null. */
void hl_say_what_is_own(hl_document *document, const hl_view *own, const char *pattern);

#endif
