/* cleanup.h: things to undo if the program is stopped by a signal or runs out of memory. */
#ifndef HL_CLEANUP_H
#define HL_CLEANUP_H

/* Embedded in whatever needs undoing. `undo` runs on an ordinary thread, not in a handler. */
typedef struct hl_cleanup {
    void (*undo)(struct hl_cleanup *cleanup);
    struct hl_cleanup *older;
} hl_cleanup;

/* Hold the lock from before a thing is made until it is added, and from its removal until it is
 * gone, so that a signal cannot fall in between. Do not allocate meanwhile. The first call makes
 * SIGINT, SIGTERM, SIGHUP and SIGPIPE undo everything before they end the process. */
void hl_cleanup_lock(void);
void hl_cleanup_unlock(void);
void hl_cleanup_add(hl_cleanup *cleanup);
void hl_cleanup_remove(hl_cleanup *cleanup);

/* Undoes everything, newest first, and keeps the lock: the process must end next. */
void hl_cleanup_run(void);

/* For the child of a fork, which has nothing to undo. */
void hl_cleanup_forget(void);

#endif
