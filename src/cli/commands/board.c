#include <math.h>

#include "cli/command.h"
#include "io/files.h"
#include "io/output_file.h"
#include "measure/board_folder.h"
#include "measure/history_file.h"
#include "present/page/page.h"
#include "present/runs/board.h"

typedef struct {
    hl_job job;
    const char *subject, *commit;
    hl_words baselines;
    double margin, noise;
} board_arguments;

/* An ARCH=FILE or ARCH/VARIANT=FILE, where FILE may be a folder or list. */
typedef struct {
    hl_str arch, variant;
    hl_inputs inputs;
} board_source;

typedef struct {
    board_arguments *arguments;
    HL_VEC(board_source) sources;
    HL_VEC(hl_board_source) results; /* They own the runs, which the board borrows. */
    hl_board board;
} board_run;

#define FIELD(name) offsetof(board_arguments, name)

static const hl_flag variant_flags[] = {
    {"--subject", "VARIANT", hl_flag_text, FIELD(subject),
     "The variant to rate (default: jit beside ncpu or nship, else the last one)."},
    {"--baseline", "VARIANT", hl_flag_words, FIELD(baselines),
     "What to rate it against, once or twice (default: ncpu and nship, else the first ones)."},
    {"--within", "PCT", hl_flag_percent, FIELD(margin),
     "Count the workloads on which it costs at most this much more (default: 5)."},
    {"--noise", "PCT", hl_flag_percent, FIELD(noise),
     "By how much a rerun is assumed to vary, in place of what the data shows. Give 0 for a quiet "
     "machine, or for variants that took turns."},
    {"--metric", "NAME", hl_flag_text, FIELD(job.view.metric),
     "The cost (default: cpu, and in other tools' results their first metric)."},
    {"--commit", "REV", hl_flag_text, FIELD(commit),
     "The commit that other tools' results are of, for the history."},
    {0},
};

static bool name_sides(board_run *self, hl_error *err)
{
    const hl_words *baselines = &self->arguments->baselines;
    if (baselines->len > HL_MOST_BASELINES)
        return hl_fail(err, HL_ERR_USAGE, "a board has room for two baselines");
    hl_board_sides *named = &self->board.named;
    named->subject = hl_str_of(self->arguments->subject);
    for (size_t i = 0; i < baselines->len; i++) {
        if (baselines->at[i][0] && hl_board_compares(named, hl_str_of(baselines->at[i])))
            return hl_fail(err, HL_ERR_USAGE, "the variant '%s' is named twice", baselines->at[i]);
        named->baselines[i] = hl_str_of(baselines->at[i]);
    }
    self->board.margin = self->arguments->margin;
    self->board.noise = self->arguments->noise;
    return true;
}

static bool add_source(board_run *self, const char *word, hl_error *err)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word || !equals[1])
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not ARCH=FILE, as in x86_64=launches.jsonl",
                       word);
    board_source source = {{word, (size_t)(equals - word)}};
    size_t slash = hl_str_find_byte(source.arch, '/');
    if (slash != HL_NOWHERE &&
        hl_board_compares(&self->board.named, hl_str_from(source.arch, slash + 1)))
        source.variant = hl_str_copy(&self->board.arena, hl_str_from(source.arch, slash + 1));
    source.arch = hl_str_copy(
        &self->board.arena, source.variant.len ? hl_str_slice(source.arch, 0, slash) : source.arch);
    for (size_t i = 0; i < self->sources.len; i++)
        if (hl_str_eq(self->sources.at[i].arch, source.arch) &&
            !(source.variant.len && self->sources.at[i].variant.len))
            return hl_fail(err, HL_ERR_USAGE, "the architecture '%s' is given twice",
                           source.arch.ptr);
    hl_job *job = &self->arguments->job;
    const char *file = equals + 1;
    HL_PUSH(self->sources, source);
    return hl_inputs_gather(&file, 1, job->output, job->request.observer,
                            &HL_LAST(self->sources).inputs, err);
}

static bool replaces_input(const board_run *self, const char *path)
{
    for (size_t i = 0; i < self->sources.len; i++)
        for (size_t k = 0; k < self->sources.at[i].inputs.files.len; k++)
            if (hl_path_replaces(path, self->sources.at[i].inputs.files.at[k].path))
                return true;
    return false;
}

static bool check_outputs(board_run *self, const char *folder, hl_error *err)
{
    const char *output = self->arguments->job.output;
    for (size_t k = 0; k < HL_BOARD_FILES; k++) {
        const char *path = hl_path_join(&self->board.arena, folder, hl_board_file_names[k]);
        if (replaces_input(self, path))
            return hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is an input", path);
        if (k == HL_BOARD_HISTORY && !hl_path_is_stdout(output) && hl_outputs_collide(output, path))
            return hl_fail(err, HL_ERR_SYSTEM, "cannot write %s: it is the history", output);
    }
    return true;
}

