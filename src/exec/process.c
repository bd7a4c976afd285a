#include "exec/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#if HL_LINUX
#include <sys/prctl.h>
#endif

#include "base/threads.h"
#include "io/cleanup.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS lacks it. */

enum { KEPT_OUTPUT = 1200, POLL_MS = 20, CANNOT_RUN = 127 };

typedef struct {
    hl_cleanup cleanup;
    const hl_process_request *request;
    pid_t pid;    /* Also its process group. */
    int pipes[2]; /* Of its standard output and error; -1 once closed. */
    int status;
    bool group_is_gone;
    hl_buf printed; /* The end of both streams. */
    hl_buf alarm;
} child;

/* Reaps what has ended in the group. Its id cannot be reused while a member lives. */
static bool group_lives(child *process)
{
    int status;
    for (pid_t ended;
         !process->group_is_gone && (ended = waitpid(-process->pid, &status, WNOHANG)) > 0;)
        if (ended == process->pid)
            process->status = status;
    process->group_is_gone = process->group_is_gone || kill(-process->pid, 0) != 0;
    return !process->group_is_gone;
}

static void end_group(hl_cleanup *cleanup)
{
    child *process = (child *)cleanup;
    if (process->request->grace_ms && group_lives(process)) {
        kill(-process->pid, SIGTERM);
        int64_t deadline = hl_clock_ms() + process->request->grace_ms;
        while (group_lives(process) && hl_clock_ms() < deadline)
            poll(NULL, 0, 1);
    }
    if (process->group_is_gone)
        return;
    kill(-process->pid, SIGKILL);
    while (waitpid(process->pid, &process->status, 0) < 0 && errno == EINTR)
        continue;
}

static bool redirect(const hl_process_request *request, int output, int errors)
{
    bool direct = request->shows_output && !request->alarms;
    if (!request->inherits_streams || isatty(STDIN_FILENO)) {
        int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0)
            return false;
    }
    return request->inherits_streams ||
           (dup2(direct && !request->output ? STDERR_FILENO : output, STDOUT_FILENO) >= 0 &&
            dup2(direct && !request->errors ? STDERR_FILENO : errors, STDERR_FILENO) >= 0);
}

_Noreturn static void become(const hl_process_request *request, int output, int errors)
{
    char *const *argv = (char *const *)request->argv;
    setpgid(0, 0);
#if HL_LINUX
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    signal(SIGXFSZ, SIG_DFL);
    if (redirect(request, output, errors) &&
        hl_confinement_enter(request->confinement, request->folder))
        execve(argv[0], argv, request->environment ? (char *const *)request->environment : environ);
    const char *cause = strerror(errno);
    _exit(write(errors, cause, strlen(cause)) < 0 ? CANNOT_RUN - 1 : CANNOT_RUN);
}

static bool open_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The streams share a pipe, which keeps their order, unless they are wanted apart. */
static bool start(child *process, const hl_process_request *request, hl_error *err)
{
    bool apart = request->output != request->errors;
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
#if HL_LINUX
    /* A container's first process may never reap orphans, which would then seem to run on. */
    if (request->linger_ms || request->grace_ms)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    hl_cleanup_lock();
    process->pid = open_pipe(output) && (!apart || open_pipe(errors)) ? fork() : -1;
    if (process->pid == 0)
        become(request, output[1], apart ? errors[1] : output[1]);
    int cause = errno;
    if (process->pid > 0) {
        setpgid(process->pid, process->pid);
        hl_cleanup_add(&process->cleanup);
    }
    hl_cleanup_unlock();
    close_end(&output[1]);
    close_end(&errors[1]);
    process->pipes[0] = output[0];
    process->pipes[1] = errors[0];
    if (process->pid > 0)
        return true;
    close_end(&output[0]);
    close_end(&errors[0]);
    errno = cause;
    return hl_fail_errno(err, "cannot start %s", request->argv[0]);
}

static void watch_for_alarms(child *process)
{
    hl_str text = hl_buf_str(&process->printed);
    for (const char *const *alarm = process->request->alarms; *alarm && !process->alarm.len;
         alarm++) {
        size_t at = hl_str_find(text, hl_str_of(*alarm));
        hl_str rest = hl_str_from(text, HL_MIN(at, text.len));
        hl_str line;
        if (hl_str_split(&rest, '\n', &line))
            hl_buf_add(&process->alarm, hl_str_slice(line, 0, HL_MIN(line.len, KEPT_OUTPUT / 2)));
    }
}

static void pass_on(hl_str text)
{
    for (ssize_t count; text.len && (count = write(STDERR_FILENO, text.ptr, text.len)) > 0;)
        text = hl_str_from(text, (size_t)count);
}

