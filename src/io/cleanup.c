#include "io/cleanup.h"

#include <pthread.h>

#include "io/signals.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hl_cleanup *newest;

void hl_cleanup_lock(void)
{
    hl_signals_handle();
    pthread_mutex_lock(&lock);
}

void hl_cleanup_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void hl_cleanup_add(hl_cleanup *cleanup)
{
    cleanup->older = newest;
    newest = cleanup;
}

void hl_cleanup_remove(hl_cleanup *cleanup)
{
    hl_cleanup **link = &newest;
    while (*link != cleanup)
        link = &(*link)->older;
    *link = cleanup->older;
}

void hl_cleanup_run(void)
{
    pthread_mutex_lock(&lock);
    for (; newest; newest = newest->older)
        newest->undo(newest);
}

void hl_cleanup_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    newest = NULL;
}
