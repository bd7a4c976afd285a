#include "exec/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "exec/child.h"
#include "io/cleanup.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS lacks it. */

enum { POLL_MS = 20 };

typedef struct {
    hl_cleanup cleanup;
    const hl_process_request *request;
    hl_child started; /* Its pid is also its process group. */
    int pipes[2];     /* Of its standard output and error; -1 once closed. */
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
         !process->group_is_gone && (ended = waitpid(-process->started.pid, &status, WNOHANG)) > 0;)
        if (ended == process->started.pid)
            process->status = status;
    process->group_is_gone = process->group_is_gone || kill(-process->started.pid, 0) != 0;
    return !process->group_is_gone;
}

static void end_group(hl_cleanup *cleanup)
{
    child *process = (child *)cleanup;
    if (process->request->grace_ms && group_lives(process)) {
        kill(-process->started.pid, SIGTERM);
        int64_t deadline = hl_clock_ms() + process->request->grace_ms;
        while (group_lives(process) && hl_clock_ms() < deadline)
            poll(NULL, 0, 1);
    }
    if (process->group_is_gone)
        return;
    kill(-process->started.pid, SIGKILL);
    int status = hl_wait_for(process->started.pid);
    if (status != -1) /* Otherwise group_lives has it already. */
        process->status = status;
}

static hl_child_request describe_child(const hl_process_request *request, int nothing, int output,
                                       int errors)
{
    bool direct = request->shows_output && !request->alarms;
    if (request->inherits_streams || (direct && !request->output))
        output = request->inherits_streams ? STDOUT_FILENO : STDERR_FILENO;
    if (request->inherits_streams || (direct && !request->errors))
        errors = STDERR_FILENO;
    int input = request->inherits_streams && !isatty(STDIN_FILENO) ? STDIN_FILENO : nothing;
    return (hl_child_request){request->argv,           request->environment,    request->folder,
                              request->confinement,    {input, output, errors}, HL_NEW_GROUP,
                              .dies_with_hotlap = true};
}

/* The streams share a pipe, which keeps their order, unless they are wanted apart. */
static bool start(child *process, const hl_process_request *request, hl_error *err)
{
    bool apart = request->output != request->errors;
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    /* A container's first process may never reap orphans, which would then seem to run on. */
    if (request->linger_ms || request->grace_ms)
        hl_adopt_orphans(true);
    hl_cleanup_lock();
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool ok = nothing >= 0 && hl_open_pipe(output) && (!apart || hl_open_pipe(errors));
    hl_child_request how =
        describe_child(request, nothing, output[1], apart ? errors[1] : output[1]);
    ok = (ok && hl_child_start(&how, &process->started)) ||
         hl_fail_errno(err, "cannot start %s", request->argv[0]);
    if (ok)
        hl_cleanup_add(&process->cleanup);
    hl_cleanup_unlock();
    hl_close(&nothing);
    hl_close(&output[1]);
    hl_close(&errors[1]);
    if (!ok) {
        hl_close(&output[0]);
        hl_close(&errors[0]);
    }
    process->pipes[0] = output[0];
    process->pipes[1] = errors[0];
    return ok;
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
            hl_buf_add(&process->alarm,
                       hl_str_slice(line, 0, HL_MIN(line.len, HL_KEPT_OUTPUT / 2)));
    }
}

static void read_pipe(child *process, size_t stream)
{
    const hl_process_request *request = process->request;
    hl_buf *printed = &process->printed;
    char *fresh = hl_buf_reserve(printed, 65536);
    ssize_t count = read(process->pipes[stream], fresh, 65536);
    if (count <= 0) {
        hl_close(&process->pipes[stream]);
        return;
    }
    hl_buf *kept = stream ? request->errors : request->output;
    if (kept)
        hl_buf_add(kept, (hl_str){fresh, (size_t)count});
    if (kept ? request->echoes : request->shows_output && request->alarms)
        hl_write_all(STDERR_FILENO, (hl_str){fresh, (size_t)count});
    printed->len += (size_t)count;
    if (request->alarms)
        watch_for_alarms(process);
    if (printed->len > HL_KEPT_OUTPUT) {
        memmove(printed->ptr, printed->ptr + printed->len - HL_KEPT_OUTPUT, HL_KEPT_OUTPUT);
        printed->len = HL_KEPT_OUTPUT;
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
    return waitid(P_PID, (id_t)process->started.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

static const char *name_of(const hl_process_request *request)
{
    return request->name ? request->name : request->argv[0];
}

static void describe_failure(const child *process, const hl_process_request *request,
                             bool timed_out, hl_error *err)
{
    hl_error_set(err, HL_ERR_CHILD, "%s ", name_of(request));
    if (timed_out)
        hl_error_append(err, "was stopped after %g s", (double)request->timeout_ms / 1000);
    else if (WIFSIGNALED(process->status))
        hl_error_append(err, "was killed by signal %d", WTERMSIG(process->status));
    else
        hl_error_append(err, "failed with exit status %d", WEXITSTATUS(process->status));
    hl_add_printed(err, hl_buf_str(&process->printed));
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
    hl_close(&process.pipes[0]);
    hl_close(&process.pipes[1]);
    int cause = hl_child_close(&process.started);
    if (cause)
        hl_buf_add_text(&process.printed, strerror(cause));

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

const char *const *hl_environment_from(hl_arena *arena, const char *const *base,
                                       const char *const *changes)
{
    hl_paths variables = {0};
    hl_paths_add_all(arena, &variables, NULL); /* Even an empty environment has its null. */
    base = base ? base : (const char *const *)environ;
    for (const char *const *variable = base; *variable; variable++)
        if (!is_changed(*variable, changes))
            hl_paths_add(arena, &variables, *variable);
    for (; *changes; changes++)
        if (strchr(*changes, '=') && !is_changed(*changes, changes + 1))
            hl_paths_add(arena, &variables, *changes);
    return variables.at;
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

const char *hl_find_program(hl_arena *arena, const char *const *environment, const char *name)
{
    hl_str folders = hl_str_of(hl_environment_value(environment, HL_S("PATH")));
    hl_buf path = {0};
    for (hl_str folder; hl_str_split(&folders, ':', &folder); path.len = 0) {
        hl_buf_printf(&path, "%.*s/%s", HL_STR_ARG(folder), name);
        if (folder.len && hl_is_program(hl_buf_cstr(&path)))
            return hl_str_from_buf(arena, &path).ptr;
    }
    hl_buf_free(&path);
    return NULL;
}
