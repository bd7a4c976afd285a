/* command.h: the command of a recording, and the signals that end one.
 *
 * Unlike a timed command it stays in hotlap's process group, so that it can use the terminal. */
#ifndef HL_RECORD_COMMAND_H
#define HL_RECORD_COMMAND_H

#include <sys/types.h>

#include "measure/record.h"

/* Between these two, SIGINT, SIGTERM and SIGHUP are passed on to the command and noted, and the end
 * of a command cuts a sleep short. */
void hl_record_signals_catch(void);
void hl_record_signals_release(void);
/* The last that was noted, or 0. */
int hl_record_signal(void);

typedef struct {
    pid_t pid; /* 0 when there is none, or no longer. */
    int channel;
    int exit_code;
} hl_recorded_command;

/* The process waits, just short of its exec, until it is released. */
bool hl_command_prepare(const hl_record_request *request, hl_recorded_command *out, hl_error *err);
bool hl_command_release(const hl_record_request *request, hl_recorded_command *command,
                        hl_error *err);
bool hl_command_has_ended(hl_recorded_command *command);
/* Asks it and its descendants to end, and a little later makes them. */
void hl_command_end(hl_recorded_command *command);

#endif
