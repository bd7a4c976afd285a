#include "read/load.h"

#include "model/profile/signs.h"
#include "model/trace/stacks.h"
#include "read/many_files.h"

/* Where --time counts from, as merging the traces would have it. */
typedef struct {
    int64_t base;          /* The earliest `clock_base`. */
    int64_t based_origin;  /* The earliest origin of the traces that have a base, since 1970. */
    int64_t others_origin; /* The earliest of those that have none. */
} common_clock;

typedef struct {
    const hl_input *file;
    hl_capture capture;
} held_capture;

typedef struct {
    hl_read_request request;
    const hl_consumer *consumer;
    common_clock clock;
    HL_VEC(held_capture) held; /* Traces that wait until the clock is known. */
    hl_capture *out;
} loader;

static hl_read_request request_for(const hl_needs *needs, const hl_read_request *flags,
                                   size_t merged_files)
{
    hl_read_request request = *flags;
    request.needs = *needs;
    request.file_count = merged_files;
    request.source_lines |= needs->source_lines;
    if (needs->inlined && request.inlining == HL_INLINE_AS_PERF)
        request.inlining = HL_INLINE_ALWAYS;
    if (needs->models == HL_KIND_TRACE)
        request.kind = HL_KIND_TRACE;
    if (merged_files == 1) /* Forgetting labels would take time, and save no memory. */
        request.needs.forgets &= ~(unsigned)HL_FORGET_LABELS;
    return request;
}

static bool check_flags(const hl_read_request *request, const hl_capture *one, hl_error *err)
{
    if (hl_capture_is_runs(one) && request->time.given)
        return hl_fail(err, HL_ERR_INPUT, "benchmark results have no timeline for --time to cut");
    const char *metric = request->metric;
    bool has_metrics = one->profile || (one->runs && (request->needs.preferred & HL_KIND_RUNS));
    if (one->trace && !has_metrics && metric && strcmp(metric, "time") != 0)
        return hl_fail(err, HL_ERR_INPUT, "a trace has no metric '%s', only time", metric);
    return true;
}

static void add_to_clock(common_clock *clock, const hl_trace *trace)
{
    if (!trace->start && !trace->end) /* A file of names alone has no times. */
        return;
    int64_t *origin = trace->clock_base ? &clock->based_origin : &clock->others_origin;
    *origin = HL_MIN(*origin, trace->origin + trace->clock_base);
    if (trace->clock_base)
        clock->base = HL_MIN(clock->base, trace->clock_base);
}

static void move_origin(hl_trace *trace, const common_clock *clock)
{
    bool has_base = clock->base != INT64_MAX;
    int64_t origin = has_base ? clock->based_origin - clock->base : INT64_MAX;
    origin = HL_MIN(origin, clock->others_origin);
    if (origin != INT64_MAX)
        trace->origin =
            origin - (has_base && trace->clock_base ? trace->clock_base - clock->base : 0);
}

static void turn_into_stacks(hl_capture *one, const hl_read_request *request)
{
    hl_trace *trace = one->trace;
    hl_window window = hl_time_range_window(&request->time, trace);
    one->profile =
        (request->needs.under_launches ? hl_trace_to_launch_profile
                                       : hl_trace_to_profile)(trace, &window, request->with_async);
    one->forgotten |= HL_FORGET_TIMELINE;
    hl_trace_free(trace);
    one->trace = NULL;
}

/* Labels that become equal stay apart until the profile is merged into another. */
static void forget_labels(hl_capture *one, unsigned forgets)
{
    hl_profile *profile = one->profile;
    bool shows_threads = !(forgets & HL_FORGET_THREADS) || profile->rooted_at_threads;
    HL_EACH (hl_labels, labels, profile->labels) {
        if (forgets & HL_FORGET_FILES)
            labels->input = 0;
        if (!(forgets & HL_FORGET_THREAD_IDS))
            continue;
        one->forgotten |= labels->tid != HL_NO_ID ? HL_FORGET_THREAD_IDS : 0U;
        labels->pid = HL_NO_ID;
        if (labels->thread || !shows_threads)
            labels->tid = HL_NO_ID;
        if (profile->counts_spans && !shows_threads) { /* A track's name often holds its id. */
            labels->thread = 0;
            one->forgotten |= HL_FORGET_THREADS;
        }
    }
}

/* For the first profile, which is merged into none. */
static bool unite_labels(hl_capture *one, hl_error *err)
{
    hl_profile *profile = one->profile;
    if (profile->labels.len == 1) { /* Indexing the one label again spares the copy. */
        hl_map_free(&profile->label_ids);
        profile->labels.len = 0;
        hl_profile_labels(profile, *profile->labels.at);
        return true;
    }
    one->profile = hl_profile_new();
    bool ok = hl_profile_merge(one->profile, profile, 0, profile->metrics.len, err);
    hl_profile_free(profile);
    return ok;
}

static bool has_async_spans(const hl_trace *trace)
{
    return HL_ANY(i, trace->tracks.len,
                  trace->tracks.at[i].kind == HL_TRACK_ASYNC && trace->tracks.at[i].spans.len);
}

static bool cut_down(const loader *load, hl_capture *one, hl_error *err)
{
    unsigned forgets = load->request.needs.forgets;
    if (one->trace && (forgets & (HL_FORGET_TIMELINE | HL_FORGET_TRACES)))
        one->lacks_async_spans = !load->request.with_async && has_async_spans(one->trace);
    unsigned dropped = forgets & (one->profile ? HL_FORGET_PROFILES : HL_FORGET_TRACES);
    if (dropped) {
        one->forgotten |= dropped;
        hl_profile_free(one->profile);
        hl_trace_free(one->trace);
        one->profile = NULL;
        one->trace = NULL;
    }
    if (one->trace && !one->profile && (forgets & HL_FORGET_TIMELINE))
        turn_into_stacks(one, &load->request);
    if (!one->profile || !(forgets & HL_FORGET_LABELS))
        return true;
    forget_labels(one, forgets);
    return load->out->profile || unite_labels(one, err);
}

