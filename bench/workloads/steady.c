/* steady LOG: a fixed amount of work, twenty calls deep. Appends the seconds that it took. */
#include <stdio.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static unsigned long descend(int depth, unsigned long state)
{
    if (depth) {
        volatile unsigned long below = descend(depth - 1, state);
        return below;
    }
    for (long i = 0; i < 400000000; i++)
        state = (state ^ state >> 7) * 6364136223846793005U + 1;
    return state;
}

int main(int argc, char **argv)
{
    double start = now();
    descend(20, (unsigned long)argc);
    double seconds = now() - start;
    FILE *log = fopen(argv[1], "a");
    return !log || fprintf(log, "%f\n", seconds) < 0 || fclose(log);
}
