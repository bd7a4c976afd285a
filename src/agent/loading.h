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

/* Of starting the program at `path`, or for a script its interpreter. A file that is not there has
 * none, since its exec will fail anyway. */
hl_agent_obstacle hl_agent_obstacle_of(const char *path, char *const *argv,
                                       char *const *environment);

/* Whether a program gets the variables that preload the agent. One that does not load the agent
 * could see them, and would pass them on unchecked. The only such programs that get them are static
 * launchers of a runtime, as in `asdf exec node` or `uv run python`. */
bool hl_agent_is_offered(hl_agent_obstacle obstacle, char *const *argv);

/* The text after "NAME=" if `entry` starts so, or null. */
char *hl_agent_value_of(const char *entry, const char *name);

/* How many bytes the next function needs. A null `environment` is an empty one. */
size_t hl_agent_environment_size(char *const *environment, const char *agent_path);
/* Makes, in `room`, a copy of the environment that preloads the agent. */
char **hl_agent_environment(char *const *environment, const char *agent_path, void *room);

#endif
