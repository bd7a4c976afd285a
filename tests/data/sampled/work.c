/* work MODE MILLISECONDS: spends that much processor time in a known place. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static volatile unsigned long sink;
static long milliseconds;

static long used_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void churn(void)
{
    for (unsigned long i = 0; i < 200000; i++) sink += i; /* The hot line. */
}

APART static void burn(long ms)
{
    for (long end = used_ms() + ms; used_ms() < end;)
        churn();
}

/* Each adds to the sink afterwards, so that no call becomes a jump. */
APART static void heavy(void) { burn(milliseconds * 3 / 4); sink += 1; }
APART static void light(void) { burn(milliseconds / 4); sink += 2; }
APART static void nap(void) { usleep(milliseconds * 1000); sink += 3; }
APART static void in_child(void) { burn(milliseconds); sink += 4; }
APART static void on_signal(int number) { burn(milliseconds); sink += number; }
APART __attribute__((noreturn)) static void for_good(void) { burn(milliseconds); _exit(0); }
APART static void last_call(void) { for_good(); }

APART static void *in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "side worker");
    burn(milliseconds);
    return unused;
}

APART static void descend(int depth)
{
    volatile char ballast[500];
    ballast[depth] = 1;
    if (depth)
        descend(depth - 1);
    else
        burn(milliseconds);
    sink += ballast[depth];
}

/* More frames than the kernel follows, in little room. */
APART static void climb(int depth)
{
    if (depth)
        climb(depth - 1);
    else
        burn(milliseconds);
    sink += 5;
}

APART static int compare(const void *a, const void *b)
{
    burn(milliseconds);
    return *(const int *)a - *(const int *)b;
}

APART static void family(void)
{
    pthread_t thread;
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}

/* As a JIT compiler does, it runs code from anonymous memory and names that in a map. */
APART static void jit(void)
{
#ifdef __x86_64__ /* A countdown from the first argument. */
    static const unsigned char countdown[] = {0xff, 0xcf, 0x75, 0xfc, 0xc3};
#else
    static const unsigned countdown[] = {0x71000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 40 stale name\n%1$lx 40 compiled at run time\n", (unsigned long)code);
    fclose(map);
    for (long end = used_ms() + milliseconds; used_ms() < end;)
        ((void (*)(int))code)(500000);
}

int main(int argc, char **argv)
{
    milliseconds = atol(argv[argc - 1]);
    for (char **mode = argv + 1; mode[1]; mode++) {
        if (!strcmp(*mode, "split")) heavy(), light();
        if (!strcmp(*mode, "nap")) nap();
        if (!strcmp(*mode, "family")) family();
        if (!strcmp(*mode, "deep")) descend(59);
        if (!strcmp(*mode, "tall")) climb(200);
        if (!strcmp(*mode, "sort")) qsort((int[]){2, 1}, 2, sizeof(int), compare);
        if (!strcmp(*mode, "signal")) signal(SIGUSR1, on_signal), raise(SIGUSR1);
        if (!strcmp(*mode, "jit")) jit();
        if (!strcmp(*mode, "ready")) puts("ready"), fflush(stdout);
        if (!strcmp(*mode, "noreturn")) last_call();
    }
    return 0;
}
