/* Passes the agent on to the programs that this one starts, whatever environment they are given.
 *
 * These functions may run in a child of vfork, so their memory is on the stack. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

#include "agent/loading.h"
#include "agent/parts.h"

#define SHELL "/bin/sh"
#define CLOSE_FROM "posix_spawn_file_actions_addclosefrom_np"

enum { WRAPPED_BYTES = 128 << 10 }; /* The most that Linux allows one argument. */

/* A call of one of the functions that start a program. */
typedef struct start {
    int (*call)(const struct start *, char *const *environment);
    const char *path; /* With `searches`, a name to look up on PATH. */
    bool searches;
    char *const *argv;
    char *const *environment;
    /* For posix_spawn. */
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    int descriptor; /* For fexecve. */
} start;

static bool closes_all_in_spawn;

static hl_agent_target examine(const start *how)
{
    const char *name = how->path;
    if (!how->searches || strchr(name, '/'))
        return hl_agent_examine(name, how->argv, how->environment);
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/bin:/usr/bin";
    size_t name_size = strlen(name) + 1;
    char *path = alloca(strlen(folders) + 1 + name_size);
    for (;; folders++) {
        size_t length = strcspn(folders, ":");
        memcpy(path, folders, length);
        path[length] = '/';
        memcpy(path + length + (length > 0), name, name_size);
        if (HL_SYSCALL(faccessat, AT_FDCWD, path, X_OK) == 0)
            return hl_agent_examine(path, how->argv, how->environment);
        folders += length;
        if (!*folders)
            return (hl_agent_target){HL_AGENT_LOADS};
    }
}

void hl_agent_count_missed(const char *path, hl_agent_obstacle obstacle)
{
    if (__atomic_fetch_add(&hl_agent->missed, 1, __ATOMIC_RELAXED))
        return;
    hl_agent->obstacle = obstacle;
    memcpy(hl_agent->missed_path, path, strnlen(path, sizeof hl_agent->missed_path - 1));
}

static void cancel_start(void)
{
    __atomic_sub_fetch(&hl_agent->starting, 1, __ATOMIC_SEQ_CST);
}

/* hotlap keeps the agent's file open for a program that is starting, since the loader would
 * complain aloud if it were gone. False if the recording is over. */
static bool announce_start(void)
{
    hl_agent->starting_ns = hl_agent_clock_ns(CLOCK_MONOTONIC);
    __atomic_add_fetch(&hl_agent->starting, 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&hl_agent->is_closed, __ATOMIC_SEQ_CST))
        return true;
    cancel_start();
    return false;
}

static int call_with_agent(const start *how, const char *agent)
{
    void *room = alloca(hl_agent_environment_size(how->environment, agent));
    return how->call(how, hl_agent_environment(how->environment, agent, room));
}

static int start_launcher(const start *how, const char *agent)
{
    int lent = how->actions && closes_all_in_spawn ? -1 : hl_agent_lend(agent);
    if (lent < 0)
        return call_with_agent(how, agent);
    char path[32];
    snprintf(path, sizeof path, HL_AGENT_LENT "%d", lent);
    int result = call_with_agent(how, path);
    HL_SYSCALL(close, lent);
    return result;
}

static int start_program(const start *how)
{
    if (!hl_agent_wants(UINT32_MAX) || hl_agent_is_in_launcher || !how->path)
        return how->call(how, how->environment);
    const char *agent;
    hl_agent_target target = {hl_agent_obstacle_for_children(&agent)};
    if (target.obstacle == HL_AGENT_LOADS)
        target = examine(how);
    bool loads = target.obstacle == HL_AGENT_LOADS;
    if (!loads)
        hl_agent_count_missed(how->path, target.obstacle);
    if (loads ? !announce_start() : !target.is_launcher)
        return how->call(how, how->environment);
    int result = (target.is_launcher ? start_launcher : call_with_agent)(how, agent);
    if (result != 0 && loads)
        cancel_start();
    return result;
}

static int call_exec(const start *how, char *const *environment)
{
    const hl_agent_functions *libc = hl_agent_libc();
    return (how->searches ? libc->execvpe : libc->execve)(how->path, how->argv, environment);
}

static int exec(const char *path, bool searches, char *const *argv, char *const *environment)
{
    return start_program(&(start){call_exec, path, searches, argv, environment});
}

HL_INTERPOSED int execve(const char *path, char *const argv[], char *const environment[])
{
    return exec(path, false, argv, environment);
}

HL_INTERPOSED int execvpe(const char *name, char *const argv[], char *const environment[])
{
    return exec(name, true, argv, environment);
}

HL_INTERPOSED int execv(const char *path, char *const argv[])
{
    return exec(path, false, argv, environ);
}

HL_INTERPOSED int execvp(const char *name, char *const argv[])
{
    return exec(name, true, argv, environ);
}

