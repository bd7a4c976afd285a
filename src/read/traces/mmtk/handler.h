/* handler.h: the files through which hotlap and driver.py talk. They lie in a temporary folder,
 * which leaves the child's own output to the handler.
 *
 * Events are numbered in time order, and so are the handler's calls. To the driver:
 *     facts    [origin, [[line, type id, name], ...]]
 *     calls    name,phase,field... on a line for each
 *     numbers  six int64 for each call: its line, the events before it, GC, packet, tid and time
 *     events   [name, phase, tid, time, args, [[first call to see them, more args], ...]] for each
 *     index    two int64 for each event and for the end: its offset in `events`, and tid + 1 for a
 *              packet's begin, minus that for its end, or else 0
 * From the driver, one of:
 *     changes  [[type id, name], ...] on the first line, and on each other a list of rows:
 *              [event, phase, name, tid, time, args, category, pid, duration, other keys], which
 *              may stop after args, or after event for one that was removed
 *     failure  what went wrong, for people
 * An event of -1 is none, or in a row a new one. */
#ifndef HL_MMTK_HANDLER_H
#define HL_MMTK_HANDLER_H

#include "read/traces/mmtk/log.h"

/* Fills `record_of_event`, which the caller frees whatever happens. */
bool hl_mmtk_write_calls(const hl_mmtk_log *log, const char *folder, hl_ids *record_of_event,
                         hl_error *err);

bool hl_mmtk_read_changes(hl_mmtk_log *log, const char *path, const hl_ids *record_of_event,
                          hl_mmtk_changes *out, hl_error *err);

#endif
