/* harness_hint.h: noticing that a timed command is a benchmark harness, whose own figures matter
 * and whose running time does not. */
#ifndef HL_HARNESS_HINT_H
#define HL_HARNESS_HINT_H

#include "analyze/runs/bench_result.h"

/* Whether its command line, or a script or program that this names, speaks of benchmarks, or it is
 * a task runner. Only then is its output looked at, since some programs do less work when that goes
 * to /dev/null. */
bool hl_may_be_harness(const hl_subject_spec *spec);

/* What to tell the user if the file `printed` holds benchmark results; else null. The caller frees
 * it. */
char *hl_harness_hint(const hl_subject_spec *spec, const char *printed);

#endif
