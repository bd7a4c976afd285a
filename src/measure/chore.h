/* chore.h: a small task that a thread repeats while hotlap waits for a command. */
#ifndef HL_CHORE_H
#define HL_CHORE_H

#include <pthread.h>

#include "base/base.h"

/* Set the first three. */
typedef struct {
    void (*work)(void *context);
    void *context;
    int period_ms;

    pthread_t thread;
    int stop[2]; /* A pipe. */
} hl_chore;

/* `chore` must not move until it is stopped. */
bool hl_chore_start(hl_chore *chore, hl_error *err);
/* For a chore that was started. When it returns, `work` is not running. */
void hl_chore_stop(hl_chore *chore);

#endif
