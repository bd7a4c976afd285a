/* jvm_log.h: the records of agent/jit_protocol.h. */
#ifndef HL_JIT_JVM_LOG_H
#define HL_JIT_JVM_LOG_H

#include "model/profile/profile.h"
#include "read/stacks/jit/code_table.h"

/* Adds the code of the whole records that `bytes` start with, and returns their length. */
size_t hl_jvm_log_read(hl_jit_table *table, uint32_t pid, hl_str bytes);

/* Appends the frames of an instruction of a compiled method, or of a bytecode of an interpreted
 * one, innermost first. */
void hl_jvm_add_frames(const hl_jit_table *table, const hl_jit_code *code, uint32_t offset,
                       hl_profile *profile, hl_jit_frames *frames);

#endif
