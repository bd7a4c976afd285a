/* crowd THREADS MILLISECONDS [together]: that many threads compute until the time is over. With
 * `together`, a barrier wakes them all in the same instant, which is hardest on a recorder. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static long end_ms;
static pthread_barrier_t start;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *compute(void *barrier)
{
    if (barrier)
        pthread_barrier_wait(barrier);
    while (now_ms() < end_ms)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    return NULL;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&start, NULL, count);
    end_ms = now_ms() + atol(argv[2]);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, compute, argc > 3 ? &start : NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
