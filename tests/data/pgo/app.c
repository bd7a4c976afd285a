/* Usage: app FILE. The file holds a letter that picks the work, a count, and how to end. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static unsigned state = 1;

__attribute__((noinline)) static void alpha(void)
{
    state = state * 5 + 1;
}

__attribute__((noinline)) void beta(void)
{
    state ^= state << 3;
}

void never(void);
void never(void)
{
    state = 0;
}

int main(int argc, char **argv)
{
    char work = 'a';
    char ending = 'r';
    long count = 0;
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || fscanf(file, " %c %ld %c", &work, &count, &ending) < 2)
        return 2;
    for (long i = 0; i < count; i++) {
        if (work == 'a')
            alpha();
        else
            beta();
    }
    printf("%u\n", state);
    if (ending == 'x')
        _exit(0);
    if (ending == 'k')
        raise(SIGKILL);
    return 0;
}
