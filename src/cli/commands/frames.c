#include <inttypes.h>

#include "cli/commands/follow.h"
#include "present/frames/report.h"
#include "read/traces/iteration_kinds.h"

enum { DEFAULT_GROUPS = 25, DEFAULT_LIVE_GROUPS = 6 };
#define NOT_GIVEN SIZE_MAX

typedef struct {
    hl_job job;
    hl_iterations_options find;
    hl_iteration_numbers timeline; /* The last counts. */
    const char *by;
    size_t groups, ab_skip;
    double budget_us, margin;
    bool ab, all_iterations, follow;
} frames_arguments;

static void add_keys(hl_buf *out)
{
    hl_buf_add_text(out, "name category track process shape class");
}

#define FIELD(name) offsetof(frames_arguments, name)

static bool parse_iteration_number(const hl_flag *flag, const char *text, void *target,
                                   hl_error *err)
{
    (void)flag;
    uint64_t number;
    if (!hl_parse_u64(hl_str_of(text), &number))
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not a frame's number", text);
    HL_PUSH(*(hl_iteration_numbers *)target, number);
    return true;
}

static const hl_flag number_flags[] = {
    {"--frames", "N...", parse_iteration_number, FIELD(find.numbers),
     "Only the frames with these numbers.", .more_numbers = true},
    {0},
};

static const hl_flag report_flags[] = {
    {"--by", "KEY", hl_flag_text, FIELD(by),
     "What a group is: shape (the default) or class for an encoder log; name (the default), "
     "category, track, process or arg:NAME for any trace.",
     .add_values = add_keys},
    {"-n, --top", "N", hl_flag_count, FIELD(groups),
     "How many groups to list; 0 for all (default: 25). JSON has them all."},
    {"--budget", "TIME|RATE", hl_flag_budget, FIELD(budget_us),
     "Count the frames that take longer, as in 16.7ms or 60fps."},
    {"--all-frames", NULL, hl_flag_switch, FIELD(all_iterations),
     "List every frame and hitch (default: up to 100 frames, or else the slowest)."},
    {"--timeline", "FRAME", parse_iteration_number, FIELD(timeline), "List one frame's work."},
    {"--ab", NULL, hl_flag_switch, FIELD(ab),
     "Compare the configurations of an encoder log's A/B phases with the one called base."},
    {"--ab-skip", "N", hl_flag_count, FIELD(ab_skip),
     "Leave out the phases numbered below this, as warm-up (default: 1)."},
    {"--min-change", "PCT", hl_flag_percent, FIELD(margin),
     "The least change that --ab calls slower or faster (default: 1)."},
    {"-f, --follow", NULL, hl_flag_switch, FIELD(follow),
     "Update as the file grows, until Ctrl-C or the end of a pipe."},
    {0},
};

static hl_span_grouping grouping_of(const frames_arguments *arguments)
{
    return hl_span_grouping_of(&arguments->job.view, hl_usual_span_key(arguments->by));
}

static hl_iteration_report_options report_options(const frames_arguments *arguments,
                                                  hl_arena *arena)
{
    const hl_job *job = &arguments->job;
    hl_syntax syntax = hl_job_syntax(job);
    size_t groups = arguments->groups ? arguments->groups : SIZE_MAX;
    if (arguments->groups == NOT_GIVEN)
        groups = arguments->follow ? DEFAULT_LIVE_GROUPS : DEFAULT_GROUPS;
    return (hl_iteration_report_options){
        .title = hl_job_title(job, arena),
        .format = job->capture.format,
        .by = arguments->by,
        .for_programs = syntax == HL_SYNTAX_JSON || syntax == HL_SYNTAX_CSV,
        .flat = syntax == HL_SYNTAX_CSV,
        .most_groups = groups,
        .budget_us = arguments->budget_us,
        .all_iterations = arguments->all_iterations,
        .live = arguments->follow,
        .width = hl_console_page(!hl_path_is_stdout(job->output)).width,
    };
}

static bool view_phases(const frames_arguments *arguments,
                        const hl_iteration_report_options *options, hl_document *document,
                        hl_error *err)
{
    const hl_job *job = &arguments->job;
    HL_AUTO(hl_phase_summary) summary = {0};
    bool ok = hl_phases_summarise(job->capture.runs, arguments->ab_skip, arguments->margin,
                                  &summary, err);
    if (ok && !summary.base && options->for_programs)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE,
                  "no configuration is called base, so there are no differences or verdicts");
    if (ok)
        hl_report_phases(document, &summary, options);
    return ok;
}

