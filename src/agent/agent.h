/* agent.h: what the parts of the agent share. The agent is a small library that hotlap preloads
 * into a recorded program; docs/internals/agent.md explains its design.
 *
 * Unless a comment says otherwise, these functions are safe in a signal handler and inside malloc:
 * they call nothing in libc, take no lock that they wait for, and leave errno alone. */
#ifndef HL_AGENT_H
#define HL_AGENT_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/protocol.h"
#include "agent/system.h"

/* Marks a function that takes the place of libc's. Nothing else is exported. */
#define HL_INTERPOSED __attribute__((visibility("default")))
#define HL_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The function that the program would have called without the agent. The first use of each calls
 * dlsym, which is not safe in a handler and may allocate. */
#define HL_NEXT(name)                                                        \
    __extension__({                                                          \
        static void *next_;                                                  \
        (__typeof__(&(name)))(next_ ? next_ : hl_agent_next(#name, &next_)); \
    })
void *hl_agent_next(const char *name, void **cache);

/* start.c */

/* Null until the agent has started, and for good if it could not reach hotlap. */
extern hl_agent_channel *hl_agent;

/* Connects to hotlap, once. The agent's constructor calls it, but other libraries' constructors run
 * earlier, so an interposed function that needs the channel calls it too. It allocates nothing. */
void hl_agent_connect(void);
/* Whether hotlap asked for any of these features, and is still recording. */
bool hl_agent_wants(uint32_t features);

/* channel.c */

typedef struct {
    char *start, *at, *end; /* The caller writes at `at`, and advances it, up to `end`. */
    uint32_t lane;
    hl_agent_trailer trailer;
} hl_agent_record;

typedef enum {
    HL_AGENT_MAY_DROP, /* If no lane has room, the record counts as lost. */
    HL_AGENT_MAY_WAIT, /* Wait for room, for as long as hotlap is recording. */
} hl_agent_patience;

/* Takes a lane, and stamps the record with the thread and the time. If it succeeds, the caller must
 * soon call hl_agent_end. */
bool hl_agent_begin(hl_agent_record *record, hl_agent_patience patience);
/* The same for a caller that knows the thread and the time. */
bool hl_agent_begin_stamped(hl_agent_record *record, hl_agent_trailer stamp,
                            hl_agent_patience patience);
/* Appends bytes. False, with nothing written, if they do not fit. */
bool hl_agent_put(hl_agent_record *record, const void *bytes, size_t size);
/* Pads the record to 8 bytes, adds the trailer unless it is a sample, and publishes it. */
void hl_agent_end(hl_agent_record *record, uint32_t type, uint16_t misc);
/* Sends a whole record whose body is these bytes. */
bool hl_agent_send(uint32_t type, const void *body, size_t size, hl_agent_patience patience);

/* sample.c */

typedef struct {
    uint64_t values[HL_AGENT_REGISTERS]; /* In the order of the kernel's samples. */
} hl_agent_registers;

typedef struct {
    hl_agent_event event;
    uint64_t weight;
    hl_agent_registers registers;
    hl_agent_patience patience;
    uint64_t
        callee; /* Optional: a function to put on top of the stack, as if it had been called. */
    const void *data; /* Optional: the first bytes of the sample's raw data. */
    size_t data_size;
    /* Null for the calling thread. A timer's handler names it, because Go takes over the register
     * that leads to thread-local variables. */
    struct hl_agent_thread *thread;
    /* Given by ordinary code, not by a handler. That code has sent the mappings and the thread's
     * name itself, and the sample then takes no system call. */
    const hl_agent_trailer *stamp;
    /* Optional: writes a stack of `size` bytes in a form of the caller's own, in place of a plain
     * copy. `size` is 0 unless the stack is the thread's own. Returns a multiple of 8. */
    size_t (*pack_stack)(void *packer, uint64_t start, size_t size, char *out, size_t room);
    void *packer;
} hl_agent_sample;

/* Fills in the registers as they will be in the caller when this returns. The caller must send the
 * sample before it returns itself. */
void hl_agent_registers_here(hl_agent_registers *out);
/* Sends the registers and a copy of the calling thread's stack, after any mappings that are new. */
bool hl_agent_send_sample(const hl_agent_sample *sample);

/* Copies the program's memory, which need not be mapped. Returns how many bytes could be read. */
size_t hl_agent_read(void *to, uint64_t address, size_t size);

/* Zeroed pages, or null. */
void *hl_agent_map(size_t size);

/* threads.c */

/* Samples the calling thread, and all that start from now on, by their CPU time. The constructor
 * calls it under HL_AGENT_TIMERS. Not for handlers. */
void hl_agent_start_timers(void);

#endif
