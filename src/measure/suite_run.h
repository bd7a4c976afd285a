/* suite_run.h: a whole suite, as one task for each workload, so that its variants share a machine.
 */
#ifndef HL_SUITE_RUN_H
#define HL_SUITE_RUN_H

#include "exec/executor.h"
#include "measure/suite_workload.h"

/* Makes the launches that `output` lacks, and appends them to it. `tally` covers the workloads of
 * this shard. */
bool hl_suite_run(hl_suite *suite, const hl_executor *executor, const char *output,
                  const hl_observer *observer, hl_suite_tally *tally, hl_error *err);

#endif
