/* protocol.h: the shared memory through which the agent, inside a recorded program, reaches hotlap.
 *
 * One anonymous file holds the agent's ELF image and, from HL_AGENT_CHANNEL_AT on, the channel. The
 * agent writes the same records as the kernel's perf_event_open does, so one replay serves both. */
#ifndef HL_AGENT_PROTOCOL_H
#define HL_AGENT_PROTOCOL_H

#include <stdint.h>

#include "agent/heap_protocol.h"
#include "agent/jit_protocol.h"
#include "agent/waits_protocol.h"

/* The name of the anonymous file, which a process's mappings show as "/memfd:NAME (deleted)". */
#define HL_AGENT_NAME "hotlap-agent"
#define HL_AGENT_PID_NAMESPACE "/proc/self/ns/pid"

enum {
    HL_AGENT_CHANNEL_AT = 1 << 20,
    HL_AGENT_LANES = 32,
    HL_AGENT_LANE_BYTES = 1 << 20,
    HL_AGENT_LARGEST_RECORD = (1 << 16) - 8,
    HL_AGENT_LONGEST_CHAIN = 400, /* Of frame pointers that a sample follows. */
};

/* What hotlap asks of the agent. */
enum {
    HL_AGENT_TIMERS = 1 << 0, /* Sample every thread by its CPU time. */
    /* Report mappings, threads and their names, since no perf event does. */
    HL_AGENT_TASKS = 1 << 1,
    /* Sample calls that block or wake a thread. Only the image waits_agent.so can. */
    HL_AGENT_WAITS = 1 << 2,
    HL_AGENT_PYTHON_TIMERS = 1 << 3, /* As HL_AGENT_TIMERS, but only in a Python interpreter. */
    HL_AGENT_JIT_LOGS = 1 << 4,      /* Have Node and the JVM log their code; see jit_protocol.h. */
    HL_AGENT_HEAP = 1 << 5,          /* Sample allocations. Only the image heap_agent.so can. */
};

typedef struct {
    uint32_t features;
    uint32_t stack_bytes;   /* The most to copy with a sample. */
    uint64_t period_ns;     /* Of CPU time between a thread's samples. */
    uint32_t heap_interval; /* In bytes; 0 for every allocation, or HL_HEAP_ADAPTIVE. */
} hl_agent_settings;

/* Each kind of sample is an event, whose id is HL_AGENT_EVENT_ID plus one of these. */
typedef enum {
    HL_AGENT_CPU_TIME,
    HL_AGENT_HEAP_SAMPLE,
    HL_AGENT_CALL,
    HL_AGENT_PYTHON_TIME, /* Of a timer that runs beside perf events. */
} hl_agent_event;

#define HL_AGENT_EVENT_ID ((uint64_t)1 << 62)

/* Types of record besides the kernel's. Each ends, as those do, in an hl_agent_trailer. */
enum {
    HL_AGENT_FIRST_RECORD = 128,
    HL_AGENT_JIT_RECORD = HL_AGENT_FIRST_RECORD,
    HL_AGENT_HEAP_RECORD = HL_AGENT_FIRST_RECORD + 8,
};

typedef struct {
    uint32_t pid, tid;
    uint64_t time_ns; /* By CLOCK_MONOTONIC. */
    uint64_t event_id;
} hl_agent_trailer;

/* Why the agent cannot be loaded into a program, or not without being noticed. */
typedef enum {
    HL_AGENT_LOADS,
    HL_AGENT_STATIC,
    HL_AGENT_PRIVILEGED,  /* Set-user-ID, set-group-ID, or with file capabilities. */
    HL_AGENT_FOREIGN,     /* For another processor, or 32-bit. */
    HL_AGENT_UNREACHABLE, /* Its parent changed its user, privileges, root or namespaces. */
    HL_AGENT_SANDBOXED,   /* It was loaded, and stopped when the program installed a filter. */
    HL_AGENT_TRACED,      /* By a debugger or strace, which would report the agent's doings. */
    HL_AGENT_LISTED,      /* The loader is to print what it loads, as for ldd. */
    HL_AGENT_CRAMPED,     /* The channel would take much of a limited address space. */
} hl_agent_obstacle;

/* A ring of records with one writer at a time. `head` moves only past whole records, so a writer
 * that is killed damages nothing. */
typedef struct {
    _Alignas(64) uint32_t writer; /* The id of the thread that holds the lane, or 0. */
    uint64_t head;
    _Alignas(64) uint64_t tail; /* Moved by hotlap. */
} hl_agent_lane;

typedef struct {
    hl_agent_settings settings;
    char path[40];          /* Of hotlap's own descriptor of the file. */
    uint64_t pid_namespace; /* hotlap's, as the inode of HL_AGENT_PID_NAMESPACE. */
    uint32_t recorder;      /* hotlap's process id. */
    uint32_t is_closed;     /* The recording is over. */
    uint32_t doorbell;      /* A futex, set to 1 when a lane is filling up. */
    uint32_t started;       /* How many programs have loaded the agent. */
    uint32_t starting;      /* How many are about to, the last of them since `starting_ns`. */
    uint64_t starting_ns;
    uint64_t lost; /* Records for which there was no room. */
    /* The first program that was started without the agent, and how many there were. */
    uint32_t missed, obstacle;
    char missed_path[256];

    _Alignas(64) hl_heap_pace heap_pace;

    hl_agent_lane lanes[HL_AGENT_LANES];
    /* A record is written in one piece. What runs past the ring's end then moves to its start. */
    _Alignas(64) char records[HL_AGENT_LANES][HL_AGENT_LANE_BYTES + HL_AGENT_LARGEST_RECORD + 8];
} hl_agent_channel;

#endif
