#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/command.h"
#include "exec/words.h"
#include "measure/record.h"
#include "model/profile/heap_metrics.h"
#include "present/profile/flame_graph.h"
#include "present/profile/tables.h"
#include "present/summary.h"
#include "write/formats/pprof/pprof.h"

#define USUAL_OUTPUT "hotlap.pprof"

enum { LARGEST_STACK = 63 * 1024, LARGEST_BUFFER = 1 << 30, FLAME_WIDTH = 1200 };

typedef struct {
    hl_job job; /* For the summary. */
    hl_record_request request;
    hl_ids pids;
    hl_words events;
    const char *profile_path, *flame_path;
    hl_sink *profile, *flame;
    bool ignored;
} record_arguments;

static bool parse_pids(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    hl_ids *pids = target;
    hl_str word;
    bool ok = text[0];
    for (hl_str rest = hl_str_of(text); ok && hl_str_split(&rest, ',', &word);) {
        uint64_t pid;
        ok = hl_parse_u64(word, &pid) && pid && pid <= INT32_MAX;
        if (ok)
            HL_PUSH(*pids, (uint32_t)pid);
    }
    return ok ||
           hl_fail(err, HL_ERR_USAGE, "'%s' is not a process id, or several with commas", text);
}

static bool parse_duration(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag;
    int64_t *ns = target;
    hl_fixed seconds;
    if (hl_parse_fixed(hl_str_of(text), &seconds) && seconds <= INT64_MAX)
        *ns = (int64_t)seconds;
    else if (!hl_parse_duration(hl_str_of(text), ns))
        *ns = 0;
    return *ns > 0 ||
           hl_fail(err, HL_ERR_USAGE, "'%s' is not a time above zero, such as 10 or 500ms", text);
}

/* The flag's `constant` is the most. */
static bool parse_size(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_str digits = hl_str_of(text);
    unsigned shift = 0;
    if (hl_str_take_end(&digits, HL_S("K")) || hl_str_take_end(&digits, HL_S("k")))
        shift = 10;
    else if (hl_str_take_end(&digits, HL_S("M")))
        shift = 20;
    uint64_t count;
    if (!hl_parse_u64(digits, &count) || count == 0 || count > (uint64_t)flag->constant >> shift)
        return hl_fail(err, HL_ERR_USAGE, "'%s' is not a size such as 8192 or 32K, up to %dK", text,
                       flag->constant >> 10);
    *(size_t *)target = count << shift;
    return true;
}

static bool parse_heap_interval(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    hl_record_request *request = target;
    request->heap = request->has_heap_interval = true;
    request->heap_interval = 0;
    return strcmp(text, "0") == 0 || parse_size(flag, text, &request->heap_interval, err);
}

#define FIELD(name) offsetof(record_arguments, name)

static const hl_flag target_flags[] = {
    {"-p, --pid", "PID", parse_pids, FIELD(pids),
     "Sample a running process and its children. Separate several with commas."},
    {"-a, --all-cpus", NULL, hl_flag_switch, FIELD(request.whole_machine),
     "Sample the whole machine."},
    {"-d, --duration", "SECONDS", parse_duration, FIELD(request.duration_ns),
     "Stop after this long, and end the command if there is one."},
    {"--runs", "N", hl_flag_count, FIELD(request.runs),
     "Run the command N times into one file, from which `diff` measures the noise between runs.",
     1},
    {0},
};

static const hl_flag sampling_flags[] = {
    {"--heap", NULL, hl_flag_switch, FIELD(request.heap),
     "Sample memory in place of time: who allocates, what makes the peak, and what leaks."},
    {"--heap-interval", "BYTES", parse_heap_interval, FIELD(request),
     "With --heap, sample once in so many bytes on average; 0 counts every allocation (default: "
     "adapted to the program).",
     LARGEST_BUFFER},
    {"--sampler", "auto|perf|timer", hl_flag_choice, FIELD(request.sampler),
     "Sample with perf events, or with CPU timers, which need no permission. The default uses "
     "timers where perf events are refused."},
    {"-e, --event", "EVENT", hl_flag_words, FIELD(events),
     "What to sample, as `perf list` names it (default: cycles, or without hardware counters "
     "cpu-clock). Separate several with commas."},
    {"-F, --freq", "HZ", hl_flag_count, FIELD(request.rate_hz),
     "Samples a second, for each running thread (default: 999).", 1},
    {"-c, --count", "N", hl_flag_count, FIELD(request.period),
     "Take a sample for every N events, in place of a rate.", 1},
    {"--off-cpu", NULL, hl_flag_switch, FIELD(request.off_cpu),
     "Also time where threads wait, and make that the first metric."},
    {"--unwind, --call-graph", "auto|fp|dwarf", hl_flag_choice, FIELD(request.unwinding),
     "How to find callers. The default uses DWARF and frame pointers, as each function allows."},
    {"--stack-size", "BYTES", parse_size, FIELD(request.stack_bytes),
     "How much of the stack to copy for DWARF (default: 16K, or with timers 60K).", LARGEST_STACK},
    {"--buffer-size", "BYTES", parse_size, FIELD(request.buffer_bytes),
     "Each processor's buffer (default: 4M, or what may be locked).", LARGEST_BUFFER},
    {"--addrs", NULL, hl_flag_switch, FIELD(request.addresses),
     "Tell frames with no symbol apart, by their address."},
    {"--interpreter-frames", NULL, hl_flag_switch, FIELD(request.interpreter_frames),
     "Keep CPython's own C functions, which are hidden from Python's stacks by default."},
    {"-g", NULL, hl_flag_switch, FIELD(ignored)},
    {0},
};

