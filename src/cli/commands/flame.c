#include <unistd.h>

#include "cli/command.h"
#include "present/doubt_list.h"
#include "present/profile/flame_graph.h"
#include "present/profile/tables.h"

typedef struct {
    hl_job job;
    hl_flame_options flame;
    size_t width;
    bool merge_threads;
} flame_arguments;

#define FIELD(name) offsetof(flame_arguments, name)

static const hl_flag own_flags[] = {
    {"--icicle, --inverted", NULL, hl_flag_switch, FIELD(flame.icicle), "Put the root at the top."},
    {"--reverse, --reversed", NULL, hl_flag_switch, FIELD(flame.reversed),
     "Merge stacks from their leaves, to see who calls the hot functions."},
    {"--merge-threads", NULL, hl_flag_switch, FIELD(merge_threads),
     "Leave out the row of threads that perf input and traces get."},
    {"--title", "TEXT", hl_flag_text, FIELD(flame.title), "Default: the file's name."},
    {"--subtitle", "TEXT", hl_flag_text, FIELD(flame.subtitle),
     "Default: the metric and its total."},
    {"--width", "PIXELS", hl_flag_count, FIELD(width),
     "The image's width (default: 1200). In a browser it fills the window.", 100},
    {0},
};

static bool draw(flame_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_flame_options *flame = &arguments->flame;
    bool of_spans = job->capture.profile->counts_spans;
    job->view.thread_roots =
        !arguments->merge_threads && (of_spans || hl_job_wants_thread_roots(job));
    hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    flame->doubts = &job->capture.doubts;
    flame->width = (unsigned)arguments->width;
    if (!flame->title)
        flame->title = hl_cstr_printf(&job->arena, "%s%s", hl_job_title(job, &job->arena).ptr,
                                      flame->reversed ? ", from the leaves" : "");
    if (!flame->subtitle)
        flame->subtitle = hl_describe_total(&job->arena, &view).ptr;
    bool ok = view.total ||
              hl_fail(err, HL_ERR_INPUT, "there is nothing to draw: the weights add up to 0");
    if (ok)
        hl_draw_flame(&view, flame, job->sink);
    return ok;
}

static bool run(void *context, hl_error *err)
{
    flame_arguments *arguments = context;
    arguments->job.writes = HL_WRITES_SVG;
    const hl_needs needs = {HL_KIND_STACKS, .parts = HL_NEED_SUMMARY, .under_launches = true,
                            .forgets = HL_FORGET_FILES | HL_FORGET_THREAD_IDS | HL_FORGET_TIMELINE |
                                       (arguments->merge_threads ? HL_FORGET_THREADS : 0U)};
    if (!arguments->job.output && isatty(STDOUT_FILENO))
        return hl_fail(err, HL_ERR_USAGE,
                       "name the picture with -o, as in -o flame.svg, or add --open");
    return hl_job_start(&arguments->job, &needs, err) && draw(arguments, err);
}

const hl_command hl_command_flame = {
    .name = "flame",
    .usage = "[FLAGS] [FILE...] -o OUT.svg",
    .summary = "Draw an interactive flame graph",
    .description =
        "Draws one self-contained SVG. In a browser, click a frame to zoom, press / or Ctrl-F to "
        "search,\n"
        "and Escape to go back. Colours tell program, library, kernel, JIT and inlined code apart.",
    .examples = "  hotlap flame profile.txt -o flame.svg\n"
                "  hotlap flame profile.txt --reverse --icicle -o callers.svg\n"
                "  perf script | hotlap flame --collapse-recursion > flame.svg\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags},
                                      {NULL, hl_open_flags},
                                      {NULL, own_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(flame_arguments),
    .defaults = &(const flame_arguments){.width = 1200},
    .run = run,
    .draws_svg = true,
};
