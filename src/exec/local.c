/* The back end that runs each try in a copy of this process. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "exec/backend.h"
#include "exec/child.h"
#include "io/cleanup.h"
#include "io/signals.h"

enum { WAKE_MS = 250, GRACE_MS = 5000, PROGRESS = 'p' };

typedef struct {
    size_t task;
    pid_t pid;
    int messages;   /* Each is a notice's kind as a digit, or PROGRESS, then text and a NUL. */
    hl_buf pending; /* The start of one. */
    int64_t deadline_ms;
    bool asked_to_stop;
} child;

typedef struct {
    hl_task_run *run;
    HL_VEC(child) children;
    hl_buf activity;
    bool closing; /* The tries that end now were stopped, and have not failed. */
} local;

typedef struct {
    int fd;
    const char *folder;
} messenger;

static void send_notice(void *context, hl_notice_kind kind, const char *message)
{
    const messenger *to = context;
    hl_store_put_notice(to->folder, kind, message);
    dprintf(to->fd, "%d%s%c", (int)kind, message, 0);
}

static void send_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    dprintf(((const messenger *)context)->fd, "%c%s%c", PROGRESS, activity ? activity : "", 0);
}

_Noreturn static void work(const hl_task_run *run, size_t task, int fd)
{
    const hl_task_plan *plan = run->plan;
    const char *key = plan->tasks[task].key;
    messenger to = {fd};
    hl_observer observer = {send_notice, send_progress, &to};
    hl_error err = {0};
    bool ok = hl_store_begin(&run->store, key, &to.folder, &err) &&
              plan->work(plan->context, task, to.folder, &observer, &err) &&
              hl_store_commit(&run->store, key, to.folder, &err);
    if (!ok && !hl_interrupted())
        hl_store_put_failure(&run->store, key, &err);
    hl_cleanup_run();
    _exit(!ok);
}

static bool start_one(local *self, size_t task, hl_error *err)
{
    int ends[2];
    if (!hl_open_pipe(ends))
        return hl_fail_errno(err, "cannot make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pid_t pid = hl_fork(SIGTERM);
    if (pid == 0) {
        close(ends[0]);
        work(self->run, task, ends[1]);
    }
    bool ok = pid > 0 || hl_fail_errno(err, "cannot start a process");
    close(ends[1]);
    if (!ok) {
        close(ends[0]);
        return false;
    }
    int64_t limit_ns = self->run->plan->executor->time_limit_ns;
    HL_PUSH(self->children,
            (child){task, pid, ends[0],
                    .deadline_ms = limit_ns ? hl_clock_ms() + limit_ns / 1000000 : INT64_MAX});
    hl_task_began(self->run, task);
    self->activity.len = 0;
    hl_buf_add_text(&self->activity, self->run->plan->tasks[task].name);
    return true;
}

static bool start(void *context, const uint32_t *tasks, size_t count, hl_error *err)
{
    return HL_ALL(i, count, start_one(context, tasks[i], err));
}

static void receive(local *self, child *from)
{
    enum { CHUNK = 4096 };
    hl_buf *pending = &from->pending;
    ssize_t count = -1;
    while (from->messages >= 0 &&
           (count = read(from->messages, hl_buf_reserve(pending, CHUNK), CHUNK)) > 0)
        pending->len += (size_t)count;
    if (count == 0)
        hl_close(&from->messages);
    for (size_t end; (end = hl_str_find_byte(hl_buf_str(pending), 0)) != HL_NOWHERE;) {
        if (pending->ptr[0] == PROGRESS) {
            self->activity.len = 0;
            hl_buf_add_text(&self->activity, pending->ptr + 1);
        } else if (end) {
            hl_notify(self->run->plan->observer, (hl_notice_kind)(pending->ptr[0] - '0'), "%s",
                      pending->ptr + 1);
        }
        pending->len -= end + 1;
        memmove(pending->ptr, pending->ptr + end + 1, pending->len);
    }
}

static void finish(local *self, child *ended, int status)
{
    receive(self, ended);
    hl_close(&ended->messages);
    hl_buf_free(&ended->pending);
    char how[128];
    if (ended->asked_to_stop)
        snprintf(how, sizeof how, "it reached the time limit of %g s",
                 (double)self->run->plan->executor->time_limit_ns / 1e9);
    else if (WIFSIGNALED(status))
        snprintf(how, sizeof how, "its task was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(how, sizeof how, "its task ended with exit status %d", WEXITSTATUS(status));
    size_t task = ended->task;
    *ended = self->children.at[--self->children.len];
    if (!self->closing)
        hl_task_ended(self->run, task, how);
}

static void stop(child *running)
{
    kill(running->pid, running->asked_to_stop ? SIGKILL : SIGTERM);
    running->asked_to_stop = true;
    running->deadline_ms = hl_clock_ms() + GRACE_MS;
}

static void sleep_until_news(const local *self)
{
    HL_AUTOFREE struct pollfd *watched = HL_NEW(struct pollfd, self->children.len);
    int64_t wait_ms = WAKE_MS;
    for (size_t i = 0; i < self->children.len; i++) {
        const child *running = &self->children.at[i];
        watched[i] = (struct pollfd){running->messages, POLLIN};
        /* Its pipe closes a moment before it can be waited for. */
        wait_ms = HL_MIN(wait_ms, running->messages < 0 ? 1 : running->deadline_ms - hl_clock_ms());
    }
    poll(watched, (nfds_t)self->children.len, (int)HL_MAX(wait_ms, 0));
}

static bool await(void *context, hl_error *err)
{
    (void)err;
    local *self = context;
    sleep_until_news(self);
    for (size_t i = self->children.len; i--;) {
        child *running = &self->children.at[i];
        int status = 0;
        receive(self, running);
        if (waitpid(running->pid, &status, WNOHANG) != 0)
            finish(self, running, status);
        else if (hl_clock_ms() >= running->deadline_ms)
            stop(running);
    }
    hl_task_progress(self->run, hl_buf_cstr(&self->activity));
    return true;
}

static bool open_local(hl_task_run *run, void **out, hl_error *err)
{
    (void)err;
    local *self = HL_NEW(local, 1);
    self->run = run;
    *out = self;
    return true;
}

static void close_local(void *context)
{
    HL_AUTOFREE local *self = context;
    self->closing = true;
    for (size_t i = 0; i < self->children.len; i++)
        stop(&self->children.at[i]);
    while (self->children.len)
        await(self, NULL);
    free(self->children.at);
    hl_buf_free(&self->activity);
}

const hl_backend hl_local_backend = {1, true, open_local, start, await, close_local};
