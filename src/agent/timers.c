/* A thread's CPU timer and its signal, and keeping both out of the program's way.
 *
 * The kernel looks at CPU timers when the clock ticks, and signals the thread as it returns to user
 * code, so no system call is interrupted. */
#include <string.h>
#include <ucontext.h>

#include "agent/parts.h"

enum {
    MASK_BYTES = 8,
    HAS_RESTORER = 0x04000000, /* SA_RESTORER */
    /* A signal's frame may not fit on an alternate stack that is smaller. */
    SMALLEST_STACK = 8192,
};

#define OWN_SIGNAL (UINT64_C(1) << (HL_AGENT_SIGNAL - 1))

/* As the kernel has it. libc's sigaction refuses the signal. */
typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} kernel_action;

static kernel_action libc_action;
static bool handles_signal;
static uint64_t tick_ns;

typedef struct {
    hl_agent_thread *thread;
    const mcontext_t *context;
} interruption;

static void copy_registers(const mcontext_t *context, uint64_t *values)
{
#if defined(__x86_64__)
    static const uint8_t order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                    REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof order; i++)
        values[i] = (uint64_t)context->gregs[order[i]];
#else
    memcpy(values, context->regs, sizeof context->regs);
    values[HL_AGENT_SP] = context->sp;
    values[HL_AGENT_PC] = context->pc;
#endif
}

static uint64_t interval_ns(void)
{
    return hl_agent->settings.period_ns > tick_ns ? hl_agent->settings.period_ns : tick_ns;
}

static void set_timer(int timer, uint64_t first_ns, uint64_t period_ns)
{
    const uint64_t second = 1000000000;
    struct itimerspec times = {{(time_t)(period_ns / second), (long)(period_ns % second)},
                               {(time_t)(first_ns / second), (long)(first_ns % second)}};
    HL_SYSCALL(timer_settime, timer, 0, &times);
}

/* A sample weighs the CPU time since the last. The first weighs a whole interval, which on average
 * makes up for the time after the last, and for threads that end before they get one. */
static void take_sample(void *context)
{
    const interruption *at = context;
    hl_agent_thread *thread = at->thread;
    if (!hl_agent_wants(UINT32_MAX)) {
        set_timer(thread->timer, 0, 0);
        return;
    }
    uint64_t now_ns = hl_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    hl_agent_event event =
        hl_agent_wants(HL_AGENT_TIMERS) ? HL_AGENT_CPU_TIME : HL_AGENT_PYTHON_TIME;
    hl_agent_sample sample = {event, now_ns - thread->sampled_ns, .thread = thread};
    if (!thread->was_sampled && sample.weight < interval_ns())
        sample.weight = interval_ns();
    thread->was_sampled = true;
    thread->sampled_ns = now_ns;
    copy_registers(at->context, sample.registers.values);
    hl_agent_send_sample(&sample);
}

/* libc's handler may unwind the thread and never return, so it gets the mask that it expects. */
static void pass_on(int number, siginfo_t *info, ucontext_t *context)
{
    if (!(libc_action.flags & SA_SIGINFO))
        return;
    uint64_t mask;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    mask |= OWN_SIGNAL | libc_action.mask;
    HL_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, MASK_BYTES);
    libc_action.handler(number, info, context);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    hl_agent_thread *thread = info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || thread->agent != hl_agent)
        pass_on(number, info, context);
    else if (thread->stacks && !hl_agent_is_sandboxed)
        hl_agent_call_on_stack(&(interruption){thread, &((ucontext_t *)context)->uc_mcontext},
                               take_sample, thread->stacks + HL_AGENT_STACKS);
}

void hl_agent_handle_signal(void)
{
    struct timespec tick = {0};
    HL_SYSCALL(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = hl_agent_ns(tick);
    kernel_action before = {0};
    HL_SYSCALL(rt_sigaction, HL_AGENT_SIGNAL, 0, &before, MASK_BYTES);
    if (before.handler == on_signal)
        return;
    libc_action = before;
    kernel_action action = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                            hl_agent_return_from_signal, UINT64_MAX};
    handles_signal = HL_SYSCALL(rt_sigaction, HL_AGENT_SIGNAL, &action, 0, MASK_BYTES) == 0;
}

/* The first call installs libc's handler in the place of the agent's. It ignores timers. */
HL_INTERPOSED int pthread_cancel(pthread_t thread)
{
    int result = hl_agent_libc()->pthread_cancel(thread);
    if (handles_signal && !hl_agent_is_sandboxed)
        hl_agent_handle_signal();
    return result;
}

