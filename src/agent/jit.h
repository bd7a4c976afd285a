/* jit.h: has Node and the JVM write the logs of jit_protocol.h. Nothing here is for handlers. */
#ifndef HL_AGENT_JIT_H
#define HL_AGENT_JIT_H

#include <unistd.h>

#include "agent/agent.h"

/* Where logs go; null if none is wanted, or this process may not write there. */
static inline const char *hl_agent_jit_folder(void)
{
    bool is_wanted = hl_agent_wants(HL_AGENT_JIT_LOGS);
    return is_wanted && access(hl_agent->settings.jit_folder, W_OK) == 0
               ? hl_agent->settings.jit_folder
               : NULL;
}

/* For the constructor. It does nothing unless the program is Node. */
void hl_agent_log_node(void);

#endif