static bool merge(void *context, const hl_input *file, hl_capture *one, hl_error *err)
{
    const loader *load = context;
    const hl_consumer *consumer = load->consumer;
    if (one->trace)
        move_origin(one->trace, &load->clock);
    return check_flags(&load->request, one, err) &&
           (!consumer || !consumer->see || consumer->see(consumer->context, file, one, err)) &&
           cut_down(load, one, err) && hl_capture_merge(load->out, one, err);
}

static bool hold(void *context, const hl_input *file, hl_capture *one, hl_error *err)
{
    loader *load = context;
    if (!one->trace)
        return merge(load, file, one, err);
    add_to_clock(&load->clock, one->trace);
    HL_PUSH(load->held, (held_capture){file, *one});
    *one = (hl_capture){0};
    return true;
}

static bool merge_held(loader *load, bool ok, hl_error *err)
{
    HL_EACH (held_capture, one, load->held) {
        ok = ok && (merge(load, one->file, &one->capture, err) ||
                    hl_fail_within(err, "%s", hl_source_name_of(one->file->path)));
        hl_capture_free(&one->capture);
    }
    free(load->held.at);
    return ok;
}

static bool note_clock(void *context, const hl_input *file, hl_capture *one, hl_error *err)
{
    (void)file;
    if (!one->trace)
        return hl_fail(err, HL_ERR_INPUT, "only traces share a clock");
    add_to_clock(context, one->trace);
    return true;
}

/* Finds the clock in a pass of its own, which gives up at a profile, and leaves whatever is wrong
 * for the real pass to report. Returns false if the traces should be held in memory instead: a pipe
 * cannot be read twice, and a handful of files is not worth it. */
static bool find_clock(loader *load, const hl_inputs *inputs)
{
    enum { MOST_HELD = 8 };
    if (inputs->files.len <= MOST_HELD)
        return false;
    for (size_t i = 0; i < inputs->files.len; i++)
        if (inputs->files.at[i].size == UINT64_MAX)
            return false;
    hl_read_request silent = load->request;
    silent.observer = NULL;
    HL_AUTO(hl_doubts) doubts = {0};
    hl_error reported_later;
    hl_read_many_files(inputs->files.at, inputs->files.len, &silent,
                       &(hl_capture_taker){note_clock, &load->clock, &doubts}, &reported_later);
    return true;
}

/* For a profile to which nothing more is added. It may be null. */
static void settle_profile(hl_profile *profile)
{
    if (!profile)
        return;
    hl_name_positive_parts(profile);
    hl_profile_drop_indexes(profile);
}

bool hl_load(const hl_inputs *inputs, const hl_needs *needs, const hl_read_request *flags,
             const hl_consumer *consumer, hl_capture *out, hl_error *err)
{
    *out = (hl_capture){0};
    size_t count = inputs->files.len;
    loader load = {
        request_for(needs, flags, count), consumer, {INT64_MAX, INT64_MAX, INT64_MAX}, .out = out};
    load.request.stacks = consumer && count == 1 ? consumer->stacks : NULL;
    load.request.sieve = consumer && count == 1 ? consumer->sieve : NULL;
    /* --time counts from the earliest trace, which must be known before any is cut down. */
    bool needs_clock = flags->time.given && count > 1 &&
                       (needs->forgets & (HL_FORGET_TIMELINE | HL_FORGET_TRACES));
    HL_AUTO(hl_doubts) left_out = {0};
    hl_capture_taker taker = {needs_clock && !find_clock(&load, inputs) ? hold : merge, &load,
                              &left_out};
    bool ok = hl_read_many_files(inputs->files.at, count, &load.request, &taker, err);
    ok = merge_held(&load, ok, err);
    hl_doubts_merge(&out->doubts, &left_out);
    if (!ok)
        hl_capture_free(out);
    settle_profile(out->profile);
    return ok;
}

bool hl_load_file(const char *path, const hl_needs *needs, const hl_read_request *flags,
                  hl_capture *out, hl_error *err)
{
    hl_input file = hl_input_named(path);
    return hl_load(&(hl_inputs){.files = {&file, 1}}, needs, flags, NULL, out, err);
}

typedef struct {
    hl_read_request request;
    const hl_input *files;
    hl_capture *captures; /* One for each of `files`. */
} collector;

static bool collect(void *context, const hl_input *file, hl_capture *one, hl_error *err)
{
    const collector *all = context;
    if (!check_flags(&all->request, one, err))
        return false;
    settle_profile(one->profile);
    all->captures[file - all->files] = *one;
    *one = (hl_capture){0};
    return true;
}

bool hl_load_apart(const hl_inputs *inputs, const hl_needs *needs, const hl_read_request *flags,
                   hl_capture *out, hl_doubts *left_out, hl_error *err)
{
    const hl_input *files = inputs->files.at;
    collector all = {request_for(needs, flags, 1), files, out};
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < inputs->files.len; first = end) {
        while (end < inputs->files.len && files[end].operand == files[first].operand)
            end++;
        ok = hl_read_many_files(files + first, end - first, &all.request,
                                &(hl_capture_taker){collect, &all, left_out}, err);
    }
    return ok;
}
