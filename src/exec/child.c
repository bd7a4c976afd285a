#include "exec/child.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#if HL_LINUX
#include <sys/prctl.h>
#endif

#include "base/threads.h"
#include "io/cleanup.h"
#include "io/signals.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS lacks it. */

enum { CANNOT_RUN = 127 };

static void die_with_parent(int death_signal)
{
#if HL_LINUX
    prctl(PR_SET_PDEATHSIG, death_signal);
#else
    (void)death_signal;
#endif
}

void hl_become(const char *const *argv, hl_error *err)
{
    execvp(argv[0], (char *const *)argv);
    hl_error_set(err, HL_ERR_CHILD, "cannot start %s: %s", argv[0], strerror(errno));
}

void hl_adopt_orphans(bool on)
{
#if HL_LINUX
    prctl(PR_SET_CHILD_SUBREAPER, on);
#else
    (void)on;
#endif
}

pid_t hl_fork(int death_signal)
{
    hl_signals_before_fork();
    sigset_t mask = hl_signals_block();
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        hl_signals_after_fork(death_signal);
        hl_cleanup_forget();
        die_with_parent(death_signal);
        if (death_signal && getppid() != parent)
            _exit(1);
    }
    hl_signals_restore(&mask);
    return pid;
}

static bool prepare(const hl_child_request *request)
{
    hl_signals_before_exec();
    if (request->dies_with_hotlap)
        die_with_parent(SIGKILL);
    bool ok = (!request->group || setpgid(0, HL_MAX(request->group, 0)) == 0) &&
              hl_confinement_enter(request->confinement, request->folder);
    for (int fd = 0; ok && fd <= STDERR_FILENO; fd++)
        ok = request->streams[fd] == fd || dup2(request->streams[fd], fd) >= 0;
    return ok;
}

/* May run in hotlap's memory, so it makes system calls and nothing else. */
_Noreturn static void become(const hl_child_request *request, volatile int *exec_errno)
{
    char *const *argv = (char *const *)request->argv;
    char *const *environment = request->environment ? (char *const *)request->environment : environ;
#if HL_LINUX
    if (prepare(request))
        (request->searches_path ? execvpe : execve)(argv[0], argv, environment);
#else
    if (prepare(request))
        execve(argv[0], argv, environment);
#endif
    *exec_errno = errno;
    _exit(CANNOT_RUN);
}

/* This is inside bench's measurements. fork would add the copying of hotlap's page tables to each,
 * and posix_spawn a new stack and a system call for every signal. */
__attribute__((noinline)) static pid_t start_at_once(const hl_child_request *request,
                                                     volatile int *exec_errno)
{
    /* NOLINTBEGIN(clang-analyzer-*fork) */
#if HL_LINUX
    pid_t pid = vfork();
#else
    pid_t pid = fork();
#endif
    if (pid == 0)
        become(request, exec_errno);
    /* NOLINTEND(clang-analyzer-*fork) */
    return pid;
}

/* The child's signals stay blocked while it is held, so that it is still there to attach to. */
static pid_t start_held(const hl_child_request *request, hl_child *child)
{
    int ends[2];
    if (!hl_open_channel(ends))
        return -1;
    sigset_t mask = hl_signals_block();
    pid_t pid = hl_fork(request->dies_with_hotlap ? SIGKILL : 0);
    char go;
    if (pid == 0 && (close(ends[0]) != 0 || read(ends[1], &go, 1) != 1))
        _exit(CANNOT_RUN);
    hl_signals_restore(&mask);
    if (pid == 0)
        become(request, child->exec_errno);
    close(ends[1]);
    child->gate = ends[0];
    return pid;
}

bool hl_child_start(const hl_child_request *request, hl_child *out)
{
    *out = (hl_child){.gate = -1};
    int *shared = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    out->exec_errno = shared;
    out->started_ns = hl_clock_ns();
    pid_t pid = request->is_held ? start_held(request, out) : start_at_once(request, shared);
    if (pid < 0) {
        int cause = errno;
        hl_child_close(out);
        errno = cause;
        return false;
    }
    /* Where vfork is only a fork, the group must exist before the child gets to make it. */
    if (request->group == HL_NEW_GROUP)
        setpgid(pid, pid);
    out->pid = pid;
    return true;
}

void hl_child_release(hl_child *child)
{
    char nothing;
    send(child->gate, "", 1, MSG_NOSIGNAL);
    /* The child's end closes at its exec or its exit. */
    while (recv(child->gate, &nothing, 1, 0) < 0 && errno == EINTR)
        continue;
}

int hl_child_close(hl_child *child)
{
    if (!child->exec_errno)
        return 0;
    int cause = *child->exec_errno;
    munmap(child->exec_errno, sizeof(int));
    child->exec_errno = NULL;
    hl_close(&child->gate);
    return cause;
}

int hl_wait_for(pid_t pid)
{
    int status = -1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

int hl_exit_code(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void hl_add_printed(hl_error *err, hl_str printed)
{
    printed = hl_str_trim(printed);
    if (printed.len)
        hl_error_append(err, "; it printed: ");
    for (const char *c = printed.ptr; printed.len--; c++)
        hl_error_append(err, "%c", hl_is_blank(*c) || !*c ? ' ' : *c);
}
