/* The flags that mean the same in every command. */
#include "analyze/frames/iterations.h"
#include "cli/help.h"
#include "cli/job.h"
#include "io/files.h"

static void add_formats(hl_buf *out)
{
    hl_list_formats(" ", out);
}

static bool parse_syntax(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    const hl_syntax *earlier = target;
    if (*earlier && (int)*earlier != flag->constant)
        return hl_fail(err, HL_ERR_USAGE, "give only one of --json, --csv and --markdown");
    return hl_flag_constant(flag, text, target, err);
}

#define FIELD(name) offsetof(hl_job, name)

static bool parse_format(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_error_set(err, HL_ERR_USAGE, "'%s' is not one of", text);
    for (size_t i = 0; hl_format_name(i); i++) {
        if (strcmp(text, hl_format_name(i)) == 0)
            return hl_flag_text(flag, text, target, err);
        hl_error_append(err, "%s %s", i ? "," : "", hl_format_name(i));
    }
    return false;
}

static bool parse_time_range(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_str whole = hl_str_of(text);
    size_t dots = hl_str_find(whole, HL_S(".."));
    hl_time_range range = {true, INT64_MIN, INT64_MAX};
    if (dots == HL_NOWHERE ||
        (dots && !hl_parse_duration(hl_str_slice(whole, 0, dots), &range.from_ns)) ||
        (dots + 2 < whole.len && !hl_parse_duration(hl_str_from(whole, dots + 2), &range.to_ns)))
        return hl_fail(err, HL_ERR_USAGE,
                       "'%s' is not a range with units, such as 1.5s..2s, ..200ms or 3s..", text);
    if (range.from_ns >= range.to_ns)
        return hl_fail(err, HL_ERR_USAGE, "'%s' does not end after it starts", text);
    *(hl_time_range *)target = range;
    return true;
}

static bool parse_folder(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    return hl_is_folder(text) ? hl_flag_text(flag, text, target, err)
                              : hl_fail(err, HL_ERR_USAGE, "'%s' is not a folder", text);
}

static bool parse_pattern(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_regex *regex;
    if (!hl_regex_compile(text, &regex, err))
        return false;
    hl_regex_free(regex);
    return hl_flag_text(flag, text, target, err);
}

const hl_flag hl_own_code_flags[] = {
    {"--own-code", "REGEX", parse_pattern, FIELD(view.own_pattern),
     "Your own code is that whose function, module or source file matches (default: all but the "
     "kernel, runtimes and installed libraries)."},
    {0},
};

const hl_flag hl_input_flags[] = {
    {"--from", "FORMAT", parse_format, FIELD(request.format),
     "Read the files as this format, whatever they look like.", .add_values = add_formats},
    {"--kind", "profile|trace", hl_flag_choice, FIELD(request.kind),
     "Which to take from a file that has both, such as an Nsight report.", HL_KIND_PROFILE},
    {"--nsys", "PATH", hl_flag_text, FIELD(request.nsys),
     "The nsys program, or its folder, for .nsys-rep files."},
    {"--symfs", "FOLDER", parse_folder, FIELD(request.symfs),
     "Where to find the binaries of a perf.data or samply profile from another machine."},
    {"-x, --extra", "HANDLER.py", hl_flag_text, FIELD(request.handler),
     "Run a binding's handler, as written for MMTk's visualize.py, on an MMTk log."},
    {"--keep-fields", NULL, hl_flag_switch, FIELD(request.keep_fields),
     "Keep the fields of an MMTk binding's records as the arguments a0, a1 and so on."},
    {0},
};

const hl_flag hl_work_flags[] = {
    {"--strict", NULL, hl_flag_switch, FIELD(strict),
     "Fail on damaged input; without it the sound part is used, with a warning."},
    {"-j, --jobs", "N", hl_flag_count, FIELD(request.tuning.threads),
     "Threads to use (default: one for each processor, up to 8).", 1},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(quiet), "Print no warnings or progress."},
    {0},
};

const hl_flag hl_filter_flags[] = {
    {"--focus", "REGEX", hl_flag_text, FIELD(focus), "Keep the stacks that have a matching frame."},
    {"--ignore", "REGEX", hl_flag_text, FIELD(ignore),
     "Drop the stacks that have a matching frame."},
    {"--hide", "REGEX", hl_flag_text, FIELD(hide),
     "Drop matching frames; their time goes to their callers."},
    {"--thread", "REGEX", hl_flag_text, FIELD(thread),
     "Keep the threads whose name matches, or that have this process or thread id."},
    {"--time", "FROM..TO", parse_time_range, FIELD(request.time),
     "Keep this part of the capture, as in 1.5s..2s or ..200ms."},
    {"--metric", "NAME", hl_flag_text, FIELD(view.metric),
     "The event or column to use (default: the first)."},
    {"--async", NULL, hl_flag_switch, FIELD(request.with_async),
     "Count a trace's async spans too. They overlap its threads' own time."},
    {"--collapse-recursion", NULL, hl_flag_switch, FIELD(view.collapse_recursion),
     "Turn a function that calls itself into one frame."},
    {0},
};

