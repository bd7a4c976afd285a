#include "exec/browser.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <time.h>

#include "exec/child.h"
#include "exec/process.h"
#include "exec/words.h"

#ifdef __APPLE__
#define DESKTOP_OPENER "open"
#else
#define DESKTOP_OPENER "xdg-open"
#endif

/* A command either hands the file to a running browser and exits, or is the browser and stays. One
 * that has not failed within half a second is taken to be of the second kind. */
static int status_if_soon(pid_t pid)
{
    enum { LOOKS = 50, PAUSE_NS = 10000000 };
    int status = 0;
    for (int look = 0; look < LOOKS && waitpid(pid, &status, WNOHANG) == 0; look++)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    return hl_exit_code(status);
}

static bool start(const char *const *argv, hl_error *err)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    hl_child_request request = {argv, .streams = {nothing, nothing, nothing},
                                .group = HL_NEW_GROUP};
    hl_child child;
    bool started = (nothing >= 0 && hl_child_start(&request, &child)) ||
                   hl_fail_errno(err, "cannot start %s", argv[0]);
    hl_close(&nothing);
    if (!started)
        return false;
    int status = status_if_soon(child.pid);
    errno = hl_child_close(&child);
    if (errno)
        return hl_fail_errno(err, "cannot start %s", argv[0]);
    return status == 0 || hl_fail(err, HL_ERR_CHILD, "%s exited with status %d", argv[0], status);
}

static bool try_command(hl_arena *arena, const char *command, const char *file, hl_error *err)
{
    const char *const *words =
        hl_words_of(arena, hl_is_program(command) ? hl_quoted(arena, command) : command);
    const char *name = words[0] ? words[0] : "";
    const char *program = strchr(name, '/') ? name : hl_find_program(arena, NULL, name);
    if (!program)
        return hl_fail(err, HL_ERR_SYSTEM, "there is no program '%s'", name);
    hl_paths argv = {0};
    hl_paths_add(arena, &argv, program);
    while (*++words)
        hl_paths_add(arena, &argv, hl_replaced(arena, *words, "%s", file));
    if (!strstr(command, "%s"))
        hl_paths_add(arena, &argv, file);
    return start(argv.at, err);
}

bool hl_open_in_browser(const char *path, hl_error *err)
{
    HL_AUTO(hl_arena) arena = {0};
    const char *file = hl_path_absolute(&arena, path);
    hl_str commands = hl_str_of(getenv("BROWSER"));
    if (commands.len == 0)
        commands = HL_S(DESKTOP_OPENER);
    bool opened = false;
    for (hl_str command; !opened && hl_str_split(&commands, ':', &command);)
        opened = try_command(&arena, hl_str_copy(&arena, command).ptr, file, err);
    return opened;
}
