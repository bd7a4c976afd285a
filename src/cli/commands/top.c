#include "analyze/profile/flat_ranking.h"
#include "analyze/trace/span_ranking.h"
#include "cli/command.h"
#include "io/files.h"
#include "present/doubt_list.h"
#include "present/input_tables.h"
#include "present/profile/instruction_listing.h"
#include "present/profile/own_tables.h"
#include "present/top_report.h"

enum { DEFAULT_ROWS = 25, DEFAULT_TREE_ROWS = 40 };
#define NOT_GIVEN SIZE_MAX

typedef struct {
    hl_job job;
    hl_span_order sort;
    const char *by;
    size_t rows;
    bool tree;
    const char *callers, *callees;
    const char *source, *source_path;
    bool instructions;
} top_arguments;

static void add_keys(hl_buf *out)
{
    hl_buf_add_text(out, "function line module thread name category track process operator input");
}

#define FIELD(name) offsetof(top_arguments, name)

static const hl_flag own_flags[] = {
    {"--sort", "self|total|sum|count|max", hl_flag_choice, FIELD(sort),
     "Rank by time in the function or span itself (the default), or with all that it calls. The "
     "other three are for traces."},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows; 0 for all (default: 25, or 40 of a tree)."},
    {"--by", "KEY", hl_flag_text, FIELD(by),
     "What a row is. In a profile: function, line, module, thread, or one of pprof's labels, as in "
     "label:endpoint. In a trace: name, category, track, process, operator (GPU time, by what "
     "launched it), or an argument, as in "
     "arg:client.port. In either: input, for the spread across files. Threads of one name share a "
     "row, unless --pid or --tid is given.",
     .add_values = add_keys},
    {"--own", NULL, hl_flag_switch, FIELD(job.view.own_only),
     "Rank only your own functions, each with the time of the library, runtime and kernel code "
     "that it calls. --own-code implies it."},
    {"--tree", NULL, hl_flag_switch, FIELD(tree), "Show the heaviest branches of the call tree."},
    {"--callers", "NAME", hl_flag_text, FIELD(callers),
     "Rank who calls this function; with --tree, all the way up. Part of a name will do."},
    {"--callees", "NAME", hl_flag_text, FIELD(callees),
     "Rank what this function calls; with --tree, all the way down."},
    {"--source", "NAME", hl_flag_text, FIELD(source),
     "Print this function's source, with each line's share."},
    {"--asm", NULL, hl_flag_switch, FIELD(instructions),
     "With --source, also print the function's machine code, with each instruction's share."},
    {"--source-path", "DIR", hl_flag_text, FIELD(source_path),
     "Look for source files here, before the place that the capture names."},
    {0},
};

static bool follows_calls(const top_arguments *arguments)
{
    return arguments->tree || arguments->callers || arguments->callees;
}

static bool is_by_line(const top_arguments *arguments)
{
    return arguments->by && strcmp(arguments->by, "line") == 0;
}

static size_t row_limit(const top_arguments *arguments)
{
    if (arguments->rows == NOT_GIVEN)
        return arguments->tree ? DEFAULT_TREE_ROWS : DEFAULT_ROWS;
    return arguments->rows ? arguments->rows : SIZE_MAX;
}

static bool choose_grouping(top_arguments *arguments, hl_error *err)
{
    hl_span_grouping asked = hl_span_grouping_of(&arguments->job.view, arguments->by);
    hl_grouping *by = &arguments->job.view.by;
    hl_str label = hl_str_of(arguments->by);
    if (hl_str_take(&label, HL_S("label:"))) {
        *by = HL_BY_LABEL;
        arguments->job.view.label = label.ptr;
    } else if (asked.key == HL_SPANS_BY_TRACK) {
        *by = HL_BY_THREAD;
    } else if (hl_str_eq(hl_str_of(arguments->by), HL_S("module")) &&
               !(arguments->job.capture.forgotten & HL_FORGET_TIMELINE)) {
        *by = HL_BY_MODULE;
    } else if (is_by_line(arguments)) {
        *by = HL_BY_LINE;
    } else if (asked.key != HL_SPANS_BY_NAME) {
        return hl_fail(
            err, HL_ERR_USAGE,
            "--by: stacks are grouped by function, line, module, thread or label:KEY, not '%s'",
            arguments->by);
    }
    return arguments->sort <= HL_ORDER_TOTAL ||
           hl_fail(err, HL_ERR_USAGE, "--sort: stacks are ranked by self or total");
}

/* Most of a heap's stacks end in a few wrappers of malloc, so their functions say little. */
static bool has_heap_sites(const top_arguments *arguments)
{
    const hl_job *job = &arguments->job;
    return !follows_calls(arguments) && (job->view.by == HL_BY_FUNCTION || is_by_line(arguments)) &&
           hl_is_heap_recording(job->capture.profile) &&
           hl_is_heap_profile(job->capture.profile, &job->view);
}

