/* itanium.c: C++ symbols, through the demangler of the system's C++ runtime. */
#include <pthread.h>
#include <setjmp.h>
#include <time.h>

#include "base/base.h"
#include "symbol/mangling.h"

#ifdef HL_HAVE_DEMANGLE_CALLBACK

/* GCC's __cxa_demangle wraps this function, and collects its output however long that grows.
 * This one allocates only on the stack and takes no lock, so it can be abandoned at any point. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __gcclibcxx_demangle_callback(const char *symbol, void (*emit)(const char *, size_t, void *),
                                  void *context);

enum { NS_PER_MS = 1000 * 1000, NS_PER_S = 1000 * NS_PER_MS, WORKER_STACK_BYTES = 2 << 20 };

typedef struct {
    const char *symbol;
    hl_buf *out;
    size_t room;
    jmp_buf too_long;
    bool succeeded;
} demangling;

static void collect(const char *text, size_t len, void *context)
{
    demangling *job = context;
    if (len > job->room)
        longjmp(job->too_long, 1);
    job->room -= len;
    memcpy(hl_buf_reserve(job->out, len), text, len);
    job->out->len += len;
}

static void run(demangling *job)
{
    if (setjmp(job->too_long) == 0)
        job->succeeded = __gcclibcxx_demangle_callback(job->symbol, collect, job) == 0;
}

/* GCC's demangler can spin without printing, in two ways that only a full parser could foresee.
 * In GCC 12 it loops for ever on a damaged dependent name ("sr"), as in a symbol that was cut off.
 * And its search for a parameter pack can double with each back-reference, which ends in '_'. */
static bool may_spin(const char *symbol)
{
    size_t underscores = 0;
    for (const char *at = symbol; *at; at++)
        underscores += *at == '_';
    bool has_pack = strstr(symbol, "Dp") || strstr(symbol, "sp") || strstr(symbol, "sZ");
    return strstr(symbol, "sr") || (has_pack && underscores > 16);
}

static void *run_cancellably(void *job)
{
    /* A spin passes no cancellation point. NOLINTNEXTLINE(cert-pos47-c) */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    run(job);
    return NULL;
}

/* Processor time, so that a busy machine does not change which names are demangled. */
static bool is_overdue(pthread_t worker)
{
    clockid_t clock;
    struct timespec used;
    return pthread_getcpuclockid(worker, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           (used.tv_sec > 0 || used.tv_nsec > HL_ITANIUM_MAX_CPU_MS * NS_PER_MS);
}

static bool join_shortly(pthread_t worker)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 5 * NS_PER_MS;
    deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
    deadline.tv_nsec %= NS_PER_S;
    return pthread_timedjoin_np(worker, NULL, &deadline) == 0;
}

/* Runs the job on a thread of its own, which is cancelled if it spins. */
static void run_watched(demangling *job)
{
    /* The worker must not be cancelled inside realloc. */
    hl_buf_reserve(job->out, job->room);

    pthread_attr_t attributes;
    pthread_t worker;
    if (pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    bool running = pthread_create(&worker, &attributes, run_cancellably, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!running) /* A limit on memory must not change names. The stack also has a guard. */
        hl_mem_require_room(WORKER_STACK_BYTES + WORKER_STACK_BYTES / 8);

    while (running && !join_shortly(worker)) {
        if (is_overdue(worker)) {
            pthread_cancel(worker);
            pthread_join(worker, NULL);
            running = false;
        }
    }
}

static bool run_demangler(const char *symbol, hl_buf *out)
{
    demangling job = {.symbol = symbol, .out = out, .room = HL_DEMANGLED_MAX_BYTES};
    if (may_spin(symbol))
        run_watched(&job);
    else
        run(&job);
    return job.succeeded;
}

#else

/* <cxxabi.h> is not a C header. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

static bool run_demangler(const char *symbol, hl_buf *out)
{
    int status;
    HL_AUTOFREE char *text = __cxa_demangle(symbol, NULL, NULL, &status);
    bool usable = text && strlen(text) <= HL_DEMANGLED_MAX_BYTES;
    if (usable)
        hl_buf_add_text(out, text);
    return usable;
}

#endif

bool hl_itanium_decode(hl_str symbol, hl_buf *out)
{
    if (symbol.len > HL_ITANIUM_MAX_BYTES || hl_str_find_byte(symbol, '\0') != HL_NOWHERE)
        return false;
    char terminated[HL_ITANIUM_MAX_BYTES + 1];
    memcpy(terminated, symbol.ptr, symbol.len);
    terminated[symbol.len] = '\0';
    return run_demangler(terminated, out);
}
