#include <math.h>

#include "analyze/run_series.h"
#include "cli/command.h"
#include "cli/job.h"
#include "io/files.h"
#include "measure/history_file.h"
#include "read/history/history.h"
#include "write/html/html.h"
#include "write/trend_report.h"

typedef struct {
    hl_job job;
    hl_trend_options trends;
    hl_words results;
    const char *commit, *arch;
    size_t rows, recent;
    double fail_above;
} history_arguments;

#define FIELD(name) offsetof(history_arguments, name)

static const hl_flag adding_flags[] = {
    {"--add", "RESULTS", hl_flag_words, FIELD(results),
     "First append the median of each benchmark in this file, which may be of any tool."},
    {"--commit", "REV", hl_flag_text, FIELD(commit), "What those results are of."},
    {"--arch", "NAME", hl_flag_text, FIELD(arch), "Keeps them apart from other machines' results."},
    {0},
};

static const hl_flag step_flags[] = {
    {"--metric", "NAME", hl_flag_text, FIELD(job.view.metric),
     "The metric to add and show, or all (default: of a board x_cpu, else each that is there)."},
    {"--min-change", "PCT", hl_flag_percent, FIELD(trends.min_change),
     "The least change that counts as a step (default: 1)."},
    {"--higher-is-better", NULL, hl_flag_switch, FIELD(trends.higher_is_better),
     "For series that do not say, such as those in CSV."},
    {"--fail-above", "PCT", hl_flag_percent, FIELD(fail_above),
     "Exit with 3 if a recent step's whole interval is worse than this."},
    {"--recent", "N", hl_flag_count, FIELD(recent),
     "A step is recent in the last N values (default: 10).", 1},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows people see; 0 for all (default: 40)."},
    {0},
};

typedef struct {
    const history_arguments *arguments;
    const hl_run_table *table;
    hl_str date;
    size_t next;
    hl_arena arena;
} addition;

static bool next_entry(void *context, hl_history_entry *entry)
{
    addition *adding = context;
    const hl_run_table *table = adding->table;
    if (adding->next == table->all.len)
        return false;
    const hl_run_series *series = &table->all.at[adding->next++];
    *entry = (hl_history_entry){{
        [HL_ENTRY_COMMIT] = hl_str_of(adding->arguments->commit),
        [HL_ENTRY_ARCH] = hl_str_of(adding->arguments->arch),
        [HL_ENTRY_WORKLOAD] =
            series->name_recurs ? hl_str_printf(&adding->arena, "%.*s %.*s",
                                                HL_STR_ARG(series->scope), HL_STR_ARG(series->name))
                                : series->name,
        [HL_ENTRY_METRIC] = table->metric,
        [HL_ENTRY_UNIT] = table->unit,
        [HL_ENTRY_BETTER] = table->more_is_better ? HL_S("higher") : HL_S("lower"),
        [HL_ENTRY_DATE] = adding->date,
    }};
    for (size_t i = 0; i < HL_ENTRY_FIGURES; i++)
        entry->figures[i] = i == HL_ENTRY_VALUE ? hl_series_spread_of(series).median : NAN;
    return true;
}

static bool add_metric(history_arguments *arguments, const char *metric, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_view_options view = job->view;
    view.metric = metric;
    hl_run_table table;
    addition adding = {arguments, &table};
    adding.date = hl_history_date_now(&adding.arena);
    /* Reading the history afterwards warns of its damage. */
    hl_history_update update = {job->files[0], next_entry, &adding, true};
    bool ok = hl_run_table_build(job->capture.runs, &view, &table, err) &&
              hl_history_append(&update, err);
    hl_run_table_free(&table);
    hl_arena_free(&adding.arena);
    return ok;
}

static bool add_results(history_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    job->request.takes_runs = job->prefers_runs = true;
    job->request.needs = HL_NEED_FRAMES;
    if (!hl_job_read(job, arguments->results.at, arguments->results.len, err))
        return false;
    const hl_runs *runs = job->capture.runs;
    if (!runs)
        return hl_fail(err, HL_ERR_INPUT,
                       "%s holds no benchmark results; `hotlap bench` makes some",
                       arguments->results.at[0]);
    if (!job->view.metric || strcmp(job->view.metric, "all") != 0)
        return add_metric(arguments, job->view.metric, err);
    for (size_t i = 0; i < runs->metrics.len; i++)
        if (!add_metric(arguments, hl_runs_text(runs, runs->metrics.at[i].name).ptr, err))
            return false;
    return true;
}

