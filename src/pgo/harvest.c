#include "pgo/harvest.h"

#include <sys/stat.h>

#include "base/map.h"
#include "pgo/gcda.h"
#include "pgo/program.h"
#include "pgo/tools.h"

#define HOW_TO_EXIT                                                                             \
    "a process writes its profile when it calls exit or returns from main, and not on a fatal " \
    "signal, abort, _exit or exec"
#define HOW_TO_KEEP_COUNTS                                                                     \
    ", or with clang, -mllvm -runtime-counter-relocation and --pattern %c%p.profraw keep its " \
    "counts"

typedef struct {
    const hl_training_plan *plan;
    const hl_harvest_request *request;
    hl_arena arena;
    HL_VEC(hl_weighted_profile) raw;
    size_t empty_files;
    hl_paths gcda;

    const char *instrumented; /* The first of the programs that is, or null. */
    hl_program binary;
} harvest;

/* Leaves out names that start with a dot, and second names of a file: its counts would double. */
static bool find_raw_files(harvest *self, hl_error *err)
{
    const char *folder = self->request->raw;
    hl_paths files = {0};
    HL_AUTO(hl_map) seen = {0};
    bool ok = hl_list_files(folder, ".profraw", &self->arena, &files, err);
    for (size_t i = 0; ok && i < files.len; i++) {
        struct stat info;
        if (stat(files.at[i], &info) != 0)
            ok = hl_fail_errno(err, "cannot read %s", files.at[i]);
        else if (strstr(files.at[i] + strlen(folder), "/.") ||
                 hl_map_intern(&seen, (uint64_t)info.st_dev, info.st_ino, i) != i)
            continue;
        else if (info.st_size == 0)
            self->empty_files++;
        else
            HL_PUSH(self->raw, (hl_weighted_profile){files.at[i], 1});
    }
    return ok;
}

/* Fails if, with no program that is fully instrumented, there is one that is half so. */
static bool inspect_programs(harvest *self, hl_error *err)
{
    const hl_paths *programs = self->request->programs;
    bool ok = true;
    for (size_t i = 0; programs && i < programs->len && !self->instrumented; i++) {
        hl_program binary = {0};
        hl_error fault;
        hl_program_require_instrumented(programs->at[i], &binary, &fault);
        if (hl_program_is_instrumented(&binary)) {
            self->instrumented = programs->at[i];
            self->binary = binary;
        } else if (binary.instrumentation == HL_PROGRAM_NO_RUNTIME ||
                   binary.instrumentation == HL_PROGRAM_NO_COUNTERS) {
            *err = fault;
            ok = false;
        }
    }
    return ok || self->instrumented;
}

/* Where LLVM's runtime writes when it does not see LLVM_PROFILE_FILE. */
static const char *find_stray(harvest *self)
{
    hl_paths entries = {0};
    if (self->request->folder)
        hl_list_folder(self->request->folder, &self->arena, &entries, HL_UNREPORTED);
    for (size_t i = 0; i < entries.len; i++) {
        hl_str name = hl_str_basename(hl_str_of(entries.at[i]));
        struct stat info;
        if (hl_str_starts(name, HL_S("default")) && hl_str_ends(name, HL_S(".profraw")) &&
            stat(entries.at[i], &info) == 0 && info.st_mtime + 1 >= self->request->started)
            return entries.at[i];
    }
    return NULL;
}

/* The system's own programs are the wrappers, such as sh, env and make. */
static bool check_first_program(const harvest *self, hl_error *err)
{
    const hl_paths *programs = self->request->programs;
    hl_program binary;
    return !programs || !programs->len || hl_path_is_within(programs->at[0], "/usr") ||
           hl_path_is_within(programs->at[0], "/bin") ||
           hl_program_require_instrumented(programs->at[0], &binary, err);
}

static bool explain_nothing(harvest *self, hl_error *err)
{
    if (self->empty_files)
        return hl_fail(err, HL_ERR_CHILD,
                       "it wrote only empty profiles: " HOW_TO_EXIT "; let it exit%s",
                       self->plan->omits_flags ? "" : HOW_TO_KEEP_COUNTS);
    const char *stray = find_stray(self);
    if (stray)
        return hl_fail(err, HL_ERR_INPUT,
                       "it wrote its profile to %s, so the program did not see LLVM_PROFILE_FILE; "
                       "make whatever clears the environment pass that on",
                       stray);
    if (self->instrumented)
        return hl_fail(
            err, HL_ERR_CHILD,
            "it wrote no profile, though %s is instrumented: " HOW_TO_EXIT "; check that it "
            "runs, exits normally and sees %s",
            self->instrumented,
            self->binary.instrumentation == HL_PROGRAM_GCC ? "GCOV_PREFIX" : "LLVM_PROFILE_FILE");
    if (!check_first_program(self, err))
        return hl_fail_within(err, "it wrote no profile");
    return hl_fail(err, HL_ERR_CHILD,
                   "it wrote no profile, so its program is not instrumented or did not exit "
                   "normally; compile and link it with -fprofile-generate");
}

