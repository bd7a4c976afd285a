/* system.h: system calls, and the few other things that depend on the processor.
 *
 * The agent goes round libc because its functions set errno, may be cancellation points, and may be
 * replaced by a sanitizer's or by the program's own. */
#ifndef HL_AGENT_SYSTEM_H
#define HL_AGENT_SYSTEM_H

#include <elf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

/* The places of registers in a sample, which are those that hl_perf_register_mask asks for. */
#if defined(__x86_64__)
enum { HL_AGENT_FP = 6, HL_AGENT_SP = 7, HL_AGENT_PC = 8, HL_AGENT_REGISTERS = 17 };
#define HL_AGENT_MACHINE EM_X86_64
#elif defined(__aarch64__)
enum { HL_AGENT_FP = 29, HL_AGENT_SP = 31, HL_AGENT_PC = 32, HL_AGENT_REGISTERS = 33 };
#define HL_AGENT_MACHINE EM_AARCH64
#endif

static inline long hl_system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

/* HL_SYSCALL(read, fd, buffer, size) gives the result, or minus the number of the error. */
#define HL_SYSCALL(...) HL_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define HL_SYSCALL_(name, a, b, c, d, e, f, ...) \
    hl_system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline void *hl_agent_pointer(uint64_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline uint64_t hl_agent_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t hl_agent_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    HL_SYSCALL(clock_gettime, clock, &now);
    return hl_agent_ns(now);
}

/* Calls `function(argument)` on the stack that ends at `top`, which is a multiple of 16. */
void hl_agent_call_on_stack(void *argument, void (*function)(void *), char *top);
/* What a signal handler returns to. */
void hl_agent_return_from_signal(void);

#endif
