#include "measure/suite_run.h"

#include "exec/process.h"
#include "exec/words.h"
#include "io/files.h"
#include "model/launches.h"

#define RESULT "launches.jsonl"

typedef struct {
    hl_suite *suite;
    const char *output;
    bool fresh;
    bool appends_at_once; /* Otherwise a task's launches reach the output when it has ended. */
    hl_suite_workload *workloads;
    hl_task *tasks;
} suite_run;

static void find_commit(hl_suite *suite)
{
    hl_buf printed = {0};
    hl_error no_repository;
    hl_process_request request = {.timeout_ms = 60000, .folder = suite->home, .output = &printed};
    if (hl_argv_of(NULL, "git rev-parse HEAD", &suite->arena, &request.argv, &no_repository) &&
        hl_process_run(&request, &no_repository)) {
        /* git's own short form grows with the clone, and so differs between machines. */
        hl_str commit = hl_str_trim(hl_buf_str(&printed));
        suite->common.commit =
            hl_str_copy(&suite->arena, hl_str_slice(commit, 0, HL_MIN(commit.len, 12))).ptr;
    }
    hl_buf_free(&printed);
}

static bool work(void *context, size_t task, const char *folder, const hl_observer *observer,
                 hl_error *err)
{
    suite_run *self = context;
    hl_launch_log earlier = {0};
    hl_suite_destination to = {&earlier, hl_path_join(&self->suite->arena, folder, RESULT),
                               self->appends_at_once ? self->output : NULL, observer};
    bool ok = (self->fresh || hl_launch_log_load(self->output, &earlier, err)) &&
              hl_suite_workload_run(&self->workloads[task], &to, err);
    hl_launch_log_free(&earlier);
    return ok;
}

static bool collect(void *context, size_t task, hl_error *err)
{
    suite_run *self = context;
    return self->appends_at_once ||
           hl_launch_log_merge(self->output,
                               hl_path_join(&self->suite->arena, self->tasks[task].result, RESULT),
                               err);
}

static hl_task task_of(hl_suite *suite, const hl_suite_workload *workload)
{
    hl_task task = {workload->name, ""};
    for (size_t i = 0; i < workload->count; i++)
        task.recipe =
            hl_str_printf(&suite->arena, "%s%s\n%lld\n", task.recipe, workload->entrants[i].recipe,
                          (long long)workload->entrants[i].settings.launches)
                .ptr;
    return task;
}

static void add_tally(hl_suite_tally *sum, hl_suite_tally more)
{
    *sum = (hl_suite_tally){sum->planned + more.planned, sum->recorded + more.recorded,
                            sum->worked + more.worked};
}

static bool plan_tasks(suite_run *self, bool merging, const hl_observer *observer, hl_error *err)
{
    hl_suite *suite = self->suite;
    for (size_t i = 0; i < suite->variants.len; i++)
        if (hl_is_board_row_key(hl_str_of(suite->variants.at[i].name)))
            return hl_fail(err, HL_ERR_INPUT,
                           "%s: a board has a key called %s, so a variant cannot have that name",
                           suite->path, suite->variants.at[i].name);
    hl_launch_log log = {0};
    hl_suite_tally all = {0};
    bool ok = hl_launch_log_load(self->output, &log, err);
    for (size_t i = 0; ok && i < suite->workloads.len; i++) {
        self->workloads[i] = hl_suite_workload_at(suite, i);
        self->tasks[i] = task_of(suite, &self->workloads[i]);
        hl_suite_tally tally = hl_suite_workload_tally(&self->workloads[i], &log);
        if (!self->fresh && (merging ? tally.recorded : tally.worked) == tally.planned)
            self->tasks[i].state = HL_TASK_SPARED;
        add_tally(&all, tally);
    }
    if (all.worked && !self->fresh && !merging && !hl_executor_is_worker())
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s has %zu of the %zu launches already; --fresh makes them again", self->output,
                  all.worked, all.planned);
    hl_launch_log_free(&log);
    return ok;
}

bool hl_suite_run(hl_suite *suite, const hl_executor *executor, const char *output,
                  const hl_observer *observer, hl_suite_tally *tally, hl_error *err)
{
    if (!suite->common.commit)
        find_commit(suite);
    size_t count = suite->workloads.len;
    suite_run self = {suite,
                      output,
                      executor->fresh,
                      executor->kind == HL_EXECUTOR_LOCAL && !executor->merge,
                      HL_ARENA_NEW(&suite->arena, hl_suite_workload, count),
                      HL_ARENA_NEW(&suite->arena, hl_task, count)};
    /* Here the output alone says what is done. */
    hl_executor own = *executor;
    own.fresh |= self.appends_at_once;
    hl_task_plan plan = {&own,  self.tasks, count,    work,         collect,
                         &self, false,      observer, &suite->arena};
    hl_launch_log log = {0};
    bool ok = plan_tasks(&self, executor->merge, observer, err) &&
              (hl_executor_is_worker() || hl_launch_log_append(output, HL_S(""), err)) &&
              hl_tasks_run(&plan, err) && hl_launch_log_load(output, &log, err);
    for (size_t i = 0; ok && i < count; i++)
        if (self.tasks[i].state != HL_TASK_ELSEWHERE)
            add_tally(tally, hl_suite_workload_tally(&self.workloads[i], &log));
    if (ok)
        hl_tasks_discard(executor);
    hl_launch_log_free(&log);
    return ok;
}
