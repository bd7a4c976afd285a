/* in_trace.h: the V8 profiles that a Chrome or Node trace carries in its events. */
#ifndef HL_V8_IN_TRACE_H
#define HL_V8_IN_TRACE_H

#include "read/format.h"

/* Whether an event is part of one. */
static inline bool hl_is_v8_event(char phase, hl_str name)
{
    return phase == 'P' ? hl_str_eq(name, HL_S("ProfileChunk")) || hl_str_eq(name, HL_S("Profile"))
                        : (phase | 0x20) == 'i' && hl_str_eq(name, HL_S("CpuProfile"));
}

/* For a trace that has such events: tells the user, unless they have chosen with --kind. */
void hl_v8_mention_samples(const char *name, const hl_read_request *request);

/* Replaces the capture's trace, whose input is still open, with the profile in `events`: such
 * events' JSON, one after another. */
bool hl_v8_read_events(hl_str events, const char *name, const hl_read_request *request,
                       hl_capture *capture, hl_error *err);

#endif
