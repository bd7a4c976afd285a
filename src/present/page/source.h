/* source.h: the source of a view's functions in a block, as web/report/source.js reads it. */
#ifndef HL_PAGE_SOURCE_H
#define HL_PAGE_SOURCE_H

#include "analyze/profile/view.h"
#include "write/html/pack.h"

/* Adds `source`, with only those lines of each file that `top --source` would list. `view` is by
 * line, and `folder` is as for hl_source_file_open. The observer is told how many files were found.
 */
void hl_pack_source(hl_pack *pack, const hl_view *view, const char *folder,
                    const hl_observer *observer);

#endif
