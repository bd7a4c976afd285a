#include "exec/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/threads.h"
#include "io/cleanup.h"

enum { KEPT_OUTPUT = 1200, POLL_MS = 20, CANNOT_RUN = 127 };

typedef struct {
    hl_cleanup cleanup;
    pid_t pid; /* Also its process group. */
    int output;
    int status;
    hl_buf printed;
} child;

static void end_group(hl_cleanup *cleanup)
{
    child *process = (child *)cleanup;
    kill(-process->pid, SIGKILL);
    while (waitpid(process->pid, &process->status, 0) < 0 && errno == EINTR)
        continue;
}

_Noreturn static void become(const hl_process_request *request, int output)
{
    const char *const *argv = request->argv;
    int prints = request->shows_output ? STDERR_FILENO : output;
    setpgid(0, 0);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    signal(SIGXFSZ, SIG_DFL);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(prints, STDOUT_FILENO) >= 0 &&
        dup2(prints, STDERR_FILENO) >= 0)
        execv(argv[0], (char *const *)argv);
    const char *cause = strerror(errno);
    _exit(write(output, cause, strlen(cause)) < 0 ? CANNOT_RUN - 1 : CANNOT_RUN);
}

static bool start(child *process, const hl_process_request *request, hl_error *err)
{
    const char *const *argv = request->argv;
    int ends[2];
    if (pipe(ends) != 0)
        return hl_fail_errno(err, "cannot start %s", argv[0]);
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    hl_cleanup_lock();
    process->pid = fork();
    if (process->pid == 0)
        become(request, ends[1]);
    int cause = errno;
    if (process->pid > 0) {
        setpgid(process->pid, process->pid);
        hl_cleanup_add(&process->cleanup);
    }
    hl_cleanup_unlock();
    close(ends[1]);
    process->output = ends[0];
    if (process->pid > 0)
        return true;
    close(ends[0]);
    errno = cause;
    return hl_fail_errno(err, "cannot start %s", argv[0]);
}

/* Waits up to `wait_ms` for output, and keeps its end. Says whether any came. */
static bool collect(child *process, int wait_ms)
{
    struct pollfd ready = {.fd = process->output, .events = POLLIN};
    if (poll(&ready, 1, process->output < 0 ? HL_MIN(wait_ms, 1) : wait_ms) <= 0)
        return false;
    hl_buf *printed = &process->printed;
    ssize_t count = read(process->output, hl_buf_reserve(printed, 65536), 65536);
    if (count <= 0) {
        close(process->output);
        process->output = -1;
        return false;
    }
    printed->len += (size_t)count;
    if (printed->len > KEPT_OUTPUT) {
        memmove(printed->ptr, printed->ptr + printed->len - KEPT_OUTPUT, KEPT_OUTPUT);
        printed->len = KEPT_OUTPUT;
    }
    return true;
}

/* Leaves the child unreaped, so that its group's id cannot be reused before the group is ended. */
static bool has_exited(const child *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

static void describe_failure(const child *process, const hl_process_request *request,
                             bool timed_out, hl_error *err)
{
    hl_buf text = {0};
    if (timed_out)
        hl_buf_printf(&text, "was stopped after %g s", (double)request->timeout_ms / 1000);
    else if (WIFSIGNALED(process->status))
        hl_buf_printf(&text, "was killed by signal %d", WTERMSIG(process->status));
    else
        hl_buf_printf(&text, "failed with exit status %d", WEXITSTATUS(process->status));
    hl_str printed = hl_str_trim(hl_buf_str(&process->printed));
    if (printed.len)
        hl_buf_add_text(&text, "; it printed: ");
    for (size_t i = 0; i < printed.len; i++)
        hl_buf_add_byte(&text, (char)(hl_is_blank(printed.ptr[i]) ? ' ' : printed.ptr[i]));
    hl_error_set(err, HL_ERR_CHILD, "%s %s", request->argv[0], hl_buf_cstr(&text));
    hl_buf_free(&text);
}

bool hl_process_run(const hl_process_request *request, hl_error *err)
{
    child process = {.cleanup.undo = end_group};
    if (!start(&process, request, err))
        return false;
    /* The end of the output is no sign: a grandchild can hold the pipe open. */
    int64_t deadline = hl_clock_ms() + request->timeout_ms;
    bool timed_out = false;
    while (!has_exited(&process) && !timed_out) {
        collect(&process, POLL_MS);
        hl_progress(request->observer, request->activity, 0, 0);
        timed_out = request->timeout_ms && hl_clock_ms() > deadline;
    }
    hl_cleanup_lock();
    hl_cleanup_remove(&process.cleanup);
    end_group(&process.cleanup);
    hl_cleanup_unlock();
    for (int reads = 0; reads < 16 && collect(&process, 0); reads++)
        continue;
    if (process.output >= 0)
        close(process.output);

    bool ok = WIFEXITED(process.status) && WEXITSTATUS(process.status) == 0;
    if (!ok)
        describe_failure(&process, request, timed_out, err);
    hl_buf_free(&process.printed);
    return ok;
}

bool hl_is_program(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

bool hl_find_program(const char *name, hl_buf *path)
{
    hl_str folders = hl_str_of(getenv("PATH"));
    hl_str folder;
    while (hl_str_split(&folders, ':', &folder)) {
        path->len = 0;
        hl_buf_printf(path, "%.*s/%s", HL_STR_ARG(folder), name);
        if (folder.len && hl_is_program(hl_buf_cstr(path)))
            return true;
    }
    return false;
}
