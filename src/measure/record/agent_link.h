/* agent_link.h: hotlap's end of the agent that it preloads into a command, for one run. */
#ifndef HL_RECORD_AGENT_LINK_H
#define HL_RECORD_AGENT_LINK_H

#include "measure/record/plan.h"

/* All zero is a run without the agent, which every function accepts. */
typedef struct {
    hl_agent_channel *channel;
    int file;                       /* Holds the agent's image and the channel. */
    int inherited;                  /* A copy of it that the command inherits, or -1. */
    const char *own_path;           /* By which hotlap can read the image. */
    const char *const *environment; /* For the command. */
    bool needs_children; /* The command is static, and only its children can be sampled. */
    hl_arena arena;
} hl_agent_link;

/* Prepares the agent, if the plan asks anything of it. If the command could neither load it nor
 * pass it on, that is an error unless the plan has perf events too. The caller closes `out`
 * whatever happens. */
bool hl_agent_link_open(const hl_record_request *request, const hl_record_plan *plan,
                        hl_agent_link *out, hl_error *err);
/* After the run: fails if only the command's children could be sampled, and there were none. */
bool hl_agent_link_check(const hl_record_request *request, const hl_record_plan *plan,
                         const hl_agent_link *link, hl_error *err);
void hl_agent_link_close(hl_agent_link *link);

/* Whether the request's command could load the agent. */
bool hl_agent_suits_command(const hl_record_request *request);

/* Sleeps until a lane fills up, a signal comes or the time is over. Says whether one filled up. */
bool hl_agent_link_wait(hl_agent_link *link, int timeout_ms);
/* Whether any program that has loaded the agent is still running. */
bool hl_agent_link_is_used(const hl_agent_link *link);
/* Tells the agent to send nothing more. Returns how many records it had no room for. */
uint64_t hl_agent_link_stop(hl_agent_link *link);

/* Appends which programs ran without the agent and why, if any did. */
void hl_agent_link_describe_missed(const hl_agent_link *link, hl_buf *out);

#endif
