#include "exec/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "exec/child.h"
#include "io/output_file.h"
#include "io/signals.h"
#include "io/temp.h"

struct hl_launcher {
    pid_t group;  /* Led by a process that does nothing but kill it when `lifeline` closes. */
    int lifeline; /* Like the next two, -1 until it is open. */
    int nothing;
    int log; /* A file, since a pipe would need a reader to run beside the program. */
    char printed[HL_KEPT_OUTPUT];
};

typedef struct {
    int in, out, errors;
    int drain; /* The reading end of a pipe, or -1. */
} streams;

/* Runs with all signals blocked. */
_Noreturn static void lead_group(const int *ends)
{
    close(ends[1]);
    char byte;
    if (setpgid(0, 0) == 0 && read(ends[0], &byte, 1) == 0)
        kill(0, SIGKILL);
    _exit(0);
}

static bool start_group(hl_launcher *launcher, hl_error *err)
{
    int ends[2];
    if (!hl_open_pipe(ends))
        return hl_fail_errno(err, "cannot make a pipe");
    launcher->lifeline = ends[1];
    sigset_t mask = hl_signals_block();
    launcher->group = hl_fork(0);
    if (launcher->group == 0)
        lead_group(ends);
    hl_signals_restore(&mask);
    bool ok = (launcher->group > 0 && setpgid(launcher->group, launcher->group) == 0) ||
              hl_fail_errno(err, "cannot start a process");
    close(ends[0]);
    return ok;
}

static void end_group(hl_launcher *launcher)
{
    hl_close(&launcher->lifeline);
    if (launcher->group > 0) {
        kill(-launcher->group, SIGKILL);
        hl_wait_for(launcher->group);
    }
    launcher->group = 0;
}

bool hl_launcher_open(hl_launcher **out, hl_error *err)
{
    hl_launcher *launcher = HL_NEW(hl_launcher, 1);
    launcher->lifeline = launcher->log = -1;
    launcher->nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool ok = (launcher->nothing >= 0 || hl_fail_errno(err, "cannot open /dev/null")) &&
              hl_temp_nameless(&launcher->log, err);
    if (ok)
        *out = launcher;
    else
        hl_launcher_close(launcher);
    return ok;
}

void hl_launcher_close(hl_launcher *launcher)
{
    if (!launcher)
        return;
    end_group(launcher);
    hl_close(&launcher->nothing);
    hl_close(&launcher->log);
    free(launcher);
}

static bool open_streams(const hl_launcher *launcher, const hl_launch_request *request, streams *io,
                         hl_error *err)
{
    *io = (streams){launcher->nothing, launcher->nothing, launcher->log, -1};
    if (lseek(launcher->log, 0, SEEK_END) > 0 && ftruncate(launcher->log, 0) != 0)
        return hl_fail_errno(err, "cannot empty a temporary file");
    if (request->input) {
        io->in = open(request->input, O_RDONLY | O_CLOEXEC);
        if (io->in < 0)
            return hl_fail_errno(err, "cannot read %s", request->input);
    }
    if (request->output == HL_OUTPUT_INHERIT) {
        io->out = STDOUT_FILENO;
        io->errors = STDERR_FILENO;
    } else if (request->output == HL_OUTPUT_KEPT) {
        io->out = launcher->log;
    } else if (request->output == HL_OUTPUT_FILE) {
        io->out = hl_open_for_writing(request->output_path);
        if (io->out < 0)
            return hl_fail_errno(err, "cannot write %s", request->output_path);
    } else if (request->output == HL_OUTPUT_PIPE) {
        int ends[2];
        if (!hl_open_pipe(ends))
            return hl_fail_errno(err, "cannot make a pipe");
        io->drain = ends[0];
        io->out = ends[1];
    }
    return true;
}

/* Closes a descriptor that was opened for one launch. */
static void close_stream(const hl_launcher *launcher, int *fd)
{
    if (*fd > STDERR_FILENO && *fd != launcher->nothing && *fd != launcher->log)
        close(*fd);
    *fd = -1;
}

static void drain(int fd)
{
    char bytes[65536];
    while (read(fd, bytes, sizeof bytes) > 0)
        continue;
}

