#include "exec/executor.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/intern.h"
#include "exec/backend.h"
#include "io/cleanup.h"
#include "io/files.h"
#include "io/signals.h"

enum { READABLE_KEY = 40, MESSAGE_ROOM = 1700 };

static bool is_worker;

bool hl_executor_is_worker(void)
{
    return is_worker || getenv(HL_TASK_VARIABLE);
}

static const hl_backend *backend_of(const hl_executor *executor)
{
    return executor->kind == HL_EXECUTOR_SLURM ? &hl_slurm_backend : &hl_local_backend;
}

static const char *key_of(const hl_task *task, hl_arena *arena)
{
    hl_buf text = {0};
    hl_buf_printf(&text, "%s%c%s", task->name, 0, task->recipe ? task->recipe : "");
    hl_digest digest = hl_digest_of(hl_buf_str(&text));
    text.len = 0;
    for (const char *c = task->name; *c && text.len < READABLE_KEY; c++)
        hl_buf_add_byte(&text, (char)(hl_is_alnum(*c) ? *c : '_'));
    hl_buf_printf(&text, "-%016" PRIx64, digest.low);
    return hl_str_from_buf(arena, &text).ptr;
}

static bool name_tasks(const hl_task_plan *plan, hl_error *err)
{
    hl_shard shard = plan->executor->shard;
    HL_AUTO(hl_strings) keys = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->count; i++) {
        hl_task *task = &plan->tasks[i];
        *task = (hl_task){task->name, task->recipe,
                          task->state == HL_TASK_SPARED ? HL_TASK_SPARED : HL_TASK_OPEN,
                          key_of(task, plan->arena)};
        if (!hl_shard_has(shard, i))
            task->state = HL_TASK_ELSEWHERE;
        ok = hl_strings_intern(&keys, hl_str_of(task->key)) == i + 1 ||
             hl_fail(err, HL_ERR_USAGE, "%s is given twice", task->name);
    }
    return ok;
}

/* Says whether the task has a result. */
static bool take_result(hl_task_run *run, size_t index, bool tell_notices)
{
    const hl_task_plan *plan = run->plan;
    hl_task *task = &plan->tasks[index];
    task->result = hl_store_result(&run->store, task->key);
    if (!task->result)
        return false;
    task->state = HL_TASK_DONE;
    task->failure = NULL;
    hl_store_forget(&run->store, task->key, false);
    if (tell_notices)
        hl_store_tell_notices(&run->store, task->result, plan->observer);
    if (plan->collect && !run->broken)
        run->broken = !plan->collect(plan->context, index, &run->fault);
    return true;
}

void hl_task_began(hl_task_run *run, size_t task)
{
    run->plan->tasks[task].tries++;
    run->busy[task] = true;
    run->busy_count++;
}

void hl_task_ended(hl_task_run *run, size_t index, const char *how)
{
    const hl_task_plan *plan = run->plan;
    hl_task *task = &plan->tasks[index];
    run->busy[index] = false;
    run->busy_count--;
    if (take_result(run, index, !backend_of(plan->executor)->tells_notices) || hl_interrupted())
        return;
    hl_error failure;
    if (!hl_store_get_failure(&run->store, task->key, &failure)) {
        hl_error_set(&failure, HL_ERR_CHILD, "%s", how);
        hl_store_put_failure(&run->store, task->key, &failure);
    }
    task->failure = hl_str_copy(plan->arena, hl_str_of(failure.message)).ptr;
    size_t most = plan->executor->retries + 1;
    if (task->tries < most && failure.kind != HL_ERR_INPUT && failure.kind != HL_ERR_USAGE) {
        hl_notify(plan->observer, HL_NOTICE_DAMAGE, "%s: try %zu of %zu failed: %s", task->name,
                  task->tries, most, failure.message);
        HL_PUSH(run->ready, (uint32_t)index);
    } else {
        task->state = HL_TASK_FAILED;
        run->stopping |= plan->stop_at_failure;
    }
}

static size_t count_in(const hl_task_plan *plan, hl_task_state state)
{
    return HL_SUM(size_t, i, plan->count, plan->tasks[i].state == state);
}

void hl_task_progress(const hl_task_run *run, const char *activity)
{
    const hl_task_plan *plan = run->plan;
    char text[512];
    snprintf(text, sizeof text, "%zu of %zu done; %s",
             count_in(plan, HL_TASK_DONE) + count_in(plan, HL_TASK_SPARED),
             plan->count - count_in(plan, HL_TASK_ELSEWHERE), activity);
    hl_progress(plan->observer, text, 0, 0);
}

static bool start_ready(hl_task_run *run, void *self, hl_error *err)
{
    const hl_executor *executor = run->plan->executor;
    const hl_backend *backend = backend_of(executor);
    size_t jobs = executor->jobs ? executor->jobs : backend->usual_jobs;
    size_t count = HL_MIN(run->ready.len, jobs - HL_MIN(jobs, run->busy_count));
    if (count == 0 || run->stopping)
        return true;
    for (size_t i = 0; i < count; i++)
        hl_store_forget(&run->store, run->plan->tasks[run->ready.at[i]].key, true);
    bool ok = backend->start(self, run->ready.at, count, err);
    run->ready.len -= count;
    memmove(run->ready.at, run->ready.at + count, run->ready.len * sizeof *run->ready.at);
    return ok;
}

