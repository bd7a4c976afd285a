/* Spends 80 ms of CPU time in one function and 80 ms in another, then sleeps for 200 ms. */
#include <time.h>

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define STAGE(name)                                      \
    __attribute__((noipa)) void name(void)               \
    {                                                    \
        for (long end = cpu_ms() + 80; cpu_ms() < end;)  \
            for (volatile int i = 0; i < 100000; i++)    \
                continue;                                \
    }

STAGE(first)
STAGE(second)

__attribute__((noipa)) int rest(void)
{
    struct timespec time = {0, 200000000};
    return nanosleep(&time, 0) + 1;
}

int main(void)
{
    first();
    second();
    return rest() - 1;
}
