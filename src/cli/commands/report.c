#include <unistd.h>

#include "base/in_order.h"
#include "cli/command.h"
#include "io/files.h"
#include "model/trace/stacks.h"
#include "present/doubt_list.h"
#include "present/frames/report.h"
#include "present/page/page.h"

enum { DEFAULT_MOST_SPANS = 2000000, FEWEST_MOST_SPANS = 10 };
#define PHASE_MARGIN 0.01

typedef struct {
    hl_job job;
    const char *title;
    hl_iteration_choice iterations;
    double budget_us;
    size_t most_spans;
    bool without_args, with_source;
    const char *source_path;
} report_arguments;

#define FIELD(name) offsetof(report_arguments, name)

static const hl_flag own_flags[] = {
    {"--title", "TEXT", hl_flag_text, FIELD(title), "Default: the file's name."},
    {"--budget", "TIME|RATE", hl_flag_budget, FIELD(budget_us),
     "What a frame may take, as in 16.7ms or 60fps. The page can change it."},
    {"--max-spans", "N", hl_flag_count, FIELD(most_spans),
     "Past this many spans, or frames of a call tree, merge the smallest (default: 2000000).",
     FEWEST_MOST_SPANS},
    {"--no-args", NULL, hl_flag_switch, FIELD(without_args),
     "Leave out the spans' arguments, for a smaller page or one that tells less."},
    {"--source", NULL, hl_flag_switch, FIELD(with_source),
     "Put the source code of the profile's functions in the page, with each line's share."},
    {"--source-path", "DIR", hl_flag_text, FIELD(source_path),
     "Look for source files here, before the place that the capture names. Implies --source."},
    {0},
};

/* False if no phase is left after the warm-up. */
static bool add_phases(const hl_job *job)
{
    HL_AUTO(hl_phase_summary) summary = {0};
    hl_error too_few;
    bool found =
        hl_phases_summarise(job->capture.runs, HL_WARM_UP_PHASES, PHASE_MARGIN, &summary, &too_few);
    if (found) {
        HL_AUTO(hl_document) document = {0};
        hl_report_phases(&document, &summary,
                         &(hl_iteration_report_options){hl_job_title(job, &document.arena),
                                                        job->capture.format});
        hl_html_add_document(job->sink, "phases", &document);
    }
    return found;
}

static void add_runs(const hl_job *job)
{
    bool alone = hl_capture_is_runs(&job->capture);
    if (!alone && !add_phases(job))
        return;
    hl_html_add_runs(job->sink, &(hl_diff_input){&job->capture}, 1,
                     alone ? &job->view : &(hl_view_options){0});
}

/* Frames that were not asked for are no reason to fail. */
static bool add_frames(const report_arguments *arguments, hl_error *err)
{
    const hl_job *job = &arguments->job;
    bool wanted = hl_iterations_are_chosen(&arguments->iterations);
    if (!wanted && !hl_iterations_are_obvious(job->capture.trace, NULL))
        return true;
    hl_iterations_options options = {
        arguments->iterations, .scope = hl_job_scope(job),
        .grouping = {.names = job->view.names, .demangling = job->view.demangling}};
    HL_AUTO(hl_iterations) iterations = {0};
    HL_AUTO(hl_buf) notices = {0}; /* They concern this view alone. */
    hl_buf *for_all_views = job->console->transcript;
    job->console->transcript = &notices;
    bool found =
        hl_iterations_find(job->capture.trace, &options, job->request.observer, &iterations, err);
    job->console->transcript = for_all_views;
    if (found && !wanted && hl_view_removes_name(&job->view, iterations.name))
        found = hl_fail(err, HL_ERR_INPUT, "the filters leave out the frames' spans");
    if (found)
        hl_html_add_iterations(job->sink, &iterations, job->capture.format, arguments->budget_us,
                               hl_buf_str(&notices));
    else if (!wanted)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE, "the page has no frames view: %s",
                  err->message);
    return found || !wanted;
}

