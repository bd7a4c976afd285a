/* The back end that runs each try as an element of a Slurm job array. What a job has achieved is
 * read from the store, never from its state, which only says when to stop waiting. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/intern.h"
#include "base/threads.h"
#include "exec/backend.h"
#include "exec/child.h"
#include "exec/process.h"
#include "exec/slurm_commands.h"
#include "exec/words.h"
#include "io/files.h"
#include "io/signals.h"
#include "io/small_file.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 30000,
    STUCK_MS = 3000,
    NFS_LAG_MS = 70000, /* A client may keep what it knows of a folder for 60 s. */
    OUTAGE_MS = 600000,
    LOG_TAIL = 600,
};

typedef struct {
    uint64_t array, index;
    int64_t completed_ms; /* When it was first seen so without its result, or 0. */
} placement;

typedef struct {
    hl_task_run *run;
    const char *name, *folder;
    size_t array_limit;
    placement *placements; /* For each task, while it is busy. */
    hl_slurm_queue queue;
    hl_strings reasons; /* For waiting, that have been told. */
    bool has_strays;    /* Jobs that no task waits for may be alive. */
    int64_t began_ms, answered_ms, moved_ms;
} slurm;

/* The file that lists the keys of an array's tasks, for a run that takes the array over. */
static const char *keys_path(const slurm *self, uint64_t array)
{
    return hl_cstr_printf(self->run->plan->arena, "%s/%" PRIu64 ".keys", self->folder, array);
}

static const char *worker_of(const hl_executor *executor, hl_arena *arena)
{
    if (executor->worker)
        return executor->worker;
    const char *name = executor->argv[0];
    const char *found = strchr(name, '/') ? NULL : hl_find_program(arena, NULL, name);
    return hl_path_absolute(arena, found ? found : name);
}

static void write_script(const slurm *self, const uint32_t *tasks, size_t count, hl_buf *out)
{
    const hl_task_plan *plan = self->run->plan;
    hl_buf_add_text(out, "#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n");
    for (size_t i = 0; i < count; i++)
        hl_buf_printf(out, "%zu) key=%s ;;\n", i, plan->tasks[tasks[i]].key);
    hl_arena *arena = plan->arena;
    hl_buf_printf(out, "esac\nexport " HL_TASK_VARIABLE "=\"$key\"\ncd %s && exec %s %s\n",
                  hl_quoted(arena, hl_path_absolute(arena, ".")),
                  hl_quoted(arena, worker_of(plan->executor, arena)),
                  hl_shell_line(arena, (const char *const *)plan->executor->argv + 1));
}

static void place(slurm *self, size_t task, uint64_t array, uint64_t index)
{
    self->placements[task] = (placement){array, index};
    hl_task_began(self->run, task);
}

static bool submit(slurm *self, const uint32_t *tasks, size_t count, hl_error *err)
{
    const hl_task_plan *plan = self->run->plan;
    const char *script = hl_cstr_printf(plan->arena, "%s/%s.sh", self->folder, self->name);
    HL_AUTO(hl_buf) text = {0};
    write_script(self, tasks, count, &text);
    uint64_t array;
    bool ok = hl_write_file(script, hl_buf_str(&text), err) &&
              hl_slurm_submit(plan->executor, self->name, self->folder, script, count, &array, err);
    self->has_strays |= !ok; /* It may be only the answer that was lost. */
    text.len = 0;
    for (size_t i = 0; ok && i < count; i++) {
        place(self, tasks[i], array, i);
        hl_buf_printf(&text, "%s\n", plan->tasks[tasks[i]].key);
    }
    ok = ok && hl_write_file(keys_path(self, array), hl_buf_str(&text), err);
    self->moved_ms = hl_clock_ms();
    return ok;
}

