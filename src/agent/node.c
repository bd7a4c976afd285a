/* Has Node's V8 log the code that it generates.
 *
 * NODE_OPTIONS allows only the flags for perf, which leave files in /tmp and in the current folder
 * and say nothing of inlining. So the flags are set through V8's own interface, before Node's main
 * function runs. The program's arguments and environment stay as they were.
 *
 * V8 is told to log to a temporary file, and the `tmpfile` below gives it a stream that leads to
 * the channel. V8 flushes every line, which thus costs no write to a file. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/jit.h"

/* v8::V8::GetVersion, v8::V8::SetFlagsFromString and node::Start. Null in other programs. */
#define FROM_PROGRAM(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))
const char *v8_version(void) FROM_PROGRAM("_ZN2v82V810GetVersionEv");
void v8_set_flags(const char *flags) FROM_PROGRAM("_ZN2v82V818SetFlagsFromStringEPKc");
int node_start(int argc, char **argv) FROM_PROGRAM("_ZN4node5StartEiPPc");

enum { V8_OF_NODE_12 = 7, V8_OF_NODE_16 = 9, V8_OF_NODE_20 = 11, V8_OF_NODE_22 = 12 };

static bool has_asked_for_log;

static bool asks_for_log(const char *word)
{
    static const char *const starts[] = {"--log-code", "--log-all",  "--log-deopt",   "--log-ic",
                                         "--log-maps", "--logfile=", "--log-function"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(word, starts[i], strlen(starts[i])) == 0)
            return true;
    return strcmp(word, "--prof") == 0 || strcmp(word, "--log") == 0;
}

/* Whether the program wants V8's log for itself, or may generate no code. Node's options come
 * before the script, but the values of some look like a script, so all words count. musl gives a
 * constructor no arguments. */
static bool has_own_plans(void)
{
    char words[8192] = {0};
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, words, sizeof words - 1);
    if (file >= 0)
        close(file);
    for (const char *word = words; word - words < size; word += strlen(word) + 1)
        if (asks_for_log(word) || strcmp(word, "--jitless") == 0)
            return true;
    const char *options = getenv("NODE_OPTIONS");
    return options && strstr(options, "--jitless");
}

static ssize_t write_log(void *log, const char *bytes, size_t size)
{
    hl_agent_append_to_log(log, bytes, size);
    return (ssize_t)size;
}

static int close_log(void *log)
{
    free(log);
    return 0;
}

/* Each isolate opens a log. Nothing else in Node's own file makes temporary files this way. */
static FILE *open_temporary_file(const void *caller)
{
    Dl_info of_caller;
    Dl_info of_v8;
    bool is_log = has_asked_for_log && dladdr(caller, &of_caller) &&
                  dladdr((const void *)v8_version, &of_v8) &&
                  of_caller.dli_fbase == of_v8.dli_fbase;
    hl_jit_piece *log = is_log ? malloc(sizeof *log) : NULL;
    if (!log)
        return HL_NEXT(tmpfile)();
    *log = hl_agent_open_log(HL_JIT_OF_V8);
    FILE *stream =
        fopencookie(log, "w+", (cookie_io_functions_t){.write = write_log, .close = close_log});
    if (!stream)
        free(log);
    return stream;
}

HL_INTERPOSED FILE *tmpfile(void)
{
    return open_temporary_file(__builtin_return_address(0));
}

HL_INTERPOSED FILE *tmpfile64(void)
{
    return open_temporary_file(__builtin_return_address(0));
}

/* Node keeps a cache of compiled code on disk for each set of V8's flags, and npm and tsc use it.
 * So the flags must be the same in every recording. */
void hl_agent_log_node(void)
{
    if (!v8_version || !v8_set_flags || !node_start || !hl_agent_wants(HL_AGENT_JIT_LOGS))
        return;
    int version = 0;
    for (const char *digit = v8_version(); *digit >= '0' && *digit <= '9'; digit++)
        version = 10 * version + *digit - '0';
    if (version < V8_OF_NODE_12 || has_own_plans())
        return;
    has_asked_for_log = true;
    /* Each interpreted function gets a stub of its own, by whose address it is known. Code must not
     * move. V8 complains of a flag that it lacks, and older ones log positions only with sources.
     * Maglev, the middle tier, does not log what it inlines, whose time would go to the caller. */
    char flags[256];
    snprintf(flags, sizeof flags,
             "--logfile=%c --no-logfile-per-isolate --log-code --interpreted-frames-native-stack "
             "--no-compact-code-space %s%s",
             version >= V8_OF_NODE_16 ? '+' : '&', /* V8's name for a temporary file. */
             version >= V8_OF_NODE_20 ? "--log-source-position --no-log-source-code"
                                      : "--log-source-code",
             version >= V8_OF_NODE_22 ? " --no-maglev-inlining" : "");
    v8_set_flags(flags);
}
