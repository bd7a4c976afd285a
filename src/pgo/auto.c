#include "pgo/auto.h"
#include "exec/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "io/signals.h"
#include "measure/record.h"
#include "pgo/applied.h"
#include "pgo/go_profile.h"
#include "pgo/own_folder.h"
#include "pgo/program.h"
#include "pgo/tools.h"
#include "pgo/train.h"
#include "pgo/tree_copy.h"

#define SOURCES ".sources" /* Beside a profile: a digest of the sources that it was trained on. */

const hl_stage_names hl_stages[HL_STAGES] = {
    {"--lto", "lto", "LTO"},
    {"--cs", "cs", "context-sensitive PGO"},
    {"--bolt", "bolt", "BOLT"},
};

typedef struct {
    hl_build build;
    hl_recipe recipe;
} candidate;

typedef struct {
    const hl_auto_plan *plan;
    hl_auto_result *result;
    hl_arena *arena;
    hl_project project;
    hl_bolt_tools bolt;
    const char *output, *bolt_profile;
    const char *sources; /* The record for the profile; null if they are not known. */
    hl_build baseline;
    candidate best;
} pipeline;

static int64_t timeout_ms(const pipeline *self)
{
    return hl_limit_ms(self->plan->rules.timeout_ns);
}

static const char *profile_name(const pipeline *self)
{
    static const char *const names[] = {"profile.profdata", "profile", "profile.profdata",
                                        "default.pgo"};
    return names[self->result->toolchain.kind];
}

static bool build(pipeline *self, const char *title, const hl_recipe *recipe, hl_build *out,
                  hl_error *err)
{
    hl_build_flags flags = hl_toolchain_flags(&self->result->toolchain, recipe,
                                              hl_project_top(&self->project), self->arena);
    return hl_project_build(&self->project, title, &flags, out, err);
}

static bool check_instrumented(const pipeline *self, const hl_build *instrumented, hl_error *err)
{
    hl_program binary;
    return !hl_program_inspect(instrumented->binary, &binary, err) ||
           hl_program_is_instrumented(&binary) || binary.instrumentation == HL_PROGRAM_UNKNOWN ||
           instrumented->has_libraries ||
           hl_fail(err, HL_ERR_INPUT,
                   "%s is not instrumented, though the compilers on PATH were given the flags; "
                   "check that they compile and link it, and that the build keeps no objects "
                   "outside the project's folder",
                   self->project.binary);
}

/* Without perf events, the baseline would most likely be a static program that cannot be sampled.
 */
static bool train_go(pipeline *self, hl_texts commands, const char *path, hl_error *err)
{
    hl_build sampled = self->baseline;
    hl_build_flags dynamic = {.go_profile = "off", .go_is_dynamic = true};
    return (hl_perf_is_allowed() ||
            hl_project_build(&self->project, "the build for the timer sampler", &dynamic, &sampled,
                             err)) &&
           hl_go_train(&self->project, &sampled, commands, self->plan->rules.timeout_ns, path, err);
}

/* Trains a build of `recipe` with instrumentation added. A profile that it has is a first round. */
static bool train(pipeline *self, hl_recipe recipe, hl_texts commands, const char **out,
                  hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    const hl_toolchain *toolchain = &self->result->toolchain;
    *out = hl_cstr_printf(self->arena, "%s/%zu-%s", self->project.work, self->project.builds,
                          profile_name(self));
    if (toolchain->kind == HL_GO)
        return train_go(self, commands, *out, err);
    recipe.counts = hl_path_join(self->arena, self->project.work, "counts");
    hl_build instrumented;
    if (!build(self, "the instrumented build", &recipe, &instrumented, err) ||
        !check_instrumented(self, &instrumented, err))
        return false;
    hl_workload *workloads = hl_project_workloads(&self->project, &instrumented, commands);
    for (size_t i = 0; i < commands.len; i++)
        workloads[i].timeout_ms = timeout_ms(self);
    hl_training_plan training = {
        *out,
        {.jobs = plan->jobs, .retries = plan->retries},
        .shows_output = plan->shows_output,
        .compiler = toolchain->compiler,
        .gcda_root = recipe.counts,
        .additions = &recipe.profile,
        .addition_count = recipe.profile != NULL,
        .omits_record = recipe.profile,
        .omits_flags = true,
        .observer = plan->observer,
    };
    hl_training_result trained = {0};
    bool ok = hl_train(&training, workloads, commands.len, &trained, err) ||
              hl_project_explain(&self->project, &instrumented, err) ||
              hl_fail_within(err, "training");
    if (ok && recipe.profile && !trained.summary.context_sensitive)
        ok = hl_fail(err, HL_ERR_INPUT,
                     "the second round of training gave no context-sensitive counts");
    hl_training_result_free(&trained);
    hl_build_discard(&instrumented);
    return ok;
}

