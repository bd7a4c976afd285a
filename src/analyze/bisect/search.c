/* The line of commits is cut into spans between measured commits. The span with the largest sure
 * change is split, until it is one commit, which a fresh trial then confirms or clears. */
#include "analyze/bisect/search.h"

#include <math.h>
#include <string.h>

#include "analyze/bisect/trial.h"
#include "base/base.h"

/* A span is split only if it holds this part of what is unexplained. So a drift costs about seven
 * builds, and not one for each commit. */
#define LEAST_PART 0.2
/* Once there is a culprit, less than this part of the whole is left unexplained. */
#define LEAST_REST 0.05
/* After so many broken commits in a span, no more are tried between them. */
enum { MOST_BROKEN = 12 };

/* The logarithm of a ratio with its interval, signed so that the whole change is positive. */
typedef struct {
    double size, low, high;
} effect;

typedef struct {
    size_t from, to; /* Places in the search's `line`. */
    effect effect;
    hl_range_kind kind;
    bool is_closed; /* It gets no further trial. */
} span;

typedef struct {
    const hl_bisect_lab *lab;
    const hl_bisect_options *options;
    hl_ids line;            /* The given line, and then each branch that was entered. */
    HL_VEC(bool) is_broken; /* For each place in it. */
    HL_VEC(span) spans;     /* Oldest first. */
    size_t figure;
    /* A figure that is 0 at an end, such as a count of allocations, has no ratio. The search then
     * follows it plus `offset`. `start` is its own mean at the first commit. */
    double offset, start;
    double sign;
    effect whole;
    size_t culprits;
    bool is_stopped;
} search;

static effect effect_of(const search *self, hl_change change)
{
    double low = self->sign * log1p(change.low);
    double high = self->sign * log1p(change.high);
    return (effect){self->sign * log1p(change.change), fmin(low, high), fmax(low, high)};
}

static hl_change change_of(const search *self, effect one)
{
    double low = expm1(self->sign * one.low);
    double high = expm1(self->sign * one.high);
    return (hl_change){expm1(self->sign * one.size), fmin(low, high), fmax(low, high)};
}

/* Of effects from different runs, whose half widths combine as √(a² + b²). */
static effect sum_of(effect a, effect b)
{
    double size = a.size + b.size;
    return (effect){size, size - hypot(a.size - a.low, b.size - b.low),
                    size + hypot(a.high - a.size, b.high - b.size)};
}

static bool is_sure(const search *self, effect one)
{
    return one.low > 0 && fabs(expm1(self->sign * one.size)) >= self->options->margin;
}

static effect unexplained(const search *self)
{
    effect rest = self->whole;
    HL_EACH (const span, one, self->spans)
        if (one->kind == HL_RANGE_CULPRIT)
            rest = sum_of(rest, (effect){-one->effect.size, -one->effect.high, -one->effect.low});
    return rest;
}

/* Twice the margin, since two builds of the same code can differ by about the margin. */
static bool is_explained(const search *self)
{
    return self->culprits &&
           unexplained(self).size < fmax(2 * self->options->margin, LEAST_REST * self->whole.size);
}

static double least_to_follow(const search *self)
{
    return fmax(log1p(self->options->margin), LEAST_PART * unexplained(self).size);
}

static hl_trial_data begin_trial(const search *self, hl_trial_purpose purpose, span one)
{
    hl_trial trial = {
        purpose, {self->line.at[one.from], self->line.at[one.to]}, 2, one.to - one.from};
    return (hl_trial_data){trial, self->lab, self->options, self->offset};
}

/* Whether it ran to a result. */
static bool end_trial(search *self, hl_trial_data *data)
{
    free(data->values.at);
    self->is_stopped = data->state == HL_TRIAL_STOPPED;
    return !self->is_stopped && data->state != HL_TRIAL_VOID;
}

static effect effect_between(const search *self, const hl_trial_data *data, size_t base, size_t new)
{
    return effect_of(self, hl_trial_change(data, base, new, self->figure));
}

static bool differs(hl_verdict verdict)
{
    return verdict == HL_SLOWER || verdict == HL_FASTER;
}

