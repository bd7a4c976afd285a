#include "measure/suite_run.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/files.h"
#include "io/signals.h"
#include "measure/checkout.h"
#include "measure/stale_launches.h"
#include "model/runs/launches.h"

#define RESULT "launches.jsonl"

typedef struct {
    hl_suite *suite;
    const char *output;
    const hl_executor *executor;
    bool appends_at_once; /* Otherwise a task's launches reach the output when it has ended. */
    hl_suite_workload *workloads;
    hl_task *tasks;
    const char *suite_id;
    char host[256];
    hl_program_surveyor surveyor;
    hl_launch_keeper keeper;
} suite_run;

static void ask_git(suite_run *self)
{
    hl_suite *suite = self->suite;
    hl_checkout checkout;
    const char *commit;
    hl_error no_repository;
    if (!hl_checkout_find(suite->home, &suite->arena, &checkout, &no_repository) ||
        !hl_checkout_commit(&checkout, "HEAD", &commit, &no_repository))
        return;
    /* git's own short form grows with the clone, and so differs between machines. */
    if (!suite->common.commit)
        suite->common.commit = hl_cstr_printf(&suite->arena, "%.12s", commit);
    const char *output = self->surveyor.output;
    const char *left_out[] = {self->surveyor.suite_file, output,
                              hl_cstr_printf(&suite->arena, "%s.old", output), NULL};
    HL_AUTO(hl_buf) patch = {0};
    if (hl_checkout_changes(&checkout, left_out, &patch, &no_repository))
        self->surveyor.uncommitted = hl_digest_of(hl_buf_str(&patch)).low;
}

/* Tells apart the suites that share an output, wherever the two are moved together. */
static const char *id_of_suite(const hl_program_surveyor *paths, hl_arena *arena)
{
    hl_str file = {paths->suite_file, strlen(paths->suite_file)};
    hl_str shared = hl_str_shared_folder(file, hl_str_of(paths->output));
    return hl_cstr_printf(arena, "%016" PRIx64, hl_digest_of(hl_str_from(file, shared.len)).low);
}

/* Another machine's launches are no substitute for this one's, but a cluster's nodes are equals. */
static bool load_output(const suite_run *self, hl_launch_log *log, hl_error *err)
{
    return (self->keeper.copy < 0 || hl_launch_keeper_append(&self->keeper, HL_S(""), err)) &&
           hl_launch_log_load(self->keeper.path, self->appends_at_once ? self->host : NULL, log,
                              err);
}

static bool work(void *context, size_t task, const char *folder, const hl_observer *observer,
                 hl_error *err)
{
    suite_run *self = context;
    HL_AUTO(hl_launch_log) earlier = {0};
    hl_suite_destination to = {&earlier,
                               hl_path_join(&self->suite->arena, folder, RESULT),
                               self->appends_at_once ? &self->keeper : NULL,
                               self->host,
                               self->suite_id,
                               &self->surveyor,
                               observer};
    return load_output(self, &earlier, err) &&
           hl_suite_workload_run(&self->workloads[task], &to, err);
}

/* A merge judges only this host's launches, since another may have a build of its own. */
static bool has_stale_result(void *context, size_t task, const char *result)
{
    suite_run *self = context;
    bool merges = self->executor->merge;
    const char *path = hl_path_join(&self->suite->arena, result, RESULT);
    HL_AUTO(hl_launch_log) log = {0};
    hl_error unreadable;
    return hl_launch_log_load(path, merges ? self->host : NULL, &log, &unreadable)
               ? !hl_suite_workload_is_current(&self->workloads[task], &log, &self->surveyor,
                                               merges ? hl_file_modified_ns(path) : 0)
               : !merges;
}

static bool collect(void *context, size_t task, hl_error *err)
{
    suite_run *self = context;
    const char *result = self->tasks[task].result;
    if (self->executor->merge && has_stale_result(self, task, result))
        return hl_fail(err, HL_ERR_INPUT,
                       "the program of %s has changed since its shard ran; run that shard again",
                       self->workloads[task].name);
    return self->appends_at_once ||
           hl_launch_log_merge(&self->keeper, hl_path_join(&self->suite->arena, result, RESULT),
                               err);
}

