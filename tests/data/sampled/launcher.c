/* Runs its arguments. Built statically, it passes its environment on without the agent's help.
 * With -DWAITS it first waits for a line of input, with -DCLEARS it drops LD_PRELOAD, and with
 * -DUSER=N it becomes that user. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
#ifdef WAITS
    getchar();
#endif
#ifdef CLEARS
    unsetenv("LD_PRELOAD");
#endif
#ifdef USER
    if (setuid(USER) != 0)
        return 1;
#endif
    return argc > 1 ? execvp(argv[1], argv + 1) : 2;
}
