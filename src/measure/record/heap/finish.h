/* finish.h: turns the accounts of a heap recording into a profile, and says what they miss. */
#ifndef HL_HEAP_FINISH_H
#define HL_HEAP_FINISH_H

#include "base/observer.h"
#include "measure/record/heap/ledger.h"

/* What to use for the heap of a Go program. */
#define HL_GO_HEAP_CURE \
    "use `go test -memprofile` or runtime/pprof's WriteHeapProfile, and give hotlap that file"

/* Fills the replay's profile. `missed` says which programs ran without the agent, if any did. Fails
 * if no allocation was seen and something was out of sight, since zeros would then be false. */
bool hl_heap_finish(hl_heap_ledger *ledger, hl_str missed, const hl_observer *observer,
                    hl_error *err);

#endif
