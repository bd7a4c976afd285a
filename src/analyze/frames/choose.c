/* Decides what a trace's iterations are. */
#include <inttypes.h>

#include "analyze/frames/steps.h"
#include "analyze/frames/streams.h"
#include "base/sort.h"
#include "model/trace/numbered_names.h"

/* How surely a name means an iteration. */
typedef enum { NO_CLAIM, COVERS_MOST, ANNOTATED, SOUNDS_RIGHT, WELL_KNOWN, STATED } claim;

/* The spans whose names differ only in a number at the end. */
typedef struct {
    hl_str stem;
    uint64_t count;
    double total;
    uint32_t roles;
    bool is_import; /* Python's loading of a module, which is done once for each. */
    uint32_t track; /* That of the latest span, plus 1. */
    int64_t end;    /* Of that span. */

    claim claim;
} name_stem;

typedef HL_VEC(name_stem) name_stems;

static claim claim_of(const name_stem *named, double duration)
{
    if (named->roles & HL_SPAN_ITERATION)
        return STATED;
    if (named->roles & (HL_SPAN_STATED_STEP | HL_SPAN_GC))
        return WELL_KNOWN;
    /* A JVM names its pauses by kind, so a comparison of one name would miss all the others. */
    if (named->roles & HL_SPAN_PAUSE)
        return ANNOTATED;
    if (named->count < 2 || named->is_import)
        return NO_CLAIM;
    if (named->roles & (HL_SPAN_STEP | HL_SPAN_REQUEST))
        return SOUNDS_RIGHT;
    if (named->roles & HL_SPAN_ANNOTATION)
        return ANNOTATED;
    return named->total >= duration / 2 ? COVERS_MOST : NO_CLAIM;
}

void hl_name_totals_add(hl_name_total *totals, const hl_track *track, size_t first)
{
    for (size_t i = first; i < track->spans.len; i++) {
        const hl_span *span = &track->spans.at[i];
        if (!(span->flags & HL_SPAN_UNCOUNTED))
            hl_name_total_merge(&totals[span->name],
                                &(hl_name_total){1, span->duration, span->flags});
    }
}

void hl_name_total_merge(hl_name_total *into, const hl_name_total *more)
{
    into->count += more->count;
    into->duration += more->duration;
    into->roles |= more->roles;
}

/* Adds the name's stem to `all` and `stems` if it is new. */
static uint32_t find_stem(name_stems *all, hl_strings *stems, hl_str name)
{
    hl_str stem = hl_name_stem(name);
    uint32_t index = hl_strings_intern(stems, stem) - 1;
    if (index >= all->len)
        HL_PUSH(*all,
                (name_stem){stem, .is_import = hl_str_contains(stem, HL_S("<frozen importlib"))});
    return index;
}

static void count_dropped(name_stems *all, hl_strings *stems, const hl_trace *trace,
                          const hl_name_total *dropped)
{
    for (uint32_t name = 1; dropped && name < hl_strings_count(&trace->strings); name++) {
        if (!dropped[name].count)
            continue;
        uint32_t index = find_stem(all, stems, hl_trace_text(trace, name));
        all->at[index].count += dropped[name].count;
        all->at[index].total += (double)dropped[name].duration;
        all->at[index].roles |= dropped[name].roles;
    }
}

/* On a thread, a span inside another of its name is no further turn, and nor is anything inside an
 * import. Returns the time that the imports take. */
static int64_t count_track(name_stems *all, hl_strings *stems, uint32_t *stem_of,
                           const hl_trace *trace, uint32_t index)
{
    const hl_track *track = &trace->tracks.at[index];
    bool nests = track->kind == HL_TRACK_THREAD;
    int64_t import_end = INT64_MIN;
    int64_t importing = 0;
    HL_EACH (const hl_span, span, track->spans) {
        if (!span->name || (span->flags & HL_SPAN_UNCOUNTED) || span->start < import_end)
            continue;
        if (stem_of[span->name] >= all->len) {
            stem_of[span->name] = find_stem(all, stems, hl_trace_text(trace, span->name));
            all->at[stem_of[span->name]].roles |= span->flags;
        }
        name_stem *named = &all->at[stem_of[span->name]];
        if (nests && named->is_import) {
            import_end = hl_span_end(span);
            importing += span->duration;
            continue;
        }
        if (nests && named->track == index + 1 && span->start < named->end &&
            hl_span_end(span) <= named->end)
            continue;
        named->track = index + 1;
        named->end = hl_span_end(span);
        named->count++;
        named->total += (double)span->duration;
    }
    return importing;
}

