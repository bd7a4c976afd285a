#include "measure/chore.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "io/files.h"
#include "io/signals.h"

static void *repeat(void *context)
{
    const hl_chore *chore = context;
    struct pollfd stop = {chore->stop[0], POLLIN};
    while (poll(&stop, 1, chore->period_ms) <= 0)
        chore->work(chore->context);
    return NULL;
}

bool hl_chore_start(hl_chore *chore, hl_error *err)
{
    if (!hl_open_pipe(chore->stop))
        return hl_fail_errno(err, "cannot make a pipe");
    sigset_t mask = hl_signals_block();
    int cause = pthread_create(&chore->thread, NULL, repeat, chore);
    hl_signals_restore(&mask);
    if (!cause)
        return true;
    close(chore->stop[0]);
    close(chore->stop[1]);
    errno = cause;
    return hl_fail_errno(err, "cannot start a thread");
}

void hl_chore_stop(hl_chore *chore)
{
    /* Closing it would not do, since a process that was forked meanwhile may hold it open. */
    hl_write_all(chore->stop[1], HL_S("."));
    pthread_join(chore->thread, NULL);
    close(chore->stop[0]);
    close(chore->stop[1]);
}