static bool optimise(pipeline *self, candidate *next, hl_error *err)
{
    return build(self, "the optimised build", &next->recipe, &next->build, err) &&
           hl_check_profile_applied(&self->project, &self->result->toolchain, next->recipe.profile,
                                    &self->baseline, &next->build, err);
}

static const char *sources_record(const pipeline *self)
{
    return hl_cstr_printf(self->arena, "hotlap sources 1\n%016" PRIx64 "\n",
                          self->project.copied.sources);
}

/* One run of an instrumented build lists the functions as they are today. */
static bool take_profile(pipeline *self, const char **out, hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    const char *record =
        hl_cstr_printf(self->arena, "%s" SOURCES, hl_path_absolute(self->arena, plan->profile));
    *out = hl_path_join(self->arena, self->project.work, profile_name(self));
    if (!hl_check_profile_kind(&self->result->toolchain, plan->profile, err) ||
        !hl_copy(plan->profile, *out, err))
        return false;
    if (!hl_file_contains(record, self->sources))
        self->sources = NULL;
    if (!self->sources && access(record, F_OK) == 0)
        hl_notify(plan->observer, HL_NOTICE_DAMAGE,
                  "%s may be stale: the sources have changed since it was made; train again",
                  plan->profile);
    if (self->result->toolchain.kind == HL_GO)
        return hl_go_check_profile(plan->profile, plan->observer, err);
    const char *fresh;
    return train(self, (hl_recipe){0}, plan->training.len ? plan->training : plan->proof, &fresh,
                 err) &&
           hl_check_profile_fits(plan->profile, fresh, plan->observer, err);
}

static bool make_stage(pipeline *self, hl_stage stage, candidate *next, hl_error *err)
{
    hl_texts training = self->plan->training;
    hl_recipe *recipe = &next->recipe;
    *recipe = self->best.recipe;
    if (stage == HL_STAGE_BOLT)
        return hl_bolt_optimise(&self->project, &self->bolt, &self->best.build, training,
                                timeout_ms(self), self->bolt_profile, &next->build, err);
    recipe->lto |= stage == HL_STAGE_LTO;
    /* Cargo's settings go into the names of symbols, so the first profile would fit none. */
    bool is_rust = self->result->toolchain.kind == HL_RUSTC;
    if (is_rust)
        recipe->profile = NULL;
    return ((stage == HL_STAGE_LTO && !is_rust) ||
            train(self, *recipe, training, &recipe->profile, err)) &&
           optimise(self, next, err);
}

/* A stage that fails costs only itself. */
static bool try_stage(pipeline *self, hl_stage stage, hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    hl_stage_result *result = &self->result->stages[stage];
    hl_trial_rules rules = plan->rules;
    rules.checks_output = false;
    candidate next = {0};
    if (make_stage(self, stage, &next, err) &&
        hl_trial_run(&self->project, &self->best.build, &next.build, plan->training, &rules,
                     &result->trial, err)) {
        result->is_kept = result->trial.verdict != HL_SLOWER;
    } else if (!hl_interrupted()) {
        result->fault = hl_str_copy(self->arena, hl_str_of(err->message)).ptr;
        hl_notify(plan->observer, HL_NOTICE_DAMAGE, "%s is left out: %s", hl_stages[stage].prose,
                  err->message);
    }
    if (result->is_kept)
        self->best = next;
    return !hl_interrupted();
}

static bool check_stages(pipeline *self, hl_error *err)
{
    const bool *wanted = self->plan->stages;
    hl_toolchain *toolchain = &self->result->toolchain;
    for (hl_stage stage = 0; stage < HL_STAGES; stage++)
        if (wanted[stage] && (toolchain->kind == HL_GO ||
                              (stage == HL_STAGE_CONTEXT && toolchain->kind != HL_CLANG)))
            return hl_fail(err, HL_ERR_INPUT, "%s builds this project, and has no %s; leave out %s",
                           hl_toolchain_name(toolchain->kind), hl_stages[stage].prose,
                           hl_stages[stage].flag);
    return !wanted[HL_STAGE_LTO] || hl_toolchain_prepare_lto(toolchain, self->arena, err);
}

