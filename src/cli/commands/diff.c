#include <math.h>

#include "analyze/gate/checks.h"
#include "analyze/runs/compare.h"
#include "cli/gate.h"
#include "present/diff_report.h"
#include "present/gate_report.h"
#include "present/page/page.h"

enum { ROWS_FOR_PEOPLE = 20, PATHS_FOR_PEOPLE = 5, PATHS_FOR_PROGRAMS = 200 };
#define NOT_GIVEN SIZE_MAX

typedef enum { BY_FUNCTION, BY_PATH, BY_MODULE, BY_THREAD } row_kind;
typedef enum { GATE_UNSTATED, GATE_EACH, GATE_MEAN } gate_scope;

typedef struct {
    hl_job job;
    hl_diff_options diff;
    hl_flame_options flame;
    size_t base_count, rows;
    row_kind by;
    hl_gate gate;
    gate_scope gated;
} diff_arguments;

/* A capture for each file, since how the files of a side differ is the noise. */
typedef struct {
    hl_diff_input *inputs; /* The base's, then the new side's. */
    size_t count, base_count;
} diff_sides;

#define FIELD(name) offsetof(diff_arguments, name)

static const hl_flag comparing_flags[] = {
    {"--vs", NULL, hl_flag_divider, FIELD(base_count),
     "The files, folders and lists before this are the base, and those after it are new."},
    {"--normalize", NULL, hl_flag_switch, FIELD(diff.normalize),
     "Compare shares of the total, for captures of different length."},
    {"--by", "function|path|module|thread", hl_flag_choice, FIELD(by),
     "What a row is. Traces have the first two, with spans for functions."},
    {"--no-frames", NULL, hl_flag_switch, FIELD(diff.no_iterations), "Compare traces as a whole."},
    {0},
};

static const hl_flag verdict_flags[] = {
    {"--noise", "PCT", hl_flag_percent, FIELD(diff.noise),
     "By how much a rerun is assumed to vary, in place of what the data shows. Give 0 for several "
     "files a side that you know were taken in turns."},
    {"--min-change", "PCT", hl_flag_percent, FIELD(diff.min_change),
     "The least change that counts as slower or faster (default: 1)."},
    {0},
};

static const hl_flag gate_flags[] = {
    {"--each", NULL, hl_flag_constant, FIELD(gated),
     "Hold every benchmark and their geometric mean to --fail-above (the default).", GATE_EACH},
    {"--mean", NULL, hl_flag_constant, FIELD(gated), "Hold only the geometric mean to it.",
     GATE_MEAN},
    {0},
};

static const hl_flag output_flags[] = {
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows; 0 for all (default: 20, and in JSON and CSV all, or 200 call paths)."},
    {"--title", "TEXT", hl_flag_text, FIELD(flame.title), "The title of -o X.svg or -o X.html."},
    {"--icicle, --inverted", NULL, hl_flag_switch, FIELD(flame.icicle),
     "Put the flame graph's root at the top."},
    {0},
};

static bool check_usage(diff_arguments *arguments, hl_error *err)
{
    const hl_operands *files = &arguments->job.operands;
    if (arguments->base_count == 0 || arguments->base_count == files->len)
        return hl_fail(err, HL_ERR_USAGE, "--vs needs a file on each side");
    size_t piped = HL_SUM(size_t, i, files->len, strcmp(files->at[i], "-") == 0);
    if (piped > 1)
        return hl_fail(err, HL_ERR_USAGE, "only one of the files can be standard input");
    if (hl_iterations_are_chosen(&arguments->diff.iterations) && arguments->diff.no_iterations)
        return hl_fail(err, HL_ERR_USAGE,
                       "--no-frames does not go with --frame, --process or --swap-chain");
    if (arguments->gated && !hl_gate_is_set(&arguments->gate))
        return hl_fail(err, HL_ERR_USAGE, "--each and --mean need --fail-above");
    if (arguments->diff.normalize && hl_gate_is_set(&arguments->gate))
        return hl_fail(
            err, HL_ERR_USAGE,
            "shares cannot show a slowdown, so --fail-above does not go with --normalize");
    return hl_gate_check_usage(&arguments->gate.options, err);
}

