#include "analyze/profile/flat_ranking.h"
#include "cli/commands/top_inputs.h"
#include "cli/commands/top_source.h"
#include "present/profile/tables.h"
#include "present/trace/span_tables.h"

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
} top_arguments;

#define FIELD(name) offsetof(top_arguments, name)

static const hl_flag own_flags[] = {
    {"--sort", "self|total|sum|count|max", hl_flag_choice, FIELD(sort),
     "Rank by time in the function or span itself (the default), or with all that it calls. The "
     "other three are for traces."},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows; 0 for all (default: 25, or 40 of a tree)."},
    {"--by", "KEY", hl_flag_text, FIELD(by),
     "What a row is. In a profile: function, line, module, thread, or one of pprof's labels, as in "
     "label:endpoint. In a trace: name, category, track, process, or an argument, as in "
     "arg:client.port. In either: input, for the spread across files. Threads of one name share a "
     "row, unless --pid or --tid is given."},
    {"--tree", NULL, hl_flag_switch, FIELD(tree), "Show the heaviest branches of the call tree."},
    {"--callers", "NAME", hl_flag_text, FIELD(callers),
     "Rank who calls this function; with --tree, all the way up. Part of a name will do."},
    {"--callees", "NAME", hl_flag_text, FIELD(callees),
     "Rank what this function calls; with --tree, all the way down."},
    {"--source", "NAME", hl_flag_text, FIELD(source),
     "Print this function's source, with each line's share."},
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

static void say_more(hl_document *document, size_t all, size_t shown)
{
    if (all > shown)
        hl_document_say(document, HL_PART_PARAGRAPH, "%zu more; --top 0 lists them all.",
                        all - shown);
}

static void add_ranking(const top_arguments *arguments, const hl_view *view, hl_ranking ranking,
                        hl_document *document)
{
    size_t rows = row_limit(arguments);
    hl_add_ranking(document, "rows", view, arguments->job.view.by, &ranking, rows);
    say_more(document, ranking.all, rows);
    free(ranking.at);
}

static void add_totals(hl_document *document, const hl_view *view)
{
    hl_add_totals(document, view);
    hl_document_say(document, HL_PART_PARAGRAPH, "%s",
                    hl_describe_total(&document->arena, view).ptr);
}

static void add_rows(const top_arguments *arguments, const hl_view *view, uint32_t function,
                     hl_document *document)
{
    size_t rows = row_limit(arguments);
    if (arguments->tree) {
        hl_call_tree_options options = {arguments->callers != NULL, function, rows, SIZE_MAX};
        hl_add_call_tree(document, view, &options);
        return;
    }
    hl_ranking_options options = {HL_ALL_FUNCTIONS, function, arguments->sort == HL_ORDER_TOTAL};
    if (function != HL_NONE)
        options =
            (hl_ranking_options){arguments->callers ? HL_CALLERS : HL_CALLEES, function, true};
    options.most = rows;
    hl_ranking ranking = hl_rank(view, &options);
    add_ranking(arguments, view, ranking, document);
    if (ranking.len == 0 && function != HL_NONE)
        hl_document_say(document, HL_PART_PARAGRAPH, "It has none.");
}

static bool choose_grouping(top_arguments *arguments, hl_error *err)
{
    hl_span_grouping asked;
    hl_span_grouping_parse(arguments->by, &asked);
    hl_grouping *by = &arguments->job.view.by;
    hl_str label = hl_str_of(arguments->by);
    if (hl_str_take(&label, HL_S("label:"))) {
        *by = HL_BY_LABEL;
        arguments->job.view.label = label.ptr;
    } else if (asked.key == HL_SPANS_BY_TRACK) {
        *by = HL_BY_THREAD;
    } else if (hl_str_eq(hl_str_of(arguments->by), HL_S("module")) &&
               !arguments->job.capture.trace) {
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

static bool rank_stacks(top_arguments *arguments, hl_document *document, hl_error *err)
{
    hl_view view;
    if (arguments->job.capture.profile)
        hl_profile_drop_indexes(arguments->job.capture.profile);
    if (!choose_grouping(arguments, err) || !hl_job_view(&arguments->job, &view, err))
        return false;
    const char *subject = arguments->callers ? arguments->callers : arguments->callees;
    uint32_t function = HL_NONE;
    bool ok = !subject || hl_view_find(&view, subject, &function, err);
    if (ok) {
        add_totals(document, &view);
        if (subject) {
            hl_document_field(document, "function", hl_text(hl_view_name(&view, function)));
            hl_document_say(document, HL_PART_HEADING, "%s of %s",
                            arguments->callers ? "Callers" : "Callees",
                            hl_view_name(&view, function).ptr);
        }
        add_rows(arguments, &view, function, document);
    }
    hl_view_free(&view);
    return ok;
}

static void add_spans(hl_document *document, const hl_span_ranking *ranking)
{
    hl_add_span_totals(document, ranking);
    hl_document_say(document, HL_PART_PARAGRAPH, "%s of self time in %s span%s",
                    hl_document_figure(document, hl_us_of_ns(ranking->total), HL_AS_US),
                    hl_document_figure(document, hl_count(ranking->spans), HL_AS_NUMBER),
                    ranking->spans == 1 ? "" : "s");
    hl_add_span_ranking(document, "rows", ranking, false);
    say_more(document, ranking->all_rows, ranking->rows.len);
}

/* A trace's spans, or a profile's stacks, with no regard to who calls whom. */
static bool rank_flat(top_arguments *arguments, const hl_operands *files,
                      const hl_span_ranking_options *options, hl_console *console,
                      hl_document *document, hl_error *err)
{
    hl_job *job = &arguments->job;
    bool by_function = options->grouping.key == HL_SPANS_BY_NAME;
    if (is_by_line(arguments))
        job->view.by = HL_BY_LINE;
    hl_flat_ranking flat = hl_flat_ranking_new(&job->view);
    if ((by_function || is_by_line(arguments)) && arguments->sort <= HL_ORDER_TOTAL)
        job->request.stream = &flat.stream;
    bool of_spans;
    hl_span_ranking spans;
    bool ok = hl_top_spans(job, files, console, options, &of_spans, &spans, err);
    if (ok && of_spans) {
        add_spans(document, &spans);
    } else if (ok && flat.started) {
        hl_ranking_options order = {.by_total = arguments->sort == HL_ORDER_TOTAL,
                                    .most = row_limit(arguments)};
        hl_ranking ranking =
            hl_flat_ranking_finish(&flat, job->capture.profile, &order, &console->observer);
        add_totals(document, &flat.view);
        add_ranking(arguments, &flat.view, ranking, document);
    } else if (ok) {
        ok = rank_stacks(arguments, document, err);
    }
    job->request.stream = NULL;
    hl_flat_ranking_free(&flat);
    hl_span_ranking_free(&spans);
    return ok;
}

static bool rank(top_arguments *arguments, const hl_operands *files, hl_console *console,
                 hl_document *document, hl_error *err)
{
    hl_job *job = &arguments->job;
    const hl_view_options *view = &job->view;
    hl_span_ranking_options options = {{.with_pid = view->with_pid,
                                        .with_tid = view->with_tid,
                                        .names = view->names,
                                        .demangling = view->demangling},
                                       arguments->sort,
                                       row_limit(arguments)};
    hl_span_grouping_parse(arguments->by, &options.grouping);
    job->request.needs = options.grouping.key == HL_SPANS_BY_ARG ? HL_NEED_ARGS : 0;
    job->reduce = options.grouping.key == HL_SPANS_BY_TRACK ? hl_reduce_to_thread_stacks
                                                            : hl_reduce_to_stacks;
    if (arguments->source || is_by_line(arguments)) {
        /* Without inlined frames, a function would be given the lines of all that it took in. */
        job->request.source_lines = true;
        if (job->request.inlining == HL_INLINE_AS_PERF)
            job->request.inlining = HL_INLINE_ALWAYS;
    }
    if (arguments->source)
        return hl_job_start(job, files, console, err) &&
               hl_top_source(job, arguments->source, arguments->source_path, document, err);
    if (follows_calls(arguments))
        return hl_job_start(job, files, console, err) && rank_stacks(arguments, document, err);
    return rank_flat(arguments, files, &options, console, document, err);
}

static bool run(void *context, const hl_operands *files, hl_console *console, hl_error *err)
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
    if (by_input && (follows_calls(arguments) || arguments->sort > HL_ORDER_TOTAL))
        return hl_fail(err, HL_ERR_USAGE,
                       "--by input ranks whole files by their total; to weigh one function in "
                       "each, use --focus NAME");
    hl_document document = {0};
    bool ok = by_input ? hl_top_by_input(job, files, console, row_limit(arguments), &document, err)
                       : rank(arguments, files, console, &document, err);
    if (ok)
        hl_job_write(job, &document, false);
    hl_document_free(&document);
    return hl_job_end(job, ok, err);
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
                "  hotlap top profile.txt --by module\n"
                "  hotlap top profile.txt --tree --thread Worker\n"
                "  hotlap top profile.txt --callers hash_block --json\n"
                "  hotlap top trace.json --by category\n",
    .groups = (const hl_flag_group[]){{"Rows", own_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(top_arguments),
    .defaults = &(const top_arguments){.rows = NOT_GIVEN},
    .run = run,
};