/* Chromium resets every signal in a child of fork, and goes round libc to do it. The next tick
 * would kill that child. */
bool hl_agent_takes_action(long number, long action, long old, long mask_bytes)
{
    if (!handles_signal || (int)number != HL_AGENT_SIGNAL || mask_bytes != MASK_BYTES)
        return false;
    kernel_action before = libc_action;
    if (action)
        libc_action = *(const kernel_action *)hl_agent_pointer((uint64_t)action);
    if (old)
        *(kernel_action *)hl_agent_pointer((uint64_t)old) = before;
    return true;
}

/* A handler that runs on the program's alternate stack is not sampled, since that stack need not
 * have room for a second signal. */
HL_INTERPOSED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction changed;
    if (handles_signal && action && (action->sa_flags & SA_ONSTACK)) {
        changed = *action;
        *(uint64_t *)&changed.sa_mask |= OWN_SIGNAL;
        action = &changed;
    }
    int result = hl_agent_libc()->sigaction(number, action, old);
    if (handles_signal && result == 0 && old && (old->sa_flags & SA_ONSTACK))
        *(uint64_t *)&old->sa_mask &= ~OWN_SIGNAL;
    return result;
}

/* Without an alternate stack, the signal could overflow a thread's own. */
static void provide_signal_stack(hl_agent_thread *self)
{
    stack_t current = {0};
    HL_SYSCALL(sigaltstack, 0, &current);
    if (current.ss_size >= SMALLEST_STACK)
        return;
    self->programs_stack = current;
    stack_t own = {self->stacks, .ss_size = HL_AGENT_SIGNAL_STACK};
    HL_SYSCALL(sigaltstack, &own);
}

HL_INTERPOSED int sigaltstack(const stack_t *stack, stack_t *old)
{
    hl_agent_thread *self = &hl_agent_self;
    if (!self->stacks || hl_agent_is_sandboxed)
        return hl_agent_libc()->sigaltstack(stack, old);
    uint64_t own = OWN_SIGNAL;
    uint64_t mask = 0;
    HL_SYSCALL(rt_sigprocmask, SIG_BLOCK, &own, &mask, MASK_BYTES);
    int result = hl_agent_libc()->sigaltstack(stack, old);
    if (result == 0 && old && old->ss_sp == self->stacks) {
        int is_on_it = self->programs_stack.ss_size ? old->ss_flags & SS_ONSTACK : 0;
        *old = self->programs_stack;
        old->ss_flags |= is_on_it;
    }
    provide_signal_stack(self);
    HL_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, MASK_BYTES);
    return result;
}

void hl_agent_timer_start(char *stacks)
{
    hl_agent_self.stacks = stacks;
    hl_agent_self.agent = hl_agent;
    provide_signal_stack(&hl_agent_self);
    uint64_t own = OWN_SIGNAL;
    HL_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &own, 0, MASK_BYTES);
    hl_agent_timer_restart();
}

void hl_agent_timer_restart(void)
{
    hl_agent_thread *self = &hl_agent_self;
    struct {
        void *value;
        int signal, how, tid, unused[11];
    } event = {self, HL_AGENT_SIGNAL, SIGEV_THREAD_ID, (int)HL_SYSCALL(gettid)}; /* A sigevent. */
    self->timer = -1;
    if (!self->stacks || !handles_signal ||
        HL_SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &self->timer) != 0)
        return;
    self->was_sampled = false;
    self->sampled_ns = hl_agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    /* The first sample falls at a random point of the interval, so that a short thread's chance of
     * one is in proportion to its time. The wait for the next tick is random already. */
    uint64_t random = hl_agent_clock_ns(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    set_timer(self->timer, 1 + random % (interval_ns() - tick_ns + 1),
              hl_agent->settings.period_ns);
}

void hl_agent_timer_pause(void)
{
    if (hl_agent_self.stacks)
        HL_SYSCALL(timer_delete, hl_agent_self.timer);
}

void hl_agent_timer_stop(void)
{
    hl_agent_thread *self = &hl_agent_self;
    char *stacks = self->stacks;
    hl_agent_timer_pause();
    self->stacks = NULL;
    stack_t current = {0};
    stack_t none = {.ss_flags = SS_DISABLE};
    HL_SYSCALL(sigaltstack, 0, &current);
    if (current.ss_sp != stacks || HL_SYSCALL(sigaltstack, &none) == 0)
        HL_SYSCALL(munmap, stacks, HL_AGENT_STACKS);
}