static hl_html_timeline_options timeline_options(const report_arguments *arguments)
{
    return (hl_html_timeline_options){hl_job_scope(&arguments->job), arguments->most_spans,
                                      arguments->without_args, arguments->iterations.name};
}

static bool add_timeline(const report_arguments *arguments, hl_error *err)
{
    const hl_job *job = &arguments->job;
    if (!job->capture.trace)
        return true;
    hl_html_timeline_options options = timeline_options(arguments);
    return hl_html_add_timeline(job->sink, job->capture.trace, &options, job->request.observer,
                                err);
}

static void add_critical_path(const report_arguments *arguments)
{
    const hl_job *job = &arguments->job;
    if (!job->capture.trace)
        return;
    hl_html_timeline_options options = timeline_options(arguments);
    hl_html_add_critical_path(job->sink, job->capture.trace, &options);
}

static bool add_flame_graph(const report_arguments *arguments, hl_error *err)
{
    const hl_job *job = &arguments->job;
    const hl_capture *capture = &job->capture;
    hl_span_scope scope = hl_job_scope(job);
    hl_profile *of_spans =
        capture->trace && !capture->profile
            ? hl_trace_to_profile(capture->trace, &scope.window, scope.with_async)
            : NULL;
    /* A frame-time capture has one kind of span, which makes no flame graph. */
    const hl_profile *stacks = of_spans && of_spans->frames.len > 1 ? of_spans : capture->profile;
    hl_html_profile_options options = {job->view, arguments->most_spans, arguments->with_source,
                                       arguments->source_path};
    bool ok =
        !stacks || hl_html_add_profile(job->sink, stacks, &options, job->request.observer, err);
    hl_profile_free(of_spans);
    return ok;
}

static bool add_summaries(report_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    const hl_capture *capture = &job->capture;
    if (!hl_job_summarise(job, NULL, err))
        return false;
    hl_html_add_document(job->sink, "answer", &job->answer);
    if (capture->runs)
        add_runs(job);
    if (capture->trace)
        return add_frames(arguments, err);
    return !hl_iterations_are_chosen(&arguments->iterations) ||
           hl_fail(err, HL_ERR_INPUT,
                   "only a trace has frames for --frame, --process or --swap-chain to choose");
}

/* These parts of the page only read the capture, so they are made side by side. The first writes
 * to the job's sink and console. What the others write and say is held back until their turn. */
enum { SUMMARIES, TIMELINE, FLAME_GRAPH, CRITICAL_PATH, PARTS };

typedef struct {
    report_arguments *arguments;
    report_arguments at_start; /* For the other parts, since the first changes the job. */
    hl_error *err;
} page_work;

typedef struct {
    hl_sink *blocks; /* Null for the first part. */
    hl_buf notices;  /* Each is a byte for its kind, and then its text and a NUL. */
    bool ok;
    hl_error err;
} page_part;

static void hold_notice(void *context, hl_notice_kind kind, const char *message)
{
    hl_buf_add_byte(context, (char)kind);
    hl_buf_add(context, (hl_str){message, strlen(message) + 1});
}

static void make_part(void *context, size_t index, void *item)
{
    const page_work *work = context;
    page_part *part = item;
    if (index == SUMMARIES) {
        part->ok = add_summaries(work->arguments, &part->err);
        return;
    }
    report_arguments own = work->at_start;
    hl_observer observer = {hold_notice, .context = &part->notices};
    own.job.request.observer = &observer;
    own.job.sink = part->blocks = hl_sink_in_memory();
    part->ok = hl_job_compile_filters(&own.job, &part->err); /* A regex serves one thread. */
    if (part->ok && index == TIMELINE)
        part->ok = add_timeline(&own, &part->err);
    else if (part->ok && index == FLAME_GRAPH)
        part->ok = add_flame_graph(&own, &part->err);
    else if (part->ok)
        add_critical_path(&own);
    hl_job_free_filters(&own.job);
}

