#include <math.h>

#include "analyze/gate/checks.h"
#include "analyze/runs/series.h"
#include "cli/gate.h"
#include "io/files.h"
#include "measure/history_file.h"
#include "present/gate_report.h"
#include "present/page/page.h"
#include "present/runs/trend_report.h"

typedef struct {
    hl_job job;
    hl_trend_options trends;
    hl_words results;
    const char *file, *arch;
    size_t rows;
    hl_gate gate;
    hl_history_question question;
} history_arguments;

#define FIELD(name) offsetof(history_arguments, name)

static const hl_flag adding_flags[] = {
    {"--add", "RESULTS", hl_flag_words, FIELD(results),
     "First append the median of each benchmark in this file, folder or @list, from any tool."},
    {"--commit", "REV", hl_flag_text, FIELD(question.commit),
     "What those results are of, and the commit that the gate judges."},
    {"--arch", "NAME", hl_flag_text, FIELD(arch),
     "The machine's name, which keeps its results apart from those of others."},
    {0},
};

static const hl_flag step_flags[] = {
    {"--metric", "NAME", hl_flag_text, FIELD(job.view.metric),
     "The metric to add and show, or all (default: of a board x_cpu, else each that is there)."},
    {"--min-change", "PCT", hl_flag_percent, FIELD(trends.min_change),
     "The least change that counts as a step (default: 1)."},
    {"--higher-is-better", NULL, hl_flag_switch, FIELD(trends.higher_is_better),
     "For series that do not say, such as those in CSV."},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows to print; 0 for all (default: 40)."},
    {0},
};

static const hl_flag gate_flags[] = {
    {"--recent", "N", hl_flag_count, FIELD(question.recent),
     "Trip on regressions that became sure in the last N commits (default: 1 with --commit, else "
     "10).",
     1},
    {"--accept", "REV", hl_flag_text, FIELD(question.accepted),
     "Take the regressions up to this commit as intended."},
    {0},
};

/* Adds a line with the median of each benchmark. `common` has what all lines share. */
static bool list_medians(history_arguments *arguments, const char *metric, hl_history_entry common,
                         hl_history_update *update, hl_error *err)
{
    hl_arena *arena = &arguments->job.arena;
    hl_view_options view = arguments->job.view;
    view.metric = metric;
    HL_AUTO(hl_run_table) table = {0};
    bool ok = hl_run_table_build(arguments->job.capture.runs, &view, &table, err);
    common.texts[HL_ENTRY_METRIC] = table.metric;
    common.texts[HL_ENTRY_UNIT] = table.unit;
    common.texts[HL_ENTRY_BETTER] = table.more_is_better ? HL_S("higher") : HL_S("lower");
    for (size_t i = 0; ok && i < table.all.len; i++) {
        const hl_run_series *series = &table.all.at[i];
        if (hl_gate_is_set(&arguments->gate) && !hl_gate_admits(&table, series))
            continue;
        common.texts[HL_ENTRY_WORKLOAD] =
            series->name_recurs ? hl_str_printf(arena, "%s %s", series->scope.ptr, series->name.ptr)
                                : hl_str_copy(arena, series->name);
        common.figures[HL_ENTRY_VALUE] = hl_series_spread_of(series).median;
        HL_PUSH(update->entries, common);
    }
    return ok;
}

typedef struct {
    history_arguments *arguments;
    hl_inputs inputs;
    bool *used;
} results_reader;

static bool check_results(void *context, const hl_input *file, const hl_capture *one, hl_error *err)
{
    (void)err;
    results_reader *reader = context;
    reader->used[file - reader->inputs.files.at] = true;
    hl_view_options view = reader->arguments->job.view;
    view.metric = NULL; /* A run fails as a whole. */
    hl_capture_add_checks(one, hl_source_name_of(file->path), &view, &reader->arguments->gate);
    return true;
}

