/* span_meanings.h: what the names and arguments of spans say about who waits for whom. These are
 * members of hl_dialect. */
#ifndef HL_SPAN_MEANINGS_H
#define HL_SPAN_MEANINGS_H

#include "model/trace/trace.h"

hl_meaning hl_meaning_of_name(hl_str name);
bool hl_is_operator_category(hl_str category);
hl_awaited hl_identify_awaited(const hl_trace *trace, const hl_span *mirror);

#endif
