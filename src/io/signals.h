/* signals.h: the one owner of signal handlers.
 *
 * An interrupt is SIGINT, SIGTERM or SIGHUP. It normally ends hotlap once the clean-ups (cleanup.h)
 * have run, and so does SIGPIPE. A signal that was ignored at the start, as under nohup, stays so.
 */
#ifndef HL_SIGNALS_H
#define HL_SIGNALS_H

#include <signal.h>
#include <sys/types.h>

#include "base/mem.h"

/* For the start of main. Makes a limit on file size an error like a full disk, and makes children
 * leave an exit status even if hotlap's parent ignored SIGCHLD. */
void hl_signals_init(void);

/* Installs the handlers that run the clean-ups. Further calls do nothing. */
void hl_signals_handle(void);

/* Ends hotlap by the signal's default action, so that its parent sees the cause. */
_Noreturn void hl_die_of_signal(int number);

/* Between these two, an interrupt does not end hotlap: it is noted, and acts on the child that is
 * being watched. The pairs can nest. */
void hl_interrupts_catch(void);
void hl_interrupts_release(void);

/* The number of the last interrupt that was noted, or 0. */
int hl_interrupted(void);

typedef enum { HL_STOP_NONE, HL_STOP_INTERRUPT, HL_STOP_TIMEOUT } hl_stop;

/* Has the process group killed on an interrupt, or after `timeout_ns` unless that is 0. A
 * `shielded` group outlasts the first interrupt. One group is watched at a time. */
void hl_watch_begin(pid_t group, int64_t timeout_ns, bool shielded);
/* Whether the group is due to be killed. A process that joined it since may have been missed. */
hl_stop hl_watch_state(void);
hl_stop hl_watch_end(void);

/* Passes interrupts on to a child in hotlap's own process group, and kills it at the third. The end
 * of the child cuts a poll short. A `child` of 0 stops this. */
void hl_interrupts_forward(pid_t child);

/* On SIGBUS or SIGSEGV, calls `mend` in the handler with the faulting address. If it returns false,
 * the signal takes its usual course. Call this once for each. */
void hl_signals_on_fault(int number, bool (*mend)(void *address));

/* Blocks every signal in the calling thread except those two. New
 * threads and children inherit that. Returns the earlier mask, for hl_signals_restore. */
sigset_t hl_signals_block(void);
void hl_signals_restore(const sigset_t *mask);
/* Sleeps until the calling thread gets this signal, which it has blocked. It may return early. */
void hl_signals_await(int number);

/* Call it before a fork with no exec. A thread that is still starting may hold a lock of the
 * allocator, which a sanitizer's would never release in the child. */
void hl_signals_before_fork(void);
/* For the child of a fork, with signals blocked: removes the handlers, and makes `death_signal`
 * fatal even if it was ignored. */
void hl_signals_after_fork(int death_signal);
/* Stops ignoring what hl_signals_init did, since a program would inherit that. Safe after vfork. */
void hl_signals_before_exec(void);

#endif
