#include "measure/bisect/lab.h"

#include <math.h>

#include "io/signals.h"
#include "measure/bisect/commits.h"
#include "measure/bisect/rounds.h"
#include "measure/revisions.h"

/* All zero until the commit is built. */
typedef struct {
    const hl_subject_spec *subject;
    hl_revisions *pair; /* It owns the subject. The first commit's is in the last one's pair. */
} built_commit;

typedef struct {
    const hl_bisect_request *request;
    const hl_observer *observer;
    hl_bisect_findings *out;
    hl_commits commits;
    hl_ids line;
    hl_bisect_store store;
    hl_bisect_rounds rounds;
    HL_VEC(built_commit) built; /* By commit. */
    hl_error *err;
    bool has_failed;
} lab;

static const char *short_id(lab *self, uint32_t commit)
{
    return hl_cstr_printf(&self->out->arena, "%.12s", hl_commit_id(&self->commits, commit));
}

/* Builds `commit` as `bench --git` would beside the first commit. The first call is for the last
 * commit, and says how paths are treated, which later ones need not repeat. */
static bool build(lab *self, uint32_t commit, hl_error *err)
{
    const hl_bisect_request *request = self->request;
    uint32_t first = self->line.at[0];
    hl_revisions *pair = HL_ARENA_NEW(&self->out->arena, hl_revisions, 1);
    *pair = (hl_revisions){{short_id(self, first), short_id(self, commit)},
                           request->build,
                           request->plan.shell ? request->plan.shell : "/bin/sh",
                           request->plan.output == HL_OUTPUT_INHERIT,
                           self->built.at[first].subject ? NULL : self->observer,
                           .keep_in = self->store.folder};
    hl_subject_spec given = request->subject;
    hl_subjects both = {&given, 1};
    bool ok = hl_revisions_build(pair, &both, err);
    self->out->builds += pair->builds;
    hl_revisions_remove(pair);
    if (!ok) {
        hl_arena_free(&pair->arena);
        return false;
    }
    if (!self->built.at[first].subject)
        self->built.at[first].subject = &both.at[0];
    self->built.at[commit] = (built_commit){&both.at[1], pair};
    return true;
}

static const hl_subject_spec *subject_of(lab *self, uint32_t commit, hl_error *err)
{
    while (self->built.len < hl_strings_count(&self->commits.ids))
        HL_PUSH(self->built, (built_commit){0});
    if (!self->built.at[self->line.at[0]].subject && !build(self, HL_LAST(self->line), err))
        return NULL;
    if (self->built.at[commit].subject)
        return self->built.at[commit].subject;
    hl_progress(self->observer,
                hl_cstr_printf(&self->out->arena, "building %s", short_id(self, commit)), 0, 0);
    return build(self, commit, err) ? self->built.at[commit].subject : NULL;
}

static void announce(lab *self, const hl_trial *trial)
{
    const char *first = short_id(self, trial->commits[0]);
    const char *second = short_id(self, trial->commits[1]);
    const char *const doings[] = {
        [HL_TRIAL_ENDS] = "comparing the ends of",
        [HL_TRIAL_RECHECK] = "looking again at",
        [HL_TRIAL_BRANCH] = "that is a merge; comparing the ends of its branch,",
    };
    if (trial->purpose == HL_TRIAL_SPLIT)
        hl_notify(self->observer, HL_NOTICE_CHOICE, "trying %s, among the %zu commits of %s..%s",
                  second, trial->candidates, first, short_id(self, trial->commits[2]));
    else if (trial->purpose == HL_TRIAL_CONFIRM)
        hl_notify(self->observer, HL_NOTICE_CHOICE, "checking %s against its parent", second);
    else
        hl_notify(self->observer, HL_NOTICE_CHOICE, "%s %s..%s", doings[trial->purpose], first,
                  second);
}

static bool measure(lab *self, const hl_trial *trial, hl_trial_round *out, size_t *failed,
                    hl_error *err)
{
    if (trial->rounds == 0)
        announce(self, trial);
    const hl_subject_spec *subjects[HL_MOST_IN_TRIAL];
    for (*failed = 0; *failed < trial->count; ++*failed) {
        subjects[*failed] = subject_of(self, trial->commits[*failed], err);
        if (!subjects[*failed])
            return false;
    }
    HL_AUTO(hl_buf) activity = {0};
    hl_buf_printf(&activity, "round %zu", trial->rounds + 1);
    hl_progress(self->observer, hl_buf_cstr(&activity), 0, 0);
    return hl_rounds_run(&self->rounds, subjects, trial, out, failed, err);
}

