#include "measure/record/relay.h"

#include <signal.h>

/* Beyond this the records stay with the kernel, which counts those that it has to drop. */
enum { LARGEST_BACKLOG = 256 << 20 };

static void replay_all(hl_perf_replay *replay, hl_buf *records)
{
    for (size_t at = 0, size; at < records->len; at += size) {
        size = hl_perf_header_at(records->ptr + at).size;
        replay->lost_records += !hl_perf_replay_add(replay, (hl_str){records->ptr + at, size});
    }
    records->len = 0;
}

static void *work(void *context)
{
    hl_relay *relay = context;
    hl_buf batch = {0};
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&relay->lock);
        while (relay->backlog.len == 0 && !relay->is_closing)
            pthread_cond_wait(&relay->changed, &relay->lock);
        hl_buf emptied = batch;
        batch = relay->backlog;
        relay->backlog = emptied;
        is_last = relay->is_closing;
        pthread_cond_broadcast(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        replay_all(relay->replay, &batch);
    }
    hl_buf_free(&batch);
    return NULL;
}

void hl_relay_open(hl_relay *relay, hl_perf_replay *replay)
{
    *relay =
        (hl_relay){replay, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    /* Signals must wake the thread that waits for them. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    relay->has_thread = pthread_create(&relay->thread, NULL, work, relay) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void hl_relay_take(hl_relay *relay, hl_sampler *sampler)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->backlog.len > LARGEST_BACKLOG)
        pthread_cond_wait(&relay->changed, &relay->lock);
    hl_sampler_drain(sampler, &relay->backlog);
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_broadcast(&relay->changed);
    if (!relay->has_thread)
        replay_all(relay->replay, &relay->backlog);
}

void hl_relay_close(hl_relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    relay->is_closing = true;
    pthread_cond_broadcast(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    if (relay->has_thread)
        pthread_join(relay->thread, NULL);
    hl_buf_free(&relay->backlog);
}
