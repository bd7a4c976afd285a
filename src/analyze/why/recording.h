/* recording.h: a recording's schedule as a trace, so that it can be explained like any other.
 *
 * The spans are the calls of the user's own functions, as the samples suggest them, and the waits
 * inside those. Each wake-up, and each start of a thread, is a flow. */
#ifndef HL_WHY_RECORDING_H
#define HL_WHY_RECORDING_H

#include "analyze/profile/view.h"
#include "analyze/why/predict.h"

/* The profile must have a schedule. `options` say which code is the user's, and how to spell names.
 * A change that matches none of the user's functions makes spans of the others that it matches, and
 * gets `matches_brackets`. The caller frees `*out`, which starts as null. */
bool hl_trace_of_recording(const hl_profile *profile, const hl_view_options *options,
                           hl_what_if *changes, size_t change_count, hl_trace **out, hl_error *err);

#endif
