/* Cuts each of many files down to what the command needs before it is merged, so that memory
 * follows the result and not the number of files. */
#include "cli/job.h"
#include "model/trace/stacks.h"

/* Up to this many files are held whole, which keeps the percentiles of large traces exact. */
enum { FEW_FILES = 8 };

typedef enum { STACKS_ALONE, WITH_THREADS, WITH_LABELS } detail;

static void strip_labels(const hl_job *job, hl_profile *profile, detail kept)
{
    const hl_view_options *view = &job->view;
    bool shows_threads = kept == WITH_THREADS || profile->rooted_at_threads;
    bool needs_ids = kept == WITH_LABELS || view->thread || view->with_pid || view->with_tid;
    for (size_t i = 0; i < profile->labels.len; i++) {
        hl_labels *labels = &profile->labels.at[i];
        labels->input = 0;
        if (needs_ids)
            continue;
        labels->pid = HL_NO_ID;
        if (labels->thread || !shows_threads)
            labels->tid = HL_NO_ID;
        if (profile->counts_spans && !shows_threads)
            labels->thread = 0; /* PyTorch puts the thread's id in its name. */
    }
}

static bool reduce_profile(hl_job *job, hl_capture *one, detail kept, hl_error *err)
{
    hl_profile *profile = one->profile;
    if (!profile)
        return true;
    strip_labels(job, profile, kept);
    if (job->capture.profile)
        return true;
    /* Merging unites the labels that have become equal, but the first file is merged with none. */
    one->profile = hl_profile_new();
    one->profile->counts_spans = profile->counts_spans;
    bool ok = hl_profile_merge(one->profile, profile, 0, profile->metrics.len, err);
    hl_profile_free(profile);
    return ok;
}

static bool reduce_to(hl_job *job, hl_capture *one, detail kept, hl_error *err)
{
    if (one->trace) {
        hl_span_scope scope = hl_job_scope_of(job, one->trace);
        hl_profile *stacks = hl_trace_to_profile(one->trace, &scope.window, scope.with_async);
        hl_capture_drop_models(one);
        one->profile = stacks;
    }
    return reduce_profile(job, one, kept, err);
}

bool hl_reduce_to_stacks(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    (void)name;
    return reduce_to(job, one, STACKS_ALONE, err);
}

bool hl_reduce_to_thread_stacks(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    (void)name;
    return reduce_to(job, one, WITH_THREADS, err);
}

bool hl_reduce_to_labelled_stacks(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    (void)name;
    return reduce_to(job, one, WITH_LABELS, err);
}

bool hl_reduce_profiles_only(hl_job *job, hl_capture *one, const char *name, hl_error *err)
{
    (void)name;
    return reduce_profile(job, one, WITH_THREADS, err);
}

/* Where --time counts from, as merging the traces would have it. */
typedef struct {
    hl_job *job;
    int64_t base;                /* The earliest `clock_base`. */
    int64_t based_at, others_at; /* The earliest origin with its base added, and without any. */
} common_clock;

static bool note_origin(void *context, hl_capture *one, const char *name, hl_error *err)
{
    (void)name;
    common_clock *clock = context;
    const hl_trace *trace = one->trace;
    if (!trace)
        return hl_fail(err, HL_ERR_INPUT, "only traces share a clock");
    int64_t *origin = trace->clock_base ? &clock->based_at : &clock->others_at;
    *origin = HL_MIN(*origin, trace->origin + trace->clock_base);
    clock->base = trace->clock_base ? HL_MIN(clock->base, trace->clock_base) : clock->base;
    hl_capture_drop_models(one);
    return true;
}

/* A pass of its own, since any file may be the earliest. It gives up at a profile, and leaves
 * whatever is wrong for the real pass to report. */
static void find_origin(common_clock *clock)
{
    hl_job *job = clock->job;
    hl_read_request request = job->request;
    request.observer = NULL;
    request.reduce = note_origin;
    request.reducer = clock;
    hl_capture nothing;
    hl_error ignored;
    hl_read_inputs(job->inputs.files.at, job->file_count, &request, &nothing, &ignored);
    hl_capture_free(&nothing);
}

static bool reduce(void *context, hl_capture *one, const char *name, hl_error *err)
{
    const common_clock *clock = context;
    hl_trace *trace = one->trace;
    int64_t origin = clock->base == INT64_MAX ? INT64_MAX : clock->based_at - clock->base;
    origin = HL_MIN(origin, clock->others_at);
    if (trace && origin != INT64_MAX)
        trace->origin = origin - (trace->clock_base ? trace->clock_base - clock->base : 0);
    return hl_job_check_capture(clock->job, one, err) &&
           clock->job->reduce(clock->job, one, name, err);
}

static bool can_read_twice(const hl_job *job)
{
    for (size_t i = 0; i < job->file_count; i++)
        if (job->inputs.files.at[i].size == UINT64_MAX)
            return false;
    return true;
}

bool hl_job_merge_files(hl_job *job, hl_error *err)
{
    hl_read_request request = job->request;
    common_clock clock = {job, INT64_MAX, INT64_MAX, INT64_MAX};
    bool needs_origin =
        request.time.given && job->file_count > 1 && job->reduce != hl_reduce_profiles_only;
    bool can_reduce = !needs_origin || can_read_twice(job);
    if (job->reduce && (job->always_reduces || (job->file_count > FEW_FILES && can_reduce))) {
        if (needs_origin && can_reduce)
            find_origin(&clock);
        request.reduce = reduce;
        request.reducer = &clock;
        request.forgets_files = !job->always_reduces;
    }
    return hl_read_inputs(job->inputs.files.at, job->file_count, &request, &job->capture, err);
}
