/* habits HABIT [WORD...]: does one of the things that a sampler inside a program could disturb, and
 * prints what it observes. Each habit spends CPU time in `burn`, called from a telling function. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#ifndef MUSL
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#endif

#define KEPT __attribute__((noinline, noclone, used))
#define BURNER(name, ms) \
    KEPT static void name(void) { burn(ms); __asm__ volatile(""); }

static char **words;

static double ms_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double cpu_ms(void) { return ms_of(CLOCK_THREAD_CPUTIME_ID); }

/* It seldom asks for its CPU time. On a busy machine each such call can hand the processor over
 * between two ticks, and CPU timers fire only at ticks. */
KEPT void burn(double ms)
{
    for (double end = cpu_ms() + ms; (ms = end - cpu_ms()) > 0;)
        for (double until = ms_of(CLOCK_MONOTONIC) + ms; ms_of(CLOCK_MONOTONIC) < until;)
            for (volatile int i = 0; i < 20000; i++)
                continue;
}

BURNER(in_main, 60)
BURNER(in_child, 60)
BURNER(in_thread, 60)
BURNER(in_c11_thread, 60)
BURNER(in_brief_thread, 1)
BURNER(three_parts, 300)
BURNER(one_part, 100)

static void plain(void) { in_main(); }
static void child(void) { in_child(); }
static void timed(void) { burn(atof(words[0])); }
static void split(void) { three_parts(), one_part(); }

static void *thread_body(void *result) { return in_thread(), result; }
static void *brief_body(void *result) { return in_brief_thread(), result; }
static int c11_body(void *unused) { return in_c11_thread(), 7; }

static void *in_new_thread(void *(*body)(void *), pthread_attr_t *attributes)
{
    pthread_t thread;
    void *result = "failed";
    if (pthread_create(&thread, attributes, body, "returned") == 0)
        pthread_join(thread, &result);
    return result;
}

static void threads(void)
{
    thrd_t thread;
    int result;
    thrd_create(&thread, c11_body, NULL);
    thrd_join(thread, &result);
    printf("%s %d\n", (char *)in_new_thread(thread_body, NULL), result);
}

static void brief(void)
{
    for (int i = 0; i < 400; i++)
        in_new_thread(brief_body, NULL);
}

static void report_child(void)
{
    int status;
    wait(&status);
    printf("status %d\n", status);
}

static void forks(void)
{
    if (fork() == 0)
        in_child(), _exit(3);
    report_child();
}

/* As Chromium does before it starts a program. */
static void resets_signals(void)
{
    if (fork() == 0) {
        for (int number = 1; number <= 64; number++) {
            unsigned long usual[4] = {0}, now[4] = {0};
            syscall(SYS_rt_sigaction, number, usual, NULL, 8);
            if (syscall(SYS_rt_sigaction, number, NULL, now, 8) != 0 || now[0])
                _exit(4);
        }
        in_child(), _exit(3);
    }
    report_child();
}

/* starts HOW PROGRAM ARGUMENT, with no descriptor but the first three and a nearly empty environment. */
static void starts(void)
{
    const char *how = words[0];
    char **argv = words + 1;
    char *environment[] = {"ONLY=this", NULL};
    char line[4096];
    pid_t pid;
    snprintf(line, sizeof line, "'%s' %s; exit 4", argv[0], argv[1]);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    clearenv();
    setenv("ONLY", "this", 1);
    if (!strcmp(how, "system")) {
        printf("status %d\n", system(line));
    } else if (!strcmp(how, "popen")) {
        FILE *pipe = popen(line, "r");
        while (fgets(line, sizeof line, pipe))
            fputs(line, stdout);
        printf("status %d\n", pclose(pipe));
    } else if (!strcmp(how, "posix_spawn")) {
        posix_spawn(&pid, argv[0], NULL, NULL, argv, environment);
        report_child();
    } else if (!strcmp(how, "vfork")) {
        if (vfork() == 0)
            execve(argv[0], argv, environment), _exit(127);
        report_child();
    } else if (!strcmp(how, "fexecve")) {
        fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), argv, environment);
    } else if (!strcmp(how, "execle")) {
        execle(argv[0], argv[0], argv[1], NULL, environment);
    } else {
        execvp("no-such-program", argv);
        printf("%s\n", strerror(errno));
        fflush(stdout);
        execlp(argv[0], argv[0], argv[1], NULL);
    }
}

/* All that a program inherits, and could notice a change in. */
static void surroundings(void)
{
    in_child();
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && (action.sa_handler || sigismember(&blocked, number)))
            printf("signal %d\n", number);
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("stack %p %d %zu, dlerror %p\n", stack.ss_sp, stack.ss_flags, stack.ss_size, dlerror());
}

