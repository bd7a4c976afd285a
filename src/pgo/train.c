#include "pgo/train.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "io/sink.h"
#include "pgo/harvest.h"
#include "pgo/merge.h"
#include "pgo/program.h"

/* What a task leaves in its folder. */
#define PROFILE "profile"
#define BUILD_STAMP "build"

enum { FINEST_WEIGHT = 1000, HEAVIEST = 1000000 };

typedef struct {
    const hl_training_plan *plan;
    const hl_workload *workloads;
    hl_arena *arena;
    size_t stale;
} training;

static hl_paths programs_of(const training *self, size_t index)
{
    hl_paths programs = {0};
    if (self->plan->binary)
        hl_paths_add(self->arena, &programs, hl_path_absolute(self->arena, self->plan->binary));
    hl_workload_programs(&self->workloads[index], self->arena, &programs);
    return programs;
}

/* Changes when the instrumented programs that the workload names are rebuilt. */
static hl_str stamp_of(const training *self, size_t index)
{
    hl_paths programs = programs_of(self, index);
    uint64_t digest = 0;
    for (size_t i = 0; i < programs.len; i++) {
        hl_program binary;
        if (hl_program_inspect(programs.at[i], &binary, HL_UNREPORTED) &&
            hl_program_is_instrumented(&binary))
            digest += hl_file_digest(programs.at[i]);
    }
    return hl_str_printf(self->arena, "%016" PRIx64 "\n", digest);
}

static bool is_stale(void *context, size_t index, const char *result)
{
    training *self = context;
    bool stale = !hl_file_contains(hl_path_join(self->arena, result, BUILD_STAMP),
                                   stamp_of(self, index).ptr);
    if (stale && self->stale++ == 0)
        hl_notify(self->plan->observer, HL_NOTICE_CHOICE,
                  "the program was rebuilt since the earlier run, whose results are dropped");
    return stale;
}

/* libgcov crashes when it puts GCOV_PREFIX before a relative path, unless it strips that first. */
static const char *strip_for(const hl_paths *programs)
{
    for (size_t i = 0; i < programs->len; i++) {
        hl_program binary;
        if (hl_program_inspect(programs->at[i], &binary, HL_UNREPORTED) && binary.has_relative_gcda)
            return "GCOV_PREFIX_STRIP=1";
    }
    return "GCOV_PREFIX_STRIP";
}

static bool attempt(void *context, size_t index, const char *folder, const hl_observer *observer,
                    hl_error *err)
{
    const training *self = context;
    const hl_training_plan *plan = self->plan;
    const hl_workload *workload = &self->workloads[index];
    hl_arena *arena = self->arena;
    const char *raw = hl_path_join(arena, folder, "raw");
    hl_paths programs = programs_of(self, index);
    /* Unlike %m alone, %p shows a process that wrote nothing, and suits temporal builds. */
    const char *changes[] = {
        hl_cstr_printf(arena, "LLVM_PROFILE_FILE=%s/%s", raw,
                       plan->pattern ? plan->pattern : "%p.profraw"),
        hl_cstr_printf(arena, "GCOV_PREFIX=%s", raw),
        strip_for(&programs),
        "GCOV_ERROR_FILE",
        NULL,
    };
    hl_harvest_request request = {workload->name,
                                  raw,
                                  hl_path_join(arena, folder, PROFILE),
                                  &programs,
                                  workload->folder ? workload->folder : ".",
                                  time(NULL),
                                  observer};
    return hl_make_folders(raw, err) &&
           hl_write_file(hl_path_join(arena, folder, BUILD_STAMP), stamp_of(self, index), err) &&
           hl_workload_run(workload, changes, plan->shows_output, NULL, observer, err) &&
           hl_harvest(plan, &request, err) && (plan->keeps_work || hl_remove_tree(raw, err));
}

static bool check_pattern(const char *pattern, hl_error *err)
{
    bool has_pool = false;
    for (const char *at = pattern; (at = strchr(at, '%')); at++)
        has_pool |= at[1] == 'm' || (hl_is_digit(at[1]) && at[2] == 'm');
    if (!has_pool && !strstr(pattern, "%p"))
        return hl_fail(
            err, HL_ERR_USAGE,
            "--pattern needs %%p or %%m, or each process would overwrite the profile of the last");
    return (hl_str_ends(hl_str_of(pattern), HL_S(".profraw")) && !strchr(pattern, '/') &&
            pattern[0] != '.') ||
           hl_fail(err, HL_ERR_USAGE,
                   "--pattern must be a file's name that ends in .profraw, such as %%4m.profraw");
}

static bool check_not_input(const hl_training_plan *plan, const char *input, hl_error *err)
{
    return hl_check_spares_input(plan->output, input, err) &&
           hl_check_spares_input(plan->order_file, input, err);
}

static bool check_additions(const hl_training_plan *plan, hl_error *err)
{
    for (size_t i = 0; i < plan->addition_count; i++) {
        hl_counts counts = {0};
        bool ok = check_not_input(plan, plan->additions[i], err) &&
                  hl_counts_read(plan->additions[i], plan->tool, &counts, err);
        hl_counts_free(&counts);
        for (size_t k = 0; ok && k < i; k++)
            if (hl_path_replaces(plan->additions[k], plan->additions[i]))
                return hl_fail(err, HL_ERR_USAGE,
                               "%s is added twice, which would double its counts",
                               plan->additions[i]);
        if (!ok)
            return false;
    }
    return true;
}