const hl_flag hl_step_time_flags[] = {
    {"--time", "FROM..TO", parse_time_range, FIELD(request.time),
     "Take the steps that start in this part of the capture, as in 1.5s..2s or ..200ms."},
    {0},
};

const hl_flag hl_series_flags[] = {
    {"--focus", "REGEX", hl_flag_text, FIELD(focus), "Keep the benchmarks whose name matches."},
    {"--ignore", "REGEX", hl_flag_text, FIELD(ignore), "Drop the benchmarks whose name matches."},
    {0},
};

const hl_flag hl_iteration_flags[] = {
    {"--frame", "NAME", hl_flag_text, offsetof(hl_iteration_choice, name),
     "The span that repeats, less any number at its end (default: the obvious one, if any)."},
    {"--process", "NAME|PID", hl_flag_text, offsetof(hl_iteration_choice, process),
     "Take the frames of this process (default for a frame-time capture: the game's)."},
    {"--swap-chain", "ADDRESS", hl_flag_text, offsetof(hl_iteration_choice, swap_chain),
     "Take the frames of this swap chain."},
    {0},
};

const hl_flag hl_name_flags[] = {
    {"--names", "short|full|perf|inferno", hl_flag_choice, FIELD(view.names),
     "Drop C++ and Rust arguments and templates, keep them, or tidy names as stackcollapse-perf.pl "
     "or inferno does. By default symbols are short and other names stay as written.",
     HL_NAMES_SHORT},
    {"--demangle", NULL, hl_flag_constant, FIELD(view.demangling),
     "Demangle every name, those of folded stacks too.", HL_DEMANGLE_ALL},
    {"--no-demangle", NULL, hl_flag_constant, FIELD(view.demangling),
     "Leave mangled symbols as they are.", HL_DEMANGLE_NONE},
    {"--pid", NULL, hl_flag_switch, FIELD(view.with_pid), "Tell processes apart, as NAME-PID."},
    {"--tid", NULL, hl_flag_switch, FIELD(view.with_tid), "Tell threads apart, as NAME-PID/TID."},
    {"--addrs", NULL, hl_flag_switch, FIELD(request.addresses),
     "Tell frames with no symbol apart, by their address."},
    {"--inline", NULL, hl_flag_constant, FIELD(request.inlining),
     "Show inlined functions in all stacks of a perf.data, not only in DWARF ones.",
     HL_INLINE_ALWAYS},
    {"--no-inline", NULL, hl_flag_constant, FIELD(request.inlining), "Show them in none of them.",
     HL_INLINE_NEVER},
    {"--srcline", NULL, hl_flag_switch, FIELD(view.source_lines),
     "Add :FILE:LINE where the capture has it (perf script -F +srcline)."},
    {0},
};

const hl_flag hl_output_flags[] = {
    {"-o, --output, --out", "FILE", hl_flag_text, FIELD(output),
     "Write here, not to standard output. A name ending in .gz or .zst is compressed."},
    {0},
};

#define OPEN_FLAG                                                                                \
    {                                                                                            \
        "--open", NULL, hl_flag_switch, FIELD(opens),                                            \
            "Write the result for a web browser (by default to hotlap.html, or from `flame` to " \
            "hotlap.svg), and open it there."                                                    \
    }

const hl_flag hl_open_flags[] = {OPEN_FLAG, {0}};

const hl_flag hl_table_flags[] = {
    {"--json", NULL, parse_syntax, FIELD(syntax), "Write JSON (the default for -o X.json).",
     HL_SYNTAX_JSON},
    {"--csv", NULL, parse_syntax, FIELD(syntax),
     "Write the main table as CSV (the default for -o X.csv).", HL_SYNTAX_CSV},
    {"--markdown", NULL, parse_syntax, FIELD(syntax), "Write Markdown (the default for -o X.md).",
     HL_SYNTAX_MARKDOWN},
    OPEN_FLAG,
    {0},
};

const hl_flag hl_syntax_flags[] = {
    {"--json", NULL, parse_syntax, FIELD(syntax), "Print the report as JSON.", HL_SYNTAX_JSON},
    {"--csv", NULL, parse_syntax, FIELD(syntax), "Print its main table as CSV.", HL_SYNTAX_CSV},
    {"--markdown", NULL, parse_syntax, FIELD(syntax), "Print it as Markdown.", HL_SYNTAX_MARKDOWN},
    {0},
};