/* Without {}, a workload may reach another copy of the program, and time that on both sides. */
static bool check_uses_build(const pipeline *self, const hl_workload *workload, hl_str usual,
                             hl_error *err)
{
    const char *binary = self->baseline.binary;
    const char *aside = hl_path_join(self->arena, self->project.work, "aside");
    if (strstr(workload->name, "{}") || self->baseline.has_libraries || rename(binary, aside) != 0)
        return true;
    HL_AUTO(hl_buf) output = {0};
    bool is_unmoved = hl_workload_run(workload, NULL, false, &output, NULL, HL_UNREPORTED) &&
                      (!self->plan->rules.checks_output || hl_str_eq(usual, hl_buf_str(&output)));
    return (rename(aside, binary) == 0 || hl_fail_errno(err, "cannot move %s", aside)) &&
           (!is_unmoved || hl_fail(err, HL_ERR_INPUT,
                                   "`%s` does the same without the %s that was built, so it would "
                                   "not time it; write {} for the program",
                                   workload->name, self->project.binary));
}

/* A workload that fails, or prints something new each time, should not wait to be found last. */
static bool rehearse(const pipeline *self, hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    hl_workload *workloads = hl_project_workloads(&self->project, &self->baseline, plan->proof);
    bool ok = true;
    for (size_t i = 0; ok && i < plan->proof.len; i++) {
        hl_buf outputs[2] = {0};
        workloads[i].timeout_ms = timeout_ms(self);
        hl_progress(plan->observer, workloads[i].name, 0, 0);
        for (size_t k = 0; ok && k <= plan->rules.checks_output; k++)
            ok = hl_workload_run(&workloads[i], NULL, false, &outputs[k], plan->observer, err) ||
                 hl_project_explain(&self->project, &self->baseline, err) ||
                 hl_fail_within(err, "`%s`, on the baseline", workloads[i].name);
        if (ok && plan->rules.checks_output &&
            !hl_str_eq(hl_buf_str(&outputs[0]), hl_buf_str(&outputs[1])))
            ok = hl_fail(err, HL_ERR_INPUT,
                         "`%s` prints something else each time, so the builds' outputs cannot be "
                         "checked; filter out what varies, or give --ignore-output",
                         workloads[i].name);
        ok = ok && check_uses_build(self, &workloads[i], hl_buf_str(&outputs[0]), err);
        self->result->has_output |= outputs[0].len > 0;
        hl_buf_free(&outputs[0]);
        hl_buf_free(&outputs[1]);
    }
    return ok;
}

/* The command with {} for the program, and no blanks or "./". */
static const char *essence_of(const pipeline *self, const char *command)
{
    command = hl_replaced(self->arena,
                          hl_replaced(self->arena, command, self->project.binary, "{}"), "./", "");
    return hl_replaced(self->arena, command, " ", "");
}

static void warn_of_workloads(const pipeline *self)
{
    const hl_auto_plan *plan = self->plan;
    for (size_t i = 0; i < plan->proof.len; i++) {
        const char *essence = essence_of(self, plan->proof.at[i]);
        bool is_trained = HL_ANY(k, plan->training.len,
                                 strcmp(essence, essence_of(self, plan->training.at[k])) == 0);
        if (is_trained)
            hl_notify(plan->observer, HL_NOTICE_DAMAGE,
                      "`%s` is a training workload too, so the gain on it overstates the gain on "
                      "other work; prove on different workloads",
                      plan->proof.at[i]);
    }
}

static bool open_project(pipeline *self, hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    hl_arena *arena = self->arena;
    hl_project *project = &self->project;
    const char *usual = getenv("CC");
    *project = (hl_project){plan->build,
                            hl_tool_named(arena, plan->compiler ? plan->compiler
                                                 : usual        ? usual
                                                                : ""),
                            plan->shows_output,
                            plan->observer,
                            arena,
                            plan->linked,
                            {plan->is_unconfined, plan->writable, plan->observer, arena}};
    if (plan->compiler && !project->compiler)
        return hl_fail(err, HL_ERR_INPUT, "cannot find the compiler %s", plan->compiler);
    if ((plan->stages[HL_STAGE_BOLT] && !hl_bolt_find(arena, &self->bolt, err)) ||
        !hl_project_open(project, plan->binary, err))
        return false;
    self->result->confinement = project->enclosure.method;
    self->bolt_profile = hl_path_join(arena, project->work, "bolt.fdata");
    self->output = hl_path_as_named(
        arena, plan->output ? plan->output : hl_cstr_printf(arena, "%s.pgo", project->root));
    if (hl_path_is_within(project->root, self->output))
        return hl_fail(err, HL_ERR_USAGE, "-o is replaced, so it must not hold the project");
    const char *trial;
    hl_counts_header header;
    if (plan->profile && !hl_counts_identify(plan->profile, &header, err))
        return false;
    return (hl_own_folder_check(arena, self->output, err) &&
            hl_own_folder_beside(arena, self->output, &trial, err) && hl_remove_tree(trial, err)) ||
           hl_fail_within(err, "the folder for the results (-o)");
}