static bool start(void *context, const uint32_t *tasks, size_t count, hl_error *err)
{
    slurm *self = context;
    bool ok = true;
    for (size_t at = 0; ok && at < count && !hl_interrupted(); at += self->array_limit)
        ok = submit(self, tasks + at, HL_MIN(count - at, self->array_limit), err);
    return ok;
}

/* `job` is null if Slurm no longer lists it. */
static void describe_end(const slurm *self, placement at, const hl_slurm_job *job, hl_error *out)
{
    hl_error_set(out, HL_ERR_CHILD, "job %" PRIu64 "_%" PRIu64, at.array, at.index);
    if (job && job->node.len)
        hl_error_append(out, " on %.*s", HL_STR_ARG(job->node));
    if (job)
        hl_error_append(out, " ended as %.*s", HL_STR_ARG(job->state));
    else
        hl_error_append(out, " has left the queue");
    bool has_status =
        job && hl_str_eq(job->state, HL_S("FAILED")) && (job->signal || job->exit_status);
    if (has_status && job->signal)
        hl_error_append(out, " by signal %d", job->signal);
    else if (has_status)
        hl_error_append(out, " with exit status %d", job->exit_status);

    hl_arena *arena = self->run->plan->arena;
    const char *path =
        hl_cstr_printf(arena, "%s/%" PRIu64 "_%" PRIu64 ".log", self->folder, at.array, at.index);
    hl_str log = hl_str_trim(hl_small_file_text(arena, path));
    hl_add_printed(out, hl_str_from(log, log.len - HL_MIN(log.len, LOG_TAIL)));
    if (has_status && access(path, F_OK) != 0)
        hl_error_append(out, "; do the nodes share %s?", self->run->store.root);
}

static void end_try(slurm *self, size_t task, const hl_slurm_job *job)
{
    hl_task_run *run = self->run;
    placement *at = &self->placements[task];
    hl_error how = {0};
    if (!hl_store_result(&run->store, run->plan->tasks[task].key)) {
        if (job && hl_str_eq(job->state, HL_S("COMPLETED"))) {
            at->completed_ms = at->completed_ms ? at->completed_ms : hl_clock_ms();
            if (hl_clock_ms() < at->completed_ms + NFS_LAG_MS)
                return;
        }
        describe_end(self, *at, job, &how);
    }
    hl_task_ended(run, task, how.message);
}

/* Says why nothing runs, once for each reason: Slurm lets a job wait for ever. */
static void report_waiting(slurm *self)
{
    size_t waiting = 0;
    size_t running = 0;
    hl_str reason = {0};
    HL_EACH (const hl_slurm_job, job, self->queue.jobs) {
        if (!hl_str_eq(job->state, HL_S("PENDING")))
            running += !job->ended;
        else if (!waiting++)
            reason = job->reason;
    }
    if (running)
        self->moved_ms = hl_clock_ms();
    if (hl_clock_ms() > self->moved_ms + STUCK_MS && !hl_str_eq(reason, HL_S("None")) &&
        hl_strings_add(&self->reasons, reason))
        hl_notify(self->run->plan->observer, HL_NOTICE_CHOICE,
                  "the jobs called %s are waiting, for Slurm's reason: %.*s", self->name,
                  HL_STR_ARG(reason));
    char activity[128];
    snprintf(activity, sizeof activity, "%zu running on Slurm, %zu waiting", running, waiting);
    hl_task_progress(self->run, activity);
}

