/* processes.h: the threads of a recording, and the code that each process has mapped, as of the
 * record that was last applied. All zero is empty. */
#ifndef HL_PERF_PROCESSES_H
#define HL_PERF_PROCESSES_H

#include "model/profile/profile.h"

typedef struct {
    uint64_t start, end;
    uint64_t offset; /* In the module, of `start`. */
    uint32_t module; /* HL_NONE for what is no code. */
} hl_mapping;

typedef struct {
    uint32_t pid, parent;        /* The parent's pid, or 0. */
    uint32_t version;            /* Processes of one version have the same mappings. */
    HL_VEC(hl_mapping) mappings; /* In order, and apart. */
    uint64_t forked, first_exec; /* The records' times; 0 if there was none. */
    bool ended;
} hl_perf_process;

/* A thread's time off the processor. */
typedef struct {
    uint64_t since; /* 0 while it runs. */
    uint32_t stack; /* HL_NONE if the kernel gave none. */
    bool is_preempted;
} hl_perf_wait;

/* The latest time that another thread woke it. All zero if none has. */
typedef struct {
    uint64_t time;
    uint32_t tid, stack;
} hl_perf_wake;

/* A call that the agent sampled, in which a thread blocked or woke another. */
typedef struct {
    uint64_t returned, object; /* The time, and as in hl_agent_call. */
    uint32_t stack;
} hl_perf_call;

/* The weight of the kernel's samples that a Python timer's stack is to stand for. */
typedef struct {
    uint64_t weight;
    uint32_t stack, metric;
    uint32_t samples_left; /* How many more of them it may stand for. */
} hl_perf_timed;

/* A sample that waits for its user stack. With `perf record --call-graph fp,defer` the kernel ends
 * a call chain with a cookie, and walks the user's stack only when the thread is about to return to
 * it. One such stack serves all the samples that have its cookie. */
typedef struct {
    hl_row row;
    uint64_t cookie;
    bool in_user; /* The row's stack is then only the sampled address. */
} hl_perf_deferred_row;

typedef struct {
    uint32_t tid;
    hl_perf_process *process;
    uint32_t name;   /* An id in the profile's strings; 0 if unknown. */
    uint32_t labels; /* For the owner to cache; HL_NONE whenever the rest has changed. */
    bool has_ended, is_runnable;
    hl_perf_wait wait;
    hl_perf_wake wake;
    hl_perf_call call; /* The latest in which it blocked. */
    hl_perf_timed timed;
    uint64_t unseen_ns; /* Of waits that have no stack yet. */
    HL_VEC(hl_perf_deferred_row) deferred;
} hl_perf_thread;

typedef struct {
    hl_arena arena;
    HL_VEC(hl_perf_thread *) threads;
    HL_VEC(hl_perf_process *) processes;
    hl_map thread_ids, process_ids;
    uint32_t versions;
} hl_perf_processes;

/* Both make what is not known yet. The results never move. */
hl_perf_thread *hl_perf_thread_of(hl_perf_processes *all, uint32_t pid, uint32_t tid);
hl_perf_process *hl_perf_process_of(hl_perf_processes *all, uint32_t pid);
/* Null if it is not known. */
hl_perf_thread *hl_perf_find_thread(const hl_perf_processes *all, uint32_t tid);
void hl_perf_processes_free(hl_perf_processes *all);

/* Starts `child` afresh, since ids are reused. A new process gets its parent's mappings. */
void hl_perf_fork(const hl_perf_thread *parent, hl_perf_thread *child, uint64_t time);
/* The mapping replaces whatever it overlaps. */
void hl_perf_map(hl_perf_processes *all, hl_perf_process *process, hl_mapping mapping);
/* Null if there is none. */
const hl_mapping *hl_perf_mapping_at(const hl_perf_process *process, uint64_t address);

#endif
