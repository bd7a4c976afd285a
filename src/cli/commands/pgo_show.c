#include "cli/command.h"
#include "pgo/profile_report.h"
#include "pgo/tools.h"

typedef struct {
    hl_job job; /* For the output alone. */
    hl_profile_view view;
    enum { SHORT_NAMES, FULL_NAMES } names;
} arguments;

#define FIELD(name) offsetof(arguments, name)

static const hl_flag flags[] = {
    {"-n, --top", "N", hl_flag_count, FIELD(view.top),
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

static bool gather(hl_job *job, hl_paths *out, hl_error *err)
{
    const hl_operands *words = &job->operands;
    hl_inputs *inputs = &job->inputs;
    if (!words->len)
        return hl_fail(err, HL_ERR_USAGE, "name a profile, or two to compare");
    if (!hl_inputs_gather_with(words->at, words->len, job->output, is_gcc_profile,
                               job->request.observer, inputs, err))
        return false;
    HL_EACH (const hl_input, file, inputs->files) {
        /* Training leaves these beside a profile. */
        if (!file->gathered || !hl_str_ends_in(hl_str_of(file->path), ".workloads.json .sources"))
            hl_paths_add(&inputs->arena, out, file->path);
    }
    return out->len || hl_fail(err, HL_ERR_INPUT, "%s has no profile", words->at[0]);
}

static bool run(void *context, hl_error *err)
{
    arguments *given = context;
    hl_job *job = &given->job;
    hl_profile_view *view = &given->view;
    view->observer = job->request.observer;
    view->full_names = given->names == FULL_NAMES;
    hl_paths profiles = {0};
    return gather(job, &profiles, err) &&
           hl_tool_require(&job->arena, "program", view->tool, &view->tool, err) &&
           hl_job_open_output(job, err) &&
           hl_report_profiles(&job->answer, profiles.at, profiles.len, view, err) &&
           hl_job_write(job, true, err);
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
