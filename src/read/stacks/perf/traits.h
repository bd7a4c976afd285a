/* traits.h: the traits that perf.data and the text of `perf script` share. */
#ifndef HL_PERF_TRAITS_H
#define HL_PERF_TRAITS_H

#include "model/traits.h"

/* Members of an hl_traits. The depth is the default of kernel.perf_event_max_stack. */
#define HL_PERF_TRAITS                                                                          \
    .folds_tidy_names = true, .kernel_walks_stacks = true,                                      \
    .broken_stacks_cure = HL_BROKEN_STACKS_CURE "`perf record --call-graph dwarf`.",            \
    .no_stacks_cure = "Record with `perf record -g`. If you did, the program has no frame "     \
                      "pointers: use `perf record --call-graph dwarf`.",                        \
    .depth_limit = {127, "perf's depth limit",                                                  \
                    "Raise it with `sysctl kernel.perf_event_max_stack=1024` and `perf script " \
                    "--max-stack 1024`."}

#endif
