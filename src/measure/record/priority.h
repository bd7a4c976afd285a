/* priority.h: getting a processor soon after waking, for the threads of a recording. */
#ifndef HL_RECORD_PRIORITY_H
#define HL_RECORD_PRIORITY_H

#include <stdbool.h>

/* A thread that runs for much longer goes to the back of the queue, with the work in its hands. */
enum { HL_TURN_NS = 200 * 1000 };

/* Asks for all that this user may have, for the calling thread alone; for a real-time priority only
 * if its work `is_brief`. Says whether the thread will now, as a rule, take the processor from
 * another when it wakes. */
bool hl_run_promptly(bool is_brief);

/* What that would say for brief work, without changing the calling thread. */
bool hl_can_run_promptly(void);

#endif