static size_t row_limit(const diff_arguments *arguments, size_t for_people, size_t for_programs)
{
    if (arguments->rows != NOT_GIVEN)
        return arguments->rows ? arguments->rows : SIZE_MAX;
    hl_syntax syntax = hl_job_syntax(&arguments->job);
    return syntax == HL_SYNTAX_BY_NAME || syntax == HL_SYNTAX_MARKDOWN ? for_people : for_programs;
}

static void choose_options(diff_arguments *arguments)
{
    hl_job *job = &arguments->job;
    job->writes = HL_WRITES_DOCUMENT | HL_WRITES_SVG;
    if (arguments->by >= BY_MODULE)
        job->view.by = arguments->by == BY_MODULE ? HL_BY_MODULE : HL_BY_THREAD;
    hl_diff_options *diff = &arguments->diff;
    diff->view = &job->view;
    diff->may_share_nothing = hl_gate_is_set(&arguments->gate);
    diff->by_path = arguments->by == BY_PATH;
    diff->with_tree = !job->syntax && hl_str_ends(hl_path_unpacked(job->output), HL_S(".svg"));
    diff->tree_is_optional = hl_job_syntax(job) == HL_SYNTAX_HTML;
    diff->with_tree |= diff->tree_is_optional;
    diff->most_rows = row_limit(arguments, ROWS_FOR_PEOPLE, SIZE_MAX);
    diff->most_paths = row_limit(arguments, diff->by_path ? ROWS_FOR_PEOPLE : PATHS_FOR_PEOPLE,
                                 PATHS_FOR_PROGRAMS);
}

static void write_page(diff_arguments *arguments, const hl_diff *diff, const diff_sides *sides)
{
    hl_job *job = &arguments->job;
    hl_str base = diff->titles[HL_BASE];
    hl_str new = diff->titles[HL_NEW_SIDE];
    size_t shared = hl_str_shared_folder(base, new).len;
    hl_str title = hl_str_printf(&job->arena, "%s → %s", base.ptr + shared, new.ptr + shared);
    hl_job_begin_page(job, arguments->flame.title ? arguments->flame.title : title.ptr);
    hl_gate_add_to_page(&arguments->gate, job);
    hl_html_add_diff(job->sink, diff, &arguments->gate, row_limit(arguments, SIZE_MAX, SIZE_MAX));
    if (diff->kind == HL_DIFF_OF_RUNS)
        hl_html_add_runs(job->sink, sides->inputs, sides->count, &job->view);
}

static bool write_result(diff_arguments *arguments, const hl_diff *diff, const diff_sides *sides,
                         hl_error *err)
{
    hl_job *job = &arguments->job;
    if (hl_job_syntax(job) == HL_SYNTAX_HTML) {
        write_page(arguments, diff, sides);
        return true;
    }
    if (arguments->diff.with_tree) {
        if (!diff->tree.view.total)
            return hl_fail(err, HL_ERR_INPUT, "there is nothing to draw: no stack has a weight");
        for (size_t i = 0; i < diff->notes.len; i++)
            hl_notify(&job->console->observer, HL_NOTICE_CHOICE, "%s", diff->notes.at[i].ptr);
        hl_draw_diff_flame(diff, arguments->flame, job->sink);
        return true;
    }
    hl_report_gate(&job->answer, &arguments->gate);
    hl_report_diff(&job->answer, diff, &arguments->gate,
                   row_limit(arguments, ROWS_FOR_PEOPLE, SIZE_MAX));
    return hl_job_write(job, false, err);
}

/* The first `base_operands` are the base. If the user has not said, two operands are a side each,
 * and so are the two files of a lone folder or list. */
static bool load_sides(hl_job *job, const hl_needs *needs, size_t base_operands, diff_sides *out,
                       hl_error *err)
{
    bool is_clear = base_operands != NOT_GIVEN || job->operands.len <= 2;
    if (is_clear && !hl_job_load_apart(job, needs, err))
        return false;
    for (size_t i = 0; is_clear && i < job->file_count; i++) {
        const hl_input *file = &job->inputs.files.at[i];
        const hl_capture *capture = &job->captures[i];
        if (!capture->format)
            continue;
        out->inputs[out->count++] = (hl_diff_input){capture, hl_source_name_of(file->path),
                                                    .scope = hl_job_scope_of(job, capture->trace),
                                                    .written_ns = file->written_ns};
        out->base_count += file->operand < (base_operands == NOT_GIVEN ? 1 : base_operands);
    }
    if (job->operands.len == 1) {
        out->base_count = 1;
        is_clear = out->count <= 2;
    }
    return is_clear ||
           hl_fail(err, HL_ERR_USAGE,
                   "with more than two files, put --vs between the base's and the new ones");
}

