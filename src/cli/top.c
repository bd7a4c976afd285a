#include "cli/job.h"
#include "write/profile_tables.h"

enum { DEFAULT_ROWS = 25, DEFAULT_TREE_ROWS = 40 };
#define NOT_GIVEN SIZE_MAX

typedef enum { SORT_SELF, SORT_TOTAL } sort_key;

typedef struct {
    hl_job job;
    sort_key sort;
    size_t rows;
    bool tree;
    const char *callers, *callees;
} top_arguments;

#define FIELD(name) offsetof(top_arguments, name)

static const hl_flag own_flags[] = {
    {"--sort", "self|total", hl_flag_choice, FIELD(sort),
     "Rank by time in the function itself (the default), or with all that it calls."},
    {"-n, --top", "N", hl_flag_count, FIELD(rows),
     "How many rows; 0 for all (default: 25, or 40 of a tree)."},
    {"--by", "function|module|thread", hl_flag_choice, FIELD(job.view.by),
     "What a row is. Threads of one name share a row, unless --pid or --tid is given."},
    {"--tree", NULL, hl_flag_switch, FIELD(tree), "Show the heaviest branches of the call tree."},
    {"--callers", "NAME", hl_flag_text, FIELD(callers),
     "Rank who calls this function; with --tree, all the way up. Part of a name will do."},
    {"--callees", "NAME", hl_flag_text, FIELD(callees),
     "Rank what this function calls; with --tree, all the way down."},
    {0},
};

static void add_rows(const top_arguments *arguments, const hl_view *view, uint32_t function,
                     hl_document *document)
{
    size_t rows = arguments->rows;
    if (rows == NOT_GIVEN)
        rows = arguments->tree ? DEFAULT_TREE_ROWS : DEFAULT_ROWS;
    else if (rows == 0)
        rows = SIZE_MAX;
    if (arguments->tree) {
        hl_call_tree_options options = {arguments->callers != NULL, function, rows, SIZE_MAX};
        hl_add_call_tree(document, view, &options);
        return;
    }
    hl_ranking_options options = {HL_ALL_FUNCTIONS, function, arguments->sort == SORT_TOTAL};
    if (function != HL_NONE)
        options =
            (hl_ranking_options){arguments->callers ? HL_CALLERS : HL_CALLEES, function, true};
    hl_ranking ranking = hl_rank(view, &options);
    hl_add_ranking(document, "rows", view, arguments->job.view.by, &ranking, rows);
    if (ranking.len > rows)
        hl_document_say(document, HL_PART_PARAGRAPH, "%zu more; --top 0 lists them all.",
                        ranking.len - rows);
    else if (ranking.len == 0 && function != HL_NONE)
        hl_document_say(document, HL_PART_PARAGRAPH, "It has none.");
    free(ranking.at);
}

static bool top(top_arguments *arguments, hl_error *err)
{
    hl_view view;
    if (!hl_job_view(&arguments->job, &view, err))
        return false;
    const char *subject = arguments->callers ? arguments->callers : arguments->callees;
    uint32_t function = HL_NONE;
    bool ok = !subject || hl_view_find(&view, subject, &function, err);
    if (ok) {
        hl_document document = {0};
        hl_add_totals(&document, &view);
        hl_document_say(&document, HL_PART_PARAGRAPH, "%s",
                        hl_describe_total(&document.arena, &view).ptr);
        if (subject) {
            hl_document_field(&document, "function", hl_text(hl_view_name(&view, function)));
            hl_document_say(&document, HL_PART_HEADING, "%s of %s",
                            arguments->callers ? "Callers" : "Callees",
                            hl_view_name(&view, function).ptr);
        }
        add_rows(arguments, &view, function, &document);
        hl_job_write(&arguments->job, &document, false);
        hl_document_free(&document);
    }
    hl_view_free(&view);
    return ok;
}

static bool run(void *context, const hl_operands *files, hl_console *console, hl_error *err)
{
    top_arguments *arguments = context;
    if (arguments->callers && arguments->callees)
        return hl_fail(err, HL_ERR_USAGE, "give --callers or --callees, not both");
    bool ok = hl_job_start(&arguments->job, files, console, err) && top(arguments, err);
    return hl_job_end(&arguments->job, ok, err);
}

const hl_command hl_command_top = {
    .name = "top",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Rank functions, modules or threads; list callers and callees",
    .description = "Ranks functions by weight. Self is the weight of the samples taken in a "
                   "function itself. Total\n"
                   "adds all that it calls, and counts a sample once however deep the recursion.",
    .examples = "  hotlap top profile.txt --sort total --top 10\n"
                "  hotlap top profile.txt --by module\n"
                "  hotlap top profile.txt --tree --thread Worker\n"
                "  hotlap top profile.txt --callers hash_block --json\n",
    .groups = (const hl_flag_group[]){{"Rows", own_flags},
                                      {"Output", hl_output_flags},
                                      {NULL, hl_table_flags},
                                      HL_READING_GROUPS,
                                      {0}},
    .size = sizeof(top_arguments),
    .defaults = &(const top_arguments){.rows = NOT_GIVEN},
    .run = run,
};
