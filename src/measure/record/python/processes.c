#include "measure/record/python/processes.h"

#include <errno.h>
#include <pthread.h>

#include "base/hash.h"
#include "base/intern.h"
#include "io/proc.h"
#include "measure/record/python/memory.h"
#include "measure/record/running.h"
#include "read/stacks/perf/python.h"

typedef struct {
    hl_python_process found;
    bool is_current;
} entry;

struct hl_python_processes {
    pthread_mutex_t lock;
    HL_VEC(entry) entries;
    hl_map entry_ids;
    HL_VEC(hl_binary *) binaries;
    hl_map binary_ids;
    /* A pool may start thousands of processes from one binary, so each symbol is sought once. */
    HL_VEC(uint64_t) addresses;
    hl_map address_ids;
    uint32_t serials;
    hl_buf maps;
    hl_arena paths;
};

hl_python_processes *hl_python_processes_new(void)
{
    hl_python_processes *all = HL_NEW(hl_python_processes, 1);
    pthread_mutex_init(&all->lock, NULL);
    return all;
}

void hl_python_processes_free(hl_python_processes *all)
{
    for (size_t i = 0; i < all->binaries.len; i++)
        hl_binary_close(all->binaries.at[i]);
    free((void *)all->binaries.at);
    free(all->entries.at);
    free(all->addresses.at);
    hl_map_free(&all->entry_ids);
    hl_map_free(&all->binary_ids);
    hl_map_free(&all->address_ids);
    hl_buf_free(&all->maps);
    hl_arena_free(&all->paths);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

/* A binary in a process. */
typedef struct {
    hl_python_processes *all;
    uint32_t pid, binary;
    uint64_t bias; /* What loading has added to its addresses. */
    int cause;     /* Of the last read that failed. */
} loaded;

static uint64_t find_symbol(void *context, const char *name)
{
    const loaded *file = context;
    hl_python_processes *all = file->all;
    uint32_t id = HL_INTERN(&all->address_ids, hl_digest_of(hl_str_of(name)).low, file->binary,
                            all->addresses, hl_binary_export(all->binaries.at[file->binary], name));
    return all->addresses.at[id] ? all->addresses.at[id] + file->bias : 0;
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size)
{
    loaded *file = context;
    bool ok = hl_remote_read(file->pid, address, out, size);
    file->cause = ok ? file->cause : errno;
    return ok;
}

/* False unless the mapping holds an interpreter's code. */
static bool open_mapping(loaded *file, const hl_perf_mmap *mapping)
{
    hl_python_processes *all = file->all;
    file->binary = hl_map_intern(&all->binary_ids, hl_digest_of(mapping->path).low,
                                 mapping->identity.inode, all->binaries.len);
    if (file->binary == all->binaries.len)
        HL_PUSH(all->binaries, NULL); /* NOLINT(bugprone-sizeof-expression) */
    hl_binary **binary = &all->binaries.at[file->binary];
    if (!*binary) {
        hl_file_fate fate;
        *binary =
            hl_locate_binary(&(hl_binary_query){hl_str_copy(&all->paths, mapping->path).ptr,
                                                mapping->identity, .pids = &file->pid, 1,
                                                mapping->start, mapping->start + mapping->length},
                             &fate);
    }
    file->bias = 0;
    uint64_t address = *binary ? find_symbol(file, HL_PYTHON_LANDMARK) : 0;
    uint64_t offset;
    if (!address || !hl_binary_offset_of(*binary, address, &offset) ||
        offset - mapping->offset >= mapping->length)
        return false;
    file->bias = mapping->start + (offset - mapping->offset) - address;
    return true;
}

/* The interpreter is in a file that is named after it, or is linked into the program, whose code
 * comes first. */
static entry examine(hl_python_processes *all, uint32_t pid)
{
    loaded file = {all, pid};
    hl_python_memory memory = {read_memory, &file};
    hl_str rest = hl_proc_read(&all->maps, "%u/maps", pid);
    if (!hl_str_contains(rest, HL_S("python")))
        return (entry){.is_current = true};
    hl_str program = {0};
    for (hl_str line; hl_str_split(&rest, '\n', &line);) {
        hl_perf_mmap mapping;
        hl_python python;
        uint64_t word;
        if (!hl_parse_code_mapping(line, &mapping))
            continue;
        program = program.ptr ? program : mapping.path;
        if (!(hl_str_eq(mapping.path, program) || hl_is_python_binary(mapping.path)) ||
            !open_mapping(&file, &mapping) ||
            !hl_python_identify(find_symbol, &file, &memory, &python))
            continue;
        if (python.layout && !hl_python_word(&memory, python.runtime, &word))
            python = (hl_python){HL_PYTHON_NO_ACCESS, python.minor};
        if (file.cause == EFAULT || file.cause == ESRCH) /* It is still loading, or has ended. */
            return (entry){0};
        return (entry){{python, ++all->serials}, true};
    }
    return (entry){.is_current = true};
}

hl_python_process hl_python_process_of(hl_python_processes *all, uint32_t pid)
{
    pthread_mutex_lock(&all->lock);
    uint32_t id = HL_INTERN(&all->entry_ids, pid, 0, all->entries, (entry){0});
    if (!all->entries.at[id].is_current)
        all->entries.at[id] = examine(all, pid);
    hl_python_process found = all->entries.at[id].found;
    pthread_mutex_unlock(&all->lock);
    return found;
}

void hl_python_process_forget(hl_python_processes *all, uint32_t pid, bool unless_found)
{
    pthread_mutex_lock(&all->lock);
    uint32_t id = hl_map_get(&all->entry_ids, pid, 0);
    if (id != HL_NONE && !(unless_found && all->entries.at[id].found.serial))
        all->entries.at[id].is_current = false;
    pthread_mutex_unlock(&all->lock);
}
