/* Prints the environment that main is given. With arguments, it instead runs the second and those
 * after it, as `asdf exec node` does. */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv, char **environment)
{
    if (argc > 2)
        return execvp(argv[2], argv + 2);
    for (; *environment; environment++)
        puts(*environment);
}