static bool check_gate(const history_arguments *arguments, const hl_trends *trends, hl_arena *arena,
                       hl_error *err)
{
    size_t tripped = 0;
    for (size_t i = 0; !isnan(arguments->fail_above) && i < trends->all.len; i++) {
        const hl_trend *trend = &trends->all.at[i];
        const hl_step *step = hl_trend_regression(trend, arguments->recent, arguments->fail_above);
        if (step && tripped++ == 0)
            hl_error_set(
                err, HL_ERR_GATE, "%s moved by %+.1f%% at %s, surely worse than --fail-above %g%%",
                trend->series->name.ptr, 100 * step->change.change,
                hl_step_place(trends, trend, step, arena).ptr, 100 * arguments->fail_above);
    }
    if (tripped > 1)
        hl_error_prefix(err, "the first of %zu regressions", tripped);
    return tripped == 0;
}

static bool show_history(history_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_history history = {0};
    hl_trends trends = {0};
    hl_document document = {0};
    arguments->trends.view = &job->view;
    arguments->trends.threads = job->request.tuning.threads;
    bool ok = hl_history_read(job->files[0], job->request.observer, &history, err) &&
              hl_job_check_strict(job, err) &&
              hl_trends_find(&history, &arguments->trends, &trends, err);
    hl_str title = hl_str_basename(hl_str_of(hl_source_name_of(job->files[0])));
    if (ok && hl_job_syntax(job) == HL_SYNTAX_HTML) {
        hl_job_begin_page(job, title.ptr);
        hl_html_add_history(job->sink, &trends);
    } else if (ok) {
        hl_report_trends(&trends, title, arguments->rows ? arguments->rows : SIZE_MAX, &document);
        hl_job_write(job, &document, false);
    }
    ok = ok && check_gate(arguments, &trends, &document.arena, err);
    hl_document_free(&document);
    hl_trends_free(&trends);
    hl_history_free(&history);
    return ok;
}

static bool check_usage(const history_arguments *arguments, const hl_operands *files, hl_error *err)
{
    bool adds = arguments->results.len;
    const char *output = arguments->job.output;
    if (files->len != 1)
        return hl_fail(err, HL_ERR_USAGE, "name one history file");
    if (adds && !(arguments->commit && arguments->commit[0]))
        return hl_fail(err, HL_ERR_USAGE,
                       "--add needs --commit, as in --commit \"$(git rev-parse HEAD)\"");
    if (!adds && (arguments->commit || arguments->arch))
        return hl_fail(err, HL_ERR_USAGE, "--commit and --arch go with --add");
    if (adds && strcmp(files->at[0], "-") == 0)
        return hl_fail(err, HL_ERR_USAGE, "--add needs a file to add to, not standard input");
    hl_arena arena = {0};
    bool replaces =
        hl_path_replaces(output, files->at[0]) ||
        (adds && output &&
         strcmp(hl_path_absolute(&arena, output), hl_path_absolute(&arena, files->at[0])) == 0);
    hl_arena_free(&arena);
    for (size_t i = 0; i < arguments->results.len; i++)
        replaces |= hl_path_replaces(output, arguments->results.at[i]);
    return !replaces || hl_fail(err, HL_ERR_SYSTEM,
                                "cannot write %s: it is an input; choose another name", output);
}

static bool run(void *context, const hl_operands *files, hl_console *console, hl_error *err)
{
    history_arguments *arguments = context;
    hl_job *job = &arguments->job;
    job->files = files->at;
    job->file_count = files->len;
    bool ok = check_usage(arguments, files, err) && hl_job_set_up(job, console, err) &&
              hl_job_open_output(job, err) &&
              (!arguments->results.len || add_results(arguments, err)) &&
              show_history(arguments, err);
    return hl_job_end(job, ok, err);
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
                                      {"Adding", adding_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {"Input", hl_series_flags},
                                      {NULL, hl_work_flags},
                                      {0}},
    .size = sizeof(history_arguments),
    .defaults =
        &(const history_arguments){
            .trends = {.min_change = 0.01}, .rows = 40, .recent = 10, .fail_above = NAN},
    .run = run,
};
