/* A thread that finishes an item out of turn leaves it in a ring and starts the next, so that items
 * of uneven size keep nobody waiting. Whoever completes the oldest one uses all that are ready. */
#include "base/in_order.h"

#include <pthread.h>

#include "base/threads.h"

enum { ITEMS_FOR_A_THREAD = 2 };

typedef struct {
    const hl_item_steps *steps;
    void *context;
    size_t end, room;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t moved;
    void **ready; /* Item N is at N % room, from when it is made until it is taken for use. */
    size_t next_to_make, next_to_use;
    bool stopped;
} ring;

static void discard(const ring *work, void *item)
{
    work->steps->release(item);
    free(item);
}

/* Holds the lock on entry and return. Taking an item empties its place before `next_to_use` moves,
 * which keeps other threads from using the items after it. */
static void use_ready(ring *work)
{
    for (void *item; !work->stopped && (item = work->ready[work->next_to_use % work->room]);) {
        size_t index = work->next_to_use;
        work->ready[index % work->room] = NULL;
        pthread_mutex_unlock(&work->lock);
        bool goes_on = work->steps->use(work->context, index, item);
        discard(work, item);
        pthread_mutex_lock(&work->lock);
        work->next_to_use++;
        work->stopped = !goes_on;
        pthread_cond_broadcast(&work->moved);
    }
}

static void run_thread(void *context)
{
    ring *work = context;
    pthread_mutex_lock(&work->lock);
    while (!work->stopped && work->next_to_make < work->end) {
        if (work->next_to_make - work->next_to_use == work->room) {
            pthread_cond_wait(&work->moved, &work->lock);
            continue;
        }
        size_t index = work->next_to_make++;
        pthread_mutex_unlock(&work->lock);
        void *item = hl_alloc(1, work->steps->item_size);
        work->steps->make(work->context, index, item);
        pthread_mutex_lock(&work->lock);
        work->ready[index % work->room] = item;
        use_ready(work);
    }
    pthread_mutex_unlock(&work->lock);
}

bool hl_run_in_order(const hl_item_steps *steps, void *context, size_t count, size_t threads)
{
    ring work = {
        .steps = steps,
        .context = context,
        .end = count,
        .room = threads * ITEMS_FOR_A_THREAD,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .moved = PTHREAD_COND_INITIALIZER,
    };
    work.ready = HL_NEW(void *, work.room);
    hl_threads_run(threads, run_thread, &work);
    for (size_t i = 0; i < work.room; i++)
        if (work.ready[i])
            discard(&work, work.ready[i]);
    free((void *)work.ready);
    return !work.stopped;
}
