/* Allocates known amounts in the way that its first argument names. It uses no stdio, whose buffers
 * would be allocations too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noipa)) static
enum { MB = 1000 * 1000, PAGE = 4096 };

static void *keep(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static void *map(size_t size, int protection)
{
    return keep(mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SITE void by_malloc(void) { keep(malloc(1001)); }
SITE void by_calloc(void) { keep(calloc(2, 501)); }
SITE void by_realloc(void) { keep(realloc(keep(malloc(3)), 1000)); }
SITE void by_aligned_alloc(void) { keep(aligned_alloc(64, 1024)); }
SITE void by_memalign(void) { keep(memalign(64, 1005)); }
SITE void by_valloc(void) { keep(valloc(1006)); }
SITE void by_nothing(void) { free(keep(malloc(0))); }
SITE void by_failing(size_t size) { keep(malloc(size)); }
SITE void by_reserving(void) { map(100 * PAGE, PROT_NONE); }

SITE void by_posix_memalign(void)
{
    void *block;
    if (posix_memalign(&block, 64, 1007) == 0)
        keep(block);
}

SITE void by_mmap(void)
{
    char *start = map(10 * PAGE, PROT_READ | PROT_WRITE);
    munmap(start + 2 * PAGE, 3 * PAGE);
}

SITE void by_mremap(void)
{
    keep(mremap(map(PAGE, PROT_READ | PROT_WRITE), PAGE, 20 * PAGE, MREMAP_MAYMOVE));
}

static void family(void)
{
    by_malloc(), by_calloc(), by_realloc(), by_aligned_alloc(), by_memalign(), by_valloc();
    by_nothing(), by_failing(SIZE_MAX / 2), by_reserving(), by_posix_memalign(), by_mmap();
    by_mremap();
}

/* A list of `count` blocks. As a macro, it leaves them to the function that uses it. */
#define CHAIN(count, size)                     \
    ({                                         \
        void **head = NULL;                    \
        for (size_t i = 0; i < (count); i++) { \
            void **block = malloc(size);       \
            *block = head;                     \
            head = keep(block);                \
        }                                      \
        head;                                  \
    })

static void unchain(void **head)
{
    for (void **next; head; head = next) {
        next = *head;
        free(head);
    }
}

SITE void **table(size_t count) { return CHAIN(count, 100); }
SITE void **spike(void) { return CHAIN(20000, 1000); }
SITE void leak(void) { CHAIN(100, 400); }
SITE void **session(void) { return CHAIN(100, 500); }
SITE void *large(size_t size) { return keep(memset(malloc(size), 1, size)); }

SITE void churn(size_t count)
{
    while (count--)
        free(keep(malloc(64)));
}

/* The table stays; the spike comes and goes half way; each step leaks. */
static void server(size_t rows)
{
    void **held = table(rows);
    for (int step = 0; step < 100; step++) {
        void **open = session();
        leak();
        churn(500);
        if (step == 50)
            unchain(spike());
        usleep(4000);
        unchain(open);
    }
    unchain(held);
}

/* Blocks are replaced at random, so the live size never changes. */
SITE void steady(void)
{
    static void *pool[10000];
    for (int i = 0; i < 1000000; i++) {
        void **slot = &pool[i < 10000 ? i : rand() % 10000];
        free(*slot);
        *slot = malloc(100);
    }
}

SITE void tick(void) { free(keep(malloc(79))); }
SITE void tock(void) { free(keep(malloc(119))); }

/* Each round takes up 200 bytes of one class of sizes. */
static void periodic(void)
{
    for (int i = 0; i < 20000; i++)
        tick(), tock();
}

SITE void page(void) { keep(malloc(4368)); }
SITE void scratch(void) { free(keep(malloc(4104))); }

/* As a database does. */
static void pages(void)
{
    for (int i = 0; i < 3000; i++)
        page(), scratch();
}

#define RIVAL(name)                                \
    SITE void name(size_t more)                    \
    {                                              \
        void *block = keep(malloc(4 * MB + more)); \
        usleep(20 * 1000);                         \
        free(block);                               \
    }
RIVAL(early)
RIVAL(late)

/* Two peaks of the same height, on a base that has to be sampled. A tilt of 1 makes the later one
 * higher by 20 KB, and 2 the earlier one. */
static void rivals(size_t tilt)
{
    for (int i = 0; i < 10000; i++)
        keep(malloc(100));
    early(tilt == 2 ? 20000 : 0);
    late(tilt == 1 ? 20000 : 0);
}

SITE void *xmalloc(size_t size) { return keep(malloc(size)); }
SITE void parse(void) { keep(xmalloc(100)); }
SITE void emit(void) { keep(xmalloc(100)); }

