#include "pgo/chromium.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/sort.h"
#include "exec/process.h"
#include "pgo/chromium_checkout.h"
#include "pgo/harvest.h"
#include "pgo/merge.h"
#include "pgo/own_folder.h"
#include "pgo/profdata.h"
#include "pgo/program.h"

enum {
    ALL_SKIPPED = 111,
    LINGER_MS = 30000,
    GRACE_MS = 5000,
    LONGEST_NAME = 200,
    PUBLIC_BENCHMARKS = 2
};

/* A benchmark, or on Android one of its stories: what is tried again. */
typedef struct {
    const char *words[4]; /* End with null. */
    const char *name, *raw, *profile;
    size_t attempts;
} unit;

typedef struct {
    const hl_chromium_options *options;
    hl_training_plan *plan;
    hl_arena *arena;
    hl_checkout checkout;
    const char *profiles;
    bool is_installed;
    size_t failures;
    hl_paths stories; /* From the last listing. */
    HL_VEC(unit) done;
} session;

#define ADD(argv, ...) hl_paths_add(self->arena, &(argv), hl_cstr_printf(self->arena, __VA_ARGS__))

/* No two names give the same file, nor one the NAME.profdata of another. */
static const char *file_name_of(const char *name, hl_arena *arena)
{
    hl_buf text = {0};
    for (const char *at = name; *at; at++) {
        if (strchr("/%~", *at) || (unsigned char)*at < ' ' || strcmp(at, ".profdata") == 0)
            hl_buf_printf(&text, "~%02X", (unsigned char)*at);
        else
            hl_buf_add_byte(&text, *at);
    }
    if (text.len > LONGEST_NAME) {
        text.len = LONGEST_NAME;
        hl_buf_printf(&text, "~~%016" PRIx64, hl_digest_of(hl_str_of(name)).low);
    }
    return hl_str_from_buf(arena, &text).ptr;
}

static hl_paths start_command(const session *self, const unit *work)
{
    hl_paths argv = {0};
    hl_paths_add_all(self->arena, &argv,
                     (const char *[]){self->checkout.python, "tools/perf/run_benchmark", NULL});
    hl_paths_add_all(self->arena, &argv, work->words);
    return argv;
}

/* Ends the command line, and runs it in the checkout. */
static bool finish_command(const session *self, hl_paths *argv, hl_process_request *request,
                           hl_error *err)
{
    const hl_chromium_options *options = self->options;
    if (options->android_browser && options->android_hostname)
        ADD(*argv, "--android=%s", options->android_hostname);
    request->argv = argv->at;
    request->name = "run_benchmark";
    request->folder = self->checkout.root;
    request->timeout_ms = hl_limit_ms(options->timeout_ns);
    request->grace_ms = GRACE_MS;
    hl_announce_command(options->commands, argv->at);
    return hl_process_run(request, err);
}

static hl_paths benchmark_command(const session *self, const unit *work)
{
    const hl_chromium_options *options = self->options;
    hl_paths argv = start_command(self, work);
    ADD(argv, "--chromium-output-directory=%s", self->checkout.build);
    ADD(argv, "--assert-gpu-compositing");
    ADD(argv, "--max-failures=0");
    /* Spare renderers dump early, and leave partial profiles. The script passes the quotes too. */
    ADD(argv, "--extra-browser-args=\"--disable-features=SpareRendererForSitePerProcess,"
              "AndroidWarmUpSpareRendererWithTimeout\"");
    for (size_t i = 0; i < options->verbose + options->quiet; i++)
        ADD(argv, "-%c", i < options->verbose ? 'v' : 'q');
    if (self->checkout.browser) {
        ADD(argv, "--browser=exact");
        ADD(argv, "--browser-executable=%s", self->checkout.browser);
        return argv;
    }
    ADD(argv, "--browser=%s", options->android_browser);
    ADD(argv, "--fetch-device-data");
    ADD(argv, "--fetch-device-data-platform=android");
    ADD(argv, "--fetch-data-path-device=%s", self->checkout.device_path);
    ADD(argv, "--fetch-data-path-local=%s", work->raw);
    if (self->is_installed)
        ADD(argv, "--assume-browser-already-installed");
    return argv;
}

static bool run_benchmark(session *self, const unit *work, hl_error *err)
{
    /* Temporal traces cannot be merged into a pool of files. */
    const char *pattern =
        self->options->trace_length ? "default-%p.profraw" : "default-%2m.profraw";
    const char *change =
        self->checkout.browser
            ? hl_cstr_printf(self->arena, "LLVM_PROFILE_FILE=%s/%s", work->raw, pattern)
            : "CHROME_PGO_PROFILING=1";
    bool had_leftovers = false;
    hl_process_request request = {
        .environment = hl_environment_with(self->arena, (const char *[]){change, NULL}),
        .inherits_streams = true,
        .linger_ms = LINGER_MS,
        .had_leftovers = &had_leftovers};
    hl_paths argv = benchmark_command(self, work);
    bool ok = finish_command(self, &argv, &request, err);
    if (had_leftovers)
        hl_notify(self->options->observer, HL_NOTICE_DAMAGE,
                  "%s: processes that still ran %d s after it were stopped", work->name,
                  LINGER_MS / 1000);
    self->is_installed |= ok;
    return ok;
}