/* Losses come first, then gains, then what is open, and each by the least that it surely moved. */
static bool matters_more(hl_verdict verdict, hl_change change, const hl_bisection *best)
{
    static const int ranks[] = {[HL_SLOWER] = 3, [HL_FASTER] = 2, [HL_INCONCLUSIVE] = 1};
    if (isnan(best->whole.change))
        return true;
    if (verdict != best->ends)
        return ranks[verdict] > ranks[best->ends];
    return fmax(log1p(change.low), -log1p(change.high)) >
           fmax(log1p(best->whole.low), -log1p(best->whole.high));
}

/* 0 for a figure that is above 0 in every run of both ends, and otherwise its largest value. */
static double offset_of(const hl_trial_data *data, size_t figure)
{
    double least = INFINITY;
    double most = 0;
    for (size_t run = 0; run < 2 * data->trial.rounds; run++) {
        least = fmin(least, hl_trial_value(data, run / 2, run % 2, figure));
        most = fmax(most, hl_trial_value(data, run / 2, run % 2, figure));
    }
    return least > 0 ? 0 : most > 0 ? most : 1;
}

/* Chooses the figure to follow. True if more rounds would add little. */
static bool look_at_ends(hl_trial_data *data, hl_bisection *out)
{
    double margin = data->options->margin;
    bool is_open = false;
    data->error_rate /= (double)data->figures;
    out->whole = (hl_change){NAN, NAN, NAN};
    for (size_t i = 0; i < data->figures; i++) {
        data->offset = offset_of(data, i);
        hl_change change = hl_trial_change(data, 0, 1, i);
        if (isnan(change.change))
            continue;
        hl_verdict verdict = hl_verdict_of(change, margin, data->more_is_better);
        is_open |= verdict == HL_INCONCLUSIVE;
        if (matters_more(verdict, change, out))
            *out = (hl_bisection){.whole = change, .ends = verdict, .figure = i};
    }
    if (!differs(out->ends))
        return !is_open;
    return hl_change_is_sharp(out->whole, margin) && (out->ends == HL_SLOWER || !is_open);
}

static void compare_ends(search *self, hl_bisection *out)
{
    hl_trial_data data = begin_trial(self, HL_TRIAL_ENDS, self->spans.at[0]);
    bool is_settled = false;
    while (!is_settled && hl_trial_next_look(&data, 0))
        is_settled = look_at_ends(&data, out);
    self->offset = offset_of(&data, out->figure);
    for (size_t i = 0; i < data.trial.rounds; i++)
        self->start += hl_trial_value(&data, i, 0, out->figure) / (double)data.trial.rounds;
    end_trial(self, &data);
    self->figure = out->figure;
    self->sign = out->whole.change < 0 ? -1 : 1;
    self->spans.at[0].effect = self->whole = effect_of(self, out->whole);
}

/* The middle of the longest run of untried commits, or 0 if none is worth trying. Runs that touch
 * an end come first, since only they narrow a span around a stretch of broken commits. */
static size_t choose_middle(const search *self, span one)
{
    size_t middles[2] = {0}; /* Of the runs at an end, and of the others. */
    size_t lengths[2] = {0};
    size_t broken = 0;
    for (size_t before = one.from, at = one.from + 1; at <= one.to; at++) {
        if (at < one.to && !self->is_broken.at[at])
            continue;
        bool is_inner = before != one.from && at != one.to;
        if (at - before - 1 > lengths[is_inner]) {
            lengths[is_inner] = at - before - 1;
            middles[is_inner] = before + (at - before) / 2;
        }
        broken += at < one.to;
        before = at;
    }
    return middles[0] || broken >= MOST_BROKEN ? middles[0] : middles[1];
}

static bool halves_are_small(const search *self, const effect *halves)
{
    return fmax(halves[0].high, halves[1].high) < least_to_follow(self);
}

/* The lesser half need not be cleared: what it may hide shows later, as unexplained. */
static bool halves_are_settled(const search *self, const effect *halves)
{
    effect greater = halves[halves[1].size > halves[0].size];
    effect lesser = halves[halves[1].size <= halves[0].size];
    bool are_exact = greater.low == greater.high && lesser.low == lesser.high;
    return are_exact || halves_are_small(self, halves) ||
           (is_sure(self, greater) && (is_sure(self, lesser) || lesser.high < greater.size / 2));
}

