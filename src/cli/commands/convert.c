#include <unistd.h>

#include "analyze/profile/slice.h"
#include "analyze/sql/export.h"
#include "analyze/trace/slice.h"
#include "cli/command.h"
#include "io/output_file.h"
#include "model/profile/saved_times.h"
#include "present/doubt_list.h"
#include "present/losses.h"
#include "read/format.h"
#include "write/formats/folded.h"
#include "write/formats/perfetto/perfetto.h"
#include "write/formats/pprof/pprof.h"
#include "write/formats/speedscope.h"
#include "write/formats/sqlite.h"
#include "write/formats/trace_json.h"

typedef struct output_format output_format;

typedef struct {
    hl_job job;
    const output_format *format;
    const char *name;
    hl_slice_options slice; /* Its scope is set once the files are read. */
} convert_arguments;

struct output_format {
    const char *name;
    const char *endings; /* With blanks between. */
    const hl_needs *needs;
    unsigned holds;
    bool (*write)(hl_job *job, hl_error *err);
};

static bool write_json(hl_job *job, hl_error *err)
{
    (void)err;
    hl_capture_save_doubts_in_trace(&job->capture);
    hl_write_trace_json(job->capture.trace, &job->console->observer, job->sink);
    return true;
}

static bool write_perfetto(hl_job *job, hl_error *err)
{
    (void)err;
    hl_capture_save_doubts_in_trace(&job->capture);
    hl_write_perfetto(job->capture.trace, &job->console->observer, job->sink);
    return true;
}

static bool write_folded(hl_job *job, hl_error *err)
{
    job->view.for_folding = true;
    job->view.thread_roots = hl_job_wants_thread_roots(job);
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    hl_write_folded(&view, (hl_folded_options){.is_recognised = hl_is_plainly_folded}, job->sink);
    return true;
}

static bool write_pprof(hl_job *job, hl_error *err)
{
    const hl_observer *observer = &job->console->observer;
    hl_capture written = job->capture;
    hl_profile *slice;
    bool ok = hl_profile_slice(written.profile, &job->view, observer, &slice, err);
    written.profile = slice ? slice : written.profile;
    hl_profile_settle_times(written.profile,
                            job->request.time.given ? job->request.time.from_ns : 0);
    ok = ok && hl_write_pprof(&written, observer, job->sink, err);
    hl_profile_free(slice);
    return ok;
}

static bool write_speedscope(hl_job *job, hl_error *err)
{
    job->view.thread_roots = true;
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    hl_write_speedscope(&view, hl_job_title(job, &view.names), &job->capture.doubts, job->sink);
    return true;
}

typedef struct {
    hl_sql_model model;
    const hl_observer *observer;
} table_source;

static bool fill_database(void *context, sqlite3 *handle)
{
    table_source *tables = context;
    return hl_sql_export(handle, &tables->model, tables->observer);
}

static bool write_sqlite(hl_job *job, hl_error *err)
{
    const hl_observer *observer = &job->console->observer;
    const hl_slice_options *slice = &((convert_arguments *)job)->slice;
    table_source tables = {.observer = observer};
    bool ok = hl_sql_model_init(&tables.model, &job->capture, slice, observer, err) &&
              hl_write_sqlite(fill_database, &tables, job->sink, err);
    hl_sql_model_free(&tables.model);
    return ok;
}

static const hl_needs for_trace_json = {
    HL_KIND_TRACE, .parts = HL_NEED_ALL | HL_NEED_LANES | HL_NEED_UNREAD, .source_lines = true,
    .converts = true, .aligns_ranks = true};
static const hl_needs for_viewers = {HL_KIND_TRACE, .parts = HL_NEED_ALL | HL_NEED_LANES,
                                     .source_lines = true, .converts = true, .aligns_ranks = true};
static const hl_needs bare_stacks = {
    HL_KIND_STACKS, .forgets = HL_FORGET_LABELS | HL_FORGET_TIMELINE, .converts = true};
static const hl_needs labelled_stacks = {HL_KIND_STACKS,
                                         .forgets = HL_FORGET_FILES | HL_FORGET_TIMELINE,
                                         .source_lines = true, .converts = true};
