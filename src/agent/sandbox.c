/* A program that installs a seccomp filter may be killed for any system call that it does not make
 * itself. So from then on the agent makes none in that process. */
#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "agent/parts.h"
#include "agent/waits/waits.h"

bool hl_agent_is_sandboxed;

static hl_any_call *next_syscall, *next_prctl;

void hl_agent_sandbox_start(void)
{
    next_syscall = (hl_any_call *)dlsym(RTLD_NEXT, "syscall");
    next_prctl = (hl_any_call *)dlsym(RTLD_NEXT, "prctl");
}

/* Allocators make these calls before the agent has started, when dlsym would call them back. */
static long call_directly(long number, long a, long b, long c, long d, long e, long f)
{
    long result = hl_system_call(number, a, b, c, d, e, f);
    if ((unsigned long)result <= -4096UL)
        return result;
    errno = (int)-result;
    return -1;
}

static long install_filter(long number, long a, long b, long c, long d, long e)
{
    bool was_sandboxed = hl_agent_is_sandboxed;
    char name[16] = "";
    if (!was_sandboxed) {
        HL_SYSCALL(prctl, PR_GET_NAME, name);
        hl_agent_timer_pause();
    }
    __atomic_store_n(&hl_agent_is_sandboxed, true, __ATOMIC_SEQ_CST);
    long result = call_directly(number, a, b, c, d, e, 0);
    if (!was_sandboxed && result < 0) {
        __atomic_store_n(&hl_agent_is_sandboxed, false, __ATOMIC_SEQ_CST);
        hl_agent_timer_restart();
    } else if (!was_sandboxed && hl_agent) {
        hl_agent_count_missed(name, HL_AGENT_SANDBOXED);
    }
    return result;
}

/* Both are variadic in libc, which passes whole numbers in the same registers. */
HL_INTERPOSED hl_any_call interposed_syscall __asm__("syscall");
HL_INTERPOSED long interposed_prctl(long, long, long, long, long) __asm__("prctl");

long interposed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if ((number == SYS_seccomp && (unsigned)a <= SECCOMP_SET_MODE_FILTER) ||
        (number == SYS_prctl && (int)a == PR_SET_SECCOMP))
        return install_filter(number, a, b, c, d, e);
    if (number == SYS_rt_sigaction && hl_agent_takes_action(a, b, c, d))
        return 0;
    if (number == SYS_futex && hl_waits_futex && next_syscall)
        return hl_waits_futex(&(hl_pending_call){next_syscall, {number, a, b, c, d, e, f}});
    return (next_syscall ? next_syscall : call_directly)(number, a, b, c, d, e, f);
}

long interposed_prctl(long option, long a, long b, long c, long d)
{
    if ((int)option == PR_SET_SECCOMP)
        return install_filter(SYS_prctl, option, a, b, c, d);
    return next_prctl ? next_prctl(option, a, b, c, d, 0, 0)
                      : call_directly(SYS_prctl, option, a, b, c, d, 0);
}