/* A program that turns to the terminal is stopped for good, being outside its foreground group. */
static int wait_for(pid_t pid, struct rusage *usage, bool *wants_terminal)
{
    int status = 0;
    while (wait4(pid, &status, WUNTRACED, usage) == pid ? WIFSTOPPED(status) : errno == EINTR) {
        if (WIFSTOPPED(status) && (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU)) {
            *wants_terminal = true;
            kill(pid, SIGKILL);
        }
    }
    return status;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static hl_launch_result result_of(int status, const struct rusage *usage, int64_t wall_ns)
{
#ifdef __APPLE__
    const double rss_unit = 1;
#else
    const double rss_unit = 1024;
#endif
    return (hl_launch_result){(double)wall_ns / 1e9, seconds_of(usage->ru_utime),
                              seconds_of(usage->ru_stime), (double)usage->ru_maxrss * rss_unit,
                              hl_exit_code(status)};
}

hl_str hl_launcher_printed(hl_launcher *launcher)
{
    off_t size = lseek(launcher->log, 0, SEEK_END);
    ssize_t count =
        pread(launcher->log, launcher->printed, HL_KEPT_OUTPUT, HL_MAX(size - HL_KEPT_OUTPUT, 0));
    return (hl_str){launcher->printed, count > 0 ? (size_t)count : 0};
}

static bool fail_with_output(hl_launcher *launcher, const hl_launch_request *request, hl_stop stop,
                             int status, hl_error *err)
{
    if (stop == HL_STOP_TIMEOUT)
        hl_error_set(err, HL_ERR_CHILD, "it timed out after %g s",
                     (double)request->timeout_ns / 1e9);
    else if (WIFSIGNALED(status))
        hl_error_set(err, HL_ERR_CHILD, "it was killed by signal %d (%s)", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    else
        hl_error_set(err, HL_ERR_CHILD, "it failed with exit status %d", WEXITSTATUS(status));
    hl_add_printed(err, hl_launcher_printed(launcher));
    return false;
}

static bool is_accepted(const hl_launch_request *request, int exit_code)
{
    return exit_code == 0 ||
           (request->may_fail && (!request->tolerated || request->tolerated[exit_code]));
}

static bool run(hl_launcher *launcher, const hl_launch_request *request, streams *io,
                hl_launch_result *out, hl_error *err)
{
    hl_child_request how = {request->argv,        request->environment,          request->folder,
                            request->confinement, {io->in, io->out, io->errors}, launcher->group};
    hl_child child = {0};
    struct rusage usage = {0};
    bool wants_terminal = false;

    hl_watch_begin(launcher->group, request->timeout_ns, request->shielded);
    int cause = hl_watch_state() || hl_child_start(&how, &child) ? 0 : errno;
    pid_t pid = child.pid;
    if (hl_watch_state())
        kill(-launcher->group, SIGKILL);
    bool dismissed = false;
    if (io->drain >= 0) {
        close_stream(launcher, &io->out);
        if (request->attend && pid > 0)
            dismissed = request->attend(request->attendant, pid, launcher->group, io->drain);
        else
            drain(io->drain);
    }
    if (dismissed)
        kill(pid, SIGKILL);
    int status = pid > 0 ? wait_for(pid, &usage, &wants_terminal) : 0;
    int64_t wall_ns = pid > 0 ? hl_clock_ns() - child.started_ns : 0;
    hl_stop stop = hl_watch_end();
    cause = cause ? cause : hl_child_close(&child);

    *out = result_of(status, &usage, wall_ns);
    out->timed_out = stop == HL_STOP_TIMEOUT;
    if (stop || wants_terminal)
        end_group(launcher);
    if (stop == HL_STOP_INTERRUPT)
        return hl_fail(err, HL_ERR_CHILD, "it was interrupted");
    if (wants_terminal)
        return hl_fail(err, HL_ERR_CHILD,
                       "it wants to use the terminal; if that is for sudo, run `sudo -v` first");
    if (cause && !stop)
        return hl_fail(err, HL_ERR_CHILD, "cannot start %s: %s", request->argv[0], strerror(cause));
    return (!stop && (is_accepted(request, out->exit_code) || dismissed)) ||
           fail_with_output(launcher, request, stop, status, err);
}

bool hl_launch(hl_launcher *launcher, const hl_launch_request *request, hl_launch_result *out,
               hl_error *err)
{
    *out = (hl_launch_result){0};
    if (launcher->group <= 0 && !start_group(launcher, err)) {
        end_group(launcher);
        return false;
    }
    streams io;
    bool ok = open_streams(launcher, request, &io, err) && run(launcher, request, &io, out, err);
    close_stream(launcher, &io.in);
    close_stream(launcher, &io.out);
    close_stream(launcher, &io.drain);
    return ok;
}
