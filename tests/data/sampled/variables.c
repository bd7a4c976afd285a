/* Prints the environment that main is given. */
#include <stdio.h>

int main(int argc, char **argv, char **environment)
{
    for (; *environment; environment++)
        puts(*environment);
}