static name_stems count_stems(const hl_trace *trace, const hl_iterations_options *options,
                              const hl_name_total *dropped)
{
    name_stems all = {0};
    HL_AUTO(hl_strings) stems = {0};
    HL_AUTOFREE uint32_t *stem_of = hl_alloc_ids(hl_strings_count(&trace->strings));
    int64_t importing = 0;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        if (trace->tracks.at[t].kind == HL_TRACK_GPU ||
            !hl_iterations_track_is_wanted(trace, options, t))
            continue;
        int64_t on_track = count_track(&all, &stems, stem_of, trace, t);
        importing = HL_MAX(importing, on_track);
    }
    count_dropped(&all, &stems, trace, dropped);
    for (size_t i = 0; i < all.len; i++)
        all.at[i].claim = claim_of(&all.at[i], (double)(trace->end - trace->start - importing));
    return all;
}

static int by_claim(const void *context, uint32_t a, uint32_t b)
{
    const name_stem *all = context;
    return all[a].claim != all[b].claim ? HL_COMPARE(all[b].claim, all[a].claim)
                                        : HL_COMPARE(all[b].total, all[a].total);
}

/* The name with the best claim, or an empty one. Describes the likely ones in `advice`. */
static hl_str find_obvious(const hl_trace *trace, const hl_iterations_options *options,
                           const hl_name_total *dropped, hl_buf *advice)
{
    enum { MOST_LISTED = 8, LONGEST_NAME = 100 };
    HL_AUTOFREE name_stems all = count_stems(trace, options, dropped);
    HL_AUTOFREE uint32_t *order = hl_sorted_ids(all.len, by_claim, all.at);
    for (size_t i = 0, listed = 0; i < all.len && listed < MOST_LISTED; i++) {
        const name_stem *named = &all.at[order[i]];
        if (named->count > 1 || named->claim)
            hl_buf_printf(advice, "%s'%.*s' (%" PRIu64 ")",
                          listed++ ? ", " : "--frame NAME takes a span that repeats, such as ",
                          (int)HL_MIN(named->stem.len, LONGEST_NAME), named->stem.ptr,
                          named->count);
    }
    if (advice->len == 0)
        hl_buf_add_text(advice, "no span repeats, so try `hotlap top`");
    claim least = options->no_guess ? SOUNDS_RIGHT : COVERS_MOST;
    return all.len && all.at[order[0]].claim >= least ? all.at[order[0]].stem : HL_S("");
}

bool hl_iterations_are_obvious(const hl_trace *trace, const hl_name_total *dropped)
{
    for (size_t i = 0; i < trace->marks.len; i++)
        if (trace->marks.at[i].starts_iteration)
            return true;
    HL_AUTO(hl_buf) advice = {0};
    return find_obvious(trace, &(hl_iterations_options){0}, dropped, &advice).len > 0;
}

static void add_iteration(hl_iterations *iterations, uint32_t track, const hl_span *span)
{
    HL_PUSH(iterations->all,
            (hl_iteration){0, span->start, hl_span_end(span), .queued_until = INT64_MIN,
                           .span = span, .track = track});
}

/* On a track that nests, an iteration inside an iteration is only a member of it. */
static void add_track_iterations(hl_iterations *iterations, uint32_t index, const bool *matches)
{
    const hl_track *track = &iterations->trace->tracks.at[index];
    int64_t covered_to = INT64_MIN;
    HL_EACH (const hl_span, span, track->spans) {
        int64_t end = hl_span_end(span);
        if (!matches[span->name] || (span->flags & HL_SPAN_UNTIMED) ||
            (track->kind == HL_TRACK_THREAD && span->start < covered_to && end <= covered_to))
            continue;
        covered_to = end;
        add_iteration(iterations, index, span);
    }
}