/* A commit that fails is passed over if the trial can spare it, and otherwise ends the search. */
static bool make_round(lab *self, const hl_trial *trial, hl_trial_round *out)
{
    size_t failed = 0;
    if (measure(self, trial, out, &failed, self->err))
        return true;
    if (hl_interrupted())
        return false;
    self->has_failed = !hl_trial_can_spare(trial, failed);
    if (!self->has_failed)
        hl_notify(self->observer, HL_NOTICE_CHOICE, "skipping %s: %s",
                  short_id(self, trial->commits[failed]), self->err->message);
    *out = (hl_trial_round){.is_void = true};
    return !self->has_failed;
}

static bool run_round(void *context, const hl_trial *trial, hl_trial_round *out)
{
    lab *self = context;
    HL_AUTO(hl_buf) key = {0};
    for (size_t i = 0; i < trial->count; i++)
        hl_buf_printf(&key, "%.12s%s", hl_commit_id(&self->commits, trial->commits[i]),
                      i + 1 < trial->count ? " " : ": ");
    bool ok = hl_rounds_replay(&self->rounds, hl_buf_cstr(&key), trial->count, out);
    if (!ok && !hl_interrupted() && make_round(self, trial, out)) {
        hl_rounds_note(&self->rounds, hl_buf_cstr(&key), trial->count, out);
        ok = true;
    }
    return ok;
}

static bool list_branch(void *context, uint32_t parent, uint32_t merge, size_t which, hl_ids *out)
{
    lab *self = context;
    return hl_commits_of_branch(&self->commits, parent, merge, which, out);
}

/* As `bench --explain`. What goes wrong is a warning, since the culprit still stands. */
static void explain(lab *self, const hl_bisect_range *range, hl_explanation *out)
{
    hl_notify(self->observer, HL_NOTICE_CHOICE, "profiling %s and its parent",
              short_id(self, range->to));
    hl_error err;
    const hl_subject_spec *parent = subject_of(self, range->from, &err);
    const hl_subject_spec *culprit = parent ? subject_of(self, range->to, &err) : NULL;
    HL_AUTOFREE hl_explanations found = {0};
    HL_AUTO(hl_bench_result) result = {0};
    hl_bench_plan plan = self->request->plan;
    plan.count = 2;
    plan.min_rounds = 2;
    plan.question.margin = fabs(range->change.change) / 2; /* The sign is all that it must find. */
    plan.explanations = &found;
    HL_AUTO(hl_harness_rounds) figures = {0};
    if (plan.harness) {
        figures.view = plan.harness->view;
        figures.view.metric = self->out->metric;
        plan.harness = &figures;
    }
    hl_subject_spec pair[2];
    if (culprit) {
        pair[0] = *parent;
        pair[1] = *culprit;
        pair[0].base = pair[1].base = 0;
        plan.subjects = pair;
    }
    if (!culprit || !hl_bench_run(&plan, &result, &err))
        hl_notify(self->observer, HL_NOTICE_DAMAGE, "cannot explain %s: %s",
                  short_id(self, range->to), err.message);
    for (size_t i = 0; i < found.len; i++) {
        if (hl_str_eq(found.at[i].benchmark, hl_str_of(self->out->benchmark)))
            *out = found.at[i];
        else
            hl_explanation_free(&found.at[i]);
    }
}

/* A harness that is timed as a whole takes as long at either end, so `bench` looks at its output.
 */
static void look_for_harness(lab *self)
{
    const hl_subject_spec *last = subject_of(self, HL_LAST(self->line), HL_UNREPORTED);
    if (!last)
        return;
    hl_subject_spec subject = *last;
    subject.base = 0;
    hl_bench_plan plan = self->request->plan;
    plan.subjects = &subject;
    plan.count = plan.min_rounds = plan.max_rounds = 1;
    plan.warmups = 0;
    plan.omits_flags = false;
    HL_AUTO(hl_bench_result) result = {0};
    if (hl_bench_run(&plan, &result, HL_UNREPORTED) && result.hint)
        hl_notify(self->observer, HL_NOTICE_DOUBT, "%s", result.hint);
}