static bool check_places(const training *self, const char *work, size_t count, hl_error *err)
{
    const hl_training_plan *plan = self->plan;
    const char *output = hl_path_absolute(self->arena, plan->output);
    work = hl_path_absolute(self->arena, work);
    if (strchr(work, '%'))
        return hl_fail(err, HL_ERR_USAGE,
                       "a program would expand the %% in %s; name another folder with --work-dir",
                       work);
    if (hl_path_is_within(work, output) || hl_path_is_within(output, work))
        return hl_fail(err, HL_ERR_USAGE,
                       "the profile and --work-dir must not lie inside each other");
    if (plan->order_file && strcmp(output, hl_path_absolute(self->arena, plan->order_file)) == 0)
        return hl_fail(err, HL_ERR_USAGE, "two outputs are called %s", plan->output);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const hl_workload *workload = &self->workloads[i];
        hl_paths programs = programs_of(self, i);
        for (size_t k = 0; ok && k < programs.len; k++)
            ok = check_not_input(plan, programs.at[k], err);
        if (ok && hl_workload_names(workload, plan->output, self->arena))
            ok = check_not_input(plan, plan->output, err);
        if (ok && plan->order_file && hl_workload_names(workload, plan->order_file, self->arena))
            ok = check_not_input(plan, plan->order_file, err);
        if (ok && workload->folder && !plan->executor.merge && !hl_is_folder(workload->folder))
            ok = hl_fail(err, HL_ERR_INPUT, "%s: there is no folder %s", workload->name,
                         workload->folder);
    }
    return ok;
}

static bool check_plan(const training *self, const char *work, size_t count, hl_error *err)
{
    const hl_training_plan *plan = self->plan;
    hl_program binary;
    return (!plan->pattern || check_pattern(plan->pattern, err)) &&
           (!plan->binary || plan->executor.merge ||
            hl_program_require_instrumented(plan->binary, &binary, err)) &&
           (hl_executor_is_worker() ||
            (check_places(self, work, count, err) && check_additions(plan, err) &&
             hl_merge_check_outputs(plan, self->arena, err)));
}

static double weight_of(const hl_workload *workload)
{
    return workload->weight > 0 ? workload->weight : 1;
}

/* The tools take whole weights. Gives the least factor that makes them so. */
static bool find_scale(const hl_workload *workloads, size_t count, uint32_t *scale, hl_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (weight_of(&workloads[i]) < 1.0 / FINEST_WEIGHT || weight_of(&workloads[i]) > HEAVIEST)
            return hl_fail(err, HL_ERR_USAGE, "%s: a weight must be from 0.001 to %d",
                           workloads[i].name, HEAVIEST);
    for (*scale = 1; *scale < FINEST_WEIGHT; ++*scale) {
        size_t whole =
            HL_COUNT_WHILE(i, count, fabs(remainder(weight_of(&workloads[i]) * *scale, 1)) < 1e-6);
        if (whole == count)
            break;
    }
    return true;
}

static bool merge_results(const training *self, const hl_task *tasks, size_t count, uint32_t scale,
                          hl_training_result *out, hl_error *err)
{
    const hl_training_plan *plan = self->plan;
    const char **paths = HL_ARENA_NEW(self->arena, const char *, count + plan->addition_count);
    size_t resumed = 0;
    for (size_t i = 0; i < count; i++) {
        paths[i] = hl_path_join(self->arena, tasks[i].result, PROFILE);
        resumed += tasks[i].tries == 0;
        HL_PUSH(out->parts,
                (hl_contribution){tasks[i].name,
                                  (uint32_t)lround(weight_of(&self->workloads[i]) * scale),
                                  tasks[i].tries});
    }
    for (size_t i = 0; i < plan->addition_count; i++) {
        paths[count + i] = hl_path_absolute(self->arena, plan->additions[i]);
        HL_PUSH(out->parts, (hl_contribution){plan->additions[i], scale});
    }
    if (resumed && !plan->executor.merge)
        hl_notify(
            plan->observer, HL_NOTICE_CHOICE,
            "resumed: %zu of %zu workloads had results from an earlier run; --fresh runs all again",
            resumed, count);
    return hl_merge_parts(plan, paths, out, err);
}

bool hl_train(const hl_training_plan *plan, const hl_workload *workloads, size_t count,
              hl_training_result *out, hl_error *err)
{
    training self = {plan, workloads, &out->arena};
    hl_executor executor = plan->executor;
    if (!executor.folder)
        executor.folder = hl_cstr_printf(self.arena, "%s.tasks", plan->output);
    uint32_t scale;
    if (!find_scale(workloads, count, &scale, err) ||
        !check_plan(&self, executor.folder, count, err))
        return false;
    hl_task *tasks = HL_ARENA_NEW(self.arena, hl_task, count);
    for (size_t i = 0; i < count; i++)
        tasks[i] = (hl_task){
            workloads[i].name,
            hl_cstr_printf(self.arena, "train %zu %s", plan->trace_length,
                           workloads[i].recipe ? workloads[i].recipe : workloads[i].command)};
    hl_task_plan work = {&executor,
                         tasks,
                         count,
                         attempt,
                         .is_stale = is_stale,
                         .context = &self,
                         .observer = plan->observer,
                         .arena = self.arena};
    bool ok = hl_tasks_run(&work, err) &&
              (executor.shard.count || merge_results(&self, tasks, count, scale, out, err));
    if (!ok)
        hl_mention_older_profile(plan->output, err);
    else if (!plan->keeps_work)
        hl_tasks_discard(&executor);
    return ok;
}

void hl_training_result_free(hl_training_result *result)
{
    free(result->parts.at);
    hl_arena_free(&result->arena);
    *result = (hl_training_result){0};
}