/* Tracers call a function's spans "tick (game.py:12)". Returns the one name of that form for
 * `function`; or `function`, if it is a name itself or several files have such a function. */
static hl_str with_location(const hl_trace *trace, hl_str function)
{
    hl_str found = function;
    size_t count = 0;
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++) {
        hl_str name = hl_trace_text(trace, id);
        if (hl_str_eq(hl_name_stem(name), function))
            return function;
        if (hl_str_starts(name, function) && hl_str_ends(name, HL_S(")")) &&
            hl_str_starts(hl_str_from(name, function.len), HL_S(" ("))) {
            found = name;
            count++;
        }
    }
    return count == 1 ? found : function;
}

/* A profiler repeats annotations on the GPU's tracks, so those count only if no other has any. */
static void add_named_iterations(hl_iterations *iterations, const hl_iterations_options *options)
{
    const hl_trace *trace = iterations->trace;
    hl_str stem = iterations->name;
    if (!hl_str_take_end(&stem, HL_S("#N")) && !hl_str_take_end(&stem, HL_S("#*")))
        hl_str_take_end(&stem, HL_S("#"));
    HL_AUTOFREE bool *matches = HL_NEW(bool, hl_strings_count(&trace->strings));
    for (uint32_t id = 1; id < hl_strings_count(&trace->strings); id++) {
        hl_str name = hl_trace_text(trace, id);
        matches[id] = hl_str_eq(name, iterations->name) || hl_str_eq(hl_name_stem(name), stem);
    }
    for (int on_gpu = 0; on_gpu < 2 && iterations->all.len == 0; on_gpu++)
        for (uint32_t t = 0; t < trace->tracks.len; t++)
            if ((trace->tracks.at[t].kind == HL_TRACK_GPU) == on_gpu &&
                hl_iterations_track_is_wanted(trace, options, t))
                add_track_iterations(iterations, t, matches);
}

/* Takes those of a kind that has no one name, such as requests. Returns what they are called. */
static hl_str add_iterations_of_any_name(hl_iterations *iterations,
                                         const hl_iterations_options *options)
{
    const hl_trace *trace = iterations->trace;
    const char *chosen = options->choice.name;
    hl_str noun = HL_S("");
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_track *track = &trace->tracks.at[t];
        const char *own = track->iterations ? track->iterations->noun : NULL;
        if (!own || !hl_iterations_track_is_wanted(trace, options, t))
            continue;
        bool takes_all = !chosen || strcmp(chosen, own) == 0;
        HL_EACH (const hl_span, span, track->spans) {
            if (!(span->flags & HL_SPAN_ITERATION) || (span->flags & HL_SPAN_UNTIMED) ||
                !(takes_all || hl_str_eq(hl_span_name(trace, span), hl_str_of(chosen))))
                continue;
            noun = hl_str_of(takes_all ? own : chosen);
            add_iteration(iterations, t, span);
        }
    }
    return noun;
}

/* Takes those of one kind: the first that the options allow. */
static void add_marked_iterations(hl_iterations *iterations, const hl_iterations_options *options)
{
    const hl_trace *trace = iterations->trace;
    HL_EACH (const hl_mark, mark, trace->marks) {
        const hl_iteration_kind *kind = trace->tracks.at[mark->track].iterations;
        hl_str name = hl_trace_text(trace, mark->name);
        if (!mark->starts_iteration || (iterations->all.len && kind != iterations->kind) ||
            (options->choice.name && !hl_str_eq(name, hl_str_of(options->choice.name))) ||
            !hl_iterations_track_is_wanted(trace, options, mark->track))
            continue;
        iterations->kind = kind;
        iterations->name = name;
        uint64_t number = hl_args_count(hl_trace_args(trace, mark->args), kind->marked->number);
        HL_PUSH(iterations->all,
                (hl_iteration){number, mark->time, INT64_MAX, .mark = mark, .track = mark->track});
    }
}

