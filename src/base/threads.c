#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    void (*work)(void *context);
    void *context;
} job;

size_t hl_threads_available(void)
{
#if HL_LINUX
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

static void *run_job(void *argument)
{
    const job *shared = argument;
    shared->work(shared->context);
    return NULL;
}

void hl_threads_run(size_t count, void (*work)(void *context), void *context)
{
    job shared = {work, context};
    pthread_t *threads = HL_NEW(pthread_t, count);
    size_t started = 0;
    while (started + 1 < count && pthread_create(&threads[started], NULL, run_job, &shared) == 0)
        started++;
    work(context);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free((void *)threads);
}

int64_t hl_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
