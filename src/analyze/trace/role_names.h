/* role_names.h: the spelling of names whose role in a trace changes it: GPU kernels keep their
 * operation, and numbered steps lose their number. */
#ifndef HL_ROLE_NAMES_H
#define HL_ROLE_NAMES_H

#include "analyze/names.h"
#include "model/trace/stacks.h"

/* As hl_namer_spell, for a name with these HL_FRAME_ flags. */
void hl_spell_by_role(hl_namer *namer, hl_str name, uint32_t flags, bool in_java, hl_buf *out);

/* Appends a span's name as results have it. `scratch` is overwritten. */
void hl_spell_span(hl_namer *namer, const hl_trace *trace, const hl_span *span, bool keeps_number,
                   hl_buf *scratch, hl_buf *out);

#endif
