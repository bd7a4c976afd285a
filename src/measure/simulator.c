#include "measure/simulator.h"

#include <math.h>

#include "exec/machine.h"
#include "exec/process.h"
#include "exec/words.h"
#include "measure/count_files.h"
#include "read/format.h"

/* Code in no file is a JIT's, if it is more than this share. Start-up stubs are in none either. */
#define JIT_SHARE 0.01

static const char *const flags[] = {
    "--command-line-only=yes", "--tool=callgrind", "-q", "--vgdb=no", "--trace-children=yes",
    "--fair-sched=try",
    /* A child starts with a copy of its parent's counts, and exec discards them. So they are
     * written out and cleared before either. */
    "--dump-before=fork", "--dump-before=__libc_fork", "--dump-before=vfork",
    "--dump-before=posix_spawn*", "--dump-before=execve", "--dump-before=execveat",
    "--dump-before=fexecve", "--dump-before=syscall.Exec", NULL};

static const char *const fixed_seeds[] = {"PYTHONHASHSEED", "PERL_HASH_SEED"};

bool hl_plan_simulates(const hl_bench_plan *plan)
{
    if (plan->question.metric != HL_INSTRUCTIONS || plan->harness)
        return false;
    hl_counter counter;
    if (plan->simulate ||
        !hl_counter_open(hl_gauges[HL_INSTRUCTIONS].name, &counter, HL_UNREPORTED))
        return true;
    hl_counter_close(&counter);
    return false;
}

bool hl_simulator_open(hl_simulator *simulator, hl_error *err)
{
    simulator->program = hl_find_program(&simulator->arena, NULL, "valgrind");
    if (!simulator->program)
        return hl_fail(err, HL_ERR_SYSTEM,
                       "counting instructions without a hardware counter needs Valgrind, which is "
                       "not on PATH; install it, as with `apt install valgrind`");
    return hl_temp_folder(&simulator->folder, err);
}

void hl_simulator_close(hl_simulator *simulator)
{
    hl_temp_remove(simulator->folder);
    hl_arena_free(&simulator->arena);
}

static void wrap(hl_simulator *simulator, const char *folder, hl_launch_request *request)
{
    hl_arena *arena = &simulator->arena;
    hl_paths argv = {0};
    hl_paths_add(arena, &argv, simulator->program);
    hl_paths_add_all(arena, &argv, flags);
    if (!simulator->merges_threads)
        hl_paths_add(arena, &argv, "--separate-threads=yes");
    hl_paths_add(arena, &argv,
                 hl_cstr_printf(arena, "--callgrind-out-file=%s/%%p",
                                hl_replaced(arena, folder, "%", "%%")));
    hl_paths_add_all(arena, &argv, request->argv);
    request->argv = argv.at;
    for (size_t i = 0; i < HL_COUNT(fixed_seeds); i++) {
        const char *change[] = {hl_cstr_printf(arena, "%s=0", fixed_seeds[i]), NULL};
        if (!hl_environment_value(request->environment, hl_str_of(fixed_seeds[i])))
            request->environment = hl_environment_from(arena, request->environment, change);
    }
}

static bool has_threads(const hl_profile *profile)
{
    for (size_t i = 0; i < profile->labels.len; i++)
        if (profile->labels.at[i].tid > 1)
            return true;
    /* An exec ends the other threads, which then leave no file. */
    for (size_t i = 0; i < profile->frames.len; i++) {
        hl_str name = hl_profile_text(profile, profile->frames.at[i].name);
        if (hl_str_is_in(hl_str_before(name, HL_S("@")), "pthread_create runtime.newosproc"))
            return true;
    }
    return false;
}

static bool has_jit(const hl_profile *profile)
{
    hl_fixed in_no_file = 0;
    HL_EACH (const hl_row, row, profile->rows)
        if (row->metric == 0 &&
            !profile->frames.at[profile->tree.nodes.at[row->stack].frame].module)
            in_no_file += row->weight;
    return hl_fixed_share(in_no_file, profile->metrics.at->total) > JIT_SHARE;
}

