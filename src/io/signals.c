#include "io/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

#include "io/cleanup.h"
#include "io/files.h"

enum { INTERRUPTS_BEFORE_KILL = 3 };

static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

/* Removing a folder is not safe in a handler, so the handler only wakes a thread, by this pipe. */
static pthread_once_t handling = PTHREAD_ONCE_INIT;
static int cleaner_pipe[2];
static atomic_bool has_cleaner, cleaner_is_starting;

/* The handlers signal the child themselves, so it does not matter which thread they run on, and
 * waiting for a child needs no polling. */
static atomic_int catchers, last_interrupt, interrupts, tolerated, watched_group, forwarded_to;
static atomic_bool expired;
static bool timer_is_set;

/* For SIGBUS and for SIGSEGV. */
static struct {
    bool (*mend)(void *address);
    struct sigaction earlier;
} faults[2];

static void install(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, NULL);
}

void hl_signals_init(void)
{
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t mended; /* The parent may have blocked them. */
    sigemptyset(&mended);
    sigaddset(&mended, SIGBUS);
    sigaddset(&mended, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &mended, NULL);
}

void hl_die_of_signal(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

static void *clean_up_on_signal(void *unused)
{
    unsigned char number;
    cleaner_is_starting = false;
    while (read(cleaner_pipe[0], &number, 1) != 1)
        if (errno != EINTR)
            return unused;
    hl_cleanup_run();
    hl_die_of_signal(number);
}

static bool came_from_terminal(const siginfo_t *info)
{
#ifdef SI_KERNEL
    return info->si_code == SI_KERNEL;
#else
    return info->si_pid == 0;
#endif
}

static void note_interrupt(int number, const siginfo_t *info)
{
    last_interrupt = number;
    bool insists = ++interrupts >= INTERRUPTS_BEFORE_KILL;
    pid_t child = forwarded_to;
    /* A terminal signals the whole process group, so the child has it already. */
    if (child && (insists || !came_from_terminal(info)))
        kill(child, insists ? SIGKILL : number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    unsigned char byte = (unsigned char)number;
    if (number == SIGCHLD)
        return;
    if (number == SIGALRM)
        expired = true;
    else if (number != SIGPIPE && catchers)
        note_interrupt(number, info);
    else if (!has_cleaner || write(cleaner_pipe[1], &byte, 1) != 1)
        hl_die_of_signal(number);
    pid_t group = watched_group;
    if (group && hl_watch_state())
        kill(-group, SIGKILL);
    errno = saved;
}

static void start_handling(void)
{
    pthread_t cleaner;
    cleaner_is_starting = true;
    bool started =
        hl_open_pipe(cleaner_pipe) && pthread_create(&cleaner, NULL, clean_up_on_signal, NULL) == 0;
    has_cleaner = started;
    if (started)
        pthread_detach(cleaner);
    else
        cleaner_is_starting = false;
    for (size_t i = 0; i < HL_COUNT(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            install(fatal[i], on_signal);
    }
}

void hl_signals_handle(void)
{
    pthread_once(&handling, start_handling);
}

void hl_interrupts_catch(void)
{
    catchers++;
    hl_signals_handle();
}

void hl_interrupts_release(void)
{
    catchers--;
}

int hl_interrupted(void)
{
    return last_interrupt;
}

static void set_timer(int64_t ns)
{
    int64_t us = ns / 1000 + (ns % 1000 != 0);
    struct itimerval timer = {.it_value = {us / 1000000, (suseconds_t)(us % 1000000)}};
    setitimer(ITIMER_REAL, &timer, NULL);
    timer_is_set = ns != 0;
}

void hl_watch_begin(pid_t group, int64_t timeout_ns, bool shielded)
{
    int so_far = interrupts;
    tolerated = shielded ? HL_MAX(so_far, 1) : 0;
    expired = false;
    watched_group = group;
    if (timeout_ns) {
        install(SIGALRM, on_signal);
        set_timer(timeout_ns);
    }
}

hl_stop hl_watch_state(void)
{
    if (interrupts > tolerated)
        return HL_STOP_INTERRUPT;
    return expired ? HL_STOP_TIMEOUT : HL_STOP_NONE;
}

hl_stop hl_watch_end(void)
{
    watched_group = 0;
    if (timer_is_set)
        set_timer(0);
    return hl_watch_state();
}

void hl_interrupts_forward(pid_t child)
{
    forwarded_to = child;
    if (child)
        install(SIGCHLD, on_signal);
    else
        signal(SIGCHLD, SIG_DFL);
    if (child && last_interrupt) /* It came while the child was being started. */
        kill(child, last_interrupt);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    if (!faults[number == SIGSEGV].mend(info->si_addr)) {
        sigaction(number, &faults[number == SIGSEGV].earlier, NULL);
        raise(number);
    }
    errno = saved;
}

void hl_signals_on_fault(int number, bool (*mend)(void *address))
{
    faults[number == SIGSEGV].mend = mend;
    sigaction(number, NULL, &faults[number == SIGSEGV].earlier);
    install(number, on_fault);
}

sigset_t hl_signals_block(void)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

void hl_signals_restore(const sigset_t *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

void hl_signals_await(int number)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, number);
    sigwait(&awaited, &number);
}

void hl_signals_before_fork(void)
{
    while (cleaner_is_starting)
        poll(NULL, 0, 1);
}

void hl_signals_after_fork(int death_signal)
{
    for (size_t i = 0; i < HL_COUNT(fatal); i++)
        if (signal(fatal[i], SIG_DFL) == SIG_IGN && fatal[i] != death_signal)
            signal(fatal[i], SIG_IGN);
    handling = (pthread_once_t)PTHREAD_ONCE_INIT;
    catchers = watched_group = forwarded_to = 0;
}

void hl_signals_before_exec(void)
{
    signal(SIGXFSZ, SIG_DFL);
}