static const hl_needs timed_stacks = {HL_KIND_STACKS, .parts = HL_NEED_SAMPLE_TIMES,
                                      .forgets = HL_FORGET_TIMELINE, .source_lines = true,
                                      .converts = true};
static const hl_needs everything = {.parts = HL_NEED_ALL, .source_lines = true, .converts = true};

/* The first is the default. */
static const output_format formats[] = {
    {"trace-event", ".json", &for_trace_json, HL_HOLDS_TIMELINE, write_json},
    {"perfetto", ".pftrace .perfetto-trace .perfetto", &for_viewers, HL_HOLDS_TIMELINE,
     write_perfetto},
    {"folded", ".folded .collapsed .txt", &bare_stacks, 0, write_folded},
    {"pprof", ".pprof .pb .prof .pgo", &labelled_stacks, HL_HOLDS_PROFILE, write_pprof},
    {"speedscope", ".speedscope.json .speedscope", &labelled_stacks,
     HL_HOLDS_THREADS | HL_HOLDS_FILES, write_speedscope},
    {"sqlite", ".sqlite .sqlite3 .db", &everything, HL_HOLDS_PROFILE | HL_HOLDS_TIMELINE,
     write_sqlite},
};

static bool refuse_format(const char *problem, const char *word, hl_error *err)
{
    hl_error_set(err, HL_ERR_USAGE, "%s '%s'; --to takes", problem, word);
    for (size_t i = 0; i < HL_COUNT(formats); i++)
        hl_error_append(err, "%s %s (%s)", i ? "," : "", formats[i].name, formats[i].endings);
    return false;
}

/* An ending will do for a name, as in --to json. The default is tried last, since other
 * endings end in its own. */
static const output_format *find_format(hl_str name, bool whole)
{
    for (size_t i = HL_COUNT(formats); i-- > 0;) {
        hl_str ending;
        for (hl_str rest = hl_str_of(formats[i].endings); hl_str_split(&rest, ' ', &ending);)
            if (whole ? hl_str_eq(name, hl_str_from(ending, 1)) ||
                            hl_str_eq(name, hl_str_of(formats[i].name))
                      : hl_str_ends(name, ending))
                return &formats[i];
    }
    return NULL;
}

static bool parse_format(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    const output_format **format = target;
    *format = find_format(hl_str_of(text), true);
    return *format || refuse_format("there is no output format", text, err);
}

static void add_formats(hl_buf *out)
{
    for (size_t i = 0; i < HL_COUNT(formats); i++)
        hl_buf_printf(out, "%s%s", i ? " " : "", formats[i].name);
}

#define FIELD(name) offsetof(convert_arguments, name)

static const hl_flag own_flags[] = {
    {"--to", "FORMAT", parse_format, FIELD(format),
     "The output's format, if its name does not say.", .add_values = add_formats},
    {0},
};

static const hl_flag slice_flags[] = {
    {"--name", "REGEX", hl_flag_text, FIELD(name),
     "Keep only the spans, instants and counters whose own name matches."},
    {"--min-duration", "TIME", hl_flag_duration, FIELD(slice.min_duration_ns),
     "Drop instants, and spans shorter than this, as in 100us."},
    {0},
};

/* With no -o, a file's conversion goes beside it, as MMTk's visualize.py has it. */
static bool choose_output(convert_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    const hl_operands *files = &job->operands;
    if (!job->output && !arguments->format && files->len == 1 && strcmp(files->at[0], "-") != 0 &&
        !hl_names_many_files(files->at[0]))
        job->output = hl_cstr_printf(&job->arena, "%s.json.gz", files->at[0]);
    if (!job->output && isatty(STDOUT_FILENO))
        return hl_fail(err, HL_ERR_USAGE, "name the output with -o");
    if (!arguments->format)
        arguments->format = find_format(hl_path_unpacked(job->output), false);
    if (!arguments->format && (hl_path_is_stdout(job->output) || hl_path_is_stream(job->output)))
        arguments->format = formats;
    return arguments->format ||
           refuse_format("the format is not clear from the name", job->output, err);
}

static bool refuse_to_pick_spans(hl_error *err)
{
    return hl_fail(err, HL_ERR_INPUT,
                   "--name and --min-duration apply to traces; for a profile use --focus");
}