static hl_task task_of(hl_suite *suite, const hl_suite_workload *workload)
{
    hl_task task = {workload->name, ""};
    for (size_t i = 0; i < workload->count; i++)
        task.recipe =
            hl_cstr_printf(&suite->arena, "%s%s\n%lld\n", task.recipe, workload->entrants[i].recipe,
                           (long long)workload->entrants[i].settings.launches);
    return task;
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
    }
    return true;
}

/* Spares the tasks whose launches are all in the output, and sums up those of this shard. */
static bool take_stock(suite_run *self, bool failures_count, hl_suite_tally *sum, hl_error *err)
{
    HL_AUTO(hl_launch_log) log = {0};
    hl_shard shard = self->executor->shard;
    bool ok = load_output(self, &log, err);
    *sum = (hl_suite_tally){0};
    for (size_t i = 0; ok && i < self->suite->workloads.len; i++) {
        hl_suite_tally tally = hl_suite_workload_tally(&self->workloads[i], &log);
        bool whole = (failures_count ? tally.recorded : tally.worked) == tally.planned;
        self->tasks[i].state = whole ? HL_TASK_SPARED : HL_TASK_OPEN;
        if (hl_shard_has(shard, i))
            *sum = (hl_suite_tally){sum->planned + tally.planned, sum->recorded + tally.recorded,
                                    sum->worked + tally.worked};
    }
    return ok;
}

static bool run_missing(suite_run *self, const hl_task_plan *plan, hl_suite_tally *tally,
                        hl_error *err)
{
    bool merge = plan->executor->merge;
    if (!take_stock(self, false, tally, err))
        return false;
    if (tally->worked && !merge)
        hl_notify(plan->observer, HL_NOTICE_CHOICE,
                  "%s has %zu of the %zu launches already; --fresh makes them again", self->output,
                  tally->worked, tally->planned);
    /* A merge first takes what the shards offer, and then asks only for what the output lacks. */
    bool ok = hl_tasks_run(plan, err) ||
              (merge && take_stock(self, true, tally, err) && hl_tasks_run(plan, err));
    /* One task can clean away another's result, while the output has all of its launches. */
    hl_error second;
    return take_stock(self, true, tally, ok ? err : &second) &&
           (ok || (self->appends_at_once && tally->worked == tally->planned && !hl_interrupted()));
}

static bool run_tasks(suite_run *self, const hl_observer *observer, hl_suite_tally *tally,
                      hl_error *err)
{
    hl_suite *suite = self->suite;
    const hl_executor *executor = self->executor;
    /* Here the output alone says what is done. */
    hl_executor own = *executor;
    own.fresh |= self->appends_at_once;
    hl_task_plan plan = {&own,     self->tasks,   suite->workloads.len, work, collect, self, false,
                         observer, &suite->arena, has_stale_result};
    if (hl_executor_is_worker())
        return hl_tasks_run(&plan, err);
    hl_launch_review review = {self->keeper.path, self->output,   suite,
                               self->workloads,   self->suite_id, executor,
                               &self->surveyor,   observer,       self->host};
    return hl_set_aside_stale(&review, err) &&
           hl_launch_keeper_open(&self->keeper, self->keeper.path, err) &&
           run_missing(self, &plan, tally, err) &&
           hl_set_aside_repeated(&review, self->appends_at_once, err);
}

bool hl_suite_run(hl_suite *suite, const hl_executor *executor, const char *output,
                  const hl_observer *observer, hl_suite_tally *tally, hl_error *err)
{
    hl_arena *arena = &suite->arena;
    size_t count = suite->workloads.len;
    suite_run self = {
        suite,
        output,
        executor,
        executor->kind == HL_EXECUTOR_LOCAL && !executor->merge,
        HL_ARENA_NEW(arena, hl_suite_workload, count),
        HL_ARENA_NEW(arena, hl_task, count),
        .surveyor = {hl_path_absolute(arena, suite->path), hl_path_absolute(arena, output),
                     .shared_files_only = executor->kind != HL_EXECUTOR_LOCAL},
        .keeper = {hl_path_anchored(arena, output), -1},
    };
    self.suite_id = id_of_suite(&self.surveyor, arena);
    gethostname(self.host, sizeof self.host - 1);
    ask_git(&self);
    bool ok = make_tasks(&self, err) && run_tasks(&self, observer, tally, err);
    if (ok)
        hl_tasks_discard(executor);
    hl_close(&self.keeper.copy);
    hl_program_surveyor_free(&self.surveyor);
    return ok;
}
