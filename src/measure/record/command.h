/* command.h: the command of a recording.
 *
 * Unlike a timed command it stays in hotlap's process group, so that it can use the terminal.
 * Between hl_interrupts_catch and its release, interrupts are passed on to it. */
#ifndef HL_RECORD_COMMAND_H
#define HL_RECORD_COMMAND_H

#include "exec/child.h"
#include "measure/record.h"

typedef struct {
    hl_child child; /* Its pid is 0 when there is none, or no longer. */
    int exit_code;
    uint64_t peak_resident_bytes; /* Of its largest process, once it has ended. */
} hl_recorded_command;

/* The process waits, just short of its exec, until it is released. `environment` takes the place
 * of the request's. */
bool hl_command_prepare(const hl_record_request *request, const char *const *environment,
                        hl_recorded_command *out, hl_error *err);
bool hl_command_release(const hl_record_request *request, hl_recorded_command *command,
                        hl_error *err);
bool hl_command_has_ended(hl_recorded_command *command);
/* Asks it and its descendants to end, and a little later makes them. */
void hl_command_end(hl_recorded_command *command);

#endif
