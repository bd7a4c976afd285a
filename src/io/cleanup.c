#include "io/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/mem.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t watching = PTHREAD_ONCE_INIT;
static hl_cleanup *newest;
static atomic_bool watcher_is_starting;
static int signal_pipe[2];
static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

/* Removing a folder is not safe in a handler, so the handler only wakes a thread. */
static void on_signal(int number)
{
    int saved = errno;
    unsigned char byte = (unsigned char)number;
    if (write(signal_pipe[1], &byte, 1) != 1)
        _exit(128 + number);
    errno = saved;
}

static void *watch(void *unused)
{
    unsigned char number;
    watcher_is_starting = false;
    while (read(signal_pipe[0], &number, 1) != 1)
        if (errno != EINTR)
            return unused;
    hl_cleanup_run();
    signal(number, SIG_DFL);
    raise(number);
    _exit(128 + number);
}

static void start_watching(void)
{
    pthread_t watcher;
    if (pipe(signal_pipe) != 0)
        return;
    fcntl(signal_pipe[0], F_SETFD, FD_CLOEXEC);
    fcntl(signal_pipe[1], F_SETFD, FD_CLOEXEC);
    watcher_is_starting = true;
    if (pthread_create(&watcher, NULL, watch, NULL) != 0) {
        watcher_is_starting = false;
        return;
    }
    pthread_detach(watcher);
    for (size_t i = 0; i < HL_COUNT(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL)
            continue; /* As under nohup, or where a command handles the signal itself. */
        action.sa_handler = on_signal;
        action.sa_flags = SA_RESTART;
        sigaction(fatal[i], &action, NULL);
    }
}

void hl_cleanup_lock(void)
{
    pthread_once(&watching, start_watching);
    pthread_mutex_lock(&lock);
}

void hl_cleanup_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void hl_cleanup_add(hl_cleanup *cleanup)
{
    cleanup->older = newest;
    newest = cleanup;
}

void hl_cleanup_remove(hl_cleanup *cleanup)
{
    hl_cleanup **link = &newest;
    while (*link != cleanup)
        link = &(*link)->older;
    *link = cleanup->older;
}

void hl_cleanup_run(void)
{
    pthread_mutex_lock(&lock);
    for (; newest; newest = newest->older)
        newest->undo(newest);
}

void hl_cleanup_prepare_fork(void)
{
    while (watcher_is_starting)
        poll(NULL, 0, 1);
}

void hl_cleanup_forget(void)
{
    for (size_t i = 0; i < HL_COUNT(fatal); i++)
        if (signal(fatal[i], SIG_DFL) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    pthread_mutex_init(&lock, NULL);
    watching = (pthread_once_t)PTHREAD_ONCE_INIT;
    newest = NULL;
}
