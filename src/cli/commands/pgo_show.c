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

static bool is_gcc_profile(const char *folder)
{
    return hl_count_gcda_files(folder) > 0;
}

static bool gather(arguments *given, const hl_operands *words, hl_inputs *inputs, hl_paths *out,
                   hl_error *err)
{
    if (!words->len)
        return hl_fail(err, HL_ERR_USAGE, "name a profile, or two to compare");
    if (!hl_inputs_gather_with(words->at, words->len, given->job.output, is_gcc_profile,
                               given->view.observer, inputs, err))
        return false;
    for (size_t i = 0; i < inputs->files.len; i++) {
        const hl_input *file = &inputs->files.at[i];
        /* Training leaves these beside a profile. */
        if (!file->gathered || !hl_str_ends_in(hl_str_of(file->path), ".workloads.json .sources"))
            hl_paths_add(&inputs->arena, out, file->path);
    }
    return out->len || hl_fail(err, HL_ERR_INPUT, "%s has no profile", words->at[0]);
}

static bool run(void *context, const hl_operands *words, hl_console *console, hl_error *err)
{
    arguments *given = context;
    console->quiet = given->job.quiet;
    given->view.observer = &console->observer;
    given->view.full_names = given->names == FULL_NAMES;
    hl_document document = {0};
    hl_inputs inputs = {0};
    hl_paths profiles = {0};
    bool ok =
        gather(given, words, &inputs, &profiles, err) &&
        hl_tool_require(&document.arena, "program", given->view.tool, &given->view.tool, err) &&
        hl_job_open_output(&given->job, err) &&
        hl_report_profiles(&document, profiles.at, profiles.len, &given->view, err);
    if (ok)
        hl_job_write(&given->job, &document, true);
    hl_document_free(&document);
    hl_inputs_free(&inputs);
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
