#include <unistd.h>

#include "cli/job.h"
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
     "Of the picture as an image (default: 1200). In a browser it fills the window.", 100},
    {0},
};

static bool check_output(const char *path, hl_error *err)
{
    return path || !isatty(STDOUT_FILENO) ||
           hl_fail(err, HL_ERR_USAGE, "name the picture with -o, as in -o flame.svg");
}

static bool draw(flame_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_flame_options *flame = &arguments->flame;
    bool of_spans = job->capture.profile->counts_spans;
    job->view.thread_roots =
        !arguments->merge_threads && (of_spans || hl_job_wants_thread_roots(job));
    hl_view view;
    if (!hl_job_view(job, &view, err))
        return false;
    hl_arena arena = {0};
    flame->doubts = &job->capture.doubts;
    flame->width = (unsigned)arguments->width;
    if (!flame->title)
        flame->title = hl_cstr_printf(&arena, "%s%s", hl_job_title(job, &arena).ptr,
                                      flame->reversed ? ", from the leaves" : "");
    if (!flame->subtitle)
        flame->subtitle = hl_describe_total(&arena, &view).ptr;
    bool ok = view.total ||
              hl_fail(err, HL_ERR_INPUT, "there is nothing to draw: the weights add up to 0");
    if (ok)
        hl_draw_flame(&view, flame, job->sink);
    hl_arena_free(&arena);
    hl_view_free(&view);
    return ok;
}

static bool run(void *context, const hl_operands *files, hl_console *console, hl_error *err)
{
    flame_arguments *arguments = context;
    arguments->job.writes = HL_WRITES_SVG;
    const hl_needs needs = {HL_KIND_STACKS,
                            .forgets = HL_FORGET_FILES | HL_FORGET_THREAD_IDS | HL_FORGET_TIMELINE |
                                       (arguments->merge_threads ? HL_FORGET_THREADS : 0U)};
    bool ok = check_output(arguments->job.output, err) &&
              hl_job_start(&arguments->job, &needs, files, console, err) && draw(arguments, err);
    return hl_job_end(&arguments->job, ok, err);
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
    .groups =
        (const hl_flag_group[]){
            {"Output", hl_output_flags}, {NULL, own_flags}, HL_READING_GROUPS, {0}},
    .size = sizeof(flame_arguments),
    .defaults = &(const flame_arguments){.width = 1200},
    .run = run,
};