static bool read_source(board_run *self, const board_source *source, hl_error *err)
{
    hl_job *job = &self->arguments->job;
    const hl_input *files = source->inputs.files.at;
    size_t count = source->inputs.files.len;
    const hl_needs needs = {HL_KIND_RUNS, .preferred = HL_KIND_RUNS,
                            .parts = HL_NEED_ITERATIONS |
                                     (source->variant.len ? 0U : HL_NEED_FAILED_RUNS),
                            .searches_logs = count == 1};
    hl_capture *captures = HL_NEW(hl_capture, count);
    bool ok =
        hl_load_apart(&source->inputs, &needs, &job->request, captures, &self->board.doubts, err);
    for (size_t i = 0; i < count; i++) {
        if (captures[i].runs)
            HL_PUSH(self->results,
                    (hl_board_source){captures[i].runs, hl_source_name_of(files[i].path),
                                      source->variant, files[i].written_ns});
        captures[i].runs = NULL;
        hl_doubts_merge(&self->board.doubts, &captures[i].doubts);
        hl_capture_free(&captures[i]);
    }
    free(captures);
    hl_console_settle(job->console);
    return ok;
}

/* Reads all the sources of the architecture that source `first` is the first of. */
static bool add_arch(board_run *self, size_t first, hl_error *err)
{
    hl_job *job = &self->arguments->job;
    hl_str arch = self->sources.at[first].arch;
    size_t earlier = self->results.len;
    for (size_t i = 0; i < self->sources.len; i++) {
        const board_source *source = &self->sources.at[i];
        if (!hl_str_eq(source->arch, arch))
            continue;
        if (i < first)
            return true;
        if (!read_source(self, source, err))
            return false;
    }
    HL_RESERVE(self->results, 1);
    hl_board_source *results = self->results.at + earlier;
    size_t count = hl_board_join_launches(results, self->results.len - earlier);
    self->results.len = earlier + count;
    hl_board_input input = {arch.ptr,
                            results,
                            count,
                            &job->view,
                            .commit = hl_str_of(self->arguments->commit),
                            .observer = job->request.observer,
                            .threads = job->request.tuning.threads};
    return hl_board_add(&self->board, &input, err);
}

static bool write_board(board_run *self, const char *folder, hl_error *err)
{
    hl_job *job = &self->arguments->job;
    self->board.date = hl_history_date_now(&self->board.arena);
    bool ok = hl_board_save(&self->board, folder, job->request.observer, &job->answer, err);
    hl_syntax syntax = hl_job_syntax(job);
    if (ok && syntax == HL_SYNTAX_JSON) {
        hl_write_board_json(&self->board, job->sink);
    } else if (ok && syntax == HL_SYNTAX_CSV) {
        HL_AUTO(hl_document) document = {0};
        hl_tabulate_board(&self->board, &document);
        hl_write_csv(&document, job->sink);
    } else if (ok && syntax == HL_SYNTAX_HTML) {
        hl_job_begin_page(job, hl_str_basename(hl_str_of(folder)).ptr);
        hl_html_add_board(job->sink, &self->board);
    } else if (ok) {
        hl_write_markdown(&job->answer, job->sink);
    }
    return ok;
}

static bool run(void *context, hl_error *err)
{
    board_run self = {context};
    hl_job *job = context;
    const hl_operands *words = &job->operands;
    bool ok = (words->len >= 2 ||
               hl_fail(err, HL_ERR_USAGE, "give a folder and at least one ARCH=FILE")) &&
              name_sides(&self, err) && hl_job_set_up(job, err);
    for (size_t i = 1; ok && i < words->len; i++)
        ok = add_source(&self, words->at[i], err);
    ok = ok && check_outputs(&self, words->at[0], err) && hl_job_open_output(job, err);
    self.board.with_verdicts =
        ok && (hl_job_syntax(job) == HL_SYNTAX_CSV || hl_job_syntax(job) == HL_SYNTAX_HTML);
    for (size_t i = 0; ok && i < self.sources.len; i++)
        ok = add_arch(&self, i, err);
    ok = ok && hl_board_check(&self.board, err) && hl_job_check_strict(job, err);
    job->console->strict = false; /* The history's own damage is kept, and so only warned of. */
    ok = ok && write_board(&self, words->at[0], err);
    hl_board_free(&self.board);
    for (size_t i = 0; i < self.results.len; i++)
        hl_runs_free(self.results.at[i].runs);
    for (size_t i = 0; i < self.sources.len; i++)
        hl_inputs_free(&self.sources.at[i].inputs);
    free(self.results.at);
    free(self.sources.at);
    return ok;
}

const hl_command hl_command_board = {
    .name = "board",
    .usage = "[FLAGS] OUTDIR ARCH=FILE...",
    .summary = "Rank the gaps between one variant and its baselines, workload by workload",
    .description =
        "Reads launches, such as those of `hotlap bench --suite`, or any benchmark results. In\n"
        "OUTDIR it replaces summary.json and scoreboard.md, and adds to history.jsonl. Where each\n"
        "variant has a file of its own, name the variants and give ARCH/VARIANT=FILE.",
    .examples = "  hotlap board results x86_64=launches.jsonl\n"
                "  hotlap board results x86_64=launches.jsonl --subject nship --baseline ncpu\n",
    .groups = (const hl_flag_group[]){{"Comparison", variant_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      {"Input", hl_series_flags},
                                      {NULL, hl_work_flags},
                                      {0}},
    .size = sizeof(board_arguments),
    .defaults = &(const board_arguments){.margin = 0.05, .noise = NAN},
    .run = run,
};