static bool try_unit(session *self, const unit *work, hl_error *err)
{
    hl_harvest_request request = {work->name, work->raw, work->profile,
                                  .observer = self->options->observer};
    return hl_remove_tree(work->raw, err) && hl_remove_tree(work->profile, err) &&
           hl_make_folders(work->raw, err) && run_benchmark(self, work, err) &&
           (self->options->skips_profdata || hl_harvest(self->plan, &request, err));
}

static bool try_listing(session *self, const unit *benchmark, hl_error *err)
{
    hl_paths argv = start_command(self, benchmark);
    ADD(argv, "--print-only=stories");
    ADD(argv, "--print-only-runnable");
    ADD(argv, "--browser=%s", self->options->android_browser);
    HL_AUTO(hl_buf) output = {0};
    HL_AUTO(hl_buf) errors = {0};
    int status;
    bool ok = finish_command(self, &argv,
                             &(hl_process_request){
                                 .output = &output, .errors = &errors, .exit_status = &status},
                             err) ||
              status == ALL_SKIPPED;
    self->stories.len = 0;
    for (hl_str rest = hl_buf_str(&output), line; hl_str_split(&rest, '\n', &line);) {
        hl_str_take_end(&line, HL_S("\r"));
        if (line.len && line.ptr[0] != '[' && !hl_str_starts(line, HL_S("View results at")))
            hl_paths_add(self->arena, &self->stories, hl_str_copy(self->arena, line).ptr);
    }
    ok =
        ok && (self->stories.len ||
               hl_fail(err, HL_ERR_CHILD, "it has no stories; check that the device is connected"));
    for (hl_str rest = hl_buf_str(&errors), line; !ok && hl_str_split(&rest, '\n', &line);)
        hl_notify(self->options->observer, HL_NOTICE_DAMAGE, "%.*s", HL_STR_ARG(line));
    return ok;
}

static bool persist(session *self, bool (*attempt)(session *, const unit *, hl_error *), unit *work,
                    hl_error *err)
{
    const hl_chromium_options *options = self->options;
    hl_notify(options->observer, HL_NOTICE_CHOICE, "starting %s", work->name);
    for (work->attempts = 1; !attempt(self, work, err); work->attempts++) {
        if (err->kind != HL_ERR_CHILD || work->attempts == options->attempts)
            return hl_fail_within(err, "%s failed on attempt %zu of %zu", work->name,
                                  work->attempts, options->attempts);
        hl_notify(options->observer, HL_NOTICE_DAMAGE, "%s: attempt %zu of %zu failed: %s",
                  work->name, work->attempts, options->attempts, err->message);
        self->failures++;
    }
    return true;
}

static bool run_unit(session *self, unit work, hl_error *err)
{
    hl_arena *arena = self->arena;
    work.name = work.words[1] ? hl_cstr_printf(arena, "%s_%s", work.words[0], work.words[1])
                              : work.words[0];
    const char *place = hl_path_join(arena, self->profiles, file_name_of(work.name, arena));
    work.raw = hl_path_join(arena, place, "raw");
    work.profile = hl_cstr_printf(arena, "%s.profdata", place);
    if (!persist(self, try_unit, &work, err))
        return false;
    for (size_t i = 0; i < self->done.len; i++)
        if (strcmp(self->done.at[i].name, work.name) == 0)
            return true; /* A story that is listed twice has one profile. */
    HL_PUSH(self->done, work);
    return true;
}

/* Telemetry clears the app's data between stories, and the profiles with it. */
static bool run_stories(session *self, unit benchmark, hl_error *err)
{
    benchmark.name = hl_cstr_printf(self->arena, "the listing of %s", benchmark.words[0]);
    bool ok = persist(self, try_listing, &benchmark, err);
    for (size_t i = 0; ok && i < self->stories.len; i++)
        ok = run_unit(self,
                      (unit){{benchmark.words[0],
                              hl_cstr_printf(self->arena, "--story=%s", self->stories.at[i])}},
                      err);
    return ok;
}

