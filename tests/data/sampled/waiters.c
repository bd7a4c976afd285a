/* Threads that wait in known ways: waiters PROGRAM ROUNDS [FUNCTION=FACTOR]...
 * A factor scales that function's work. It prints how long it ran, in microseconds. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone, no_icf))

static char **changes;
static int rounds;
static volatile unsigned sink;

static double factor_of(const char *name)
{
    for (char **change = changes; *change; change++)
        if (strncmp(*change, name, strlen(name)) == 0 && (*change)[strlen(name)] == '=')
            return atof(*change + strlen(name) + 1);
    return 1;
}

static double clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

#define COMPUTES(name, us)                                                        \
    APART static void name(void)                                                  \
    {                                                                             \
        double end = clock_us(CLOCK_THREAD_CPUTIME_ID) + (us) * factor_of(#name); \
        while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end)                           \
            for (int i = 0; i < 5000; i++)                                        \
                sink++;                                                           \
    }
#define SLEEPS(name, us)                 \
    APART static void name(void)         \
    {                                    \
        usleep((us) * factor_of(#name)); \
        sink++;                          \
    }

COMPUTES(compress, 12000)
COMPUTES(prepare, 6000)
COMPUTES(commit, 6000)
SLEEPS(fetch, 8000)
SLEEPS(store, 7000)
SLEEPS(nap, 10000)

static pthread_t threads[8];
static int thread_count;

static void start(void *(*run)(void *), void *argument)
{
    pthread_create(&threads[thread_count++], NULL, run, argument);
}

APART static void join_all(void)
{
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
}

/* One of each kind of wait. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, was_taken, never;
static int ends[2];

APART static void hold_table(void)
{
    pthread_mutex_lock(&mutex);
    for (sem_post(&is_held); *(volatile int *)&mutex < 2;) sched_yield(); /* Until it has a waiter. */
    nap();
    pthread_mutex_unlock(&mutex);
    sink++;
}

APART static void look_up(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    sink++;
}

static void *looker(void *unused)
{
    for (int i = 0; i < rounds; i++) {
        sem_wait(&is_held);
        look_up();
        sem_post(&was_taken);
    }
    return unused;
}

APART static void *receive(void *unused)
{
    for (char byte; read(ends[0], &byte, 1) == 1;)
        sink++;
    return unused;
}

APART static void *await_job(void *unused)
{
    sem_wait(&never);
    return unused;
}

APART static void *housekeeping(void *unused)
{
    for (;;)
        usleep(3000);
    return unused;
}

static void kinds(void)
{
    pthread_t idle;
    sink = pipe(ends);
    pthread_create(&idle, NULL, await_job, NULL);
    start(receive, NULL);
    start(looker, NULL);
    for (int i = 0; i < rounds; i++) {
        hold_table();
        sem_wait(&was_taken);
    }
    close(ends[1]);
}

/* Three stages, with queues of three between them. */
static sem_t fetched, packed, room, more_room;

static void *fetcher(void *unused)
{
    for (int i = 0; i < rounds; i++) {
        fetch();
        sem_wait(&room);
        sem_post(&fetched);
    }
    return unused;
}

static void *packer(void *unused)
{
    for (int i = 0; i < rounds; i++) {
        sem_wait(&fetched);
        sem_post(&room);
        compress();
        sem_wait(&more_room);
        sem_post(&packed);
    }
    return unused;
}

static void pipeline(void)
{
    sem_init(&room, 0, 3);
    sem_init(&more_room, 0, 3);
    start(fetcher, NULL);
    start(packer, NULL);
    for (int i = 0; i < rounds; i++) {
        sem_wait(&packed);
        sem_post(&more_room);
        store();
    }
}

/* Three fetches run side by side, so they take the most time, and are not the limit. */
static void *branch(void *work)
{
    ((void (*)(void))work)();
    sink++;
    return NULL;
}

static void fork_join(void)
{
    for (int i = 0; i < rounds; i++) {
        prepare();
        for (int k = 0; k < 3; k++)
            start(branch, (void *)fetch);
        start(branch, (void *)compress);
        join_all();
    }
}

/* Three threads commit under one lock what they have fetched. */
static void *committer(void *unused)
{
    for (int i = 0; i < rounds; i++) {
        fetch();
        pthread_mutex_lock(&mutex);
        commit();
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

int main(int argc, char **argv)
{
    double began = clock_us(CLOCK_MONOTONIC);
    pthread_t unjoined;
    rounds = atoi(argv[2]);
    changes = argv + 3;
    pthread_create(&unjoined, NULL, housekeeping, NULL);
    if (strcmp(argv[1], "kinds") == 0)
        kinds();
    else if (strcmp(argv[1], "pipeline") == 0)
        pipeline();
    else if (strcmp(argv[1], "fork_join") == 0)
        fork_join();
    for (int i = 0; i < 3 && strcmp(argv[1], "lock") == 0; i++)
        start(committer, NULL);
    join_all();
    printf("%.0f\n", clock_us(CLOCK_MONOTONIC) - began);
    return 0;
}
