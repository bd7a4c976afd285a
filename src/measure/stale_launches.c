#include "measure/stale_launches.h"

#include "base/intern.h"
#include "base/number.h"
#include "io/files.h"
#include "io/json_value.h"

typedef struct {
    const hl_launch_review *review;
    hl_launch_log log;
    hl_strings names; /* The workloads' come first, in order. */
    bool *changed;    /* For each workload: whether its program has. */
    bool failures_only;
    hl_buf scratch;
} sorting;

static bool member_is(sorting *self, hl_str line, const char *key, const char *text)
{
    return hl_str_eq(hl_json_as_text(hl_json_member(line, key), &self->scratch), hl_str_of(text));
}

/* Null if the suite has no such workload and variant. */
static const hl_suite_entrant *entrant_of(sorting *self, hl_str line, size_t *workload)
{
    hl_str name = hl_json_as_text(hl_json_member(line, "wl"), &self->scratch);
    *workload = (size_t)hl_strings_intern(&self->names, name) - 1;
    if (*workload >= self->review->suite->workloads.len)
        return NULL;
    const hl_suite_workload *found = &self->review->workloads[*workload];
    for (size_t i = 0; i < found->count; i++)
        if (member_is(self, line, "variant", found->entrants[i].name))
            return &found->entrants[i];
    return NULL;
}

static bool has_settings_of(const hl_suite_entrant *entrant, hl_str line, uint64_t recipe)
{
    uint64_t run = 0;
    hl_parse_u64(hl_json_member(line, "run"), &run);
    return recipe == hl_launch_recipe(entrant, (int64_t)run);
}

/* One launch of another program makes the whole workload stale: its variants are compared round by
 * round, and so are measured again together. The other shards may lack the program. */
static void find_changed_programs(sorting *self)
{
    const hl_launch_review *review = self->review;
    size_t variants = review->workloads[0].count;
    size_t count = review->suite->workloads.len * variants;
    HL_AUTOFREE hl_program_state *states = HL_NEW(hl_program_state, count);
    int64_t written_ns = hl_file_modified_ns(review->path);
    hl_str line;
    for (hl_str rest = hl_buf_str(&self->log.text); hl_str_split(&rest, '\n', &line);) {
        size_t workload;
        uint64_t recipe;
        const hl_suite_entrant *entrant = entrant_of(self, line, &workload);
        if (!entrant || !hl_shard_has(review->executor->shard, workload) ||
            !hl_launch_line_worked(line) || !hl_launch_line_recipe(hl_str_trim(line), &recipe) ||
            !has_settings_of(entrant, line, recipe))
            continue;
        hl_program_state *state =
            &states[workload * variants + (size_t)(entrant - review->workloads[workload].entrants)];
        if (!state->marks.len)
            *state = hl_program_state_of(review->surveyor, &entrant->settings);
        if (review->executor->merge) {
            self->changed[workload] |= member_is(self, line, "host", review->host) &&
                                       hl_program_state_outdates(state, line, written_ns);
            continue;
        }
        /* The records of 0.1.0 have no marks, so dates must do. */
        self->changed[workload] |= hl_json_member(line, HL_PROGRAM_KEY).len
                                       ? !hl_program_state_fits(state, line)
                                       : state->newest_ns > written_ns;
    }
    for (size_t i = 0; i < count; i++)
        hl_program_state_free(&states[i]);
}

static bool is_stale(void *context, hl_str line, uint64_t recipe)
{
    sorting *self = context;
    const hl_launch_review *review = self->review;
    if (!member_is(self, line, "commit", review->suite->common.commit))
        return true;
    size_t workload;
    const hl_suite_entrant *entrant = entrant_of(self, line, &workload);
    if (!entrant)
        return member_is(self, line, "suite", review->suite_id);
    return (review->executor->fresh && hl_shard_has(review->executor->shard, workload)) ||
           self->changed[workload] || !has_settings_of(entrant, line, recipe);
}

static bool is_repeated(void *context, hl_str line, uint64_t recipe)
{
    const sorting *self = context;
    hl_str last = hl_launch_log_find(&self->log, recipe);
    return last.len && !hl_str_eq(hl_json_member(line, "host"), hl_json_member(last, "host")) &&
           !(self->failures_only && hl_launch_line_worked(line));
}

static bool move(sorting *self, hl_staleness *is_moved, const char *which, hl_error *err)
{
    const hl_launch_review *review = self->review;
    const char *aside = hl_cstr_printf(&review->suite->arena, "%s.old", review->path);
    size_t moved = 0;
    bool ok = hl_launch_log_set_aside(review->path, aside, is_moved, self, &moved, err);
    if (ok && moved)
        hl_notify(review->observer, HL_NOTICE_CHOICE, "moved %zu launches %s to %s.old", moved,
                  which, review->name);
    return ok;
}

static void release(sorting *self)
{
    hl_launch_log_free(&self->log);
    hl_strings_free(&self->names);
    hl_buf_free(&self->scratch);
    free(self->changed);
}

bool hl_set_aside_stale(const hl_launch_review *review, hl_error *err)
{
    size_t count = review->suite->workloads.len;
    sorting self = {review, .changed = HL_NEW(bool, count)};
    for (size_t i = 0; i < count; i++)
        hl_strings_intern(&self.names, hl_str_of(review->workloads[i].name));
    bool ok = hl_launch_log_load(review->path, NULL, &self.log, err);
    if (ok && !review->executor->fresh)
        find_changed_programs(&self);
    const char *which =
        review->executor->fresh ? "of an earlier run" : "of another commit or other settings";
    for (size_t i = 0; i < count; i++)
        which = self.changed[i] ? "from before the program or the suite changed" : which;
    ok = ok && move(&self, is_stale, which, err);
    release(&self);
    return ok;
}

bool hl_set_aside_repeated(const hl_launch_review *review, bool failures_only, hl_error *err)
{
    sorting self = {review, .failures_only = failures_only};
    bool ok = hl_launch_log_load(review->path, NULL, &self.log, err) &&
              move(&self, is_repeated, "that another host has made again", err);
    release(&self);
    return ok;
}