static bool run_benchmarks(session *self, hl_error *err)
{
    bool is_mobile = self->options->android_browser;
    /* The quick ones come first, so that a broken set-up shows early. */
    const unit benchmarks[] = {
        {{"speedometer3"}},
        {{"jetstream2"}},
        {{is_mobile ? "system_health.common_mobile" : "system_health.common_desktop",
          "--run-abridged-story-set"}},
        {{is_mobile ? "rendering.mobile" : "rendering.desktop", "--also-run-disabled-tests",
          "--story-tag-filter=motionmark_fixed_2_seconds"}},
    };
    size_t count = self->options->public_only ? PUBLIC_BENCHMARKS : HL_COUNT(benchmarks);
    for (size_t i = 0; i < count; i++)
        if (!(is_mobile ? run_stories : run_unit)(self, benchmarks[i], err))
            return false;
    if (self->failures)
        hl_notify(self->options->observer, HL_NOTICE_DAMAGE,
                  "the %zu benchmarks are done, with %zu failed attempt%s on the way", count,
                  self->failures, hl_plural(self->failures));
    return true;
}

HL_DEFINE_SORT(sort_by_profile, unit, strcmp(a->profile, b->profile) < 0)

static bool merge_units(session *self, hl_training_result *out, hl_error *err)
{
    sort_by_profile(self->done.at, self->done.len);
    const char **paths = HL_ARENA_NEW(self->arena, const char *, self->done.len);
    for (size_t i = 0; i < self->done.len; i++) {
        const unit *work = &self->done.at[i];
        paths[i] = work->profile;
        HL_PUSH(out->parts, (hl_contribution){work->name, 1, work->attempts});
    }
    return hl_merge_parts(self->plan, paths, out, err);
}

/* Has no effect on the disk. */
static bool choose_places(session *self, hl_error *err)
{
    const hl_chromium_options *options = self->options;
    hl_arena *arena = self->arena;
    const char *output = options->bot_output ? hl_path_parent(arena, options->bot_output)
                         : options->output   ? options->output
                                             : options->build;
    output = hl_path_absolute(arena, output);
    self->profiles =
        hl_path_as_named(arena, options->profiles ? options->profiles
                                                  : hl_path_join(arena, options->build, "profile"));
    if (strchr(self->profiles, '%'))
        return hl_fail(
            err, HL_ERR_USAGE,
            "the browser would expand the %% in %s; name another folder with --profiledir",
            self->profiles);
    if (hl_path_is_within(output, self->profiles))
        return hl_fail(err, HL_ERR_USAGE,
                       "the results would go inside %s, which is deleted; name another --outputdir "
                       "or --profiledir",
                       self->profiles);
    /* The bots' next step looks for this ending, though the profile is an indexed one. */
    *self->plan = (hl_training_plan){
        hl_path_join(arena, output, options->bot_output ? "profile.profraw" : "profile.profdata"),
        .order_file = options->trace_length ? hl_path_join(arena, output, "orderfile.txt") : NULL,
        .trace_length = options->trace_length,
        .omits_record = true,
        .observer = options->observer,
        .commands = options->commands,
    };
    return hl_own_folder_check(arena, self->profiles, err);
}

static bool check_browser(const session *self, hl_error *err)
{
    const char *browser = self->checkout.browser;
    hl_program binary;
    if (!browser || self->options->skips_profdata)
        return true;
    if (!hl_program_inspect(browser, &binary, err)) {
        hl_notify(self->options->observer, HL_NOTICE_DAMAGE, "%s", err->message);
        return true;
    }
    return binary.instrumentation == HL_PROGRAM_LLVM ||
           binary.instrumentation == HL_PROGRAM_UNKNOWN ||
           hl_fail(err, HL_ERR_INPUT,
                   "%s is not instrumented; build it with the GN argument chrome_pgo_phase=1",
                   browser);
}

static bool prepare(session *self, int *lock, hl_error *err)
{
    const hl_chromium_options *options = self->options;
    bool had_files = false;
    if (!hl_checkout_open(options, self->arena, &self->checkout, err) || !check_browser(self, err))
        return false;
    self->plan->tool = self->checkout.profdata;
    bool ok = (options->skips_profdata ||
               (hl_make_folders(hl_path_parent(self->arena, self->plan->output), err) &&
                hl_merge_check_outputs(self->plan, self->arena, err))) &&
              hl_own_folder_claim(self->arena, self->profiles, lock, &had_files, err);
    if (ok && had_files)
        hl_notify(options->observer, HL_NOTICE_DAMAGE, "deleted what an earlier run left in %s",
                  self->profiles);
    return ok;
}

bool hl_train_chromium(const hl_chromium_options *options, hl_training_plan *plan,
                       hl_training_result *out, hl_error *err)
{
    session self = {options, plan, &out->arena};
    if (!choose_places(&self, err))
        return false;
    int lock = -1;
    bool ok = prepare(&self, &lock, err) && run_benchmarks(&self, err) &&
              (options->skips_profdata || merge_units(&self, out, err));
    if (!ok && !options->skips_profdata)
        hl_mention_older_profile(plan->output, err);
    if (ok && !options->keeps_temps)
        hl_remove_tree(self.profiles, HL_UNREPORTED);
    hl_close(&lock);
    free(self.done.at);
    return ok;
}
