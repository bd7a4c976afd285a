/* executor_flags.h: the flags that say where a command's tasks run. */
#ifndef HL_EXECUTOR_FLAGS_H
#define HL_EXECUTOR_FLAGS_H

#include "cli/command.h"
#include "exec/executor.h"

/* Both fill an hl_executor, whose default should be HL_EXECUTOR_DEFAULTS. */
extern const hl_flag hl_executor_flags[];
extern const hl_flag hl_slurm_flags[];

#define HL_EXECUTOR_DEFAULTS \
    {                        \
        .retries = 2         \
    }

/* Refuses flags that do not go together, and completes the executor. Without --work-dir, its
 * folder is `output` with ".tasks" added. */
bool hl_executor_prepare(hl_executor *executor, const char *output, hl_job *job, hl_error *err);

#endif