typedef struct {
    const convert_arguments *arguments;
    hl_profile *stacks;
} span_picker;

static bool pick_spans(void *context, const hl_input *file, const hl_capture *one, hl_error *err)
{
    (void)file;
    const span_picker *picker = context;
    hl_slice_options options = picker->arguments->slice;
    options.scope = hl_job_scope_of(&picker->arguments->job, one->trace);
    return one->trace ? hl_add_stacks_of_slice(picker->stacks, one->trace, &options, err)
                      : refuse_to_pick_spans(err);
}

/* Gives the job the stacks of the spans that --name and --min-duration keep. */
static bool load_picked_stacks(convert_arguments *arguments, hl_error *err)
{
    static const hl_needs needs = {HL_KIND_STACKS, .forgets = HL_FORGET_TRACES, .converts = true};
    hl_job *job = &arguments->job;
    span_picker picker = {arguments, hl_profile_new()};
    bool ok = hl_job_load(job, &needs, &(hl_consumer){pick_spans, &picker}, err);
    job->capture.profile = picker.stacks;
    if (ok && picker.stacks->frames.len == 0)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE, "the filters leave no span");
    return ok;
}

static bool load(convert_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    const hl_needs *needs = arguments->format->needs;
    /* Several files share no clock. */
    if (arguments->format->write == write_pprof && job->file_count == 1)
        needs = &timed_stacks;
    hl_slice_options *options = &arguments->slice;
    bool picks_spans = options->name || options->min_duration_ns;
    if (picks_spans && needs->models == HL_KIND_STACKS)
        return load_picked_stacks(arguments, err);
    options->scope.view = &job->view;
    hl_sieve sieve = hl_slice_sieve(options);
    bool sifts =
        needs->models == HL_KIND_TRACE && (job->request.time.given || options->min_duration_ns);
    if (!hl_job_load(job, needs, &(hl_consumer){.sieve = sifts ? &sieve : NULL}, err))
        return false;
    options->scope = hl_job_scope(job);
    if (picks_spans && !job->capture.trace)
        return refuse_to_pick_spans(err);
    /* SQL tables are sliced as they are made, since they need the self times from before. */
    return needs->models != HL_KIND_TRACE ||
           hl_trace_slice(job->capture.trace, options, job->request.observer, err);
}

static bool run(void *context, hl_error *err)
{
    convert_arguments *arguments = context;
    hl_job *job = &arguments->job;
    const hl_observer *observer = job->request.observer;
    const char *named = job->output;
    job->writes = HL_WRITES_ANYTHING; /* --to may overrule the name. */
    if (!choose_output(arguments, err) ||
        !hl_job_compile("--name", arguments->name, &arguments->slice.name, err))
        return false;
    bool ok = hl_job_prepare(job, err) && load(arguments, err);
    /* An export has the calls too, unless a filter rules that out. */
    if (ok && (arguments->format->write != write_sqlite || job->view.focus || job->view.ignore))
        hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    ok = ok && arguments->format->write(job, err);
    if (ok)
        hl_tell_losses(&job->capture, &job->view, arguments->format->name, arguments->format->holds,
                       observer);
    if (ok && job->output != named)
        hl_sink_keep_earlier(job->sink, observer);
    ok = hl_job_finish(job, ok, err);
    if (ok && job->output != named)
        hl_notify(observer, HL_NOTICE_CHOICE, "wrote %s", job->output);
    hl_regex_free(arguments->slice.name);
    return ok;
}

const hl_command hl_command_convert = {
    .name = "convert",
    .usage = "[FLAGS] [FILE...] [-o OUT]",
    .summary = "Write a capture in another format, or cut a trace down",
    .description = "Writes the format that the output's name ends in. With no -o, FILE becomes "
                   "FILE.json.gz, which\n"
                   "Perfetto opens. The filters cut a trace down; spans that meet the --time range "
                   "stay whole.",
    .examples =
        "  hotlap convert trace.json --time 10ms..30ms --min-duration 50us -o slice.json.gz\n"
        "  hotlap convert profile.txt -o profile.speedscope.json\n"
        "  hotlap convert trace.json --thread stream -o gpu.folded\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags},
                                      {NULL, own_flags},
                                      {"Slicing", slice_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(convert_arguments),
    .run = run,
};
