/* select.h: which metric and which threads of a capture the user means. */
#ifndef HL_SELECT_H
#define HL_SELECT_H

#include "base/observer.h"
#include "base/regex.h"
#include "model/profile/profile.h"

/* The metric called `wanted`, which may leave out perf's modifiers ("cycles" for "cycles:u").
 * Null takes the default, and tells the observer if there are others. */
bool hl_select_metric(const hl_profile *profile, const char *wanted, const hl_observer *observer,
                      uint32_t *metric, hl_error *err);

/* Whether --thread takes this one: the pattern matches its name, or is its process or thread id.
 * A null pattern takes all. */
bool hl_select_thread(hl_regex *pattern, hl_str name, int64_t pid, int64_t tid);

#endif
