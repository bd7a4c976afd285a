/* waits_protocol.h: what the agent says of calls that blocked a thread, or that woke one. Each is a
 * sample of the event HL_AGENT_CALL, taken as the call returns, whose raw data is an hl_agent_call.
 * Its stack ends in the function that was called. */
#ifndef HL_AGENT_WAITS_PROTOCOL_H
#define HL_AGENT_WAITS_PROTOCOL_H

#include <stdint.h>

typedef enum {
    HL_CALL_WAKES, /* All others blocked, and say what for. */
    HL_CALL_FUTEX,
    HL_CALL_SLEEP,
    HL_CALL_IO,
    HL_CALL_PIPE,
    HL_CALL_EVENTS,
    HL_CALL_CHILD,
    HL_CALL_FILE_LOCK,
    HL_CALL_KINDS,
} hl_call_kind;

/* Marks an object that is the same in all processes: the hash of a named semaphore's name. */
#define HL_CALL_SHARED ((uint64_t)1 << 63)

typedef struct {
    uint64_t kind;
    uint64_t began_ns; /* By CLOCK_MONOTONIC. */
    /* The address of the lock, condition, semaphore or futex. 0 for a wait that no call ended. */
    uint64_t object;
} hl_agent_call;

#endif