/* Copies a program into `folder`, or its whole tree if it needs libraries from there. */
static bool keep_program(const pipeline *self, const hl_build *made, const char *folder,
                         const char *name, const char **out, hl_error *err)
{
    hl_arena *arena = self->arena;
    const char *below =
        made->has_libraries ? self->project.binary : hl_str_basename(hl_str_of(made->binary)).ptr;
    const char *place = hl_path_join(arena, folder, name);
    *out = hl_cstr_printf(arena, "%s/%s/%s", self->output, name, below);
    if (made->has_libraries)
        return hl_project_extract(&self->project, made, place, err);
    return hl_make_folders(place, err) &&
           hl_copy(made->binary, hl_path_join(arena, place, below), err);
}

static bool keep_profile(const pipeline *self, const char *folder, hl_error *err)
{
    hl_arena *arena = self->arena;
    const char *place = hl_path_join(arena, folder, profile_name(self));
    const char *parts = hl_parts_path(arena, self->best.recipe.profile);
    return hl_copy(self->best.recipe.profile, place, err) &&
           (access(parts, F_OK) != 0 || hl_copy(parts, hl_parts_path(arena, place), err)) &&
           (!self->result->bolt ||
            hl_copy(self->bolt_profile, hl_path_join(arena, folder, "bolt.fdata"), err)) &&
           (!self->sources || hl_write_file(hl_cstr_printf(arena, "%s" SOURCES, place),
                                            hl_str_of(self->sources), err));
}

static bool deliver(pipeline *self, hl_error *err)
{
    hl_auto_result *result = self->result;
    hl_recipe recipe = self->best.recipe;
    recipe.profile = result->profile = hl_path_join(self->arena, self->output, profile_name(self));
    hl_adoption_request request = {&self->project,
                                   &result->toolchain,
                                   recipe,
                                   &self->baseline,
                                   &self->best.build,
                                   self->plan->training.len ? self->plan->training
                                                            : self->plan->proof,
                                   self->output};
    result->adoption = hl_adoption_of(&request);
    if (result->stages[HL_STAGE_BOLT].is_kept) {
        result->bolt = self->bolt.bolt;
        result->bolt_profile = hl_path_join(self->arena, self->output, "bolt.fdata");
    }
    const char *fresh;
    if (!hl_own_folder_beside(self->arena, self->output, &fresh, err))
        return false;
    bool ok = keep_program(self, &self->best.build, fresh, "optimised", &result->binary, err) &&
              keep_program(self, &self->baseline, fresh, "baseline", &result->baseline, err) &&
              keep_profile(self, fresh, err);
    result->library_path =
        hl_library_path(self->arena, hl_path_join(self->arena, fresh, "optimised"),
                        hl_path_join(self->arena, self->output, "optimised"));
    return hl_own_folder_finish(self->arena, fresh, self->output, ok, err);
}

static bool run_steps(pipeline *self, hl_error *err)
{
    const hl_auto_plan *plan = self->plan;
    hl_recipe *recipe = &self->best.recipe;
    warn_of_workloads(self);
    /* Go would use a default.pgo that the project has. */
    hl_build_flags plain = {.go_profile = "off"};
    if (!hl_project_build(&self->project, "the baseline build", &plain, &self->baseline, err) ||
        !hl_toolchain_of(&self->project, &self->baseline, &self->result->toolchain, err) ||
        !check_stages(self, err) || !rehearse(self, err))
        return false;
    self->sources = sources_record(self);
    recipe->for_bolt = plan->stages[HL_STAGE_BOLT];
    if (!(plan->profile ? take_profile(self, &recipe->profile, err)
                        : train(self, *recipe, plan->training, &recipe->profile, err)) ||
        !optimise(self, &self->best, err))
        return false;
    for (hl_stage stage = 0; stage < HL_STAGES; stage++)
        if (plan->stages[stage] && !try_stage(self, stage, err))
            return false;
    hl_trial_rules rules = plan->rules;
    rules.warns = true;
    return (hl_trial_run(&self->project, &self->baseline, &self->best.build, plan->proof, &rules,
                         &self->result->proof, err) ||
            hl_fail_within(err, "the proof")) &&
           deliver(self, err);
}

bool hl_auto_run(const hl_auto_plan *plan, hl_auto_result *out, hl_error *err)
{
    pipeline self = {plan, out, &out->arena};
    bool ok = open_project(&self, err) && run_steps(&self, err);
    hl_project_close(&self.project);
    if (!ok && hl_interrupted()) /* Unlike training alone, this cannot be resumed. */
        hl_error_set(err, HL_ERR_CHILD, "interrupted");
    return ok;
}