static void describe(lab *self)
{
    hl_bisect_findings *out = self->out;
    hl_commits *commits = &self->commits;
    hl_arena *arena = &out->arena;
    const hl_bench_plan *plan = &self->request->plan;
    out->good = hl_cstr_printf(arena, "%s", hl_commit_id(commits, self->line.at[0]));
    out->bad = hl_cstr_printf(arena, "%s", hl_commit_id(commits, HL_LAST(self->line)));
    out->commits = self->line.len - 1;
    out->is_simulated = hl_plan_simulates(plan);
    out->runs = self->rounds.runs;
    out->kept_in = self->store.temp ? NULL : self->store.folder;
    out->metric = plan->harness ? NULL : hl_gauges[plan->question.metric].name;
    if (plan->harness && !isnan(out->search.whole.change)) {
        uint32_t figure = (uint32_t)out->search.figure + 1;
        out->metric = hl_str_copy(arena, hl_strings_get(&self->rounds.metric, 1)).ptr;
        out->benchmark = hl_str_copy(arena, hl_strings_get(&self->rounds.figures, figure)).ptr;
    }
    out->details = HL_ARENA_NEW(arena, hl_range_details, out->search.ranges.len);
    for (size_t i = 0; i < out->search.ranges.len; i++) {
        const hl_bisect_range *range = &out->search.ranges.at[i];
        hl_range_details *details = &out->details[i];
        details->from = hl_cstr_printf(arena, "%s", hl_commit_id(commits, range->from));
        details->to = hl_cstr_printf(arena, "%s", hl_commit_id(commits, range->to));
        if (range->kind != HL_RANGE_CULPRIT)
            continue;
        details->subject = hl_commit_subject(commits, range->to);
        details->is_merge = hl_commit_is_merge(commits, range->to);
        hl_commits_touch(commits, range->from, range->to, &details->touched);
        if (self->request->explains && !hl_interrupted())
            explain(self, range, &details->explanation);
    }
}

static bool open_store(lab *self, hl_error *err)
{
    const hl_bisect_request *request = self->request;
    const hl_bench_plan *plan = &request->plan;
    hl_bisect_store_request wanted = {
        {request->build, request->subject.line, request->subject.prepare, plan->shell},
        hl_cstr_printf(&self->out->arena, "%s %s %d %d %s %s %llx %s",
                       hl_commit_id(&self->commits, self->line.at[0]),
                       hl_commit_id(&self->commits, HL_LAST(self->line)), plan->harness != NULL,
                       hl_plan_simulates(plan), plan->results ? plan->results : "",
                       plan->input ? plan->input : "",
                       plan->input ? (unsigned long long)hl_file_state(plan->input) : 0,
                       request->figures),
        request->is_fresh,
        self->observer,
    };
    return hl_bisect_store_open(&self->store, &self->commits.checkout, &wanted, err);
}

bool hl_bisect_repository(const hl_bisect_request *request, hl_bisect_findings *out, hl_error *err)
{
    *out = (hl_bisect_findings){0};
    const hl_bench_plan *plan = &request->plan;
    lab self = {request, plan->observer, out, .err = err};
    self.rounds = (hl_bisect_rounds){plan, &self.store};
    bool ok = hl_checkout_find(NULL, &out->arena, &self.commits.checkout, err) &&
              hl_commits_between(&self.commits, request->good, request->bad, self.observer,
                                 &self.line, err) &&
              open_store(&self, err);
    hl_interrupts_catch();
    if (ok) {
        hl_bisect_options options = {plan->question.margin, (double)plan->max_time_ns / 1e9,
                                     plan->min_rounds, plan->question.metric == HL_INSTRUCTIONS};
        out->search =
            hl_bisect(self.line, &(hl_bisect_lab){&self, run_round, list_branch}, &options);
        ok = !self.has_failed;
    }
    if (ok && !plan->harness && out->search.verdict != HL_BISECT_FOUND && !hl_interrupted())
        look_for_harness(&self);
    if (ok)
        describe(&self);
    hl_rounds_free(&self.rounds);
    hl_bisect_store_close(&self.store, ok && !hl_interrupted());
    hl_interrupts_release();
    for (size_t i = 0; i < self.built.len; i++)
        if (self.built.at[i].pair)
            hl_arena_free(&self.built.at[i].pair->arena);
    free(self.built.at);
    free(self.line.at);
    hl_strings_free(&self.commits.ids);
    return ok;
}
