#include "exec/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "io/cleanup.h"

static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction before[HL_COUNT(caught)];

/* The handlers kill the group themselves, so it does not matter which thread they run on, and
 * waiting for a child needs no polling. */
static atomic_int last_signal, interrupts, tolerated, watched_group, expired;
static bool timer_is_set;

static void on_signal(int number)
{
    int saved = errno;
    if (number == SIGALRM) {
        expired = true;
    } else {
        last_signal = number;
        interrupts++;
    }
    pid_t group = watched_group;
    if (group && hl_watch_state())
        kill(-group, SIGKILL);
    errno = saved;
}

static void handle(int number)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

void hl_interrupts_catch(void)
{
    /* The clean-up's handlers go in first, so that they are the ones to be put back. */
    hl_cleanup_lock();
    hl_cleanup_unlock();
    for (size_t i = 0; i < HL_COUNT(caught); i++)
        if (sigaction(caught[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            handle(caught[i]);
}

void hl_interrupts_release(void)
{
    for (size_t i = 0; i < HL_COUNT(caught); i++)
        sigaction(caught[i], &before[i], NULL);
}

int hl_interrupted(void)
{
    return last_signal;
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
        handle(SIGALRM);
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