static int by_start(const void *context, uint32_t a, uint32_t b)
{
    const hl_iterations *iterations = context;
    int order = HL_COMPARE(hl_iteration_input(iterations, &iterations->all.at[a]),
                           hl_iteration_input(iterations, &iterations->all.at[b]));
    return order ? order : HL_COMPARE(iterations->all.at[a].start, iterations->all.at[b].start);
}

static void sort_iterations(hl_iterations *iterations)
{
    uint32_t in_order = 1;
    while (in_order < iterations->all.len && by_start(iterations, in_order - 1, in_order) <= 0)
        in_order++;
    if (in_order < iterations->all.len)
        HL_SORT(iterations->all, by_start, iterations);
}

/* By their names if every one has a number, or else from 1. */
static void number_iterations(hl_iterations *iterations)
{
    bool named = !iterations->kind->noun;
    for (size_t i = 0; named && i < iterations->all.len; i++)
        named = hl_name_number(hl_span_name(iterations->trace, iterations->all.at[i].span),
                               &iterations->all.at[i].number);
    for (size_t i = 0; !named && i < iterations->all.len; i++)
        iterations->all.at[i].number = i + 1;
}

static bool refuse(const hl_iterations *iterations, const hl_iterations_options *options,
                   hl_error *err)
{
    const hl_trace *trace = iterations->trace;
    size_t spans = 0;
    const char *when_missing = "there are no spans";
    bool any_wanted = false;
    for (uint32_t t = 0; t < trace->tracks.len; t++) {
        const hl_iteration_kind *kind = trace->tracks.at[t].iterations;
        when_missing = kind && kind->when_missing ? kind->when_missing : when_missing;
        spans += trace->tracks.at[t].spans.len;
        any_wanted |= hl_iterations_track_is_wanted(trace, options, t);
    }
    if (spans == 0)
        return hl_fail(err, HL_ERR_INPUT, "%s", when_missing);
    HL_AUTO(hl_buf) advice = {0};
    if (any_wanted)
        find_obvious(trace, options, NULL, &advice);
    else
        hl_iterations_list_streams(trace, HL_NONE, &advice);
    if (!any_wanted)
        hl_error_set(err, HL_ERR_INPUT, "nothing matches --process or --swap-chain; there are %s",
                     hl_buf_cstr(&advice));
    else if (options->choice.name)
        hl_error_set(err, HL_ERR_INPUT, "no whole span is called '%s'; %s", options->choice.name,
                     hl_buf_cstr(&advice));
    else
        hl_error_set(err, HL_ERR_INPUT, "no span is obviously the frame; %s", hl_buf_cstr(&advice));
    return false;
}

bool hl_iterations_choose(hl_iterations *iterations, const hl_iterations_options *options,
                          const hl_observer *observer, hl_error *err)
{
    static const hl_iteration_kind plain_span = {0};
    add_marked_iterations(iterations, options);
    if (iterations->all.len) {
        sort_iterations(iterations);
        return true;
    }
    HL_AUTO(hl_buf) advice = {0};
    hl_str name = add_iterations_of_any_name(iterations, options);
    if (!name.len)
        name = options->choice.name
                   ? with_location(iterations->trace, hl_str_of(options->choice.name))
                   : find_obvious(iterations->trace, options, NULL, &advice);
    iterations->name = hl_str_copy(&iterations->arena, name);
    if (name.len)
        add_named_iterations(iterations, options);
    if (iterations->all.len == 0)
        return refuse(iterations, options, err);
    const hl_iteration *first = iterations->all.at;
    iterations->kind = first->span->flags & HL_SPAN_ITERATION
                           ? iterations->trace->tracks.at[first->track].iterations
                           : &plain_span;
    if (iterations->kind->screen) {
        hl_iterations_keep_one_stream(iterations, observer);
    } else if (iterations->kind == &plain_span && !options->choice.name && !options->no_guess) {
        hl_notify(observer, HL_NOTICE_CHOICE,
                  "taking each '%s' span as a frame; --frame NAME chooses another",
                  iterations->name.ptr);
    }
    sort_iterations(iterations);
    number_iterations(iterations);
    return true;
}