static bool rank_stacks(top_arguments *arguments, hl_document *document, hl_error *err)
{
    hl_view view;
    if (!choose_grouping(arguments, err) || !hl_job_view(&arguments->job, &view, err))
        return false;
    const char *subject = arguments->callers ? arguments->callers : arguments->callees;
    uint32_t function = HL_NONE;
    bool ok = !subject || hl_view_find(&view, subject, &function, err);
    hl_top_options options = {arguments->job.view.by,
                              function,
                              arguments->callers != NULL,
                              arguments->tree,
                              arguments->sort == HL_ORDER_TOTAL,
                              row_limit(arguments)};
    bool is_stated = subject ? hl_view_states_calls(&view) : view.stated != NULL;
    if (ok && (arguments->tree || !is_stated) && !hl_groups_origins(options.by))
        hl_warn_of_estimated_stacks(&arguments->job.capture, arguments->job.request.observer);
    HL_AUTO(hl_heap_sites) sites = {0};
    if (ok && view.total && has_heap_sites(arguments)) {
        ok = hl_heap_sites_build(view.profile, &arguments->job.view, &sites, err);
        options.sites = &sites;
    }
    if (ok)
        hl_report_top(document, &view, &options);
    if (ok && arguments->job.view.own_only && !hl_groups_origins(options.by))
        hl_say_what_is_own(document, &view, arguments->job.view.own_pattern);
    hl_view_free(&view);
    return ok;
}

static bool list_source(top_arguments *arguments, hl_document *document, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_source_listing_options options = {&job->view, arguments->source, arguments->source_path};
    if (options.folder && !hl_is_folder(options.folder))
        return hl_fail(err, HL_ERR_USAGE, "--source-path: %s is no folder", options.folder);
    job->view.source_lines = false;
    hl_view functions;
    if (!hl_job_view(job, &functions, err))
        return false;
    if (!functions.stated)
        hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    const hl_observer *observer = job->request.observer;
    bool ok = arguments->instructions
                  ? hl_report_instructions(document, &functions, &options, job->request.symfs,
                                           observer, err)
                  : hl_report_source(document, &functions, &options, observer, err);
    hl_view_free(&functions);
    return ok;
}

static hl_needs needs_of(const top_arguments *arguments)
{
    hl_span_key key = hl_span_grouping_of(&arguments->job.view, arguments->by).key;
    bool of_lines = arguments->source || is_by_line(arguments);
    bool of_stacks = arguments->source || follows_calls(arguments);
    return (hl_needs){
        HL_KIND_STACKS,
        .parts = (key == HL_SPANS_BY_ARG ? HL_NEED_ARGS : 0U) |
                 (key == HL_SPANS_BY_OPERATOR ? HL_NEED_SUMMARY | HL_NEED_FLOWS : 0U) |
                 (arguments->instructions ? HL_NEED_INSTRUCTIONS : 0U) |
                 (arguments->callers ? HL_NEED_SUMMARY : 0U),
        .under_launches = arguments->callers != NULL,
        .forgets = HL_FORGET_FILES | HL_FORGET_THREAD_IDS |
                   (key == HL_SPANS_BY_TRACK ? 0U : HL_FORGET_THREADS) |
                   (of_stacks ? HL_FORGET_TIMELINE : HL_FORGET_TRACES),
        .source_lines = of_lines,
        /* Without inlined frames, a function would be given the lines of all that it took in. */
        .inlined = of_lines,
    };
}

/* The context of a consumer that adds each file to `sums`. */
typedef struct {
    const hl_job *job;
    void *sums;
} tally;

static bool add_trace(void *context, const hl_input *file, const hl_capture *one, hl_error *err)
{
    (void)file, (void)err;
    const tally *spans = context;
    hl_span_scope scope = hl_job_scope_of(spans->job, one->trace);
    if (one->trace)
        hl_span_ranker_add(spans->sums, one->trace, &scope);
    return true;
}

/* A trace's spans, or a profile's stacks, with no regard to who calls whom. */
static bool rank_flat(top_arguments *arguments, hl_document *document, hl_error *err)
{
    hl_job *job = &arguments->job;
    const hl_observer *observer = job->request.observer;
    const hl_needs needs = needs_of(arguments);
    hl_span_ranking_options options = {hl_span_grouping_of(&arguments->job.view, arguments->by),
                                       arguments->sort, row_limit(arguments)};
    if (is_by_line(arguments))
        job->view.by = HL_BY_LINE;
    bool can_stream = (options.grouping.key == HL_SPANS_BY_NAME || is_by_line(arguments)) &&
                      arguments->sort <= HL_ORDER_TOTAL;
    hl_flat_ranking flat = hl_flat_ranking_new(&job->view);
    hl_span_ranker *ranker = hl_span_ranker_new(&options);
    hl_sieve sieve = hl_span_ranker_sieve(ranker, &job->view, job->request.with_async);
    hl_consumer consumer = {add_trace, &(tally){job, ranker}, can_stream ? &flat.stream : NULL,
                            needs.parts ? NULL : &sieve};
    bool ok = hl_job_load(job, &needs, &consumer, err);
    hl_span_ranking spans;
    hl_error unreported;
    ok = hl_span_ranker_finish(ranker, ok ? observer : NULL, &spans, ok ? err : &unreported) && ok;
    if (ok && !job->capture.profile) {
        hl_report_top_spans(document, &spans);
    } else if (ok && flat.started) {
        hl_ranking_options order = {.by_total = arguments->sort == HL_ORDER_TOTAL,
                                    .most = row_limit(arguments)};
        HL_AUTOFREE hl_ranking ranking =
            hl_flat_ranking_finish(&flat, job->capture.profile, &order, observer);
        hl_report_top_ranking(document, &flat.view, job->view.by, &ranking, order.most);
    } else if (ok) {
        ok = rank_stacks(arguments, document, err);
    }
    hl_flat_ranking_free(&flat);
    hl_span_ranking_free(&spans);
    return ok;
}

