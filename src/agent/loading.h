/* loading.h: what it takes to load the agent into a program. hotlap uses it for the command, and
 * the agent for each program that is started from there, so it only makes system calls. */
#ifndef HL_AGENT_LOADING_H
#define HL_AGENT_LOADING_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/protocol.h"

/* A variable that holds a list with colons, to the front of which an item is added. */
#define HL_AGENT_PRELOAD "LD_PRELOAD"
/* AddressSanitizer would otherwise end a program in which it is not the first library. */
#define HL_AGENT_ASAN "ASAN_OPTIONS"
#define HL_AGENT_ASAN_ITEM "verify_asan_link_order=0"

typedef struct {
    hl_agent_obstacle obstacle;
    /* It is static or written in Go, and has code that starts other programs. The agent cannot step
     * in when it does, so a launcher must have the variables in its own environment. */
    bool is_launcher;
} hl_agent_target;

/* Looks at the program at `path`, or for a script at its interpreter. A file that is not there has
 * no obstacle, since its exec will fail anyway. */
hl_agent_target hl_agent_examine(const char *path, char *const *argv, char *const *environment);
bool hl_agent_is_go(const char *path);

/* A launcher passes its variables on unchecked, also to a child that starts after hotlap has ended
 * or that may not open hotlap's descriptors. So it inherits a descriptor of the agent's file, and
 * the variable names that. Returns the new descriptor, or a negative number. */
#define HL_AGENT_LENT "/proc/self/fd/"
int hl_agent_lend(const char *agent_path);

/* The text after "NAME=" if `entry` starts so, or null. */
char *hl_agent_value_of(const char *entry, const char *name);

/* How many bytes the next function needs. A null `environment` is an empty one. */
size_t hl_agent_environment_size(char *const *environment, const char *agent_path);
/* Makes, in `room`, a copy of the environment that preloads the agent. */
char **hl_agent_environment(char *const *environment, const char *agent_path, void *room);

#endif
