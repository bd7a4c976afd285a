/* slurm_commands.h: sbatch, squeue, scancel and scontrol. Nothing here needs Slurm's accounting.
 * A run's jobs share a name, by which they are listed and cancelled even if their ids are lost. */
#ifndef HL_SLURM_COMMANDS_H
#define HL_SLURM_COMMANDS_H

#include "exec/executor.h"

/* One element of a job array. The texts lie in the queue's listing. */
typedef struct {
    uint64_t array, index;
    hl_str state, node, reason;
    int exit_status, signal; /* Of its script. Each is 0 if there is none. */
    bool ended;
} hl_slurm_job;

typedef struct {
    hl_buf listing;
    HL_VEC(hl_slurm_job) jobs;
} hl_slurm_queue;

/* How many elements one array may have. */
bool hl_slurm_array_limit(size_t *limit, hl_error *err);

/* Submits elements 0 to count - 1, which start in `folder` and write ARRAY_INDEX.log there. */
bool hl_slurm_submit(const hl_executor *executor, const char *name, const char *folder,
                     const char *script, size_t count, uint64_t *array, hl_error *err);

/* Replaces the queue's contents. Slurm lists a job for MinJobAge seconds after it has ended. */
bool hl_slurm_list(const char *name, hl_slurm_queue *queue, hl_error *err);
void hl_slurm_queue_free(hl_slurm_queue *queue);

bool hl_slurm_cancel(const char *name, hl_error *err);

#endif