static bool view_timeline(const hl_job *job, const hl_iterations *iterations,
                          const hl_iteration_report_options *options, hl_document *document,
                          hl_error *err)
{
    if (iterations->kind->parts)
        return hl_fail(err, HL_ERR_INPUT,
                       "a frame-time capture has no timeline within a frame; --frames N shows what "
                       "it has");
    if (iterations->selected.len > 1)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE,
                  "%zu frames have the number %" PRIu64 "; this is the last of them",
                  iterations->selected.len, hl_iterations_selected(iterations, 0)->number);
    hl_report_timeline(document, iterations, options);
    return true;
}

static bool view_iterations(const frames_arguments *arguments,
                            const hl_iteration_report_options *options, hl_document *document,
                            hl_error *err)
{
    const hl_job *job = &arguments->job;
    hl_iterations_options find = arguments->find;
    find.scope = hl_job_scope(job);
    find.grouping = grouping_of(arguments);
    if (arguments->timeline.len)
        find.numbers = (hl_iteration_numbers){&HL_LAST(arguments->timeline), 1, 1};
    HL_AUTO(hl_iterations) iterations = {0};
    bool ok =
        hl_iterations_find(job->capture.trace, &find, job->request.observer, &iterations, err);
    if (ok && arguments->timeline.len)
        ok = view_timeline(job, &iterations, options, document, err);
    else if (ok)
        hl_report_iterations(document, &iterations, options);
    return ok;
}

static bool view(hl_job *job, hl_error *err)
{
    hl_document *document = &job->answer;
    const frames_arguments *arguments = (const frames_arguments *)job;
    hl_iteration_report_options options = report_options(arguments, &document->arena);
    bool ok = arguments->ab ? view_phases(arguments, &options, document, err)
                            : view_iterations(arguments, &options, document, err);
    return ok || hl_fail_within(err, "%s", options.title.ptr);
}

static bool run(void *context, hl_error *err)
{
    frames_arguments *arguments = context;
    hl_job *job = &arguments->job;
    bool shows_args = arguments->timeline.len || grouping_of(arguments).key == HL_SPANS_BY_ARG;
    unsigned parts =
        HL_NEED_ITERATIONS | HL_NEED_MARKS | HL_NEED_FLOWS | (shows_args ? HL_NEED_ARGS : 0U);
    const hl_needs needs = {HL_KIND_TRACE, .parts = arguments->ab ? 0 : parts,
                            .searches_logs = true};
    if (arguments->follow)
        return hl_follow(job, &needs, view, err);
    return hl_job_start(job, &needs, err) && view(job, err) && hl_job_check_strict(job, err) &&
           hl_job_write(job, false, err);
}

static void release(void *context)
{
    frames_arguments *arguments = context;
    free(arguments->find.numbers.at);
    free(arguments->timeline.at);
}

const hl_command hl_command_frames = {
    .name = "frames",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Say where each frame's time goes, and why the slow ones were slow",
    .description =
        "Reads a GPU encoder log, a PresentMon or MangoHud capture, or any trace with a span that\n"
        "repeats: a training step, a GC pause, a request. A frame's time runs from its first\n"
        "start to its last end. Its total work is larger if spans overlap. Idle is when nothing "
        "runs.\n\n"
        "The classes of an encoder log go by size alone, and the first rule that fits wins:\n"
        "  depth only (shadow maps)  no colour attachment, so a depth prepass too\n"
        "  tiny (<=64x64)            at most 4096 pixels in any shape, so 1024x4 too\n"
        "  full, half, quarter,      a side of at least 0.7, 0.35, 0.18 or 0.09 (else small) of "
        "the\n"
        "  eighth, small             frame's largest colour target, which can be an atlas",
    .examples = "  hotlap frames examples/game.log.zst --by class --budget 120fps\n"
                "  hotlap frames examples/game.log.zst --timeline 600\n"
                "  hotlap frames examples/game.log.zst --ab\n"
                "  hotlap frames examples/training-steps.json.zst --by category --json\n",
    .groups = (const hl_flag_group[]){{"Frames", hl_iteration_flags, FIELD(find.choice)},
                                      {NULL, number_flags},
                                      {"Views", report_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(frames_arguments),
    .defaults = &(
        const frames_arguments){.groups = NOT_GIVEN, .ab_skip = HL_WARM_UP_PHASES, .margin = 0.01},
    .run = run,
    .release = release,
};
