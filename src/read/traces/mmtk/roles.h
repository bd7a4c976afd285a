/* roles.h: which spans are the pauses and work packets of MMTk's collector.
 *
 * They are recognised in the model, since a log keeps its meaning in whatever format it was
 * converted to, by hotlap or by visualize.py, and since a handler can change any event. */
#ifndef HL_MMTK_ROLES_H
#define HL_MMTK_ROLES_H

#include "model/trace/trace.h"

/* For a closed trace. Packets are known by their argument `type_id`, where that was kept. */
void hl_mmtk_state_roles(hl_trace *trace);

#endif
