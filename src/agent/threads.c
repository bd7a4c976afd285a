/* Meets each thread as it starts: notes where its stack is, and gives it a timer. */
#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "agent/parts.h"

HL_THREAD_LOCAL hl_agent_thread hl_agent_self;

static bool has_timers;
static pthread_key_t ending; /* Its destructor stops a thread's timer, however the thread ends. */
static uint32_t known_pid;

/* It lies at the start of the new thread's `stacks`. */
typedef struct {
    union {
        void *(*posix)(void *);
        thrd_start_t c11;
    };
    void *argument;
    size_t stack_size;
} launch;

static void send_fork(uint32_t parent)
{
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
        uint64_t time_ns;
    } body = {(uint32_t)HL_SYSCALL(getpid), parent, (uint32_t)HL_SYSCALL(gettid), parent};
    if (hl_agent_wants(HL_AGENT_TASKS))
        hl_agent_send(PERF_RECORD_FORK, &body, sizeof body, HL_AGENT_MAY_WAIT);
}

void hl_agent_threads_start(void)
{
    const uint64_t largest = 64 << 20; /* Linux maps nothing else within 128 MiB of the top. */
    known_pid = (uint32_t)HL_SYSCALL(getpid);
    struct rlimit limit = {0};
    HL_SYSCALL(prlimit64, 0, RLIMIT_STACK, 0, &limit);
    hl_agent_self.stack_high = getauxval(AT_RANDOM); /* Those bytes lie above the first frame. */
    hl_agent_self.stack_low =
        hl_agent_self.stack_high - (limit.rlim_cur < largest ? limit.rlim_cur : largest);
}

void hl_agent_threads_after_fork(void)
{
    send_fork(known_pid);
    known_pid = (uint32_t)HL_SYSCALL(getpid);
    hl_agent_self.name[0] = 0;
    hl_agent_timer_restart();
}

static void end_thread(void *unused)
{
    (void)unused;
    if (!hl_agent_is_sandboxed)
        hl_agent_timer_stop();
}

static void time_thread(char *stacks)
{
    pthread_setspecific(ending, stacks);
    hl_agent_timer_start(stacks);
}

void hl_agent_start_timers(void)
{
    if (has_timers || !hl_agent || pthread_key_create(&ending, end_thread) != 0)
        return;
    has_timers = true;
    hl_agent_handle_signal();
    char *stacks = hl_agent_map(HL_AGENT_STACKS);
    if (stacks)
        time_thread(stacks);
}

/* libc keeps a thread's descriptor at the top of its stack, and counts it in the stack's size. */
static void find_stack(size_t size)
{
    const size_t margin = 8 << 10;
    uint64_t top = (uint64_t)pthread_self();
    uint64_t here = (uintptr_t)__builtin_frame_address(0);
    if (size <= margin || top - here >= size - margin)
        return;
    hl_agent_self.stack_low = top - (size - margin);
    /* Thread-local variables lie in between, and can be large. */
    hl_agent_self.stack_high = top - here < margin ? top : here + margin;
}

/* Not inlined, so that its callers can jump to the thread's function and leave no frame. */
__attribute__((noinline)) static void begin_thread(launch *given)
{
    find_stack(given->stack_size);
    send_fork(known_pid);
    if (has_timers)
        time_thread((char *)given);
    else
        HL_SYSCALL(munmap, given, HL_AGENT_STACKS);
}

static void *run_posix_thread(void *context)
{
    void *(*function)(void *) = ((launch *)context)->posix;
    void *argument = ((launch *)context)->argument;
    begin_thread(context);
    return function(argument);
}

static int run_c11_thread(void *context)
{
    thrd_start_t function = ((launch *)context)->c11;
    void *argument = ((launch *)context)->argument;
    begin_thread(context);
    return function(argument);
}

/* Null if the thread is to be left alone. */
static launch *prepare_launch(const pthread_attr_t *attributes, launch wanted)
{
    hl_agent_connect();
    if (hl_agent_wants(HL_AGENT_TIMERS))
        hl_agent_start_timers();
    if (!hl_agent_wants(has_timers ? UINT32_MAX : HL_AGENT_TASKS | HL_AGENT_WAITS))
        return NULL;
    pthread_attr_t usual;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ? attributes : &usual, &wanted.stack_size);
    pthread_attr_destroy(&usual);
    launch *made = hl_agent_map(HL_AGENT_STACKS);
    if (made)
        *made = wanted;
    return made;
}

HL_INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*function)(void *), void *argument)
{
    launch *made = prepare_launch(attributes, (launch){{.posix = function}, argument});
    if (!made)
        return hl_agent_libc()->pthread_create(thread, attributes, function, argument);
    int result = hl_agent_libc()->pthread_create(thread, attributes, run_posix_thread, made);
    if (result != 0)
        HL_SYSCALL(munmap, made, HL_AGENT_STACKS);
    return result;
}

HL_INTERPOSED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    launch *made = prepare_launch(NULL, (launch){{.c11 = function}, argument});
    if (!made)
        return hl_agent_libc()->thrd_create(thread, function, argument);
    int result = hl_agent_libc()->thrd_create(thread, run_c11_thread, made);
    if (result != thrd_success)
        HL_SYSCALL(munmap, made, HL_AGENT_STACKS);
    return result;
}