static bool write_part(void *context, size_t index, void *item)
{
    const page_work *work = context;
    const hl_job *job = &work->arguments->job;
    const page_part *part = item;
    for (size_t at = 0; at < part->notices.len; at += strlen(part->notices.ptr + at + 1) + 2)
        hl_notify(job->request.observer, (hl_notice_kind)part->notices.ptr[at], "%s",
                  part->notices.ptr + at + 1);
    if (!part->ok)
        *work->err = part->err;
    else if (index != SUMMARIES)
        hl_sink_write(job->sink, hl_buf_str(hl_sink_buf(part->blocks)));
    return part->ok;
}

static void release_part(void *item)
{
    page_part *part = item;
    if (part->blocks)
        hl_sink_abandon(part->blocks);
    hl_buf_free(&part->notices);
}

static bool add_views(report_arguments *arguments, hl_error *err)
{
    static const hl_item_steps steps = {sizeof(page_part), make_part, write_part, release_part};
    return hl_run_in_order(&steps, &(page_work){arguments, *arguments, err}, PARTS,
                           HL_MIN(arguments->job.request.tuning.threads, PARTS));
}

static bool check_source_flags(const report_arguments *arguments, hl_error *err)
{
    if (arguments->with_source && arguments->job.view.source_lines)
        return hl_fail(err, HL_ERR_USAGE,
                       "--source shows the lines of each function, so leave out --srcline");
    return !arguments->source_path || hl_is_folder(arguments->source_path) ||
           hl_fail(err, HL_ERR_USAGE, "--source-path: %s is no folder", arguments->source_path);
}

static bool load(report_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    /* Several files share no clock. */
    unsigned times = job->file_count == 1 ? HL_NEED_SAMPLE_TIMES | HL_NEED_ACTIVITY : 0U;
    const hl_needs needs = {.preferred = HL_KIND_STACKS,
                            .parts = HL_NEED_ALL | times,
                            .forgets = HL_FORGET_FILES | HL_FORGET_THREAD_IDS,
                            .source_lines = arguments->with_source,
                            .inlined = arguments->with_source,
                            .aligns_ranks = true};
    return hl_job_load(job, &needs, NULL, err) &&
           (!arguments->with_source || job->capture.profile ||
            hl_fail(err, HL_ERR_INPUT,
                    "--source needs a profile, since only that has source lines"));
}

static bool run(void *context, hl_error *err)
{
    report_arguments *arguments = context;
    hl_job *job = &arguments->job;
    job->syntax = HL_SYNTAX_HTML;
    job->writes = HL_WRITES_PAGE;
    if (!job->output && isatty(STDOUT_FILENO))
        return hl_fail(err, HL_ERR_USAGE,
                       "name the page with -o, as in -o report.html, or add --open");
    arguments->with_source |= arguments->source_path != NULL;
    if (!check_source_flags(arguments, err) || !hl_job_prepare(job, err) || !load(arguments, err))
        return false;
    hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    hl_job_begin_page(job, arguments->title);
    return add_views(arguments, err) && hl_job_check_strict(job, err);
}

const hl_command hl_command_report = {
    .name = "report",
    .usage = "[FLAGS] [FILE...] -o OUT.html",
    .summary = "Write one web page to explore, or to attach to a bug",
    .description =
        "Writes one HTML file that works from disk and offline. It opens on what `show` says, and\n"
        "has the views that the capture has data for: a flame graph with its table, a timeline,\n"
        "live memory, frame times, and the distributions of runs. Press ? in the page for its "
        "keys.\n"
        "diff, bench, board and history write their own pages, given -o X.html.",
    .examples = "  hotlap report profile.txt -o report.html\n"
                "  hotlap report examples/training-steps.json.zst --time ..200ms -o steps.html\n"
                "  hotlap report examples/game.log.zst --budget 120fps -o game.html\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags},
                                      {NULL, hl_open_flags},
                                      {NULL, own_flags},
                                      {NULL, hl_own_code_flags},
                                      {"Frames", hl_iteration_flags, FIELD(iterations)},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(report_arguments),
    .defaults = &(const report_arguments){.most_spans = DEFAULT_MOST_SPANS},
    .run = run,
};