/* The C library does so too, for its allocator, and that changes no count. */
static bool draws_seed(const hl_profile *profile)
{
    HL_EACH (const hl_stated_call, call, profile->calls) {
        const hl_frame *callee = &profile->frames.at[call->callee];
        hl_str name = hl_profile_text(profile, callee->name);
        if (hl_str_contains(name, HL_S("hashmap_random_keys")) ||
            hl_str_contains(name, HL_S("std::random_device::_M_getval")))
            return true;
        if (call->caller != HL_NONE && hl_str_is_in(name, "getrandom getentropy") &&
            profile->frames.at[call->caller].module != callee->module)
            return true;
    }
    return false;
}

/* Each process makes an empty file PID as it starts, and as it ends fills that or PID-01. */
static bool is_unfinished(hl_arena *arena, const char *path)
{
    uint64_t pid;
    return hl_parse_u64(hl_str_basename(hl_str_of(path)), &pid) &&
           !hl_file_contains(path, "\ntotals: ") &&
           !hl_file_state(hl_cstr_printf(arena, "%s-01", path));
}

static bool read_counts(const char *folder, bool with_lines, hl_capture *all, unsigned *doubts,
                        hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    hl_paths files = {0};
    hl_read_request request = {.source_lines = with_lines};
    bool ok = hl_list_folder(folder, &arena, &files, err);
    for (size_t i = 0; ok && i < files.len; i++) {
        *doubts |= is_unfinished(&arena, files.at[i]) ? HL_COUNT_MISSES_PROCESS : 0U;
        if (!hl_file_contains(files.at[i], "\ntotals: "))
            continue;
        HL_AUTO(hl_capture) one = {0};
        ok = hl_read_file(files.at[i], &request, &one, err) && hl_capture_merge(all, &one, err);
    }
    if (!ok)
        return hl_fail_within(err, "cannot read Valgrind's counts");
    return (all->profile && all->profile->metrics.at->total) ||
           hl_fail(err, HL_ERR_CHILD, "Valgrind left no count of it; --show-output may say why");
}

/* `splits` gets whether some process forked or started another program. */
static bool launch(hl_launcher *launcher, const hl_launch_request *request, const char *folder,
                   hl_launch_result *result, bool *splits, hl_error *err)
{
    hl_count_files files;
    if (!hl_make_folders(folder, err) || !hl_count_files_watch(folder, &files, err))
        return false;
    bool ok = hl_launch(launcher, request, result, err) || hl_fail_within(err, "under Valgrind");
    bool is_whole = hl_count_files_end(&files);
    *splits = files.written;
    return ok && (is_whole || hl_fail(err, HL_ERR_SYSTEM,
                                      "Valgrind overwrote a count before hotlap could save it, "
                                      "since the machine is overloaded; run it again"));
}

bool hl_simulate(hl_simulator *simulator, hl_launcher *launcher, hl_launch_request request,
                 hl_timing *out, hl_capture *profile, hl_error *err)
{
    /* A folder for each run, since a process that an earlier one left behind may still write. */
    hl_arena *arena = &simulator->arena;
    const char *folder =
        hl_cstr_printf(arena, "%s/%zu", hl_path_absolute(arena, hl_temp_path(simulator->folder)),
                       simulator->runs++);
    wrap(simulator, folder, &request);
    hl_launch_result result = {0};
    bool splits = false;
    bool ok = launch(launcher, &request, folder, &result, &splits, err);
    *out = (hl_timing){.exit_code = result.exit_code, .timed_out = result.timed_out};
    for (hl_gauge gauge = 0; gauge < HL_GAUGES; gauge++)
        out->of[gauge] = NAN;
    hl_capture counts = {0};
    ok = ok && read_counts(folder, profile != NULL, &counts, &out->count_doubts, err);
    hl_discard_tree(folder);
    if (ok) {
        out->of[HL_INSTRUCTIONS] = round(hl_fixed_to_double(counts.profile->metrics.at->total));
        bool is_threaded = simulator->merges_threads || has_threads(counts.profile);
        simulator->merges_threads |= is_threaded && splits;
        out->count_doubts |= (is_threaded ? HL_COUNT_HAS_THREADS : 0U) |
                             (has_jit(counts.profile) ? HL_COUNT_HAS_JIT : 0U) |
                             (draws_seed(counts.profile) ? HL_COUNT_HAS_SEED : 0U);
    }
    hl_capture_free(ok && profile ? profile : &counts);
    if (ok && profile)
        *profile = counts;
    return ok;
}
