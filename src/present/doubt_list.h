/* doubt_list.h: the section "Before you trust this", which JSON has as `warnings`. */
#ifndef HL_DOUBT_LIST_H
#define HL_DOUBT_LIST_H

#include "model/capture.h"
#include "write/document/document.h"

/* Lists the capture's doubts, and then those that an analysis `found`, which may be null. */
void hl_add_doubts(hl_document *document, const hl_capture *capture, const hl_doubts *found);

/* Lists the capture's doubts at the end, if it has any and the document has no such section. */
void hl_add_missing_doubts(hl_document *document, const hl_capture *capture);

/* For results that depend on stacks: warns, and adds to the capture's doubts, if those were
 * estimated from calls. */
void hl_warn_of_estimated_stacks(hl_capture *capture, const hl_observer *observer);

#endif