/* Adds each capture's failed runs and damage, and the results that were left out as unreadable. */
static void add_file_checks(const hl_job *job, hl_gate *gate)
{
    HL_AUTOFREE bool *used = HL_NEW(bool, job->file_count);
    for (size_t i = 0; i < job->file_count; i++) {
        used[i] = job->captures[i].format;
        hl_capture_add_checks(&job->captures[i], hl_source_name_of(job->inputs.files.at[i].path),
                              &job->view, gate);
    }
    hl_gate_add_unread_files(gate, &job->inputs, used);
}

static bool compare(diff_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    const unsigned for_frames = HL_NEED_ITERATIONS | HL_NEED_MARKS | HL_NEED_FLOWS;
    const hl_needs needs = {
        /* The two sides of a lone trace are its A/B phases. */
        .preferred = job->file_count == 1 ? HL_KIND_RUNS : HL_KIND_ANY,
        .parts = HL_NEED_SAMPLE_TIMES | (arguments->diff.no_iterations ? 0U : for_frames),
        .compares = true};
    diff_sides sides = {HL_NEW(hl_diff_input, job->file_count)};
    HL_AUTO(hl_diff) diff = {0};
    bool ok = load_sides(job, &needs, arguments->base_count, &sides, err) &&
              hl_diff_captures(sides.inputs, sides.count, sides.base_count, &arguments->diff,
                               &job->console->observer, &diff, err) &&
              hl_job_check_strict(job, err);
    if (ok) {
        add_file_checks(job, &arguments->gate);
        hl_diff_add_checks(&diff, arguments->gated == GATE_MEAN, &arguments->gate);
        hl_gate_judge(&arguments->gate);
    }
    ok = ok && write_result(arguments, &diff, &sides, err);
    free(sides.inputs);
    return ok;
}

static bool run(void *context, hl_error *err)
{
    diff_arguments *arguments = context;
    hl_job *job = &arguments->job;
    choose_options(arguments);
    bool ok = check_usage(arguments, err) && hl_job_prepare(job, err) && compare(arguments, err);
    ok = hl_job_finish(job, ok, err) && hl_gate_conclude(&arguments->gate, job->console, err);
    hl_gate_free(&arguments->gate);
    return ok;
}

const hl_command hl_command_diff = {
    .name = "diff",
    .usage = "[FLAGS] BASE NEW | BASE... --vs NEW... | BOTH",
    .summary = "Say what changed between captures, and whether it is real",
    .description =
        "Compares profiles, traces or benchmark results: a verdict with its 95% interval, then "
        "the\n"
        "rows that explain it. Several captures a side measure the noise between runs. One file\n"
        "will do if it has two columns of weights, or two commands. -o X.svg draws a flame graph,\n"
        "and -o X.html writes a page with both.",
    .examples = "  hotlap diff before.txt after.txt\n"
                "  hotlap diff before.txt after.txt --normalize -o diff.svg\n"
                "  hotlap diff old1.txt old2.txt old3.txt --vs new1.txt new2.txt new3.txt\n"
                "  hotlap diff old1.txt new1.txt --fail-above 5 --markdown\n",
    .groups = (const hl_flag_group[]){{"Comparing", comparing_flags},
                                      {NULL, hl_iteration_flags, FIELD(diff.iterations)},
                                      {"Verdict", verdict_flags},
                                      {"Gate", hl_gate_flags, FIELD(gate.options)},
                                      {NULL, gate_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {NULL, output_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(diff_arguments),
    .defaults = &(const diff_arguments){.diff = {.noise = NAN, .min_change = HL_DEFAULT_MARGIN},
                                        .flame = {.width = 1200},
                                        .base_count = NOT_GIVEN,
                                        .rows = NOT_GIVEN,
                                        .gate.options.limit = NAN},
    .run = run,
};
