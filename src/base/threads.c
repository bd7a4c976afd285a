#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

struct hl_helper {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
#if HL_LINUX
    cpu_set_t allowed;
#endif
};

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

static void *run_helper(void *argument)
{
    const hl_helper *helper = argument;
    helper->work(helper->context);
    return NULL;
}

#if HL_LINUX

static void *run_helper_anywhere(void *argument)
{
    const hl_helper *helper = argument;
    sched_setaffinity(0, sizeof helper->allowed, &helper->allowed);
    return run_helper(argument);
}

/* Some kernels start a thread on its parent's processor and leave it there for longer than a
 * command takes, although others are idle. So it starts `distance` allowed processors after the
 * caller's, and is then free to be moved to any. */
static bool start_elsewhere(hl_helper *helper, size_t distance)
{
    int own = sched_getcpu();
    pthread_attr_t attributes;
    if (own < 0 || sched_getaffinity(0, sizeof helper->allowed, &helper->allowed) != 0 ||
        pthread_attr_init(&attributes) != 0)
        return false;
    size_t cpu = (size_t)own % CPU_SETSIZE;
    for (distance %= (size_t)CPU_COUNT(&helper->allowed); distance;) {
        cpu = (cpu + 1) % CPU_SETSIZE;
        distance -= CPU_ISSET(cpu, &helper->allowed) != 0;
    }
    cpu_set_t place;
    CPU_ZERO(&place);
    CPU_SET(cpu, &place);
    bool runs = pthread_attr_setaffinity_np(&attributes, sizeof place, &place) == 0 &&
                pthread_create(&helper->thread, &attributes, run_helper_anywhere, helper) == 0;
    pthread_attr_destroy(&attributes);
    /* The thread frees itself too, but cannot while work of a higher priority has its place. */
    if (runs)
        pthread_setaffinity_np(helper->thread, sizeof helper->allowed, &helper->allowed);
    return runs;
}

#else

static bool start_elsewhere(hl_helper *helper, size_t distance)
{
    (void)helper, (void)distance;
    return false;
}

#endif

static bool start(hl_helper *helper, size_t distance)
{
    return start_elsewhere(helper, distance) ||
           pthread_create(&helper->thread, NULL, run_helper, helper) == 0;
}

void hl_threads_run(size_t count, void (*work)(void *context), void *context)
{
    hl_helper *helpers = HL_NEW(hl_helper, count);
    size_t started = 0;
    for (; started + 1 < count; started++) {
        helpers[started] = (hl_helper){work, context};
        if (!start(&helpers[started], started + 1))
            break;
    }
    work(context);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i].thread, NULL);
    free(helpers);
}

hl_helper *hl_helper_start(size_t threads, void (*work)(void *context), void *context)
{
    hl_helper *helper = HL_NEW(hl_helper, 1);
    *helper = (hl_helper){work, context};
    if (threads > 1 && start(helper, 1))
        return helper;
    free(helper);
    work(context);
    return NULL;
}

void hl_helper_finish(hl_helper **helper)
{
    if (*helper)
        pthread_join((*helper)->thread, NULL);
    free(*helper);
    *helper = NULL;
}

int64_t hl_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
