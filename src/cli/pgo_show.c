#include "cli/command.h"
#include "cli/job.h"
#include "pgo/profile_report.h"
#include "pgo/tools.h"

typedef struct {
    hl_job job; /* For the output alone. */
    hl_profile_view view;
    enum { SHORT_NAMES, FULL_NAMES } names;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const hl_flag flags[] = {
    {"--top", "N", hl_flag_count, FIELD(view.top),
     "List this many functions (default: 20; 0 for all)."},
    {"--names", "short|full", hl_flag_choice, FIELD(names),
     "How to spell C++ and Rust names (default: short)."},
    {"--profdata", "TOOL", hl_flag_text, FIELD(view.tool),
     "The llvm-profdata that reads raw profiles (default: one that suits them)."},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(job.quiet), "Print no warnings."},
    {0},
};

static bool check(arguments *given, const hl_operands *profiles, hl_arena *arena, hl_error *err)
{
    if (!profiles->len)
        return hl_fail(err, HL_ERR_USAGE, "name a profile, or two to compare");
    for (size_t i = 0; i < profiles->len; i++)
        if (hl_path_replaces(given->job.output, profiles->at[i]))
            return hl_fail(err, HL_ERR_SYSTEM,
                           "cannot write %s: it is an input; choose another name",
                           given->job.output);
    const char *tool = given->view.tool;
    given->view.tool = tool ? hl_tool_named(arena, tool) : NULL;
    return !tool || given->view.tool ||
           hl_fail(err, HL_ERR_INPUT, "cannot find the program %s", tool);
}

static bool run(void *context, const hl_operands *profiles, hl_console *console, hl_error *err)
{
    arguments *given = context;
    console->quiet = given->job.quiet;
    given->view.observer = &console->observer;
    given->view.full_names = given->names == FULL_NAMES;
    hl_document document = {0};
    bool ok = check(given, profiles, &document.arena, err) &&
              hl_job_open_output(&given->job, err) &&
              hl_report_profiles(&document, profiles->at, profiles->len, &given->view, err);
    if (ok)
        hl_job_write(&given->job, &document, true);
    hl_document_free(&document);
    return hl_job_end(&given->job, ok, err);
}

const hl_command hl_command_pgo_show = {
    .name = "pgo show",
    .usage = "[FLAGS] PROFILE...",
    .summary = "Say what a PGO profile reached, what each workload adds, and how two overlap",
    .description = "Reads LLVM's indexed, raw and text profiles, and gcc's .gcda files or a folder "
                   "of them. Two\n"
                   "profiles are compared, and more are shown as the parts of their sum.",
    .examples = "  hotlap pgo show app.profdata\n"
                "  hotlap pgo show app.profdata default.profdata --top 5\n",
    .groups =
        (const hl_flag_group[]){
            {"Flags", flags}, {"Output", hl_output_flags}, {NULL, hl_table_flags}, {0}},
    .size = sizeof(arguments),
    .defaults = &(const arguments){.view.top = 20},
    .run = run,
};