static const hl_flag output_flags[] = {
    {"-o, --output, --out", "FILE", hl_flag_text, FIELD(profile_path),
     "Save the profile here (default: " USUAL_OUTPUT "). A name ending in .svg means --flame."},
    {"--flame", "FILE", hl_flag_text, FIELD(flame_path), "Also draw a flame graph."},
    {"-q, --quiet", NULL, hl_flag_switch, FIELD(job.quiet),
     "Print no warnings, and no summary unless its syntax is given."},
    {0},
};

static bool check_heap_request(const hl_record_request *request, hl_error *err)
{
    if (!request->argv || request->pid_count || request->whole_machine)
        return hl_fail(
            err, HL_ERR_USAGE,
            "--heap must see a program from its start, so name a command, without -p or -a");
    if (request->event_count || request->rate_hz || request->period || request->off_cpu ||
        request->sampler != HL_SAMPLER_AUTO)
        return hl_fail(err, HL_ERR_USAGE,
                       "--heap samples memory and not time, so drop -e, -F, -c, --off-cpu and "
                       "--sampler; --heap-interval sets its rate");
    return true;
}

static bool check_request(const hl_record_request *request, hl_error *err)
{
    if (request->heap && !check_heap_request(request, err))
        return false;
    if (!request->argv && !request->pid_count && !request->whole_machine)
        return hl_fail(err, HL_ERR_USAGE, "name a command to run, or give -p PID or -a");
    if (request->pid_count && request->whole_machine)
        return hl_fail(err, HL_ERR_USAGE, "give -p or -a, not both");
    if (request->runs > 1 && (request->pid_count || request->whole_machine || request->duration_ns))
        return hl_fail(
            err, HL_ERR_USAGE,
            "--runs repeats a command that ends by itself, so drop -p, -a and --duration");
    if (request->rate_hz && request->period)
        return hl_fail(err, HL_ERR_USAGE, "give -F or -c, not both");
    if (request->stack_bytes && request->unwinding == HL_UNWIND_FRAME_POINTERS)
        return hl_fail(err, HL_ERR_USAGE, "--unwind fp copies no stack, so drop --stack-size");
    return true;
}

static bool check_outputs(record_arguments *given, hl_error *err)
{
    const char *paths[] = {given->profile_path, given->flame_path};
    if (hl_path_is_stdout(paths[0]) || (paths[1] && hl_path_is_stdout(paths[1])))
        return hl_fail(err, HL_ERR_USAGE, "standard output is for the summary; name a file");
    const char *const *argv = given->request.argv;
    const char *line = argv ? hl_shell_line(&given->job.arena, argv) : "";
    return hl_check_output_name(paths[0], HL_WRITES_PPROF, err) &&
           hl_check_output_name(paths[1], HL_WRITES_SVG, err) &&
           hl_check_outputs_differ(paths, HL_COUNT(paths), err) &&
           hl_check_outputs_spare(line, paths, HL_COUNT(paths), err);
}

/* Before the recording, so that a name that cannot be written costs no time. */
static bool open_outputs(record_arguments *given, hl_error *err)
{
    if (!given->flame_path && hl_str_ends(hl_str_of(given->profile_path), HL_S(".svg"))) {
        given->flame_path = given->profile_path;
        given->profile_path = NULL;
    }
    bool is_named = given->profile_path != NULL;
    if (!is_named)
        given->profile_path = USUAL_OUTPUT;
    if (!check_outputs(given, err) || !hl_sink_open(given->profile_path, &given->profile, err))
        return false;
    if (!is_named)
        hl_sink_keep_earlier(given->profile, given->request.observer);
    return (!given->flame_path || hl_sink_open(given->flame_path, &given->flame, err)) &&
           hl_sink_open(NULL, &given->job.sink, err);
}

static bool draw(record_arguments *given, hl_error *err)
{
    hl_job *job = &given->job;
    hl_view_options options = {.thread_roots = true};
    hl_view view;
    if (!hl_view_build(job->capture.profile, &options, NULL, &view, err))
        return false;
    const char *const *argv = given->request.argv;
    hl_flame_options flame = {
        .title = hl_str_basename(hl_str_of(argv ? argv[0] : given->profile_path)).ptr,
        .subtitle = hl_describe_total(&job->arena, &view).ptr,
        .width = FLAME_WIDTH,
        .doubts = &job->capture.doubts};
    bool is_empty = view.total == 0;
    if (is_empty)
        hl_notify(&job->console->observer, HL_NOTICE_CHOICE, "there is nothing to draw in %s",
                  given->flame_path);
    else
        hl_draw_flame(&view, &flame, given->flame);
    hl_view_free(&view);
    return is_empty || hl_sink_end(&given->flame, true, err);
}