/* Two sites that share a wrapper and a size, in random order. `emit` has `extra` more blocks. */
static void wrapped(size_t extra)
{
    for (size_t parses = 50000, emits = 50000 + extra; parses + emits;)
        (size_t)rand() % (parses + emits) < parses ? (parses--, parse()) : (emits--, emit());
}

/* One site and size, of whose blocks a random half stays. */
SITE void sift(void)
{
    for (size_t kept = 50000, left = 100000; left; left--) {
        void *block = keep(malloc(100));
        (size_t)rand() % left < kept ? (void)kept-- : free(block);
    }
}

/* Its frame is larger than any copy of the stack. */
SITE void roomy(void)
{
    char room[100000];
    keep(room);
    churn(1000);
    keep(room);
}

static void descend(int depth, unsigned path);

/* Their frames are alike, so two stacks differ only in a few return addresses. */
#define BRANCH(name)                          \
    SITE void name(int depth, unsigned path)  \
    {                                         \
        char room[1500];                      \
        descend(depth - 1, path / 2);         \
        keep(room);                           \
    }
BRANCH(left)
BRANCH(right)

/* A block's size is 1 more than the number that its stack spells, lowest bit outermost. */
static __thread size_t wanted;
static void descend(int depth, unsigned path)
{
    if (depth)
        (path % 2 ? right : left)(depth, path);
    else
        free(keep(malloc(wanted)));
}

static void *wander(void *unused)
{
    for (unsigned i = 0; i < 640; i++) {
        unsigned path = i * 7 % 32;
        wanted = path + 1;
        descend(5, path);
    }
    return unused;
}

/* With more threads than the agent has mirrors of stacks, and a child that inherits them. */
static void paths(void)
{
    pthread_t all[18];
    wander(NULL);
    if (fork() == 0)
        _exit(wander(NULL) != NULL);
    for (int i = 0; i < 18; i++)
        pthread_create(&all[i], NULL, wander, NULL);
    for (int i = 0; i < 18; i++)
        pthread_join(all[i], NULL);
    wait(NULL);
}

static void *mailbox[64];

/* Each frees the blocks of the others. */
SITE void *trade(void *unused)
{
    for (int i = 0; i < 5000; i++)
        free(__atomic_exchange_n(&mailbox[i % 64], malloc(200), __ATOMIC_ACQ_REL));
    return unused;
}

static void threads(void)
{
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, trade, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

/* One after another, each with 10 MB. They end in every way, and free what they inherited. */
static void children(char *self)
{
    void *inherited = large(3 * MB);
    for (int way = 0; way < 4; way++) {
        if (fork() == 0) {
            free(inherited);
            large(10 * MB);
            if (way == 0)
                exit(0);
            if (way == 1)
                _exit(0);
            if (way == 2)
                execl(self, self, "hold", "1", NULL);
            raise(SIGKILL);
        }
        wait(NULL);
    }
    usleep(300 * 1000);
    large(5 * MB);
}

/* Exits with 0 if allocating changed nothing that it should not. */
static int manners(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    churn(20000);
    return errno != EDOM || fetestexcept(FE_ALL_EXCEPT) || dlerror() || getenv("LD_PRELOAD");
}

int main(int count, char **words)
{
    const char *mode = words[1];
    size_t number = count > 2 ? strtoul(words[2], NULL, 10) : 0;
    if (!strcmp(mode, "family"))
        family();
    else if (!strcmp(mode, "server"))
        server(number);
    else if (!strcmp(mode, "table"))
        table(number);
    else if (!strcmp(mode, "churn"))
        churn(number);
    else if (!strcmp(mode, "steady"))
        steady();
    else if (!strcmp(mode, "periodic"))
        periodic();
    else if (!strcmp(mode, "pages"))
        pages();
    else if (!strcmp(mode, "rivals"))
        rivals(number);
    else if (!strcmp(mode, "wrapped"))
        wrapped(number);
    else if (!strcmp(mode, "roomy"))
        roomy();
    else if (!strcmp(mode, "sift"))
        sift();
    else if (!strcmp(mode, "paths"))
        paths();
    else if (!strcmp(mode, "plugin"))
        return ((int (*)(void))dlsym(dlopen(words[2], RTLD_NOW), "uses_own_new"))() != 1;
    else if (!strcmp(mode, "threads"))
        threads();
    else if (!strcmp(mode, "children"))
        children(words[0]);
    else if (!strcmp(mode, "manners"))
        return manners();
    else if (!strcmp(mode, "hold"))
        large(number * MB);
    else if (!strcmp(mode, "die"))
        large(7 * MB), number ? raise((int)number) : pause();
    else if (!strcmp(mode, "malloc")) {
        Dl_info library;
        dladdr(dlsym(RTLD_DEFAULT, "malloc"), &library);
        return !strstr(library.dli_fname, "libc.");
    }
    return 0;
}
