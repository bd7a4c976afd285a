/* harness_hint.h: noticing that a timed command is a benchmark harness, whose own figures matter
 * and whose running time does not. */
#ifndef HL_HARNESS_HINT_H
#define HL_HARNESS_HINT_H

#include "analyze/runs/bench_result.h"

/* Whether its command line, or a script that this names, runs a program that does less work when
 * its output goes to /dev/null, as GNU grep and tar do. */
bool hl_may_spare_null(const hl_subject_spec *spec);

/* What to tell the user if the file `printed` holds benchmark results; else null. The caller frees
 * it. */
char *hl_harness_hint(const hl_subject_spec *spec, const char *printed);

#endif
