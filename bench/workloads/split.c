/* Spends three quarters of its time under `heavy` and one quarter under `light`: split ROUNDS */
#include <stdio.h>
#include <stdlib.h>

static volatile unsigned state = 1;

__attribute__((noinline)) static void spin(int steps)
{
    unsigned x = state;
    for (int i = 0; i < steps; i++)
        x = x * 1103515245 + (x >> 7);
    state = x;
}

__attribute__((noinline)) static void heavy(void)
{
    spin(300000);
    state++;
}

__attribute__((noinline)) static void light(void)
{
    spin(100000);
    state++;
}

int main(int argc, char **argv)
{
    for (int i = argc > 1 ? atoi(argv[1]) : 0; i > 0; i--) {
        heavy();
        light();
    }
    printf("%u\n", state);
}
