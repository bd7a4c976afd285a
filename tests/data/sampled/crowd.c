/* crowd THREADS MILLISECONDS: that many threads compute until the time is over. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static long end_ms;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Its stack is deep enough to fill the copy that a sample takes. */
__attribute__((noinline)) static void toil(int depth)
{
    volatile char ballast[400];
    ballast[0] = 0;
    if (depth)
        toil(depth - 1);
    while (now_ms() < end_ms)
        for (int i = 0; i < 20000; i++)
            ballast[0]++;
}

static void *member(void *unused)
{
    toil(25);
    return unused;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    pthread_t *threads = calloc(count, sizeof *threads);
    end_ms = now_ms() + atol(argv[argc - 1]);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, member, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