typedef enum { PLAIN, SEARCHES, HAS_ENVIRONMENT } list_kind;

static int exec_list(const char *path, list_kind kind, const char *first, va_list rest)
{
    va_list again;
    va_copy(again, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    va_end(again);
    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, kind == SEARCHES, argv,
                kind == HAS_ENVIRONMENT ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, kind)                                        \
    HL_INTERPOSED int name(const char *path, const char *first, ...) \
    {                                                                \
        va_list rest;                                                \
        va_start(rest, first);                                       \
        int result = exec_list(path, kind, first, rest);             \
        va_end(rest);                                                \
        return result;                                               \
    }

EXEC_LIST(execl, PLAIN)
EXEC_LIST(execlp, SEARCHES)
EXEC_LIST(execle, HAS_ENVIRONMENT)

static int call_fexecve(const start *how, char *const *environment)
{
    return hl_agent_libc()->fexecve(how->descriptor, how->argv, environment);
}

HL_INTERPOSED int fexecve(int descriptor, char *const argv[], char *const environment[])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return start_program(
        &(start){call_fexecve, path, false, argv, environment, .descriptor = descriptor});
}

static int call_spawn(const start *how, char *const *environment)
{
    const hl_agent_functions *libc = hl_agent_libc();
    return (how->searches ? libc->posix_spawnp : libc->posix_spawn)(
        how->pid, how->path, how->actions, how->attributes, how->argv, environment);
}

HL_INTERPOSED int posix_spawn(pid_t *pid, const char *path,
                              const posix_spawn_file_actions_t *actions,
                              const posix_spawnattr_t *attributes, char *const argv[],
                              char *const environment[])
{
    return start_program(
        &(start){call_spawn, path, false, argv, environment, pid, actions, attributes});
}

HL_INTERPOSED int posix_spawnp(pid_t *pid, const char *name,
                               const posix_spawn_file_actions_t *actions,
                               const posix_spawnattr_t *attributes, char *const argv[],
                               char *const environment[])
{
    return start_program(
        &(start){call_spawn, name, true, argv, environment, pid, actions, attributes});
}

/* A spawn's actions cannot be read, and this one would close a launcher's descriptor. It came with
 * glibc 2.34. */
HL_INTERPOSED int add_close_from(posix_spawn_file_actions_t *actions,
                                 int lowest) __asm__(CLOSE_FROM);
int add_close_from(posix_spawn_file_actions_t *actions, int lowest)
{
    static void *next;
    closes_all_in_spawn = true;
    if (!next && !hl_agent_next(CLOSE_FROM, &next))
        return ENOSYS;
    return ((__typeof__(&add_close_from))next)(actions, lowest);
}

/* libc starts the shell of system and popen with `environ`, which other threads may be reading. So
 * that shell gets a command which sets the variables and starts the real one. The result is
 * `command` itself, or is freed by forget_command. */
static const char *wrap_command(const char *command)
{
#define ASSIGN(name, item) " " name "=\"" item "${" name "+:$" name "}\""
    const size_t longest = WRAPPED_BYTES / 5; /* A quote becomes four characters. */
    const char *agent;
    if (!hl_agent_wants(UINT32_MAX) || hl_agent_is_in_launcher || !command ||
        strlen(command) > longest || hl_agent_obstacle_for_children(&agent) != HL_AGENT_LOADS ||
        hl_agent_examine(SHELL, NULL, environ).obstacle != HL_AGENT_LOADS || !announce_start())
        return command;
    char *wrapped = hl_agent_map(WRAPPED_BYTES);
    if (!wrapped)
        return command;
    char *end =
        wrapped + snprintf(wrapped, WRAPPED_BYTES,
                           "export" ASSIGN(HL_AGENT_PRELOAD, "%s")
                               ASSIGN(HL_AGENT_ASAN, HL_AGENT_ASAN_ITEM) "; exec " SHELL " -c '",
                           agent);
    for (; *command; command++)
        end = *command == '\'' ? stpcpy(end, "'\\''") : stpcpy(end, (char[]){*command, 0});
    stpcpy(end, "' sh");
    return wrapped;
}

static void forget_command(const char *wrapped, const char *command)
{
    if (wrapped != command)
        HL_SYSCALL(munmap, wrapped, WRAPPED_BYTES);
}

HL_INTERPOSED int system(const char *command)
{
    const char *wrapped = wrap_command(command);
    int result = hl_agent_libc()->system(wrapped);
    forget_command(wrapped, command);
    return result;
}

HL_INTERPOSED FILE *popen(const char *command, const char *mode)
{
    const char *wrapped = wrap_command(command);
    FILE *result = hl_agent_libc()->popen(wrapped, mode);
    forget_command(wrapped, command);
    return result;
}
