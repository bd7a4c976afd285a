/* jit.h: has Node and the JVM write the logs of jit_protocol.h. Nothing here is for handlers. */
#ifndef HL_AGENT_JIT_H
#define HL_AGENT_JIT_H

#include "agent/agent.h"

/* A log is the head of its next piece. */
hl_jit_piece hl_agent_open_log(hl_jit_runtime runtime);
/* Appends the bytes as a whole, whatever other threads append. It does nothing once the recording
 * is over, or in a child of fork. */
void hl_agent_append_to_log(hl_jit_piece *log, const char *bytes, size_t size);

/* For the constructor. It does nothing unless the program is Node. */
void hl_agent_log_node(void);

#endif
