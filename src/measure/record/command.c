#include "measure/record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/threads.h"
#include "io/cleanup.h"
#include "measure/record/running.h"

enum { CANNOT_RUN = 127, GRACE_MS = 2000, SIGNALS_BEFORE_KILL = 3 };

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
static struct sigaction before[HL_COUNT(caught)];
static atomic_int last_signal, signal_count, running_command;

static void on_signal(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    if (number == SIGCHLD)
        return;
    int saved = errno;
    last_signal = number;
    pid_t pid = running_command;
    if (pid && ++signal_count >= SIGNALS_BEFORE_KILL)
        kill(pid, SIGKILL);
    else if (pid && info->si_code != SI_KERNEL) /* A terminal signals the command itself. */
        kill(pid, number);
    errno = saved;
}

void hl_record_signals_catch(void)
{
    /* The clean-up's handlers go in first, so that they are the ones to be put back. */
    hl_cleanup_lock();
    hl_cleanup_unlock();
    last_signal = signal_count = 0;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < HL_COUNT(caught); i++)
        if (sigaction(caught[i], NULL, &before[i]) == 0 &&
            (before[i].sa_handler != SIG_IGN || caught[i] == SIGCHLD))
            sigaction(caught[i], &action, NULL);
}

void hl_record_signals_release(void)
{
    for (size_t i = 0; i < HL_COUNT(caught); i++)
        sigaction(caught[i], &before[i], NULL);
}

int hl_record_signal(void)
{
    return last_signal;
}

static bool redirect(const char *path, int flags, int target)
{
    if (!path)
        return true;
    int fd = open(path, flags | O_CLOEXEC, 0666);
    return fd >= 0 && dup2(fd, target) >= 0;
}

/* Runs after a fork, with all signals blocked. The exec closes the channel; a failure is sent. */
_Noreturn static void become(const hl_record_request *request, int channel, const sigset_t *mask)
{
    for (size_t i = 0; i < HL_COUNT(caught); i++)
        signal(caught[i], before[i].sa_handler == SIG_IGN ? SIG_IGN : SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    hl_cleanup_forget();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(CANNOT_RUN);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (redirect(request->input, O_RDONLY, STDIN_FILENO) &&
        redirect(request->output, O_WRONLY | O_CREAT | O_APPEND, STDOUT_FILENO) &&
        (!request->output || dup2(STDOUT_FILENO, STDERR_FILENO) >= 0) &&
        hl_confinement_enter(request->confinement, request->folder))
        execvpe(request->argv[0], (char *const *)request->argv,
                request->environment ? (char *const *)request->environment : environ);
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(CANNOT_RUN);
}

bool hl_command_prepare(const hl_record_request *request, hl_recorded_command *out, hl_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return hl_fail_errno(err, "cannot start %s", request->argv[0]);
    sigset_t all;
    sigset_t mask;
    hl_cleanup_prepare_fork();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        become(request, ends[1], &mask);
    }
    bool ok = pid > 0 || hl_fail_errno(err, "cannot start %s", request->argv[0]);
    running_command = HL_MAX(pid, 0);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (ok)
        *out = (hl_recorded_command){pid, ends[0]};
    else
        close(ends[0]);
    return ok;
}

static void close_channel(hl_recorded_command *command)
{
    if (command->channel >= 0)
        close(command->channel);
    command->channel = -1;
}

bool hl_command_release(const hl_record_request *request, hl_recorded_command *command,
                        hl_error *err)
{
    int cause = 0;
    send(command->channel, "", 1, MSG_NOSIGNAL);
    bool failed = recv(command->channel, &cause, sizeof cause, MSG_WAITALL) > 0;
    close_channel(command);
    return !failed ||
           hl_fail(err, HL_ERR_CHILD, "cannot start %s: %s", request->argv[0], strerror(cause));
}

static bool reap(hl_recorded_command *command, int options)
{
    int status = 0;
    if (command->pid == 0 || waitpid(command->pid, &status, options) == 0)
        return command->pid == 0;
    running_command = command->pid = 0;
    command->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

bool hl_command_has_ended(hl_recorded_command *command)
{
    return reap(command, WNOHANG);
}

static void signal_family(pid_t pid, int number)
{
    hl_ids family = {0};
    hl_add_process(&family, (uint32_t)pid);
    hl_add_descendants(&family);
    for (size_t i = 0; i < family.len; i++)
        kill((pid_t)family.at[i], number);
    free(family.at);
}

void hl_command_end(hl_recorded_command *command)
{
    if (command->pid == 0)
        return;
    close_channel(command);
    signal_family(command->pid, SIGTERM);
    for (int64_t limit = hl_clock_ms() + GRACE_MS; hl_clock_ms() < limit;) {
        if (hl_command_has_ended(command))
            return;
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    signal_family(command->pid, SIGKILL);
    reap(command, 0);
}
