#include "measure/record/flight.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "base/threads.h"
#include "exec/process.h"
#include "io/files.h"
#include "io/proc.h"
#include "io/signals.h"
#include "measure/record/command.h"
#include "measure/record/jit_runtimes.h"
#include "model/profile/saved_times.h"
#include "read/load.h"

enum { USUAL_PERIOD_MS = 10, ROUND_MS = 20, JCMD_MS = 30000 };

static const char *path_of(hl_flight *flight, const char *name)
{
    return hl_path_join(&flight->arena, hl_temp_path(flight->folder), name);
}

/* The JVM's own is of its version. But root runs no program that another user chose. */
static const char *find_jcmd(hl_flight *flight)
{
    hl_arena *arena = &flight->arena;
    const char *java =
        hl_link_text(arena, hl_cstr_printf(arena, HL_PROC "/%" PRIu32 "/exe", flight->pid));
    const char *beside = hl_path_join(arena, hl_path_parent(arena, java), "jcmd");
    bool is_ours = hl_proc_status_id(flight->pid, "Uid:") == geteuid();
    return is_ours && java[0] && hl_is_program(beside) ? beside
                                                       : hl_find_program(arena, NULL, "jcmd");
}

/* jcmd calls the JVM with SIGQUIT, which ends one that does not handle it. */
static bool handles_quit(uint32_t pid)
{
    hl_buf room = {0};
    hl_str status = hl_str_after(hl_proc_read(&room, "%" PRIu32 "/status", pid), HL_S("SigCgt:"));
    uint64_t caught = 0;
    hl_parse_hex(hl_str_take_word(&status), &caught);
    hl_buf_free(&room);
    return caught >> (SIGQUIT - 1) & 1;
}

