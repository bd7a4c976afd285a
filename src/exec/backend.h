/* backend.h: what executor.c, which decides what to run, asks of those that run it. */
#ifndef HL_BACKEND_H
#define HL_BACKEND_H

#include "exec/task_store.h"

#define HL_TASK_VARIABLE "HOTLAP_TASK" /* Holds the key of a worker's task. */

typedef struct {
    const hl_task_plan *plan;
    hl_task_store store;
    bool *busy; /* For each task. */
    size_t busy_count;
    hl_ids ready;  /* Open tasks that are not busy, in the order in which they start. */
    bool stopping; /* No more tasks start. */
    bool broken;   /* `collect` failed, and `fault` says why. */
    hl_error fault;
} hl_task_run;

typedef struct {
    size_t usual_jobs;
    bool tells_notices; /* As they happen. */
    /* May find tries under way. `close` follows even a failure. */
    bool (*open)(hl_task_run *run, void **self, hl_error *err);
    bool (*start)(void *self, const uint32_t *tasks, size_t count, hl_error *err);
    /* Returns soon after a try ends or an interrupt comes, and perhaps before. */
    bool (*wait)(void *self, hl_error *err);
    /* Ends the tries that are under way. */
    void (*close)(void *self);
} hl_backend;

extern const hl_backend hl_local_backend;
extern const hl_backend hl_slurm_backend;

void hl_task_began(hl_task_run *run, size_t task);
/* `how` it ended is used if the try left neither a result nor a failure. */
void hl_task_ended(hl_task_run *run, size_t index, const char *how);

/* Reports how many tasks are done, and `activity`. */
void hl_task_progress(const hl_task_run *run, const char *activity);

#endif
