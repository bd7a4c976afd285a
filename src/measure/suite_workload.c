#include "measure/suite_workload.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/threads.h"
#include "exec/words.h"
#include "io/json_writer.h"
#include "io/signals.h"
#include "measure/observe.h"

static const char *recipe_of(hl_suite *suite, const char *variant, const hl_suite_section *set)
{
    hl_str folder = hl_str_of(set->folder);
    hl_str_take(&folder, hl_str_of(suite->home));
    hl_buf text = {0};
    hl_buf_printf(&text,
                  "%s\n%s\n%s\n%.*s\n%s\n%s\n%s\n%s\n%s\n%s\n%" PRId64 " %" PRId64 " %" PRId64,
                  set->name, variant, set->command, HL_STR_ARG(folder), hl_or_empty(set->setup),
                  hl_or_empty(set->cold), hl_or_empty(set->background), hl_or_empty(set->unit),
                  hl_or_empty(set->commit), hl_or_empty(set->commercial), set->cold_launches,
                  set->settle_ns, set->duration_ns);
    for (size_t i = 0; i < set->env_count; i++)
        hl_buf_printf(&text, "\n%s", set->env[i]);
    return hl_str_from_buf(&suite->arena, &text).ptr;
}

hl_suite_workload hl_suite_workload_at(hl_suite *suite, size_t index)
{
    const hl_suite_section *section = &suite->workloads.at[index];
    hl_suite_workload workload = {section->name, .count = HL_MAX(suite->variants.len, 1)};
    workload.entrants = HL_ARENA_NEW(&suite->arena, hl_suite_entrant, workload.count);
    for (size_t i = 0; i < workload.count; i++) {
        const hl_suite_section *variant = suite->variants.len ? &suite->variants.at[i] : NULL;
        hl_suite_entrant *entrant = &workload.entrants[i];
        entrant->name = variant ? variant->name : "default";
        entrant->settings = hl_suite_settings(suite, section, variant);
        entrant->recipe = recipe_of(suite, entrant->name, &entrant->settings);
    }
    return workload;
}

uint64_t hl_launch_recipe(const hl_suite_entrant *entrant, int64_t run)
{
    return XXH3_64bits_withSeed(entrant->recipe, strlen(entrant->recipe), (uint64_t)run);
}

hl_suite_tally hl_suite_workload_tally(const hl_suite_workload *workload, const hl_launch_log *log)
{
    hl_suite_tally tally = {0};
    for (size_t i = 0; i < workload->count; i++) {
        for (int64_t run = 1; run <= workload->entrants[i].settings.launches; run++) {
            hl_str line = hl_launch_log_find(log, hl_launch_recipe(&workload->entrants[i], run));
            tally.planned++;
            tally.recorded += line.len > 0;
            tally.worked += hl_launch_line_worked(line);
        }
    }
    return tally;
}

bool hl_suite_workload_is_current(const hl_suite_workload *workload, const hl_launch_log *log,
                                  hl_program_surveyor *surveyor, int64_t saved_ns)
{
    bool is_current = true;
    for (size_t i = 0; is_current && log->lines.len && i < workload->count; i++) {
        const hl_suite_entrant *entrant = &workload->entrants[i];
        HL_AUTO(hl_program_state) state = hl_program_state_of(surveyor, &entrant->settings);
        for (int64_t run = 1; is_current && run <= entrant->settings.launches; run++) {
            hl_str line = hl_launch_log_find(log, hl_launch_recipe(entrant, run));
            is_current = !hl_launch_line_worked(line) ||
                         (saved_ns ? !hl_program_state_outdates(&state, line, saved_ns)
                                   : hl_program_state_fits(&state, line));
        }
    }
    return is_current;
}

typedef struct {
    const hl_suite_workload *workload;
    const hl_suite_destination *to;
    hl_launcher *helpers;   /* What `setup` leaves running lasts as long as this. */
    hl_error *setup_faults; /* For each entrant. */
    hl_str *marks;          /* Likewise: of its program, once a launch has worked. */
    hl_arena arena;
    hl_buf line, all_lines;
    size_t failures;
    hl_error first_failure;
    bool resumes, warned_of_threads;
} workload_run;

typedef struct {
    double figures[HL_LAUNCH_FIGURES];
    const char *unit;
    hl_observation seen;
    bool ok;
    hl_error fault;
} outcome;

static bool request_for(workload_run *self, const hl_suite_section *set, const char *command,
                        hl_launch_request *out, hl_error *err)
{
    *out = (hl_launch_request){.environment =
                                   hl_suite_environment(set->env, set->env_count, &self->arena),
                               .folder = set->folder,
                               .timeout_ns = set->timeout_ns};
    return hl_argv_of("/bin/sh", command, &self->arena, &out->argv, err);
}

