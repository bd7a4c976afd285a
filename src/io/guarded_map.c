#include "io/guarded_map.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "io/signals.h"

/* The signal handler walks these without a lock, so they are reused and never freed. */
struct hl_guarded_map {
    _Atomic(char *) start; /* Null while it is unused. */
    atomic_size_t size;
    atomic_bool was_cut;
    hl_guarded_map *next, *next_unused;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(hl_guarded_map *) all;
static hl_guarded_map *unused;

static bool fill_with_zeros(void *address)
{
    hl_guarded_map *map = all;
    while (map && !(map->start && (uintptr_t)address - (uintptr_t)map->start < map->size))
        map = map->next;
    if (!map)
        return false;
    map->was_cut = true;
    return mmap(map->start, map->size, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static hl_guarded_map *take_entry(void)
{
    pthread_mutex_lock(&lock);
    if (!all)
        hl_signals_on_fault(SIGBUS, fill_with_zeros);
    hl_guarded_map *map = unused;
    if (map) {
        unused = map->next_unused;
    } else {
        map = HL_NEW(hl_guarded_map, 1);
        map->next = all;
        all = map;
    }
    pthread_mutex_unlock(&lock);
    return map;
}

hl_guarded_map *hl_guarded_map_open(int fd, size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    hl_guarded_map *map = take_entry();
    map->was_cut = false;
    map->size = size;
    map->start = start;
    return map;
}

void hl_guarded_map_close(hl_guarded_map *map)
{
    if (!map)
        return;
    munmap(atomic_exchange(&map->start, NULL), map->size);
    pthread_mutex_lock(&lock);
    map->next_unused = unused;
    unused = map;
    pthread_mutex_unlock(&lock);
}

char *hl_guarded_map_bytes(const hl_guarded_map *map)
{
    return map->start;
}

bool hl_guarded_map_was_cut(const hl_guarded_map *map)
{
    return map->was_cut;
}

void hl_guarded_map_reset(hl_guarded_map *map)
{
    madvise(map->start, map->size, MADV_DONTNEED);
}
