/* parts.h: what the agent's core files need of each other. The rules of agent.h hold here too. */
#ifndef HL_AGENT_PARTS_H
#define HL_AGENT_PARTS_H

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#include "agent/agent.h"
#include "symbol/python/threads.h"

/* libc keeps this signal for cancelling threads, and lets no program block it, handle it or wait
 * for it. So it is always delivered, and SIGPROF stays the program's own. */
enum { HL_AGENT_SIGNAL = 32 };

#define HL_AGENT_REPLACED(X) \
    X(dlclose)               \
    X(execve)                \
    X(execvpe)               \
    X(fexecve)               \
    X(popen)                 \
    X(posix_spawn)           \
    X(posix_spawnp)          \
    X(pthread_cancel)        \
    X(pthread_create)        \
    X(sigaction)             \
    X(sigaltstack)           \
    X(system)                \
    X(thrd_create)

typedef struct {
#define HL_AGENT_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    HL_AGENT_REPLACED(HL_AGENT_MEMBER)
} hl_agent_functions;

/* The functions that those stand in for. They are all looked up at the start, since dlsym is not
 * safe after a fork, and would clear an error that the program has yet to fetch with dlerror. */
const hl_agent_functions *hl_agent_libc(void);

/* The program is written in Go, and the agent's variables stay in its environment. */
extern bool hl_agent_is_in_launcher;

/* What keeps the agent out of any program that this process starts now. If nothing does, `path` is
 * where they find it. */
hl_agent_obstacle hl_agent_obstacle_for_children(const char **path);

typedef struct hl_agent_thread {
    uint64_t stack_low, stack_high; /* Both 0 if unknown. */
    char name[16];                  /* As last sent. */
    hl_python_thread python;

    /* For a thread with a timer. */
    char *stacks; /* HL_AGENT_SIGNAL_STACK bytes for signals, and then the handler's own. */
    int timer;
    bool was_sampled;
    uint64_t sampled_ns;    /* Its CPU time at the last sample. */
    stack_t programs_stack; /* What the program takes for its signal stack while ours is in use. */
    const void *agent;      /* Tells this agent's timers from those of an enclosing recording. */
} hl_agent_thread;

enum { HL_AGENT_SIGNAL_STACK = 256 << 10, HL_AGENT_STACKS = HL_AGENT_SIGNAL_STACK + (128 << 10) };

extern HL_THREAD_LOCAL hl_agent_thread hl_agent_self;

/* sandbox.c. While the flag is set, the agent must make no system call. */
extern bool hl_agent_is_sandboxed;
void hl_agent_sandbox_start(void);

/* exec.c */
void hl_agent_count_missed(const char *path, hl_agent_obstacle obstacle);

/* threads.c */
void hl_agent_threads_start(void);
void hl_agent_threads_after_fork(void);

/* timers.c. The first takes over `stacks`, a mapping of HL_AGENT_STACKS bytes. */
void hl_agent_timer_start(char *stacks);
void hl_agent_timer_restart(void);
void hl_agent_timer_pause(void);
void hl_agent_timer_stop(void);
void hl_agent_handle_signal(void);
/* Stands in for the system call rt_sigaction, if that concerns the timers' signal. */
bool hl_agent_takes_action(long number, long action, long old, long mask_bytes);

/* mappings.c. The first reports the code that was mapped since the last call, if there may be any
 * and no perf event does. In any case it looks for Python in new libraries. */
void hl_agent_send_mappings(uint64_t pc, hl_agent_patience patience);
void hl_agent_mappings_start(void);
bool hl_agent_knows_code(uint64_t address);
void hl_agent_mappings_after_fork(void);

/* python.c. The first looks for an interpreter in the file that has this link_map, and serves one
 * thread at a time. The last is hl_python_stack for the calling thread; 0 without an interpreter.
 */
void hl_agent_python_meet(uint64_t library);
bool hl_agent_has_python(void);
size_t hl_agent_python_stack(hl_python_thread *thread, uint32_t tid, bool in_handler, char *out,
                             size_t room);

/* sample.c. Sends the thread's name if it has changed. */
void hl_agent_send_name(hl_agent_thread *thread, uint16_t misc, hl_agent_patience patience);
bool hl_agent_is_readable(uint64_t address);

#endif