static bool run_helper(workload_run *self, const hl_suite_section *set, const char *key,
                       const char *command, hl_error *err)
{
    hl_launch_request request;
    hl_launch_result result;
    return (request_for(self, set, command, &request, err) &&
            hl_launch(self->helpers, &request, &result, err)) ||
           hl_fail_within(err, "%s", key);
}

static bool same_setup(const hl_suite_section *a, const hl_suite_section *b)
{
    return a->setup == b->setup && strcmp(a->folder, b->folder) == 0 &&
           a->env_count == b->env_count &&
           HL_ALL(i, a->env_count, strcmp(a->env[i], b->env[i]) == 0);
}

static void set_up(workload_run *self)
{
    const hl_suite_entrant *entrants = self->workload->entrants;
    for (size_t i = 0; i < self->workload->count && !hl_interrupted(); i++) {
        size_t twin =
            HL_COUNT_WHILE(k, i, !same_setup(&entrants[k].settings, &entrants[i].settings));
        if (twin < i)
            self->setup_faults[i] = self->setup_faults[twin];
        else if (entrants[i].settings.setup)
            run_helper(self, &entrants[i].settings, "setup", entrants[i].settings.setup,
                       &self->setup_faults[i]);
    }
}

static bool observe(workload_run *self, const hl_suite_section *set, bool cold, outcome *out)
{
    hl_observation_request request = {.stop_after_ns =
                                          set->duration_ns ? set->settle_ns + set->duration_ns : 0};
    hl_error *err = &out->fault;
    bool ok = (!cold || run_helper(self, set, "cold", set->cold, err)) &&
              request_for(self, set, set->command, &request.launch, err) &&
              (!set->background || hl_regex_compile(set->background, &request.background, err));
    ok = ok && hl_observe(&request, &out->seen, err) &&
         hl_launch_figures_of(&out->seen.samples, (double)set->settle_ns / 1e9, out->figures,
                              &out->unit, err);
    const hl_launch_samples *samples = &out->seen.samples;
    if (ok && set->background && samples->ticks.len &&
        isnan(HL_LAST(samples->ticks).background_s) && !self->warned_of_threads) {
        hl_notify(self->to->observer, HL_NOTICE_CHOICE, "%s: no thread's name matched '%s'",
                  set->name, set->background);
        self->warned_of_threads = true;
    }
    hl_regex_free(request.background);
    return ok;
}

/* A survey can take longer than a launch, so a variant's first stands for its others. If the
 * program changes meanwhile, the next run finds all of them stale, which is the safe side. */
static void measure(workload_run *self, size_t place, bool cold, outcome *out)
{
    const hl_suite_section *set = &self->workload->entrants[place].settings;
    if (self->marks[place].ptr) {
        out->ok = observe(self, set, cold, out);
        return;
    }
    HL_AUTO(hl_program_state) before = hl_program_state_of(self->to->surveyor, set);
    out->ok = observe(self, set, cold, out);
    HL_AUTO(hl_program_state) after = hl_program_state_of(self->to->surveyor, set);
    HL_AUTO(hl_buf) marks = {0};
    hl_program_state_write(&before, &after, &marks);
    if (out->ok)
        self->marks[place] = hl_str_copy(&self->arena, hl_buf_str(&marks));
}

static void put_known(hl_json_writer *json, const char *key, const char *text)
{
    if (text && text[0])
        hl_json_put_text(json, key, hl_str_of(text));
}

/* Six digits are more than any of these measurements has. */
static double to_six_digits(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", value);
    return strtod(text, NULL);
}