static volatile sig_atomic_t caught;
static void count_signal(int number) { caught++; }

static void own_sigprof(void)
{
    signal(SIGPROF, count_signal);
    in_main();
    printf("before its timer: %d\n", caught);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 10000}}, NULL);
    while (!caught)
        burn(1);
    in_main();
    printf("after: %d\n", caught);
}

static void blocked(void)
{
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, NULL);
    in_new_thread(thread_body, NULL);
    in_main();
    printf("waiting: %d\n", sigtimedwait(&all, NULL, &(struct timespec){0}));
}

/* None of these calls is restarted after a signal, and a large read would come back short. */
static void calls(void)
{
    static char buffer[4 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    int faults = 0;
    sigset_t none;
    sigemptyset(&none);
    while (cpu_ms() < 200) {
        errno = EDOM;
        burn(0.1);
        faults += errno != EDOM;
        faults += nanosleep(&(struct timespec){0, 1000}, NULL) != 0;
        faults += ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) != 0;
        faults += read(zeros, buffer, sizeof buffer) != sizeof buffer;
    }
    in_main();
    printf("%d faults\n", faults);
}

/* Each library is closed before the next, which usually gets the same addresses. */
static void libraries(void)
{
    in_main();
    for (char **name = words; *name; name++) {
        void *library = dlopen(*name, RTLD_NOW);
        if (!library) {
            puts(dlerror());
            continue;
        }
        ((void (*)(void (*)(double)))dlsym(library, "enter"))(burn);
        dlclose(library);
    }
}

static char *guarded(size_t size)
{
    char *pages = mmap(NULL, size + (2 << 16), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), size, PROT_READ | PROT_WRITE);
    return pages + (1 << 16);
}

/* Leaves less of the stack than a signal's frame takes. */
static char *stack_end;
static void *nearly_full(void *result)
{
    volatile char *filler = alloca((char *)__builtin_frame_address(0) - stack_end - 700);
    *filler = 0;
    return in_thread(), result;
}

static void small_stacks(void)
{
    burn(0); /* Binding a function takes more stack than calling it. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack_end = guarded(PTHREAD_STACK_MIN), PTHREAD_STACK_MIN);
    puts(in_new_thread(nearly_full, &attributes));

#ifndef MUSL
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){guarded(4096), .ss_size = 1024};
    inner.uc_link = &outer;
    makecontext(&inner, child, 0);
    swapcontext(&outer, &inner);
#endif
}

static void on_own_stack(int number)
{
    char *here = __builtin_frame_address(0);
    caught = here > stack_end && here < stack_end + 16384;
    burn(20);
}

static void signal_stacks(void)
{
    stack_t seen;
    sigaltstack(&(stack_t){stack_end = guarded(16384), .ss_size = 16384}, &seen);
    printf("at first %d\n", seen.ss_flags);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_own_stack, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    int result = sigaltstack(&(stack_t){stack_end, .ss_size = 2048}, NULL);
    in_main();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen);
    printf("on it %d, tiny %d %zu\n", caught, result, seen.ss_size);
}

static void say(void *text) { puts(text); }
static void *sleeper(void *unused)
{
    pthread_cleanup_push(say, "cleaned up");
    caught = 1;
    pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        void *result;
        caught = 0;
        pthread_create(&thread, NULL, sleeper, NULL);
        do
            usleep(5000);
        while (!caught);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("cancelled %d\n", result == PTHREAD_CANCELED);
    }
    in_main();
}

#ifndef MUSL
/* Any system call but these few now kills it. */
static void sandboxed(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    printf("a probe gives %ld, ", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL));
    printf("%s\n", strerror(errno));
    in_main();
    printf("%ld\n", words[0] ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                             : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
    in_child();
}
#endif

static void killed(void) { in_main(), raise(SIGKILL); }

int main(int argc, char **argv)
{
#define HABIT(name) if (!strcmp(argv[1], #name)) name()
    words = argv + 2;
    HABIT(plain); HABIT(child); HABIT(split); HABIT(threads); HABIT(brief); HABIT(forks);
    HABIT(starts); HABIT(surroundings); HABIT(own_sigprof); HABIT(blocked); HABIT(calls);
    HABIT(libraries); HABIT(small_stacks); HABIT(signal_stacks); HABIT(cancels); HABIT(killed);
    HABIT(timed); HABIT(resets_signals);
#ifndef MUSL
    HABIT(sandboxed);
#endif
    return 0;
}