static void split(search *self, size_t index, size_t middle)
{
    span one = self->spans.at[index];
    hl_trial_data data = begin_trial(self, HL_TRIAL_SPLIT, one);
    data.trial.commits[data.trial.count++] = data.trial.commits[1];
    data.trial.commits[1] = self->line.at[middle];
    effect halves[2] = {0};
    bool is_settled = false;
    while (!is_settled && hl_trial_next_look(&data, self->figure)) {
        halves[0] = effect_between(self, &data, 0, 1);
        halves[1] = effect_between(self, &data, 1, 2);
        is_settled = halves_are_settled(self, halves);
    }
    if (!end_trial(self, &data)) {
        self->is_broken.at[middle] = !self->is_stopped;
    } else if (!halves_are_small(self, halves) &&
               (is_sure(self, halves[0]) || is_sure(self, halves[1]))) {
        HL_PUSH(self->spans, one);
        span *at = &self->spans.at[index];
        memmove(at + 1, at, (self->spans.len - 1 - index) * sizeof *at);
        at[0] = (span){one.from, middle, halves[0], HL_RANGE_UNFINISHED};
        at[1] = (span){middle, one.to, halves[1], HL_RANGE_UNFINISHED};
    } else {
        self->spans.at[index].kind = is_settled ? HL_RANGE_GRADUAL : HL_RANGE_NOISY;
        self->spans.at[index].is_closed = true;
    }
}

/* Measures a span's ends afresh, until its effect is sure or is under `least`. */
static bool measure(search *self, hl_trial_purpose purpose, double least, span *one)
{
    hl_trial_data data = begin_trial(self, purpose, *one);
    effect found = {0};
    bool is_settled = false;
    while (!is_settled && hl_trial_next_look(&data, self->figure)) {
        found = effect_between(self, &data, 0, 1);
        bool is_sharp = purpose != HL_TRIAL_CONFIRM ||
                        hl_change_is_sharp(change_of(self, found), self->options->margin);
        is_settled = is_sure(self, found) ? is_sharp : found.high < least;
    }
    if (!end_trial(self, &data))
        return false;
    one->effect = found;
    one->is_closed = !is_sure(self, found);
    return true;
}

/* Replaces a guilty merge with the branch that it brought in, if that has most of its effect. */
static bool enter_branch(search *self, span *merge)
{
    const hl_bisect_lab *lab = self->lab;
    uint32_t parent = self->line.at[merge->from];
    uint32_t commit = self->line.at[merge->to];
    double least = merge->effect.size / 2;
    for (size_t which = 0; !self->is_stopped; which++) {
        size_t first = self->line.len;
        if (!lab->list_branch(lab->context, parent, commit, which, &self->line))
            return false;
        while (self->is_broken.len < self->line.len)
            HL_PUSH(self->is_broken, false);
        span branch = {first, self->line.len - 1, .kind = HL_RANGE_UNFINISHED};
        if (branch.to > first && measure(self, HL_TRIAL_BRANCH, least, &branch) &&
            !branch.is_closed && branch.effect.size >= least) {
            *merge = branch;
            return true;
        }
    }
    return false;
}

static void confirm(search *self, span *one)
{
    span fresh = *one;
    double least = least_to_follow(self);
    if (!measure(self, HL_TRIAL_CONFIRM, least, &fresh))
        return;
    if (fresh.is_closed && fresh.effect.high >= least) { /* Neither confirmed nor cleared. */
        *one = (span){one->from, one->to, one->effect, HL_RANGE_NOISY, true};
        return;
    }
    *one = fresh;
    if (one->is_closed || enter_branch(self, one) || self->is_stopped)
        return;
    one->kind = HL_RANGE_CULPRIT;
    one->is_closed = true;
    self->culprits++;
}

/* The open span with the largest sure effect, or else the largest that may yet prove to have one.
 */
static span *choose_span(const search *self)
{
    double least = least_to_follow(self);
    span *best[2] = {NULL, NULL};
    HL_EACH (span, one, self->spans) {
        bool sure = is_sure(self, one->effect);
        bool is_large = sure ? one->effect.size >= least || self->spans.len == 1
                             : one->effect.size >= least / 2 && one->effect.high >= least;
        if (!one->is_closed && is_large &&
            (!best[sure] || one->effect.size > best[sure]->effect.size))
            best[sure] = one;
    }
    return best[true] ? best[true] : best[false];
}

static void narrow(search *self)
{
    for (span *one; !self->is_stopped && !is_explained(self) && (one = choose_span(self));) {
        size_t middle = choose_middle(self, *one);
        if (!is_sure(self, one->effect))
            measure(self, HL_TRIAL_RECHECK, least_to_follow(self), one);
        else if (one->to == one->from + 1)
            confirm(self, one);
        else if (middle)
            split(self, (size_t)(one - self->spans.at), middle);
        else
            *one = (span){one->from, one->to, one->effect, HL_RANGE_UNTESTABLE, true};
    }
}

