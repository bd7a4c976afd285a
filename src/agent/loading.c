#include "agent/loading.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/system.h"

enum { MOST_INTERPRETERS = 5 };

typedef union {
    Elf64_Ehdr elf;
    char text[256];
} file_start;

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static bool gains_privileges(long file)
{
    struct stat status = {0};
    if (HL_SYSCALL(prctl, PR_GET_NO_NEW_PRIVS) == 1 || HL_SYSCALL(fstat, file, &status) != 0)
        return false;
    long user = HL_SYSCALL(getuid);
    return ((status.st_mode & S_ISUID) && status.st_uid != user) ||
           ((status.st_mode & S_ISGID) && status.st_gid != HL_SYSCALL(getgid)) ||
           (user != 0 && HL_SYSCALL(fgetxattr, file, "security.capability") > 0);
}

static bool has_loader(long file, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment = {0};
    for (size_t i = 0; i < elf->e_phnum; i++)
        if (HL_SYSCALL(pread64, file, &segment, sizeof segment, elf->e_phoff + i * sizeof segment) >
                0 &&
            segment.p_type == PT_INTERP)
            return true;
    return false;
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_loader(const char *path)
{
    return strncmp(name_of(path), "ld-", 3) == 0 || strcmp(name_of(path), "ld.so") == 0;
}

static hl_agent_obstacle obstacle_of_elf(long file, const Elf64_Ehdr *elf, bool is_the_loader)
{
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != HL_AGENT_MACHINE)
        return HL_AGENT_FOREIGN;
    if (gains_privileges(file))
        return HL_AGENT_PRIVILEGED;
    return is_the_loader || has_loader(file, elf) ? HL_AGENT_LOADS : HL_AGENT_STATIC;
}

/* Cuts the path out of a script's first line. Null for any other file. */
static const char *interpreter_of(char *text)
{
    if (text[0] != '#' || text[1] != '!')
        return NULL;
    char *path = text + 2 + strspn(text + 2, " \t");
    path[strcspn(path, " \t\n")] = 0;
    return path;
}

static hl_agent_obstacle obstacle_of_file(const char *path)
{
    file_start start;
    for (int depth = 0; path && depth < MOST_INTERPRETERS; depth++) {
        long file =
            HL_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        /* Programs that may be run but not read are mostly set-user-ID. */
        if (file < 0)
            return HL_SYSCALL(faccessat, AT_FDCWD, path, X_OK) == 0 ? HL_AGENT_PRIVILEGED
                                                                    : HL_AGENT_LOADS;
        bool is_the_loader = is_loader(path);
        start = (file_start){.text = ""};
        HL_SYSCALL(pread64, file, &start, sizeof start - 1);
        bool is_elf = strncmp(start.text, ELFMAG, SELFMAG) == 0;
        hl_agent_obstacle found =
            is_elf ? obstacle_of_elf(file, &start.elf, is_the_loader) : HL_AGENT_LOADS;
        HL_SYSCALL(close, file);
        if (is_elf)
            return found;
        path = interpreter_of(start.text);
    }
    return HL_AGENT_LOADS;
}

static bool lists_libraries(const char *path, char *const *argv, char *const *environment)
{
    for (; environment && *environment; environment++) {
        const char *topics = hl_agent_value_of(*environment, "LD_DEBUG");
        if ((topics && *topics) || hl_agent_value_of(*environment, "LD_TRACE_LOADED_OBJECTS"))
            return true;
    }
    if (is_loader(path))
        for (; argv && *argv; argv++)
            if (strcmp(*argv, "--list") == 0)
                return true;
    return false;
}

hl_agent_obstacle hl_agent_obstacle_of(const char *path, char *const *argv,
                                       char *const *environment)
{
    return lists_libraries(path, argv, environment) ? HL_AGENT_LISTED : obstacle_of_file(path);
}

/* `words` has a blank after each. */
static bool is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (; *words; words = strchr(words, ' ') + 1)
        if (strncmp(words, word, length) == 0 && words[length] == ' ')
            return true;
    return false;
}

bool hl_agent_is_offered(hl_agent_obstacle obstacle, char *const *argv)
{
    if (obstacle != HL_AGENT_STATIC)
        return obstacle == HL_AGENT_LOADS;
    for (size_t i = 0; argv && argv[i]; i++)
        if ((i == 0 || is_among(argv[i - 1], "exec run -- ")) &&
            is_among(name_of(argv[i]), "node npm npx yarn pnpm java mvn gradle python python3 "))
            return true;
    return false;
}

char *hl_agent_value_of(const char *entry, const char *name)
{
    for (; *name; name++, entry++)
        if (*entry != *name)
            return NULL;
    return *entry == '=' ? (char *)entry + 1 : NULL;
}

static size_t count_of(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t hl_agent_environment_size(char *const *environment, const char *agent_path)
{
    size_t count = count_of(environment);
    size_t size = (count + 3) * sizeof(char *) + strlen(agent_path) +
                  sizeof(HL_AGENT_PRELOAD "=: " HL_AGENT_ASAN "=" HL_AGENT_ASAN_ITEM ":");
    for (size_t i = 0; i < count; i++)
        if (hl_agent_value_of(environment[i], HL_AGENT_PRELOAD) ||
            hl_agent_value_of(environment[i], HL_AGENT_ASAN))
            size += strlen(environment[i]);
    return size;
}

static char *append(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

/* Changes the last entry of that name, which is the one that the loader obeys, or adds one. Its
 * text goes to `room`, and the result is the room that is left. */
static char *prepend(char **environment, const char *name, const char *item, char *room)
{
    size_t count = count_of(environment);
    size_t place = count;
    for (size_t i = 0; i < count; i++)
        if (hl_agent_value_of(environment[i], name))
            place = i;
    char *end = append(append(append(room, name), "="), item);
    if (place < count)
        end = append(append(end, ":"), hl_agent_value_of(environment[place], name));
    else
        environment[count + 1] = NULL;
    environment[place] = room;
    return end + 1;
}

char **hl_agent_environment(char *const *environment, const char *agent_path, void *room)
{
    size_t count = count_of(environment);
    char **copy = room;
    for (size_t i = 0; i < count; i++)
        copy[i] = environment[i];
    copy[count] = NULL;
    char *rest = prepend(copy, HL_AGENT_PRELOAD, agent_path, (char *)(copy + count + 3));
    prepend(copy, HL_AGENT_ASAN, HL_AGENT_ASAN_ITEM, rest);
    return copy;
}