static bool read_results(history_arguments *arguments, hl_error *err)
{
    static const hl_needs needs = {.preferred = HL_KIND_RUNS, .parts = HL_NEED_ITERATIONS};
    hl_job *job = &arguments->job;
    results_reader reader = {arguments};
    bool ok = hl_inputs_gather(arguments->results.at, arguments->results.len, job->output,
                               job->request.observer, &reader.inputs, err);
    size_t count = 0;
    for (size_t i = 0; i < reader.inputs.files.len; i++) {
        hl_input input = reader.inputs.files.at[i];
        if (!input.gathered ||
            !hl_path_replaces(arguments->file, input.path)) /* Not the history. */
            reader.inputs.files.at[count++] = input;
    }
    reader.inputs.files.len = count;
    reader.used = HL_NEW(bool, count);
    ok = ok && hl_load(&reader.inputs, &needs, &job->request,
                       &(hl_consumer){check_results, &reader}, &job->capture, err);
    hl_console_settle(job->console);
    hl_gate_add_unread_files(&arguments->gate, &reader.inputs, reader.used);
    free(reader.used);
    hl_inputs_free(&reader.inputs);
    return ok && hl_job_check_strict(job, err);
}

static bool add_results(history_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    if (!read_results(arguments, err))
        return false;
    const hl_runs *runs = job->capture.runs;
    if (!runs)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s holds no benchmark results; `hotlap bench` makes some",
                       arguments->results.at[0]);
    hl_history_entry common = {{[HL_ENTRY_COMMIT] = hl_str_of(arguments->question.commit),
                                [HL_ENTRY_ARCH] = hl_str_of(arguments->arch),
                                [HL_ENTRY_DATE] = hl_history_date_now(&job->arena)}};
    for (size_t i = 0; i < HL_ENTRY_FIGURES; i++)
        common.figures[i] = NAN;
    /* It has no observer, since reading the history afterwards warns of its damage. */
    hl_history_update update = {arguments->file, .refuses_strangers = true};
    bool adds_all = hl_str_eq(hl_str_of(job->view.metric), HL_S("all"));
    bool ok = adds_all || list_medians(arguments, job->view.metric, common, &update, err);
    for (size_t i = 0; ok && adds_all && i < runs->metrics.len; i++)
        ok = list_medians(arguments, hl_runs_text(runs, runs->metrics.at[i].name).ptr, common,
                          &update, err);
    ok = ok && hl_history_append(&update, err);
    free(update.entries.at);
    return ok;
}

static bool judge(history_arguments *arguments, const hl_trends *trends, hl_error *err)
{
    if (!hl_gate_is_set(&arguments->gate))
        return true;
    if (arguments->results.len)
        arguments->question.arch = arguments->arch ? arguments->arch : "";
    if (!hl_history_add_checks(trends, &arguments->question, &arguments->gate, err))
        return false;
    hl_gate_judge(&arguments->gate);
    return true;
}

static bool show_history(history_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    const char *file = hl_source_name_of(arguments->file);
    HL_AUTO(hl_trends) trends = {0};
    arguments->trends.view = &job->view;
    arguments->trends.threads = job->request.tuning.threads;
    arguments->trends.limit = arguments->gate.options.limit;
    arguments->trends.commit = arguments->question.commit;
    hl_doubt_keeper keeper;
    hl_doubt_keeper_init(&keeper, &job->capture.doubts, file, job->request.observer);
    arguments->trends.file = file;
    arguments->trends.observer = &keeper.observer;
    HL_AUTO(hl_capture) history = {0};
    bool ok = hl_load_file(arguments->file, &(hl_needs){.wants_history = true}, &job->request,
                           &history, err);
    hl_console_settle(job->console);
    hl_doubts_merge(&job->capture.doubts, &history.doubts);
    arguments->question.cut_file = ok && history.runs->ends_damaged ? file : NULL;
    ok = ok && hl_trends_find(history.runs, &arguments->trends, &trends, err) &&
         hl_job_check_strict(job, err) && judge(arguments, &trends, err);
    hl_str title = hl_str_basename(hl_str_of(file));
    if (ok && hl_job_syntax(job) == HL_SYNTAX_HTML) {
        hl_job_begin_page(job, title.ptr);
        hl_gate_add_to_page(&arguments->gate, job);
        hl_html_add_history(job->sink, &trends);
    } else if (ok) {
        hl_report_gate(&job->answer, &arguments->gate);
        hl_report_trends(&trends, title, arguments->rows ? arguments->rows : SIZE_MAX,
                         &job->answer);
        ok = hl_job_write(job, false, err);
    }
    return ok;
}