/* `before` is the effect of the earlier ranges. The share is one of differences, not of ratios, and
 * its relative error combines those of the part and the whole as √(a² + b²). */
static hl_change share_of(const search *self, effect part, double before)
{
    effect whole = self->whole;
    if (part.size == whole.size)
        return (hl_change){1, 1, 1};
    double share =
        exp(self->sign * before) * expm1(self->sign * part.size) / expm1(self->sign * whole.size);
    double below = hypot(log(part.size / part.low), log(whole.high / whole.size));
    double above = hypot(log(part.high / part.size), log(whole.size / whole.low));
    return (hl_change){share, share * exp(-below), share * exp(above)};
}

/* The change of the figure itself, without the offset, where earlier ranges had the effect
 * `before`. A rise from 0 is infinite. */
static hl_change own_change(const search *self, hl_change change, double before)
{
    if (!(self->offset > 0) || !(fabs(change.change) > 0))
        return change;
    double level = (self->start + self->offset) * exp(self->sign * before);
    if (self->start == 0 && before == 0)
        return (hl_change){INFINITY, INFINITY, INFINITY};
    double scale = level / (level - self->offset);
    return (hl_change){fmax(change.change * scale, -1), fmax(change.low * scale, -1),
                       fmax(change.high * scale, -1)};
}

/* Drops the spans that hold no sure part of the answer, and joins neighbours of a drift. */
static void keep_findings(search *self)
{
    bool has_rest = !is_explained(self) && unexplained(self).low > 0;
    size_t kept = 0;
    for (size_t i = 0; i < self->spans.len; i++) {
        span one = self->spans.at[i];
        if (one.kind == HL_RANGE_UNFINISHED && !self->is_stopped)
            one.kind = HL_RANGE_GRADUAL; /* It was too small to follow. */
        bool counts = one.kind == HL_RANGE_GRADUAL ? one.effect.low > 0 : is_sure(self, one.effect);
        if (one.kind != HL_RANGE_CULPRIT && !(has_rest && counts))
            continue;
        span *last = &self->spans.at[kept - (kept > 0)];
        if (kept && one.kind == HL_RANGE_GRADUAL && last->kind == one.kind && last->to == one.from)
            *last = (span){last->from, one.to, sum_of(last->effect, one.effect), one.kind};
        else
            self->spans.at[kept++] = one;
    }
    self->spans.len = kept;
}

static void conclude(search *self, span all, hl_bisection *out)
{
    keep_findings(self);
    if (!self->spans.len)
        HL_PUSH(self->spans, (span){all.from, all.to, self->whole,
                                    self->is_stopped ? HL_RANGE_UNFINISHED : HL_RANGE_NOISY});
    double before = 0;
    HL_EACH (const span, one, self->spans) {
        HL_PUSH(out->ranges,
                (hl_bisect_range){one->kind, self->line.at[one->from], self->line.at[one->to],
                                  one->to - one->from,
                                  own_change(self, change_of(self, one->effect), before),
                                  share_of(self, one->effect, before)});
        before += one->effect.size;
    }
    out->verdict = self->culprits ? HL_BISECT_FOUND : HL_BISECT_INCONCLUSIVE;
}

hl_bisection hl_bisect(hl_ids line, const hl_bisect_lab *lab, const hl_bisect_options *options)
{
    search self = {lab, options};
    for (size_t i = 0; i < line.len; i++) {
        HL_PUSH(self.line, line.at[i]);
        HL_PUSH(self.is_broken, false);
    }
    span all = {0, line.len - 1, .kind = HL_RANGE_UNFINISHED};
    HL_PUSH(self.spans, all);
    hl_bisection out = {.whole = {NAN, NAN, NAN}};
    compare_ends(&self, &out);
    if (differs(out.ends))
        narrow(&self);
    else
        self.spans.len = 0;
    if (out.ends == HL_SAME)
        out.verdict = HL_BISECT_SAME;
    else
        conclude(&self, all, &out);
    out.whole = own_change(&self, out.whole, 0);
    free(self.line.at);
    free(self.is_broken.at);
    free(self.spans.at);
    return out;
}
