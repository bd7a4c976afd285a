/* The program that check.sh records: it spends a third of a second in one static function. */
#include <stdlib.h>
#include <time.h>

static void *volatile kept;

__attribute__((noinline)) static void spin_here(void)
{
    kept = malloc(1 << 20);
    while (clock() < CLOCKS_PER_SEC / 3)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(void)
{
    spin_here();
    return 0;
}