static bool find_history(history_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    if (!hl_inputs_gather(job->operands.at, job->operands.len, job->output, job->request.observer,
                          &job->inputs, err))
        return false;
    if (job->inputs.files.len != 1)
        return hl_fail(err, HL_ERR_USAGE,
                       "name one history file; results to add to it go after --add");
    arguments->file = job->inputs.files.at->path;
    job->file_count = 1;
    return true;
}

static bool check_usage(history_arguments *arguments, hl_error *err)
{
    const char *file = arguments->file;
    bool adds = arguments->results.len;
    const char *output = arguments->job.output;
    if (adds && !(arguments->question.commit && arguments->question.commit[0]))
        return hl_fail(err, HL_ERR_USAGE,
                       "--add needs --commit, as in --commit \"$(git rev-parse HEAD)\"");
    bool has_gate = hl_gate_is_set(&arguments->gate);
    if (!adds && (arguments->arch || (arguments->question.commit && !has_gate)))
        return hl_fail(err, HL_ERR_USAGE,
                       "--arch goes with --add, and --commit with --add or --fail-above");
    if (arguments->question.accepted && !has_gate)
        return hl_fail(err, HL_ERR_USAGE, "--accept needs --fail-above");
    if (adds && strcmp(file, "-") == 0)
        return hl_fail(err, HL_ERR_USAGE, "--add needs a file to add to, not standard input");
    hl_arena *arena = &arguments->job.arena;
    bool replaces = adds && output &&
                    strcmp(hl_path_absolute(arena, output), hl_path_absolute(arena, file)) == 0;
    return !replaces || hl_fail(err, HL_ERR_SYSTEM,
                                "cannot write %s: it is an input; choose another name", output);
}

static bool run(void *context, hl_error *err)
{
    history_arguments *arguments = context;
    hl_job *job = &arguments->job;
    bool ok = hl_gate_check_usage(&arguments->gate.options, err) && hl_job_set_up(job, err) &&
              find_history(arguments, err) && check_usage(arguments, err) &&
              hl_job_open_output(job, err) &&
              (!arguments->results.len || add_results(arguments, err)) &&
              show_history(arguments, err);
    ok = hl_job_finish(job, ok, err) && hl_gate_conclude(&arguments->gate, job->console, err);
    hl_gate_free(&arguments->gate);
    return ok;
}

const hl_command hl_command_history = {
    .name = "history",
    .usage = "[FLAGS] FILE",
    .summary = "Show trends, and find the commits where they stepped",
    .description =
        "Reads the history.jsonl that `hotlap board` and --add keep, or series in CSV or JSON.\n"
        "Each step comes with its size and a 95% interval.",
    .examples =
        "  hotlap history timings.csv\n"
        "  hotlap history history.jsonl --add launches.jsonl --commit v1.2 --fail-above 5\n",
    .groups = (const hl_flag_group[]){{"Steps", step_flags},
                                      {"Gate", hl_gate_flags, FIELD(gate.options)},
                                      {NULL, gate_flags},
                                      {"Adding", adding_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {"Input", hl_series_flags},
                                      {NULL, hl_work_flags},
                                      {0}},
    .size = sizeof(history_arguments),
    .defaults = &(const history_arguments){.trends = {.min_change = 0.01},
                                           .rows = 40,
                                           .gate.options.limit = NAN},
    .run = run,
};