/* Each squeue is work for the controller, so the pause grows to a tenth of the time so far. */
static void pause_between_polls(const slurm *self)
{
    int64_t now = hl_clock_ms();
    int64_t pause =
        HL_MIN(HL_MAX((now - self->began_ms) / 10, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    while (!hl_interrupted() && hl_clock_ms() < now + pause)
        poll(NULL, 0, SHORTEST_PAUSE_MS / 4);
}

static bool await(void *context, hl_error *err)
{
    slurm *self = context;
    hl_task_run *run = self->run;
    pause_between_polls(self);
    if (hl_interrupted())
        return true;
    if (!hl_slurm_list(self->name, &self->queue, err)) { /* Jobs outlast a controller's restart. */
        hl_task_progress(run, "Slurm does not answer");
        return hl_clock_ms() < self->answered_ms + OUTAGE_MS;
    }
    self->answered_ms = hl_clock_ms();
    HL_AUTO(hl_map) listed = {0};
    for (size_t i = 0; i < self->queue.jobs.len; i++)
        hl_map_intern(&listed, self->queue.jobs.at[i].array, self->queue.jobs.at[i].index, i);
    for (size_t i = 0; i < run->plan->count; i++) {
        uint32_t row = hl_map_get(&listed, self->placements[i].array, self->placements[i].index);
        if (run->busy[i] && (row == HL_NONE || self->queue.jobs.at[row].ended))
            end_try(self, i, row == HL_NONE ? NULL : &self->queue.jobs.at[row]);
    }
    report_waiting(self);
    return true;
}

/* Takes over the jobs of a run that was killed before it could cancel them. */
static void adopt(slurm *self)
{
    hl_task_run *run = self->run;
    HL_AUTO(hl_strings) keys = {0};
    for (size_t i = 0; i < run->plan->count; i++)
        hl_strings_intern(&keys, hl_str_of(run->plan->tasks[i].key));
    uint64_t array = 0;
    hl_str list = {0};
    HL_EACH (const hl_slurm_job, job, self->queue.jobs) {
        if (job->ended)
            continue;
        if (job->array != array)
            list = hl_small_file_text(run->store.arena, keys_path(self, array = job->array));
        hl_str rest = list;
        hl_str key = {0};
        for (uint64_t line = 0; line <= job->index && (!line || key.len); line++)
            key = hl_str_split(&rest, '\n', &key) ? key : HL_S("");
        size_t task = (size_t)hl_strings_intern(&keys, key) - 1;
        if (task < run->plan->count && run->plan->tasks[task].state == HL_TASK_OPEN &&
            !run->busy[task])
            place(self, task, job->array, job->index);
        else
            self->has_strays = true;
    }
    if (run->busy_count)
        hl_notify(run->plan->observer, HL_NOTICE_CHOICE, "taking over %zu job%s of an earlier run",
                  run->busy_count, hl_plural(run->busy_count));
}

static bool open_slurm(hl_task_run *run, void **out, hl_error *err)
{
    const hl_task_plan *plan = run->plan;
    hl_shard shard = plan->executor->shard;
    hl_digest digest = hl_digest_of(
        hl_str_printf(plan->arena, "%zu/%zu %s", shard.number, shard.count, run->store.root));
    slurm *self = *out = HL_ARENA_NEW(plan->arena, slurm, 1);
    self->run = run;
    self->name = hl_cstr_printf(plan->arena, "hotlap-%012" PRIx64, digest.low >> 16);
    self->folder = hl_path_join(plan->arena, run->store.root, "slurm");
    self->placements = HL_ARENA_NEW(plan->arena, placement, plan->count);
    self->began_ms = self->answered_ms = self->moved_ms = hl_clock_ms();
    if (!hl_slurm_array_limit(&self->array_limit, err))
        return false;
    if (plan->executor->fresh)
        return hl_slurm_cancel(self->name, err);
    if (!hl_slurm_list(self->name, &self->queue, err))
        return false;
    adopt(self);
    return true;
}

static void close_slurm(void *context)
{
    slurm *self = context;
    hl_error err;
    if ((self->run->busy_count || self->has_strays) && !hl_slurm_cancel(self->name, &err))
        hl_notify(self->run->plan->observer, HL_NOTICE_DAMAGE,
                  "jobs may be left; try `scancel --name=%s`: %s", self->name, err.message);
    hl_slurm_queue_free(&self->queue);
    hl_strings_free(&self->reasons);
}

const hl_backend hl_slurm_backend = {SIZE_MAX, false, open_slurm, start, await, close_slurm};