static bool check_raw_files(const harvest *self, hl_error *err)
{
    bool has_traces = false;
    for (size_t i = 0; i < self->raw.len; i++) {
        hl_counts_header header;
        if (!hl_counts_identify(self->raw.at[i].path, &header, err))
            return false;
        if (header.format == HL_COUNTS_OTHER || header.format == HL_COUNTS_GCDA)
            return hl_fail(
                err, HL_ERR_CHILD,
                "a profile is cut off or damaged (%s has no header); check that the disk has room",
                self->raw.at[i].path);
        has_traces |= header.is_temporal || header.format != HL_COUNTS_RAW;
    }
    return has_traces || !self->plan->order_file ||
           hl_fail(err, HL_ERR_INPUT, "there can be no order file: " HL_NO_TRACES);
}

static bool check_counts(const harvest *self, const char *tool, hl_error *err)
{
    hl_counts_summary summary;
    bool ok = hl_counts_check(self->request->profile, tool, "its profile", &summary, err);
    if (!ok && err->kind == HL_ERR_INPUT)
        err->kind = HL_ERR_CHILD;
    return ok;
}

static bool harvest_llvm(harvest *self, hl_error *err)
{
    const hl_training_plan *plan = self->plan;
    const hl_harvest_request *request = self->request;
    hl_profdata profdata = {plan->tool, plan->trace_length, plan->commands};
    hl_tool_hints hints = {plan->compiler, self->binary.clang_major, self->binary.is_rust};
    if (!check_raw_files(self, err) ||
        (!profdata.tool &&
         !hl_find_profdata(&self->arena, &hints, self->raw.at[0].path, &profdata.tool, err)) ||
        !hl_profdata_merge(&profdata, self->raw.at, self->raw.len, request->profile, err) ||
        !hl_profdata_read_back(&profdata, request->profile, err) ||
        !check_counts(self, profdata.tool, err))
        return false;
    if (self->empty_files)
        hl_notify(
            request->observer, HL_NOTICE_DAMAGE,
            "%s: %zu of %zu raw profiles %s empty, so some of its work is missing: " HOW_TO_EXIT,
            request->name, self->empty_files, self->empty_files + self->raw.len,
            self->empty_files == 1 ? "is" : "are");
    return true;
}

static bool harvest_gcc(const harvest *self, hl_error *err)
{
    const hl_harvest_request *request = self->request;
    if (self->plan->order_file)
        return hl_fail(
            err, HL_ERR_INPUT,
            "gcc's profiles give no order file; use -fprofile-reorder-functions, or clang");
    return hl_gcda_gather(&self->gcda, request->raw, self->plan->gcda_root, request->profile,
                          err) &&
           check_counts(self, NULL, err);
}

static bool harvest_either(harvest *self, hl_error *err)
{
    bool is_gcc =
        self->gcda.len && (!self->raw.len || self->binary.instrumentation == HL_PROGRAM_GCC);
    if (self->gcda.len && self->raw.len)
        hl_notify(self->request->observer, HL_NOTICE_DAMAGE,
                  "%s: it wrote both gcc's and LLVM's profiles, and only %s are used; choose with "
                  "--binary",
                  self->request->name, is_gcc ? "gcc's" : "LLVM's");
    if (is_gcc)
        return harvest_gcc(self, err);
    return self->raw.len ? harvest_llvm(self, err) : explain_nothing(self, err);
}

bool hl_harvest(const hl_training_plan *plan, const hl_harvest_request *request, hl_error *err)
{
    harvest self = {plan, request};
    hl_error half_done;
    bool is_sound = inspect_programs(&self, &half_done);
    bool ok = find_raw_files(&self, err) &&
              hl_list_files(request->raw, ".gcda", &self.arena, &self.gcda, err) &&
              harvest_either(&self, err);
    if (!ok && !is_sound)
        *err = half_done;
    free(self.raw.at);
    hl_arena_free(&self.arena);
    return ok;
}
