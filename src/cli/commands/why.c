#include "analyze/why/recording.h"
#include "base/real.h"
#include "cli/command.h"
#include "present/trace/why_report.h"

enum { DEFAULT_ROWS = 10, LARGEST_FACTOR = 1000000 };

typedef struct {
    hl_job job;
    hl_graph_options graph;
    HL_VEC(hl_what_if) changes;
    size_t rows;
} why_arguments;

#define FIELD(name) offsetof(why_arguments, name)

/* The factor follows the last '=', since a pattern can hold others. */
static bool parse_what_if(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    why_arguments *arguments = target;
    const char *sign = strrchr(text, '=');
    hl_what_if change = {0};
    if (!sign || sign == text || !hl_parse_real(hl_str_trim(hl_str_of(sign + 1)), &change.factor) ||
        !(change.factor >= 0 && change.factor <= LARGEST_FACTOR))
        return hl_fail(err, HL_ERR_USAGE,
                       "'%s' is not REGEX=FACTOR with a factor from 0 to %d, such as gemm=0.5",
                       text, LARGEST_FACTOR);
    HL_AUTO(hl_buf) pattern = {0};
    hl_buf_add(&pattern, (hl_str){text, (size_t)(sign - text)});
    bool ok = hl_regex_compile(hl_buf_cstr(&pattern), &change.pattern, err);
    /* "launch" means spans, and is not to catch "[launch latency]". */
    change.matches_brackets = hl_str_contains(hl_buf_str(&pattern), HL_S("\\["));
    if (ok)
        HL_PUSH(arguments->changes, change);
    return ok;
}

static void release(void *context)
{
    why_arguments *arguments = context;
    for (size_t i = 0; i < arguments->changes.len; i++)
        hl_regex_free(arguments->changes.at[i].pattern);
    free(arguments->changes.at);
}

static const hl_flag own_flags[] = {
    {"--what-if", "REGEX=FACTOR", parse_what_if, 0,
     "Predict the step's time if the matching spans took FACTOR times as long; 0 removes them. May "
     "be repeated."},
    {"--frame", "NAME", hl_flag_text, FIELD(graph.step_name),
     "The span that is a step, less any number at its end (default: the obvious one, if any)."},
    {"--whole", NULL, hl_flag_switch, FIELD(graph.whole),
     "Explain the time of the whole trace, and not that of its mean step."},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many spans to list; 0 for all (default: 10). JSON and CSV have all."},
    {0},
};

static bool trace_recording(why_arguments *arguments, const char *title, hl_error *err)
{
    hl_job *job = &arguments->job;
    if (arguments->graph.step_name || job->request.time.given)
        return hl_fail(
            err, HL_ERR_USAGE,
            "a recording has no steps, and is explained as a whole; drop --frame and --time");
    if (job->capture.profile->schedule.len == 0)
        return hl_fail(
            err, HL_ERR_INPUT,
            "%s has stacks, and not all of which thread woke which. `why` needs a trace, or "
            "one file just as `hotlap record --off-cpu` saved it, with at most two million "
            "switches and samples; for that, record as root, with /sys/kernel/tracing "
            "mounted, and in a container with --pid=host",
            title);
    arguments->graph.whole = true;
    return hl_trace_of_recording(job->capture.profile, &job->view, arguments->changes.at,
                                 arguments->changes.len, &job->capture.trace, err);
}

static bool explain(why_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_document *document = &job->answer;
    hl_subject subject = {&job->capture, hl_job_title(job, &document->arena)};
    if (!job->capture.trace && !trace_recording(arguments, subject.title.ptr, err))
        return false;
    arguments->graph.scope = hl_job_scope(job);
    hl_why_options options = {arguments->changes.at, arguments->changes.len,
                              arguments->rows ? arguments->rows : SIZE_MAX};
    HL_AUTO(hl_graph) graph = {0};
    return hl_graph_build(job->capture.trace, &arguments->graph, job->request.observer, &graph,
                          err) &&
           hl_report_why(document, &subject, &graph, &options, err);
}

static bool run(void *context, hl_error *err)
{
    static const hl_needs needs = {HL_KIND_STACKS, HL_KIND_TRACE, HL_NEED_SUMMARY | HL_NEED_FLOWS,
                                   .aligns_ranks = true};
    why_arguments *arguments = context;
    if (arguments->graph.whole && arguments->graph.step_name)
        return hl_fail(err, HL_ERR_USAGE, "give --frame or --whole, not both");
    return hl_job_start(&arguments->job, &needs, err) && explain(arguments, err) &&
           hl_job_write(&arguments->job, true, err);
}

const hl_command hl_command_why = {
    .name = "why",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Find a trace's critical path, and what each fix would gain",
    .description =
        "Works out what waited for what, across threads, GPU streams and ranks. The chain that\n"
        "decides how long a step takes is its critical path. Replaying the trace with some spans\n"
        "shortened predicts what a fix would gain, also where something else then becomes the "
        "limit.\nIt reads traces, and the recordings of `hotlap record --off-cpu`.",
    .examples = "  hotlap why trace.json\n"
                "  hotlap why trace.json --whole --json\n"
                "  hotlap why trace.json --what-if 'gemm|cudaLaunch=0.5'\n",
    .groups = (const hl_flag_group[]){{"Steps", own_flags},
                                      {NULL, hl_step_time_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {"Names", hl_name_flags},
                                      {NULL, hl_own_code_flags},
                                      {"Input", hl_input_flags},
                                      {NULL, hl_work_flags},
                                      {0}},
    .size = sizeof(why_arguments),
    .defaults = &(const why_arguments){.rows = DEFAULT_ROWS},
    .run = run,
    .release = release,
};
