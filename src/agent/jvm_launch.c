/* Adds the agent of jvm_log.c to every JVM that the JDK's launchers start.
 *
 * A JVM announces JAVA_TOOL_OPTIONS and its like on standard error. But `java`, `javac` and the
 * other tools all pass their arguments to JLI_Launch in libjli, so the options are added there. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"

HL_INTERPOSED int JLI_Launch(int argc, char **argv, int tool_argc, const char **tool_argv,
                             int class_count, const char **classes, const char *version,
                             const char *short_version, const char *program, const char *launcher,
                             unsigned char is_tool, unsigned char expands_wildcards,
                             unsigned char is_windowed, int ergonomics);

/* -XX:+PreserveFramePointer came with 8u60. From 9 on, versions do not start with "1.". */
static bool is_too_old(const char *version)
{
    static const char eight[] = "1.8.0_";
    if (!version || strncmp(version, "1.", 2) != 0)
        return !version;
    if (strncmp(version, eight, strlen(eight)) != 0)
        return true;
    const char *update = version + strlen(eight);
    return strspn(update, "0123456789") < 3 && update[0] < '6';
}

static bool is_beside(const char *library, const char *name)
{
    char path[PATH_MAX];
    const char *slash = strrchr(library, '/');
    snprintf(path, sizeof path, "%.*s/%s", slash ? (int)(slash - library) : 0, library, name);
    return access(path, F_OK) == 0;
}

/* The minimal JVM, which jlink can choose, refuses agents. */
static bool is_minimal(void *function_of_libjli)
{
    Dl_info library;
    return dladdr(function_of_libjli, &library) && is_beside(library.dli_fname, "minimal") &&
           !is_beside(library.dli_fname, "server");
}

static bool has_argument(char *const *argv, const char *word)
{
    for (; *argv; argv++)
        if (strcmp(*argv, word) == 0)
            return true;
    return false;
}

int JLI_Launch(int argc, char **argv, int tool_argc, const char **tool_argv, int class_count,
               const char **classes, const char *version, const char *short_version,
               const char *program, const char *launcher, unsigned char is_tool,
               unsigned char expands_wildcards, unsigned char is_windowed, int ergonomics)
{
    /* A tool passes on what follows "-J". The JVM looks for Agent_OnLoad_hotlap in the libraries
     * that are loaded before it looks for a file. */
    static char options[][32] = {"-J-agentlib:hotlap", "-J-XX:+PreserveFramePointer"};
    enum { ADDED = sizeof options / sizeof *options };
    size_t skipped = is_tool ? 0 : strlen("-J");
    __typeof__(&JLI_Launch) launch = HL_NEXT(JLI_Launch);
    /* The launcher may start itself again, with the arguments that it was given here. */
    bool adds = argc > 0 && hl_agent_wants(HL_AGENT_JIT_LOGS) && !is_too_old(version) &&
                !is_minimal((void *)launch) && !has_argument(argv, "-minimal") &&
                !has_argument(argv, options[0] + skipped);
    char **longer = adds ? calloc((size_t)argc + ADDED + 1, sizeof *longer) : NULL;
    if (longer) {
        longer[0] = argv[0];
        for (size_t i = 0; i < ADDED; i++)
            longer[1 + i] = options[i] + skipped;
        for (int i = 1; i < argc; i++)
            longer[ADDED + i] = argv[i];
        argv = longer;
        argc += ADDED;
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the launcher keeps its arguments. */
    return launch(argc, argv, tool_argc, tool_argv, class_count, classes, version, short_version,
                  program, launcher, is_tool, expands_wildcards, is_windowed, ergonomics);
}
