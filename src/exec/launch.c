#include "exec/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"
#include "exec/interrupt.h"
#include "io/output_file.h"
#include "io/temp.h"

#ifndef __linux__
extern char **environ;
#endif

enum { KEPT_OUTPUT = 1200, CANNOT_RUN = 127 };

struct hl_launcher {
    pid_t group;  /* Led by a process that does nothing but kill it when `lifeline` closes. */
    int lifeline; /* Like the next two, -1 until it is open. */
    int nothing;
    int log;    /* A file, since a pipe would need a reader to run beside the program. */
    int *cause; /* Why a program did not start. Shared, so that a forked child can say. */
    char printed[KEPT_OUTPUT];
};

typedef struct {
    int in, out, errors;
    int drain; /* The reading end of a pipe, or -1. */
} streams;

static bool open_pipe(int *ends)
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

_Noreturn static void lead_group(const int *ends)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    close(ends[1]);
    char byte;
    if (setpgid(0, 0) == 0 && read(ends[0], &byte, 1) == 0)
        kill(0, SIGKILL);
    _exit(0);
}

static bool start_group(hl_launcher *launcher, hl_error *err)
{
    int ends[2];
    if (!open_pipe(ends))
        return hl_fail_errno(err, "cannot make a pipe");
    launcher->lifeline = ends[1];
    launcher->group = fork();
    if (launcher->group == 0)
        lead_group(ends);
    bool ok = (launcher->group > 0 && setpgid(launcher->group, launcher->group) == 0) ||
              hl_fail_errno(err, "cannot start a process");
    close(ends[0]);
    return ok;
}

static void end_group(hl_launcher *launcher)
{
    if (launcher->lifeline >= 0)
        close(launcher->lifeline);
    if (launcher->group > 0) {
        kill(-launcher->group, SIGKILL);
        waitpid(launcher->group, NULL, 0);
    }
    launcher->group = 0;
    launcher->lifeline = -1;
}

bool hl_launcher_open(hl_launcher **out, hl_error *err)
{
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, children leave no status to wait for. */
    hl_launcher *launcher = HL_NEW(hl_launcher, 1);
    launcher->lifeline = launcher->log = -1;
    launcher->cause =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (launcher->cause == MAP_FAILED)
        hl_mem_exhausted();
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
    munmap(launcher->cause, sizeof(int));
    if (launcher->nothing >= 0)
        close(launcher->nothing);
    if (launcher->log >= 0)
        close(launcher->log);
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
        if (!open_pipe(ends))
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

/* Runs in hotlap's memory, so it makes system calls and nothing else. */
_Noreturn static void become(const hl_launch_request *request, const streams *io, pid_t group,
                             volatile int *cause)
{
    signal(SIGXFSZ, SIG_DFL);
    if (setpgid(0, group) == 0 && hl_confinement_enter(request->confinement, request->folder) &&
        dup2(io->in, STDIN_FILENO) >= 0 && dup2(io->out, STDOUT_FILENO) >= 0 &&
        dup2(io->errors, STDERR_FILENO) >= 0)
        execve(request->argv[0], (char *const *)request->argv,
               request->environment ? (char *const *)request->environment : environ);
    *cause = errno;
    _exit(CANNOT_RUN);
}

/* posix_spawn would add a new stack and a system call for every signal to each measurement. */
__attribute__((noinline)) static pid_t spawn(const hl_launch_request *request, const streams *io,
                                             pid_t group, volatile int *cause)
{
    /* NOLINTBEGIN(clang-analyzer-*fork) */
#if HL_LINUX
    pid_t pid = vfork();
#else
    pid_t pid = fork();
#endif
    if (pid == 0)
        become(request, io, group, cause);
    /* NOLINTEND(clang-analyzer-*fork) */
    if (pid < 0)
        *cause = errno;
    return pid;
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
                              WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
}

hl_str hl_launcher_printed(hl_launcher *launcher)
{
    off_t size = lseek(launcher->log, 0, SEEK_END);
    ssize_t count =
        pread(launcher->log, launcher->printed, KEPT_OUTPUT, HL_MAX(size - KEPT_OUTPUT, 0));
    return (hl_str){launcher->printed, count > 0 ? (size_t)count : 0};
}

static bool fail_with_output(hl_launcher *launcher, const hl_launch_request *request, hl_stop stop,
                             int status, hl_error *err)
{
    hl_buf text = {0};
    if (stop == HL_STOP_TIMEOUT)
        hl_buf_printf(&text, "it timed out after %g s", (double)request->timeout_ns / 1e9);
    else if (WIFSIGNALED(status))
        hl_buf_printf(&text, "it was killed by signal %d (%s)", WTERMSIG(status),
                      strsignal(WTERMSIG(status)));
    else
        hl_buf_printf(&text, "it failed with exit status %d", WEXITSTATUS(status));
    hl_str printed = hl_str_trim(hl_launcher_printed(launcher));
    if (printed.len)
        hl_buf_add_text(&text, "; it printed: ");
    for (size_t i = 0; i < printed.len; i++)
        hl_buf_add_byte(
            &text, (char)(hl_is_blank(printed.ptr[i]) || !printed.ptr[i] ? ' ' : printed.ptr[i]));
    hl_error_set(err, HL_ERR_CHILD, "%s", hl_buf_cstr(&text));
    hl_buf_free(&text);
    return false;
}

static bool run(hl_launcher *launcher, const hl_launch_request *request, streams *io,
                hl_launch_result *out, hl_error *err)
{
    *launcher->cause = 0;
    struct rusage usage = {0};
    bool wants_terminal = false;

    hl_watch_begin(launcher->group, request->timeout_ns, request->shielded);
    int64_t start = hl_clock_ns();
    pid_t pid = hl_watch_state() ? -1 : spawn(request, io, launcher->group, launcher->cause);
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
    int64_t wall_ns = hl_clock_ns() - start;
    hl_stop stop = hl_watch_end();

    *out = result_of(status, &usage, wall_ns);
    if (stop || wants_terminal)
        end_group(launcher);
    if (stop == HL_STOP_INTERRUPT)
        return hl_fail(err, HL_ERR_CHILD, "it was interrupted");
    if (wants_terminal)
        return hl_fail(err, HL_ERR_CHILD,
                       "it wants to use the terminal; if that is for sudo, run `sudo -v` first");
    int cause = *launcher->cause;
    if (cause && !stop)
        return hl_fail(err, HL_ERR_CHILD, "cannot start %s: %s", request->argv[0], strerror(cause));
    return (!stop && (out->exit_code == 0 || request->may_fail || dismissed)) ||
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