static bool drive(hl_task_run *run, hl_error *err)
{
    const hl_task_plan *plan = run->plan;
    const hl_backend *backend = backend_of(plan->executor);
    void *self = NULL;
    hl_interrupts_catch();
    bool ok = backend->open(run, &self, err);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].state == HL_TASK_OPEN && !run->busy[i] && !take_result(run, i, true))
            HL_PUSH(run->ready, (uint32_t)i);
    while (ok && !run->broken && !hl_interrupted()) {
        ok = start_ready(run, self, err);
        if (!run->busy_count)
            break;
        ok = ok && backend->wait(self, err);
    }
    backend->close(self);
    hl_interrupts_release();
    if (!hl_interrupted())
        return ok;
    return hl_fail(err, HL_ERR_CHILD,
                   "interrupted; the same command goes on from here, without any --fresh");
}

static void list_tasks(const hl_task_plan *plan, hl_task_state state, hl_error *err)
{
    size_t count = count_in(plan, state);
    for (size_t i = 0, listed = 0; i < plan->count; i++) {
        const hl_task *task = &plan->tasks[i];
        if (task->state != state)
            continue;
        if (strlen(err->message) > MESSAGE_ROOM) {
            hl_error_append(err, " and %zu more", count - listed);
            break;
        }
        hl_error_append(err, "%s%s", listed++ ? ", " : "", task->name);
    }
}

/* One failure is the error. Several are each a warning, since an error has little room. */
static bool check_complete(const hl_task_plan *plan, hl_error *err)
{
    size_t failed = count_in(plan, HL_TASK_FAILED);
    size_t open = count_in(plan, HL_TASK_OPEN);
    if (!failed && !open)
        return true;
    hl_error_set(err, HL_ERR_CHILD, "%s", "");
    HL_EACH_OF (const hl_task, task, plan->tasks, plan->count) {
        if (task->state != HL_TASK_FAILED)
            continue;
        const char *times =
            task->tries > 1 ? hl_cstr_printf(plan->arena, " %zu times", task->tries) : "";
        if (failed > 1)
            hl_notify(plan->observer, HL_NOTICE_DAMAGE, "%s failed%s: %s", task->name, times,
                      task->failure);
        else
            hl_error_append(err, "%s failed%s: %s", task->name, times, task->failure);
    }
    if (failed > 1) {
        hl_error_append(err, "%zu failed: ", failed);
        list_tasks(plan, HL_TASK_FAILED, err);
    }
    if (open) {
        hl_error_append(err, "%s%s: ", failed ? "; " : "",
                        plan->executor->merge ? "no shard's result is here for" : "not run");
        list_tasks(plan, HL_TASK_OPEN, err);
    }
    return false;
}

static bool has_stale_result(const hl_task_run *run, size_t task)
{
    const hl_task_plan *plan = run->plan;
    const char *result = hl_store_result(&run->store, plan->tasks[task].key);
    return result && plan->is_stale && !plan->executor->merge &&
           plan->is_stale(plan->context, task, result);
}

static bool take_earlier_results(hl_task_run *run)
{
    const hl_task_plan *plan = run->plan;
    for (size_t i = 0; i < plan->count; i++) {
        hl_task *task = &plan->tasks[i];
        hl_error failure;
        if (task->state != HL_TASK_OPEN)
            continue;
        if (plan->executor->fresh || has_stale_result(run, i)) {
            hl_store_forget(&run->store, task->key, true);
        } else if (!take_result(run, i, true) && plan->executor->merge &&
                   hl_store_get_failure(&run->store, task->key, &failure)) {
            task->state = HL_TASK_FAILED;
            task->failure = hl_str_copy(plan->arena, hl_str_of(failure.message)).ptr;
        }
    }
    return !plan->executor->merge && !run->broken && count_in(plan, HL_TASK_OPEN);
}

static bool run_plan(const hl_task_plan *plan, hl_error *err)
{
    hl_task_run run = {plan, .busy = HL_ARENA_NEW(plan->arena, bool, plan->count)};
    bool ok = hl_store_open(&run.store, plan->executor, !is_worker, plan->arena, err);
    if (ok && take_earlier_results(&run))
        ok = drive(&run, err);
    if (run.broken)
        *err = run.fault;
    hl_close(&run.store.lock);
    free(run.ready.at);
    return ok && !run.broken && check_complete(plan, err);
}

/* A node is a local executor with one task and one try. */
_Noreturn static void be_worker(const hl_task_plan *whole, const char *key)
{
    hl_executor executor = {.folder = whole->executor->folder,
                            .time_limit_ns = whole->executor->time_limit_ns};
    hl_task_plan plan = *whole;
    plan.executor = &executor;
    plan.collect = NULL;
    for (size_t i = 0; i < plan.count; i++)
        plan.tasks[i].state = strcmp(plan.tasks[i].key, key) == 0 ? HL_TASK_OPEN : HL_TASK_SPARED;
    is_worker = true;
    unsetenv(HL_TASK_VARIABLE); /* A task may run hotlap itself. */
    hl_error err;
    bool ok = count_in(&plan, HL_TASK_OPEN)
                  ? run_plan(&plan, &err)
                  : hl_fail(&err, HL_ERR_INPUT,
                            "this node finds no such task: its files have changed since the job "
                            "was submitted, or are not shared");
    if (!ok)
        hl_notify(plan.observer, HL_NOTICE_DAMAGE, "%s", err.message);
    hl_cleanup_run();
    _exit(!ok);
}

bool hl_tasks_run(const hl_task_plan *plan, hl_error *err)
{
    if (!name_tasks(plan, err))
        return false;
    const char *key = getenv(HL_TASK_VARIABLE);
    if (key)
        be_worker(plan, key);
    return run_plan(plan, err);
}
