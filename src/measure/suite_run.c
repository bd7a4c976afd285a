#include "measure/suite_run.h"

#include "base/number.h"
#include "exec/process.h"
#include "exec/words.h"
#include "io/files.h"
#include "io/json_value.h"
#include "model/launches.h"

#define RESULT "launches.jsonl"

typedef struct {
    hl_suite *suite;
    const char *output;
    const hl_executor *executor;
    bool appends_at_once; /* Otherwise a task's launches reach the output when it has ended. */
    hl_suite_workload *workloads;
    hl_task *tasks;
    hl_strings names; /* The workloads' come first, in order. */
    hl_buf scratch;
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
    bool ok = hl_launch_log_load(self->output, &earlier, err) &&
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

static bool make_tasks(suite_run *self, hl_error *err)
{
    hl_suite *suite = self->suite;
    for (size_t i = 0; i < suite->variants.len; i++)
        if (hl_is_board_row_key(hl_str_of(suite->variants.at[i].name)))
            return hl_fail(err, HL_ERR_INPUT,
                           "%s: a board has a key called %s, so a variant cannot have that name",
                           suite->path, suite->variants.at[i].name);
    for (size_t i = 0; i < suite->workloads.len; i++) {
        self->workloads[i] = hl_suite_workload_at(suite, i);
        self->tasks[i] = task_of(suite, &self->workloads[i]);
        hl_strings_intern(&self->names, hl_str_of(self->workloads[i].name));
    }
    return true;
}

static bool member_is(suite_run *self, hl_str line, const char *key, const char *text)
{
    return hl_str_eq(hl_json_as_text(hl_json_member(line, key), &self->scratch), hl_str_of(text));
}

/* Readers tell launches apart by their labels alone, and would mix such a one with the new. */
static bool is_stale(void *context, hl_str line, uint64_t recipe)
{
    suite_run *self = context;
    if (!member_is(self, line, "commit", self->suite->common.commit))
        return true;
    hl_str name = hl_json_as_text(hl_json_member(line, "wl"), &self->scratch);
    size_t index = (size_t)hl_strings_intern(&self->names, name) - 1;
    hl_shard shard = self->executor->shard;
    bool redone = self->executor->fresh && hl_shard_has(shard, index);
    uint64_t run = 0;
    hl_parse_u64(hl_json_member(line, "run"), &run);
    for (size_t i = 0; index < self->suite->workloads.len && i < self->workloads[index].count;
         i++) {
        const hl_suite_entrant *entrant = &self->workloads[index].entrants[i];
        if (member_is(self, line, "variant", entrant->name))
            return redone || recipe != hl_launch_recipe(entrant, (int64_t)run);
    }
    return false;
}

static bool set_aside(suite_run *self, const hl_observer *observer, hl_error *err)
{
    const char *aside = hl_str_printf(&self->suite->arena, "%s.old", self->output).ptr;
    size_t moved = 0;
    bool ok = hl_launch_log_set_aside(self->output, aside, is_stale, self, &moved, err);
    if (ok && moved)
        hl_notify(observer, HL_NOTICE_CHOICE, "moved %zu launches of %s to %s", moved,
                  self->executor->fresh ? "an earlier run" : "another commit or other settings",
                  aside);
    return ok;
}

/* Spares the tasks whose launches are all in the output, and sums up those of this shard. */
static bool take_stock(suite_run *self, bool failures_count, hl_suite_tally *sum, hl_error *err)
{
    hl_launch_log log = {0};
    hl_shard shard = self->executor->shard;
    bool ok = hl_launch_log_load(self->output, &log, err);
    *sum = (hl_suite_tally){0};
    for (size_t i = 0; ok && i < self->suite->workloads.len; i++) {
        hl_suite_tally tally = hl_suite_workload_tally(&self->workloads[i], &log);
        bool whole = (failures_count ? tally.recorded : tally.worked) == tally.planned;
        self->tasks[i].state = whole ? HL_TASK_SPARED : HL_TASK_OPEN;
        if (hl_shard_has(shard, i))
            add_tally(sum, tally);
    }
    hl_launch_log_free(&log);
    return ok;
}

static bool run_tasks(suite_run *self, const hl_observer *observer, hl_suite_tally *tally,
                      hl_error *err)
{
    /* Here the output alone says what is done. */
    hl_executor own = *self->executor;
    own.fresh |= self->appends_at_once;
    hl_task_plan plan = {&own,  self->tasks, self->suite->workloads.len, work, collect, self,
                         false, observer,    &self->suite->arena};
    if (hl_executor_is_worker())
        return hl_tasks_run(&plan, err);
    if (!set_aside(self, observer, err) || !take_stock(self, false, tally, err))
        return false;
    if (tally->worked && !own.merge)
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "%s has %zu of the %zu launches already; --fresh makes them again", self->output,
                  tally->worked, tally->planned);
    /* A merge first takes what the shards offer, and then asks only for what the output lacks. */
    bool ok = hl_tasks_run(&plan, err) ||
              (own.merge && take_stock(self, true, tally, err) && hl_tasks_run(&plan, err));
    return ok && take_stock(self, true, tally, err);
}

bool hl_suite_run(hl_suite *suite, const hl_executor *executor, const char *output,
                  const hl_observer *observer, hl_suite_tally *tally, hl_error *err)
{
    if (!suite->common.commit)
        find_commit(suite);
    size_t count = suite->workloads.len;
    suite_run self = {suite,
                      output,
                      executor,
                      executor->kind == HL_EXECUTOR_LOCAL && !executor->merge,
                      HL_ARENA_NEW(&suite->arena, hl_suite_workload, count),
                      HL_ARENA_NEW(&suite->arena, hl_task, count)};
    bool ok = make_tasks(&self, err) && run_tasks(&self, observer, tally, err);
    if (ok)
        hl_tasks_discard(executor);
    hl_strings_free(&self.names);
    hl_buf_free(&self.scratch);
    return ok;
}
