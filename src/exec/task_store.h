/* task_store.h: the folder through which tasks hand over their results.
 *
 *     hotlap-tasks      the layout's version, and the mark that the folder is hotlap's
 *     done/KEY/         a result, renamed here from one of the task's tries
 *     open/KEY/         the tries of a task, and `failure`: why the last one failed
 *     slurm/            job scripts and their output
 *     locks/            one file for each shard
 *
 * Only mkdir and rename need to be atomic, which they are on NFS and Lustre too. */
#ifndef HL_TASK_STORE_H
#define HL_TASK_STORE_H

#include "exec/executor.h"

typedef struct {
    hl_arena *arena;  /* For every text that these functions give. */
    const char *root; /* Absolute. */
    int lock;
} hl_task_store;

/* With `locked`, keeps others from the executor's shard until `lock` is closed. */
bool hl_store_open(hl_task_store *store, const hl_executor *executor, bool locked, hl_arena *arena,
                   hl_error *err);

/* The task's result, or null. */
const char *hl_store_result(const hl_task_store *store, const char *key);
/* Removes the task's tries and failure, and with `result` that too. */
void hl_store_forget(const hl_task_store *store, const char *key, bool result);

/* Makes an empty folder for a try. */
bool hl_store_begin(const hl_task_store *store, const char *key, const char **folder,
                    hl_error *err);
/* Makes the try the result, unless another got there first. */
bool hl_store_commit(const hl_task_store *store, const char *key, const char *folder,
                     hl_error *err);

void hl_store_put_failure(const hl_task_store *store, const char *key, const hl_error *failure);
bool hl_store_get_failure(const hl_task_store *store, const char *key, hl_error *failure);

/* A try's notices are kept with its result, for the runs that do not see them happen. */
void hl_store_put_notice(const char *folder, hl_notice_kind kind, const char *message);
void hl_store_tell_notices(const hl_task_store *store, const char *result,
                           const hl_observer *observer);

#endif
