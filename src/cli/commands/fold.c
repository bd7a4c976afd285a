#include "cli/command.h"
#include "present/doubt_list.h"
#include "write/formats/folded.h"

typedef enum { ORDER_BY_FORMAT, ORDER_BY_STACK, ORDER_BY_WEIGHT } line_order;

typedef struct {
    hl_job job;
    line_order order;
    hl_words skip_after;
    bool mark_all, ignored;
} fold_arguments;

#define FIELD(name) offsetof(fold_arguments, name)

static bool refuse_addr2line(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag, (void)text, (void)target;
    return hl_fail(
        err, HL_ERR_USAGE,
        "hotlap does not run addr2line; print inlined frames with `perf script --inline`, "
        "and for their lines add `-F +srcline` there and --srcline here");
}

static const hl_flag own_flags[] = {
    {"--sort", "stack|weight", hl_flag_choice, FIELD(order),
     "The order of lines (default: by weight for Nsight Systems, else by stack).", ORDER_BY_STACK},
    {"--kernel", NULL, hl_flag_switch, FIELD(job.view.mark_kernel),
     "Mark kernel functions with _[k]."},
    {"--jit", NULL, hl_flag_switch, FIELD(job.view.mark_jit),
     "Mark JIT-compiled functions with _[j]."},
    {"--all", NULL, hl_flag_switch, FIELD(mark_all), "Both marks."},
    {"--skip-after", "NAME", hl_flag_words, FIELD(skip_after),
     "Drop the callers of this function. May be repeated."},
    {0},
};

static const hl_flag peer_flags[] = {
    {"--event-filter", "EVENT", hl_flag_text, FIELD(job.view.metric), "The same as --metric."},
    {"--full_function_names", NULL, hl_flag_constant, FIELD(job.view.names),
     "The same as --names full.", HL_NAMES_FULL},
    {"-n, --nthreads", "N", hl_flag_count, FIELD(job.request.tuning.threads), "The same as -j."},
    {"-v, --verbose, --vv, --vvv", NULL, hl_flag_switch, FIELD(ignored)},
    {"--context", NULL, refuse_addr2line},
    {0},
};

static bool fold(fold_arguments *arguments, hl_error *err)
{
    hl_job *job = &arguments->job;
    hl_view_options *options = &job->view;
    hl_traits traits = hl_capture_traits(&job->capture);
    if (traits.cannot_inline && job->request.inlining == HL_INLINE_ALWAYS)
        return refuse_addr2line(NULL, NULL, NULL, err);
    if (options->names == HL_NAMES_DEFAULT && traits.folds_tidy_names)
        options->names = HL_NAMES_PERF;
    options->for_folding = true;
    options->thread_roots = hl_job_wants_thread_roots(job);
    options->mark_kernel |= arguments->mark_all;
    options->mark_jit |= arguments->mark_all;
    options->skip_after = arguments->skip_after.at;
    options->skip_after_count = arguments->skip_after.len;
    hl_warn_of_estimated_stacks(&job->capture, job->request.observer);
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    bool heaviest_first = arguments->order == ORDER_BY_FORMAT ? traits.folds_heaviest_first
                                                              : arguments->order == ORDER_BY_WEIGHT;
    hl_write_folded(&view,
                    (hl_folded_options){heaviest_first, .threads = job->request.tuning.threads},
                    job->sink);
    return true;
}

static bool run(void *context, hl_error *err)
{
    static const hl_needs needs = {HL_KIND_STACKS, .preferred = HL_KIND_PROFILE,
                                   .forgets = HL_FORGET_LABELS | HL_FORGET_TIMELINE};
    fold_arguments *arguments = context;
    arguments->job.writes = HL_WRITES_FOLDED;
    return hl_job_start(&arguments->job, &needs, err) && fold(arguments, err);
}

const hl_command hl_command_fold = {
    .name = "fold",
    .usage = "[FLAGS] [FILE...]",
    .summary = "Write folded stacks, for other flame graph tools",
    .description = "Writes one line for each distinct stack: \"root;caller;leaf weight\". It takes "
                   "the flags of\n"
                   "stackcollapse-perf.pl, inferno-collapse-perf and stackcollapse_nsys.py. For "
                   "perf input the\n"
                   "thread is the root frame, and names default to --names perf.",
    .examples = "  perf script | hotlap fold > out.folded\n"
                "  hotlap fold --all --tid profile.txt -o out.folded\n"
                "  hotlap fold report.sqlite --full_function_names --collapse-recursion\n",
    .groups = (const hl_flag_group[]){{"Output", hl_output_flags},
                                      {NULL, own_flags},
                                      HL_READING_GROUPS,
                                      {"As the replaced tools spell them", peer_flags},
                                      {0}},
    .size = sizeof(fold_arguments),
    .run = run,
};