static bool summarise(record_arguments *given, hl_error *err)
{
    hl_job *job = &given->job;
    hl_subject subject = {&job->capture, hl_str_of(given->profile_path),
                          hl_str_of(hl_quoted(&job->arena, given->profile_path)),
                          job->request.observer};
    /* A heap's summary has all its metrics, so there is no choice among them to tell of. */
    if (given->request.heap)
        job->view.metric = hl_heap_figure_name(HL_HEAP_ALLOCATED);
    HL_AUTO(hl_view) view = {0};
    if (!hl_job_view(job, &view, err))
        return false;
    return hl_summarise_profile(&job->answer, &subject, &view, &job->view, err) &&
           hl_job_write(job, true, err);
}

static bool write_outputs(record_arguments *given, hl_error *err)
{
    hl_job *job = &given->job;
    const hl_observer *observer = &job->console->observer;
    if (job->capture.profile->metrics.at->samples == 0 && !given->request.heap &&
        !hl_doubts_find(&job->capture.doubts, "unsampled_time"))
        hl_notify(observer, HL_NOTICE_CHOICE, "took no samples: %s",
                  given->request.off_cpu
                      ? "nothing waited"
                      : "the program hardly ran; give it more work, raise -F, or for a program "
                        "that waits add --off-cpu");
    return hl_write_pprof(&job->capture, observer, given->profile, err) &&
           hl_sink_end(&given->profile, true, err) && (!given->flame || draw(given, err)) &&
           ((job->quiet && !job->syntax) || summarise(given, err));
}

/* A file is rewound for each run, but only the first could read a pipe. */
static void choose_input(hl_record_request *request)
{
    struct stat input;
    if (request->runs < 2 || fstat(STDIN_FILENO, &input) != 0 ||
        !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        return;
    request->input = "/dev/null";
    hl_notify(request->observer, HL_NOTICE_CHOICE,
              "a pipe cannot be read again for each run, so the command gets no input; to give it "
              "some, use `< FILE`");
}

static bool record(record_arguments *given, hl_error *err)
{
    choose_input(&given->request);
    hl_console *console = given->job.console;
    hl_recording recording;
    if (!hl_record(&given->request, &recording, err))
        return false;
    hl_console_settle(console);
    given->job.capture = recording.capture;
    console->exit_status = recording.exit_code;
    return true;
}

static bool run(void *context, hl_error *err)
{
    record_arguments *given = context;
    hl_record_request *request = &given->request;
    hl_paths argv = {0};
    for (size_t i = 0; i < given->job.operands.len; i++)
        hl_paths_add(&given->job.arena, &argv, given->job.operands.at[i]);
    request->argv = argv.at;
    request->keeps_times = request->keeps_instructions = true;
    request->addresses |= request->heap; /* They tell apart the sites of a stripped program. */
    request->pids = given->pids.at;
    request->pid_count = given->pids.len;
    request->events = given->events.at;
    request->event_count = given->events.len;
    request->observer = given->job.request.observer;

    bool ok = check_request(request, err) && open_outputs(given, err) && record(given, err) &&
              write_outputs(given, err);
    /* Those that were written are closed already. */
    hl_sink_end(&given->profile, false, err);
    hl_sink_end(&given->flame, false, err);
    return ok;
}

static const char *saved_capture(const void *context)
{
    return ((const record_arguments *)context)->profile_path;
}

static void release(void *context)
{
    free(((record_arguments *)context)->pids.at);
}

const hl_command hl_command_record = {
    .name = "record",
    .usage = "[FLAGS] [--] COMMAND...",
    .summary = "Sample a program, and say where its time goes",
    .description =
        "Samples a command or a running process, with all its threads and children. Saves a pprof\n"
        "file that needs no binaries, prints its summary, and exits with the command's status. No\n"
        "frame pointers are needed; build with -g for lines and inlined functions. Linux only.",
    .examples =
        "  hotlap record -- gzip -9 -k -f profile.txt\n"
        "  hotlap record -F 5000 -o sort.pprof --flame sort.svg sort -o sorted profile.txt\n",
    .groups = (const hl_flag_group[]){{"What", target_flags},
                                      {"How", sampling_flags},
                                      {"Output", output_flags},
                                      {NULL, hl_table_flags},
                                      {NULL, hl_own_code_flags},
                                      {0}},
    .size = sizeof(record_arguments),
    .run = run,
    .outlives_interrupt = true,
    .saved_capture = saved_capture,
    .release = release,
    .parse = hl_flags_parse_before_command,
};