static void read_pipe(child *process, size_t stream)
{
    const hl_process_request *request = process->request;
    hl_buf *printed = &process->printed;
    char *fresh = hl_buf_reserve(printed, 65536);
    ssize_t count = read(process->pipes[stream], fresh, 65536);
    if (count <= 0) {
        close_end(&process->pipes[stream]);
        return;
    }
    hl_buf *kept = stream ? request->errors : request->output;
    if (kept)
        hl_buf_add(kept, (hl_str){fresh, (size_t)count});
    if (kept ? request->echoes : request->shows_output && request->alarms)
        pass_on((hl_str){fresh, (size_t)count});
    printed->len += (size_t)count;
    if (request->alarms)
        watch_for_alarms(process);
    if (printed->len > KEPT_OUTPUT) {
        memmove(printed->ptr, printed->ptr + printed->len - KEPT_OUTPUT, KEPT_OUTPUT);
        printed->len = KEPT_OUTPUT;
    }
}

/* Waits up to `wait_ms` for output, and keeps it. Says whether anything happened. */
static bool collect(child *process, int wait_ms)
{
    struct pollfd ready[] = {{process->pipes[0], POLLIN, 0}, {process->pipes[1], POLLIN, 0}};
    bool all_closed = ready[0].fd < 0 && ready[1].fd < 0;
    if (poll(ready, HL_COUNT(ready), all_closed ? HL_MIN(wait_ms, 1) : wait_ms) <= 0)
        return false;
    for (size_t i = 0; i < HL_COUNT(ready); i++)
        if (ready[i].revents)
            read_pipe(process, i);
    return true;
}

/* Leaves the child unreaped, so that its group's id cannot be reused before the group is ended. */
static bool has_exited(const child *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

static const char *name_of(const hl_process_request *request)
{
    return request->name ? request->name : request->argv[0];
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
    hl_error_set(err, HL_ERR_CHILD, "%s %s", name_of(request), hl_buf_cstr(&text));
    hl_buf_free(&text);
}

static void linger(child *process)
{
    int64_t deadline = hl_clock_ms() + process->request->linger_ms;
    for (bool lives = true; lives; collect(process, lives ? POLL_MS : 0)) {
        hl_cleanup_lock();
        lives = group_lives(process);
        hl_cleanup_unlock();
        if (lives && hl_clock_ms() > deadline) {
            if (process->request->had_leftovers)
                *process->request->had_leftovers = true;
            return;
        }
    }
}

bool hl_process_run(const hl_process_request *request, hl_error *err)
{
    child process = {.cleanup.undo = end_group, .request = request};
    if (request->exit_status)
        *request->exit_status = -1;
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
    timed_out = timed_out && !has_exited(&process);
    if (request->linger_ms && !timed_out)
        linger(&process);
    hl_cleanup_lock();
    hl_cleanup_remove(&process.cleanup);
    end_group(&process.cleanup);
    hl_cleanup_unlock();
    for (int reads = 0; reads < 16 && collect(&process, 0); reads++)
        continue;
    close_end(&process.pipes[0]);
    close_end(&process.pipes[1]);

    if (request->exit_status && WIFEXITED(process.status) && !timed_out)
        *request->exit_status = WEXITSTATUS(process.status);
    /* A program may answer SIGTERM by exiting with 0. */
    bool ok = !timed_out && WIFEXITED(process.status) && WEXITSTATUS(process.status) == 0;
    if (!ok)
        describe_failure(&process, request, timed_out, err);
    else if (process.alarm.len)
        ok = hl_fail(err, HL_ERR_CHILD, "%s printed: %s", name_of(request),
                     hl_buf_cstr(&process.alarm));
    hl_buf_free(&process.alarm);
    hl_buf_free(&process.printed);
    return ok;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

const char *const *hl_environment_with(hl_arena *arena, const char *const *changes)
{
    size_t most = 1;
    for (char **variable = environ; *variable; variable++)
        most++;
    for (const char *const *change = changes; *change; change++)
        most++;
    const char **variables = HL_ARENA_NEW(arena, const char *, most);
    size_t count = 0;
    for (char **variable = environ; *variable; variable++)
        if (!is_changed(*variable, changes))
            variables[count++] = *variable;
    for (; *changes; changes++)
        if (strchr(*changes, '=') && !is_changed(*changes, changes + 1))
            variables[count++] = *changes;
    return variables;
}

/* From `git rev-parse --local-env-vars`, less those that carry the settings of `git -c`. */
const char *const hl_git_variables[] = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
    NULL,
};

bool hl_is_program(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

const char *hl_environment_value(const char *const *environment, hl_str name)
{
    for (const char *const *at = environment ? environment : (const char *const *)environ; *at;
         at++)
        if (hl_str_starts(hl_str_of(*at), name) && (*at)[name.len] == '=')
            return *at + name.len + 1;
    return NULL;
}

bool hl_find_program(const char *name, hl_buf *path)
{
    return hl_find_program_in(NULL, name, path);
}

bool hl_find_program_in(const char *const *environment, const char *name, hl_buf *path)
{
    hl_str folders = hl_str_of(hl_environment_value(environment, HL_S("PATH")));
    hl_str folder;
    while (hl_str_split(&folders, ':', &folder)) {
        path->len = 0;
        hl_buf_printf(path, "%.*s/%s", HL_STR_ARG(folder), name);
        if (folder.len && hl_is_program(hl_buf_cstr(path)))
            return true;
    }
    return false;
}
