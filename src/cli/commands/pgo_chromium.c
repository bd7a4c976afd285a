#include <stdio.h>

#include "base/threads.h"
#include "base/utf8.h"
#include "cli/argparse.h"
#include "cli/command.h"
#include "pgo/chromium.h"
#include "pgo/profile_report.h"

typedef struct {
    hl_job job; /* For the report alone. */
    hl_chromium_options options;
    const char *unused;
    int64_t start_ms;
} arguments;

#define FIELD(name) offsetof(arguments, options.name)

static bool parse_place(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    return hl_flag_text(flag, text[0] ? text : NULL, target, err);
}

static bool parse_tally(const hl_flag *flag, const char *text, void *target, hl_error *err)
{
    (void)flag, (void)text, (void)err;
    ++*(size_t *)target;
    return true;
}

static const hl_flag script_flags[] = {
    {"-C, --builddir", "DIR", parse_place, FIELD(build),
     "The build, made with chrome_pgo_phase=1. Required."},
    {"--outputdir", "DIR", parse_place, FIELD(output),
     "Where profile.profdata goes (default: the build)."},
    {"--profiledir", "DIR", parse_place, FIELD(profiles),
     "For the files on the way (default: profile, in the build)."},
    {"--keep-temps", NULL, hl_flag_switch, FIELD(keeps_temps), "Keep that folder after a success."},
    {"--android-browser", "TYPE", parse_place, FIELD(android_browser),
     "Train this browser on an Android device, story by story."},
    {"--android-device-path", "DIR", parse_place, FIELD(android_device_path),
     "Where it leaves its profiles (default: in its package's cache)."},
    {"--android-hostname", "HOST", parse_place, FIELD(android_hostname),
     "The device's host name, for adb."},
    {"--skip-profdata", NULL, hl_flag_switch, FIELD(skips_profdata),
     "Only run the benchmarks, for a sampler such as BOLT's or Propeller's."},
    {"--run-public-benchmarks-only", NULL, hl_flag_switch, FIELD(public_only),
     "Leave out the two benchmarks whose recordings need special access."},
    {"--temporal-trace-length", "N", hl_flag_count, FIELD(trace_length),
     "Keep this much of each temporal trace, and write orderfile.txt."},
    {"-r, --repeats", "N", hl_flag_count, FIELD(attempts),
     "The most attempts at a benchmark or story (default: 5).", 1},
    {"-v, --verbose", NULL, parse_tally, FIELD(verbose),
     "Log each step, and if given twice each command. The benchmarks get it too."},
    {"-q, --quiet", NULL, parse_tally, FIELD(quiet), "Is passed to the benchmarks."},
    {"--isolated-script-test-output", "FILE", parse_place, FIELD(bot_output),
     "Run as a bot: the result is profile.profraw, beside FILE."},
    {"--isolated-script-test-perf-output", "FILE", parse_place, offsetof(arguments, unused),
     "Has no effect."},
    {0},
};

static const hl_flag own_flags[] = {
    {"--checkout", "DIR", parse_place, FIELD(checkout),
     "Chromium's src folder (default: found above the build, or the current folder)."},
    {"--timeout", "SECONDS", hl_flag_seconds, FIELD(timeout_ns),
     "Stop an attempt that takes longer (default: no limit)."},
    {0},
};

/* As the script logs: the level's initial, and the milliseconds since the start. */
static void log_line(const arguments *given, char level, const char *message)
{
    HL_AUTO(hl_buf) text = {0};
    hl_utf8_add_printable(&text, hl_str_of(message));
    fprintf(stderr, "%c %6lld %s\n", level, (long long)(hl_clock_ms() - given->start_ms),
            hl_buf_cstr(&text));
}

static void log_notice(void *context, hl_notice_kind kind, const char *message)
{
    const arguments *given = context;
    if (kind != HL_NOTICE_CHOICE || given->options.verbose)
        log_line(given, kind == HL_NOTICE_CHOICE ? 'I' : 'W', message);
}

static void log_command(void *context, hl_notice_kind kind, const char *message)
{
    (void)kind;
    log_line(context, 'D', message);
}

static bool run(void *context, hl_error *err)
{
    arguments *given = context;
    if (!given->options.build)
        return hl_fail(err, HL_ERR_USAGE, "name the build folder with -C");
    given->start_ms = hl_clock_ms();
    hl_observer notices = {log_notice, .context = given};
    hl_observer commands = {log_command, .context = given};
    hl_chromium_options options = given->options;
    options.observer = &notices;
    options.commands = options.verbose > 1 ? &commands : NULL;
    hl_training_plan plan;
    HL_AUTO(hl_training_result) result = {0};
    bool ok = hl_train_chromium(&options, &plan, &result, err);
    if (ok && result.parts.len) {
        hl_report_training(&given->job.answer, &plan, &result);
        ok = hl_job_write(&given->job, false, err);
    }
    return ok;
}

const hl_command hl_command_pgo_chromium = {
    .name = "pgo chromium",
    .usage = "-C DIR [FLAGS]",
    .summary = "Train an instrumented Chromium, in place of its generate_profile.py",
    .description = "Runs the same benchmarks with the same command lines, and validates each one's "
                   "profile. It builds\n"
                   "nothing: name the result in the GN argument pgo_data_path.",
    .examples = "  hotlap pgo chromium -C out/pgo\n"
                "  hotlap pgo chromium -C out/pgo --android-browser android-chromium-bundle -vv\n",
    .groups = (const hl_flag_group[]){{"The script's flags", script_flags},
                                      {"Further flags", own_flags},
                                      {0}},
    .size = sizeof(arguments),
    .defaults = &(const arguments){.options.attempts = 5},
    .run = run,
    .parse = hl_argparse,
};
