/* interrupt.h: turning Ctrl-C, SIGTERM and SIGHUP into a request to stop, and time limits. */
#ifndef HL_INTERRUPT_H
#define HL_INTERRUPT_H

#include <sys/types.h>

#include "base/mem.h"

/* Between these two, the signals end the watched process group and not hotlap. */
void hl_interrupts_catch(void);
void hl_interrupts_release(void);

/* The number of the last signal that was caught, or 0. */
int hl_interrupted(void);

typedef enum { HL_STOP_NONE, HL_STOP_INTERRUPT, HL_STOP_TIMEOUT } hl_stop;

/* Has `group` killed on an interrupt, or after `timeout_ns` unless that is 0. A `shielded` group
 * outlasts the first interrupt. One group is watched at a time. */
void hl_watch_begin(pid_t group, int64_t timeout_ns, bool shielded);
/* Whether the group is due to be killed. A process that joined it since may have been missed. */
hl_stop hl_watch_state(void);
hl_stop hl_watch_end(void);

#endif