/* jcmd exits with 0 even if the JVM refuses, so the answer must have `success` in it. */
static bool tell(hl_flight *flight, const char *commands, const char *success, hl_error *err)
{
    static const char *const unset[] = {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", NULL};
    const char *pid = hl_cstr_printf(&flight->arena, "%" PRIu32, flight->pid);
    const char *argv[] = {flight->jcmd, pid, "-f", path_of(flight, "commands"), NULL};
    hl_buf answer = {0};
    hl_process_request run = {argv, JCMD_MS, .output = &answer,
                              .environment = hl_environment_with(&flight->arena, unset)};
    bool ok = hl_write_file(argv[3], hl_str_of(commands), err) && hl_process_run(&run, err);
    hl_str said = hl_str_trim(hl_buf_str(&answer));
    if (ok && !hl_str_contains(said, hl_str_of(success)))
        ok = hl_fail(err, HL_ERR_CHILD, "it answered \"%.*s\"",
                     HL_STR_ARG(hl_str_from(said, hl_str_find_last_byte(said, '\n') + 1)));
    hl_buf_free(&answer);
    return ok;
}

static int period_ms(const hl_record_request *request)
{
    return request->rate_hz ? (int)HL_MAX(1000 / request->rate_hz, 1) : USUAL_PERIOD_MS;
}

/* Lets another user's JVM read the settings and write the samples. The folder stays root's, so that
 * this user cannot put links in it. */
static bool share_files(hl_flight *flight, uint32_t user, hl_error *err)
{
    const char *samples = path_of(flight, "samples");
    if (!hl_write_file(samples, HL_S(""), err))
        return false;
    return (chmod(samples, 0600) == 0 && chown(samples, user, (gid_t)-1) == 0 &&
            chmod(path_of(flight, "settings.jfc"), 0644) == 0 &&
            chmod(hl_temp_path(flight->folder), 0711) == 0) ||
           hl_fail_errno(err, "cannot give its user %s", samples);
}

/* The settings ask for samples alone, so the JVM's environment and arguments stay out of the file.
 * The limit on its size holds even if hotlap is killed. */
static bool start(hl_flight *flight, hl_error *err)
{
    uint32_t user = hl_proc_status_id(flight->pid, "Uid:");
    if (user != geteuid() && geteuid() != 0)
        return hl_fail(err, HL_ERR_SYSTEM, "it is another user's; record as that user, or as root");
    flight->jcmd = find_jcmd(flight);
    if (!flight->jcmd)
        return hl_fail(err, HL_ERR_SYSTEM, "the JDK's jcmd is not on the PATH");
    if (!handles_quit(flight->pid))
        return hl_fail(err, HL_ERR_SYSTEM, "it is still starting, or runs with -Xrs");
    if (!hl_temp_folder(&flight->folder, err))
        return false;
    hl_arena *arena = &flight->arena;
    hl_str settings =
        hl_str_printf(arena,
                      "<configuration version='2.0'><event name='jdk.ExecutionSample'>"
                      "<setting name='enabled'>true</setting><setting name='period'>%d ms</setting>"
                      "</event></configuration>\n",
                      period_ms(flight->request));
    const char *commands = hl_cstr_printf(
        arena,
        "JFR.configure stackdepth=2048\n"
        "JFR.start name=hotlap-%d maxsize=1g dumponexit=true settings=\"%s\" filename=\"%s\"\n",
        (int)getpid(), path_of(flight, "settings.jfc"), path_of(flight, "samples"));
    return hl_write_file(path_of(flight, "settings.jfc"), settings, err) &&
           (user == geteuid() || share_files(flight, user, err)) &&
           tell(flight, commands, "Started recording", err);
}

static void release(hl_flight *flight)
{
    hl_temp_remove(flight->folder);
    hl_arena_free(&flight->arena);
}

bool hl_flight_start(const hl_record_request *request, hl_flight *out)
{
    if (request->pid_count != 1 || request->event_count || request->period || request->off_cpu ||
        request->sampler != HL_SAMPLER_AUTO || !hl_process_is_jvm(request->pids[0]))
        return false;
    *out = (hl_flight){request, hl_proc_status_id(request->pids[0], "Tgid:")};
    hl_error refusal;
    if (!start(out, &refusal)) {
        hl_notify(request->observer, HL_NOTICE_DOUBT,
                  "cannot start the Flight Recorder of JVM %" PRIu32 ": %s", out->pid,
                  refusal.message);
        release(out);
        return false;
    }
    hl_notify(request->observer, HL_NOTICE_CHOICE,
              "sampling the JVM with its Flight Recorder, every %d ms; that sees only threads "
              "that are running Java code, and no garbage collection, native code or child process",
              period_ms(request));
    return true;
}

static bool wait_until_over(hl_flight *flight, hl_recording *out, hl_error *err)
{
    const hl_record_request *request = flight->request;
    hl_recorded_command command = {0};
    hl_interrupts_catch();
    bool ok = !request->argv || (hl_command_prepare(request, request->environment, &command, err) &&
                                 hl_command_release(request, &command, err));
    int64_t start_ns = hl_clock_ns();
    while (ok && !out->timed_out &&
           (request->argv ? !hl_command_has_ended(&command)
                          : !hl_interrupted() && hl_proc_status_id(flight->pid, "VmRSS:"))) {
        hl_progress(request->observer, request->argv ? NULL : "recording; Ctrl-C ends it", 0, 0);
        poll(NULL, 0, ROUND_MS);
        out->timed_out = request->duration_ns && hl_clock_ns() - start_ns >= request->duration_ns;
    }
    out->exit_code = command.exit_code;
    hl_command_end(&command);
    hl_interrupts_release();
    return ok;
}

bool hl_flight_finish(hl_flight *flight, hl_recording *out, hl_error *err)
{
    static const hl_needs needs = {HL_KIND_PROFILE, .parts = HL_NEED_SAMPLE_TIMES};
    *out = (hl_recording){0};
    bool ok = wait_until_over(flight, out, err);
    /* A JVM that has ended wrote the file as it did so. */
    hl_error refusal;
    const char *stop = hl_cstr_printf(&flight->arena, "JFR.stop name=hotlap-%d\n", (int)getpid());
    bool stopped = hl_process_is_jvm(flight->pid) && tell(flight, stop, "Stopped", &refusal);
    const char *path = path_of(flight, "samples");
    hl_read_request flags = {.observer = flight->request->observer};
    if (ok && !hl_load_file(path, &needs, &flags, &out->capture, &refusal))
        ok = hl_fail(err, HL_ERR_CHILD, "the Flight Recorder of JVM %" PRIu32 " %s", flight->pid,
                     stopped ? "took no samples, since no thread ran Java code; to see where they "
                               "wait, add --off-cpu"
                             : "wrote no samples; was that JVM killed?");
    if (ok)
        hl_profile_settle_times(out->capture.profile, 0);
    release(flight);
    return ok;
}