static bool weigh_file(void *context, const hl_input *file, const hl_capture *one, hl_error *err)
{
    const tally *weights = context;
    hl_span_scope scope = hl_job_scope_of(weights->job, one->trace);
    return hl_input_weights_add(weights->sums, one, hl_source_name_of(file->path), &scope,
                                weights->job->request.observer, err);
}

static bool rank_files(top_arguments *arguments, hl_document *document, hl_error *err)
{
    static const hl_needs needs = {HL_KIND_STACKS,
                                   .forgets = HL_FORGET_PROFILES | HL_FORGET_TRACES};
    hl_job *job = &arguments->job;
    HL_AUTO(hl_input_weights) weights = {0};
    bool ok = hl_job_load(job, &needs, &(hl_consumer){weigh_file, &(tally){job, &weights}}, err) &&
              (weights.rows.len ||
               hl_fail(err, HL_ERR_INPUT, "no file has the metric '%s'", job->view.metric));
    if (ok && weights.whole.total == 0)
        hl_notify(job->request.observer, HL_NOTICE_CHOICE, HL_NOTHING_LEFT);
    if (ok)
        hl_report_input_weights(document, &weights, row_limit(arguments));
    return ok;
}

static bool rank(top_arguments *arguments, hl_document *document, hl_error *err)
{
    hl_job *job = &arguments->job;
    if (!arguments->source && !follows_calls(arguments))
        return rank_flat(arguments, document, err);
    const hl_needs needs = needs_of(arguments);
    if (!hl_job_load(job, &needs, NULL, err))
        return false;
    return (arguments->source ? list_source : rank_stacks)(arguments, document, err);
}

static bool check_own(const hl_job *job, hl_error *err)
{
    return !job->view.own_only ||
           !(job->capture.forgotten & (HL_FORGET_TIMELINE | HL_FORGET_TRACES)) ||
           hl_fail(err, HL_ERR_INPUT,
                   "--own needs a profile, since a trace's spans do not say whose code they are; "
                   "drop spans with --hide, or if the file has samples too, add --kind profile");
}

static bool run(void *context, hl_error *err)
{
    top_arguments *arguments = context;
    hl_job *job = &arguments->job;
    bool by_input = arguments->by && strcmp(arguments->by, "input") == 0;
    if (arguments->callers && arguments->callees)
        return hl_fail(err, HL_ERR_USAGE, "give --callers or --callees, not both");
    if (arguments->source &&
        (follows_calls(arguments) || (arguments->by && !is_by_line(arguments))))
        return hl_fail(err, HL_ERR_USAGE,
                       "--source lists one function's lines; leave out --by, --tree, --callers "
                       "and --callees");
    if (arguments->instructions && !arguments->source)
        return hl_fail(err, HL_ERR_USAGE, "--asm lists one function; name it with --source NAME");
    if (by_input && (follows_calls(arguments) || arguments->sort > HL_ORDER_TOTAL))
        return hl_fail(err, HL_ERR_USAGE,
                       "--by input ranks whole files by their total; to weigh one function in "
                       "each, use --focus NAME");
    job->view.keeps_falls = true;
    job->view.own_only |= job->view.own_pattern != NULL;
    return hl_job_prepare(job, err) &&
           (by_input ? rank_files : rank)(arguments, &job->answer, err) && check_own(job, err) &&
           hl_job_write(job, false, err);
}

const hl_command hl_command_top = {
    .name = "top",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Rank functions, spans or threads; list callers and callees",
    .description =
        "Ranks functions by weight. Self is the weight of the samples taken in a "
        "function itself. Total\n"
        "adds all that it calls, and counts a sample once however deep the recursion. A trace's "
        "spans\n"
        "are ranked in the same way, with their count and the spread of their durations.",
    .examples = "  hotlap top profile.txt --sort total --top 10\n"
                "  hotlap top profile.txt --own\n"
                "  hotlap top profile.txt --by module\n"
                "  hotlap top profile.txt --tree --thread Worker\n"
                "  hotlap top profile.txt --callers hash_block --json\n"
                "  hotlap top trace.json --by category\n",
    .groups = (const hl_flag_group[]){{"Rows", own_flags},
                                      {NULL, hl_own_code_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(top_arguments),
    .defaults = &(const top_arguments){.rows = NOT_GIVEN},
    .run = run,
};
