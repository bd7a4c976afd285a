/* executor.h: running a list of tasks, here or on a Slurm cluster, all of them or one shard.
 *
 * A task is a call of the plan's `work` in a process of its own. It fills an empty folder, which
 * is renamed into place if the call succeeds. A result is therefore whole or absent, exists once
 * however often its task was tried, and spares the task when the command is run again.
 *
 * On Slurm each node runs hotlap's own command line again. There, hl_tasks_run does one task and
 * ends the process, so what a command does before that call must be harmless to repeat. */
#ifndef HL_EXECUTOR_H
#define HL_EXECUTOR_H

#include "base/base.h"
#include "base/observer.h"

typedef enum { HL_EXECUTOR_LOCAL, HL_EXECUTOR_SLURM } hl_executor_kind;

typedef struct {
    size_t number, count; /* Number 1 to `count`; both 0 for all the tasks. */
} hl_shard;

static inline bool hl_shard_has(hl_shard shard, size_t task)
{
    return !shard.count || task % shard.count == shard.number - 1;
}

/* Where and how tasks run. All zero is here, one at a time, with no second try. */
typedef struct {
    hl_executor_kind kind;
    hl_shard shard;
    bool merge;            /* Run nothing, and take the results that the folder holds. */
    bool fresh;            /* Drop the results of earlier runs. */
    const char *folder;    /* For the results. Made if need be; one with other files is refused. */
    size_t jobs;           /* Tasks at once. 0 is one here, and no limit on Slurm. */
    size_t retries;        /* Further tries of a task that fails. */
    int64_t time_limit_ns; /* Of one try; 0 for none. */

    /* For Slurm. */
    const char *partition, *constraint;
    bool exclusive;
    const char *sbatch_flags; /* More of them, as a shell would split them. */
    const char *worker;       /* The hotlap that nodes run; null for this one. */
    char *const *argv;        /* hotlap's own. */
} hl_executor;

typedef enum {
    HL_TASK_OPEN,      /* It has no result: not yet run, or missing from a merge. */
    HL_TASK_DONE,      /* `result` is its folder. */
    HL_TASK_FAILED,    /* `failure` is why its last try did. */
    HL_TASK_ELSEWHERE, /* It belongs to another shard. */
    HL_TASK_SPARED, /* Set by the caller, which has no need of it. It keeps its place in a shard. */
} hl_task_state;

typedef struct {
    const char *name;   /* For people, and different for each task. */
    const char *recipe; /* All else that the result depends on, and the same on every machine. */

    /* From hl_tasks_run. The texts live in the plan's arena. */
    hl_task_state state;
    const char *key; /* A file name, made of the two above. */
    const char *result, *failure;
    size_t tries; /* In this run: 0 for a result that was there. */
} hl_task;

typedef struct {
    const hl_executor *executor;
    hl_task *tasks;
    size_t count;

    /* Fills `folder`, an absolute path that changes afterwards. Names that start with "hotlap-" are
     * taken. It runs in a child, so what it changes in memory is lost, and SIGTERM stops it. Its
     * notices reach the plan's observer. An HL_ERR_INPUT or HL_ERR_USAGE is not tried again. */
    bool (*work)(void *context, size_t task, const char *folder, const hl_observer *observer,
                 hl_error *err);
    /* Optional: called in this process, once for each task that is or becomes done. A failure
     * stops the run. */
    bool (*collect)(void *context, size_t task, hl_error *err);
    void *context;
    bool stop_at_failure; /* Start no more tasks once one has used up its tries. */

    const hl_observer *observer;
    hl_arena *arena;

    /* Optional: whether the `result` of an earlier run must be made again. A merge does not ask. */
    bool (*is_stale)(void *context, size_t task, const char *result);
} hl_task_plan;

/* Succeeds if no task is left open or failed; otherwise the error names those that are, and the
 * states tell the rest. An interrupt stops the tasks, cancels their jobs and fails; see
 * hl_interrupted in io/signals.h. Do not call it between hl_interrupts_catch and its release. */
bool hl_tasks_run(const hl_task_plan *plan, hl_error *err);

/* Removes the results, once they have been put to use, and the folder if hotlap made it. A shard
 * removes nothing, since the merge is still to come. */
void hl_tasks_discard(const hl_executor *executor);

/* Whether this process was started on a node, to do one task. */
bool hl_executor_is_worker(void);

#endif
