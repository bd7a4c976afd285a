/* logs.h: names the generated code of a recording in progress, from the logs that its runtimes
 * write meanwhile (agent/jit_protocol.h).
 *
 * A sampled address becomes a *place*: one piece of code and an offset in it. So a place stays
 * right when the address is reused, and an interpreted method of the JVM can have one too. */
#ifndef HL_JIT_LOGS_H
#define HL_JIT_LOGS_H

#include "agent/jit_protocol.h"
#include "model/profile/profile.h"
#include "read/stacks/jit/code_table.h"
#include "read/stacks/jit/v8_log.h"

typedef struct {
    uint64_t received; /* The bytes up to this offset have all arrived. */
    hl_buf unread;     /* The start of a line or record whose rest has not. */
    hl_v8_log v8;
} hl_jit_log;

/* All zero is empty. */
typedef struct {
    HL_VEC(hl_jit_log) all;
    hl_map ids;
    hl_map writers;       /* By process and runtime. */
    HL_VEC(hl_buf) early; /* Pieces that came before their turn. */
    hl_map early_ids;     /* By offset and log. */
    hl_jit_table table;
    hl_v8_scripts scripts;
} hl_jit_logs;

void hl_jit_logs_free(hl_jit_logs *logs);

/* Takes the body of an HL_AGENT_JIT_RECORD. Give it each one on arrival, ahead of the samples,
 * since a JVM tells of its code only after that has begun to run. */
void hl_jit_logs_add(hl_jit_logs *logs, hl_str body);

static inline bool hl_jit_logs_cover(const hl_jit_logs *logs, uint32_t pid, hl_jit_runtime runtime)
{
    return hl_map_get(&logs->writers, pid, runtime) != HL_NONE;
}

static inline uint64_t hl_jit_place(uint32_t code, uint64_t offset)
{
    return hl_pair(code, (uint32_t)offset);
}

/* Appends the frames of a place, outermost first: always at least one. */
void hl_jit_add_frames(hl_jit_logs *logs, uint64_t place, hl_profile *profile,
                       hl_jit_frames *frames);

/* Adds all of a recording's such frames to the profile, and gives their ids. JavaScript's functions
 * get names that tell them apart. */
void hl_jit_intern_frames(const hl_jit_frames *frames, hl_profile *profile, uint32_t *ids);

#endif
