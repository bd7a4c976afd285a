#include "agent/loading.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/system.h"

enum {
    MOST_INTERPRETERS = 5,
    LOWEST_LENT = 937, /* Far above the descriptors that scripts name, such as flock's 200. */
};

/* How a C library makes the system call execve. */
#if defined(__aarch64__)
#define EXEC_CODE "\xa8\x1b\x80\xd2\x01\0\0\xd4" /* mov x8, #221; svc 0 */
#else
#define EXEC_CODE "\xb8\x3b\0\0\0\x0f\x05" /* mov $59, %eax; syscall */
#endif
/* Go's linker keeps this function, and its name, only if the program can call execve. */
#define EXEC_IN_GO "syscall.SlicePtrFromStrings"
#define GO_NOTE "\4\0\0\0Go\0\0" /* The type and the owner of the note with its build id. */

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

typedef struct {
    bool has_loader, is_go;
} linkage;

static linkage linkage_of(long file, const Elf64_Ehdr *elf)
{
    linkage found = {0};
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        HL_SYSCALL(pread64, file, &segment, sizeof segment, elf->e_phoff + i * sizeof segment);
        found.has_loader |= segment.p_type == PT_INTERP;
        char notes[256] = "";
        if (segment.p_type == PT_NOTE &&
            HL_SYSCALL(pread64, file, notes, sizeof notes, segment.p_offset) > 0)
            found.is_go |= memmem(notes, sizeof notes, GO_NOTE, sizeof GO_NOTE - 1) != NULL;
    }
    return found;
}

static bool starts_programs(long file, bool is_go)
{
    long size = HL_SYSCALL(lseek, file, 0, SEEK_END);
    long address = HL_SYSCALL(mmap, 0, size, PROT_READ, MAP_PRIVATE, file);
    if (address < 0)
        return false;
    const void *bytes = hl_agent_pointer((uint64_t)address);
    /* Go can be told to leave its note out. */
    bool found = (!is_go && memmem(bytes, (size_t)size, EXEC_CODE, sizeof EXEC_CODE - 1)) ||
                 memmem(bytes, (size_t)size, EXEC_IN_GO, sizeof EXEC_IN_GO - 1);
    HL_SYSCALL(munmap, address, size);
    return found;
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

static hl_agent_target examine_elf(long file, const Elf64_Ehdr *elf, bool is_the_loader)
{
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != HL_AGENT_MACHINE)
        return (hl_agent_target){HL_AGENT_FOREIGN};
    if (gains_privileges(file))
        return (hl_agent_target){HL_AGENT_PRIVILEGED};
    linkage linked = linkage_of(file, elf);
    bool loads = is_the_loader || linked.has_loader;
    return (hl_agent_target){loads ? HL_AGENT_LOADS : HL_AGENT_STATIC,
                             (!loads || linked.is_go) && starts_programs(file, linked.is_go)};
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

static long open_program(const char *path)
{
    return HL_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static hl_agent_target examine_file(const char *path)
{
    file_start start;
    hl_agent_target found = {HL_AGENT_LOADS};
    for (int depth = 0; path && depth < MOST_INTERPRETERS; depth++) {
        long file = open_program(path);
        /* Programs that may be run but not read are mostly set-user-ID. */
        if (file < 0 && HL_SYSCALL(faccessat, AT_FDCWD, path, X_OK) == 0)
            found.obstacle = HL_AGENT_PRIVILEGED;
        if (file < 0)
            break;
        bool is_the_loader = is_loader(path);
        start = (file_start){.text = ""};
        HL_SYSCALL(pread64, file, &start, sizeof start - 1);
        if (strncmp(start.text, ELFMAG, SELFMAG) == 0)
            found = examine_elf(file, &start.elf, is_the_loader);
        HL_SYSCALL(close, file);
        path = interpreter_of(start.text);
    }
    return found;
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

hl_agent_target hl_agent_examine(const char *path, char *const *argv, char *const *environment)
{
    return lists_libraries(path, argv, environment) ? (hl_agent_target){HL_AGENT_LISTED}
                                                    : examine_file(path);
}

bool hl_agent_is_go(const char *path)
{
    Elf64_Ehdr elf = {0};
    long file = open_program(path);
    if (file < 0)
        return false;
    HL_SYSCALL(pread64, file, &elf, sizeof elf);
    bool is_go = linkage_of(file, &elf).is_go;
    HL_SYSCALL(close, file);
    return is_go;
}

int hl_agent_lend(const char *agent_path)
{
    long file = open_program(agent_path);
    if (file < 0)
        return -1;
    long lent = -1;
    for (long lowest = LOWEST_LENT; lent < 0 && lowest > file; lowest /= 2) /* For `ulimit -n`. */
        lent = HL_SYSCALL(fcntl, file, F_DUPFD, lowest);
    HL_SYSCALL(close, file);
    return (int)lent;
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