static void write_record(workload_run *self, size_t place, int64_t run, outcome *result)
{
    const hl_suite_entrant *entrant = &self->workload->entrants[place];
    const hl_suite_section *set = &entrant->settings;
    hl_json_writer *json = &(hl_json_writer){&self->line, HL_JSON_SPACED};
    hl_json_open(json, NULL, '{');
    put_known(json, "wl", self->workload->name);
    hl_json_put_text(json, "label",
                     hl_str_printf(&self->arena, "%s-r%" PRId64, entrant->name, run));
    put_known(json, "variant", entrant->name);
    hl_json_put_int(json, "run", run);
    put_known(json, "mode", run <= set->cold_launches ? "cold" : "warm");
    put_known(json, "host", self->to->host);
    put_known(json, "commit", set->commit);
    put_known(json, "commercial", set->commercial);
    hl_json_put_real(json, "settle", (double)set->settle_ns / 1e9);
    hl_json_put_bool(json, "ok", result->ok);
    hl_json_put_int(json, "exit", result->seen.exit_code);
    if (result->ok) {
        put_known(json, "unit", set->unit ? set->unit : result->unit);
        for (size_t i = 0; i < HL_LAUNCH_FIGURES; i++)
            if (!isnan(result->figures[i]))
                hl_json_put_real(json, hl_figures[i].key, to_six_digits(result->figures[i]));
        put_known(json, "check", hl_buf_cstr(&result->seen.check));
    } else {
        put_known(json, "err", result->fault.message);
    }
    hl_json_put_count(json, "place", place + 1);
    put_known(json, "suite", self->to->suite_id);
    hl_json_put_text_or_null(json, HL_PROGRAM_KEY, self->marks[place]);
    hl_json_put_int(json, HL_LAUNCH_VERSION_KEY, HL_LAUNCH_VERSION);
    hl_json_put_text(json, HL_RECIPE_KEY,
                     hl_str_printf(&self->arena, "%016" PRIx64, hl_launch_recipe(entrant, run)));
    hl_json_end(json, '}');
}

static bool launch_once(workload_run *self, size_t place, int64_t run, hl_error *err)
{
    const hl_suite_entrant *entrant = &self->workload->entrants[place];
    const hl_suite_section *set = &entrant->settings;
    hl_str earlier = hl_launch_log_find(self->to->earlier, hl_launch_recipe(entrant, run));
    self->line.len = 0;
    if (self->resumes && hl_launch_line_worked(earlier)) {
        hl_buf_printf(&self->all_lines, "%.*s\n", HL_STR_ARG(earlier));
        return true;
    }
    hl_str activity = hl_str_printf(&self->arena, "%s, %s, launch %" PRId64 " of %" PRId64,
                                    set->name, entrant->name, run, set->launches);
    hl_progress(self->to->observer, activity.ptr, 0, 0);
    outcome result = {.fault = self->setup_faults[place]};
    if (!result.fault.kind)
        measure(self, place, run <= set->cold_launches, &result);
    write_record(self, place, run, &result);
    hl_observation_free(&result.seen);
    if (hl_interrupted())
        return hl_fail(err, HL_ERR_CHILD, "it was interrupted");
    if (!result.ok && self->failures++ == 0)
        hl_error_set(&self->first_failure, HL_ERR_CHILD, "%s: %s", entrant->name,
                     result.fault.message);
    hl_buf_add(&self->all_lines, hl_buf_str(&self->line));
    return !self->to->output ||
           hl_launch_keeper_append(self->to->output, hl_buf_str(&self->line), err);
}

static bool run_rounds(workload_run *self, hl_error *err)
{
    size_t count = self->workload->count;
    uint32_t *order = HL_ARENA_NEW(&self->arena, uint32_t, count);
    uint64_t seed[] = {(uint64_t)hl_clock_ms(), (uint64_t)getpid()};
    int64_t rounds = 0;
    for (size_t i = 0; i < count; i++)
        rounds = HL_MAX(rounds, self->workload->entrants[i].settings.launches);
    for (int64_t run = 1; run <= rounds; run++) {
        for (uint32_t i = 0; i < count; i++) {
            seed[0] = hl_digest_of(HL_BYTES_OF(seed)).low;
            size_t other = seed[0] % (i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        for (size_t i = 0; i < count; i++)
            if (run <= self->workload->entrants[order[i]].settings.launches &&
                !launch_once(self, order[i], run, err))
                return false;
    }
    return true;
}

bool hl_suite_workload_run(const hl_suite_workload *workload, const hl_suite_destination *to,
                           hl_error *err)
{
    workload_run self = {workload, to};
    if (!hl_launcher_open(&self.helpers, err))
        return false;
    self.setup_faults = HL_ARENA_NEW(&self.arena, hl_error, workload->count);
    self.marks = HL_ARENA_NEW(&self.arena, hl_str, workload->count);
    hl_interrupts_catch();
    set_up(&self);
    self.resumes = hl_suite_workload_is_current(workload, to->earlier, to->surveyor, 0);
    bool ok = run_rounds(&self, err) &&
              hl_launch_log_append(to->result, hl_buf_str(&self.all_lines), err);
    hl_launcher_close(self.helpers);
    hl_interrupts_release();
    if (ok && self.failures)
        hl_notify(to->observer, HL_NOTICE_DAMAGE,
                  "%s: launches that failed: %zu, the first under %s", workload->name,
                  self.failures, self.first_failure.message);
    hl_buf_free(&self.line);
    hl_buf_free(&self.all_lines);
    hl_arena_free(&self.arena);
    return ok;
}
