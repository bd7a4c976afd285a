#include "io/pager.h"

#if HL_LINUX

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/sort.h"
#include "io/files.h"
#include "io/memory_limit.h"
#include "io/signals.h"
#include "io/temp.h"

enum {
    /* A window's size follows the limit, so that this many fill it. Linux allows 65,530 mappings.
     */
    MOST_WINDOWS = 8192,
    /* Each thread needs a few at once to make progress. */
    FEWEST_WINDOWS = 64,
    FIRST_CHECK_BYTES = 8 << 20,
};

typedef struct {
    char *start;
    size_t bytes;
    /* For each window, 1 + its number in the file, or 0 until it is first touched. */
    uint32_t *places;
} table;

/* The lock guards all but the atomic fields. Its holder never touches a paged table. */
static struct {
    pthread_mutex_t lock;
    hl_memory_limit limit;
    size_t window_bytes; /* 0 until the limit is known. */
    /* Measuring memory takes system calls, so it waits until this much more has been allocated. */
    atomic_int_fast64_t until_check;
    atomic_bool is_short;

    int fd;
    char *zeros; /* A window of them. */
    uint32_t places_in_file;
    hl_ids freed_places;
    uint64_t untouched;     /* Windows of tables that have no place yet. */
    char *next_start, *end; /* Addresses are used only once. */
    HL_VEC(table) tables;   /* By address. */
    char
        *ring[MOST_WINDOWS]; /* The mapped windows, oldest first; null for those of freed tables. */
    size_t oldest, queued, mapped, allowed;
} pager;

/* Whether this thread is in the pager, whose own allocations pass it by. */
static _Thread_local bool is_inside;

static void lock(void)
{
    pthread_mutex_lock(&pager.lock);
    is_inside = true;
}

static void unlock(void)
{
    is_inside = false;
    pthread_mutex_unlock(&pager.lock);
}

static size_t windows_for(size_t bytes)
{
    return bytes / pager.window_bytes + (bytes % pager.window_bytes != 0);
}

static table *table_at(const char *address)
{
    table *all = pager.tables.at;
    size_t after = HL_COUNT_LEADING(i, pager.tables.len, all[i].start <= address);
    table *found = after ? &all[after - 1] : NULL;
    return found &&
                   (size_t)(address - found->start) / pager.window_bytes < windows_for(found->bytes)
               ? found
               : NULL;
}

/* Another thread may be using such a window. It then faults, and maps it again. */
static void unmap_oldest(size_t left)
{
    while (pager.mapped > left || pager.queued == MOST_WINDOWS) {
        char *window = pager.ring[pager.oldest];
        pager.oldest = (pager.oldest + 1) % MOST_WINDOWS;
        pager.queued--;
        if (window) {
            munmap(window, pager.window_bytes);
            pager.mapped--;
        }
    }
}

static off_t offset_of(uint32_t place)
{
    return (off_t)(place - 1) * (off_t)pager.window_bytes;
}

/* Writing the zeros takes the disk space now. A full disk would otherwise show as SIGBUS later. */
static bool take_place(uint32_t *place)
{
    hl_ids *freed = &pager.freed_places;
    *place = freed->len ? freed->at[--freed->len] : ++pager.places_in_file;
    pager.untouched--;
    if (lseek(pager.fd, offset_of(*place), SEEK_SET) >= 0 &&
        hl_write_all(pager.fd, (hl_str){pager.zeros, pager.window_bytes}))
        return true;
    hl_temp_note_no_room();
    return false;
}

static bool map_window(const table *owner, size_t index)
{
    char *window = owner->start + index * pager.window_bytes;
    if (msync(window, 1, MS_ASYNC) == 0) /* Another thread has just mapped it. */
        return true;
    uint32_t *place = &owner->places[index];
    bool is_fresh = !*place;
    if (is_fresh && !take_place(place))
        return false;
    unmap_oldest(pager.allowed - 1);
    while (mmap(window, pager.window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                pager.fd, offset_of(*place)) == MAP_FAILED) {
        if (pager.mapped < FEWEST_WINDOWS)
            return false;
        unmap_oldest(pager.mapped / 2);
    }
#ifdef MADV_POPULATE_WRITE
    if (is_fresh) /* It is about to be filled, and one call costs less than a fault for each page.
                   */
        madvise(window, pager.window_bytes, MADV_POPULATE_WRITE);
#endif
    pager.ring[(pager.oldest + pager.queued++) % MOST_WINDOWS] = window;
    pager.mapped++;
    return true;
}

/* Runs in the signal handler. The fault came from a table's user, which holds no lock of ours. */
static bool mend_fault(void *address)
{
    if (is_inside)
        return false;
    lock();
    const table *owner = table_at(address);
    bool failed =
        owner && !map_window(owner, (size_t)((char *)address - owner->start) / pager.window_bytes);
    unlock();
    if (failed)
        hl_mem_exhausted();
    return owner != NULL;
}

/* It runs once, and without the lock: making the file takes the lock of the clean-ups, whose holder
 * may be allocating. */
static void open_file(void)
{
    size_t size;
    if (!hl_find_unused_addresses(&pager.next_start, &size))
        return;
    if (!hl_temp_nameless(&pager.fd, HL_UNREPORTED)) {
        hl_temp_note_no_room();
        return;
    }
    fcntl(pager.fd, F_SETFL, 0); /* It was opened for appending. */
    pager.zeros = hl_alloc(pager.window_bytes, 1);
    pager.end = pager.next_start + size;
    hl_signals_on_fault(SIGSEGV, mend_fault);
    hl_mem_set_paged_range(pager.next_start, size);
}

/* Tables are paged once a third of the limit is in use. That leaves room for those in memory to
 * fill their capacity, and for hash tables. The windows take what is left of three quarters. */
static void check_memory(size_t wanted)
{
    if (!pager.window_bytes) {
        if (!pager.limit.bytes)
            pager.limit = hl_find_memory_limit();
        pager.window_bytes = (size_t)getpagesize();
        while (pager.window_bytes < pager.limit.bytes / MOST_WINDOWS)
            pager.window_bytes *= 2;
    }
    uint64_t limit = pager.limit.bytes;
    uint64_t used = hl_memory_in_use(&pager.limit, pager.mapped * pager.window_bytes);
    pager.is_short = used + wanted > limit / 3;
    pager.until_check = (int64_t)(limit / 64);
    uint64_t left = limit / 4 * 3 - HL_MIN(used, limit / 4 * 3);
    pager.allowed = HL_MAX(HL_MAX(left, limit / 16) / pager.window_bytes, FEWEST_WINDOWS);
    unmap_oldest(pager.allowed);
}

static bool is_short(size_t bytes)
{
    if (is_inside)
        return false;
    if (atomic_fetch_sub(&pager.until_check, (int64_t)bytes) <= (int64_t)bytes) {
        lock();
        check_memory(bytes);
        unlock();
    }
    return pager.is_short && bytes >= pager.window_bytes / 4;
}

static bool give_up_windows(void)
{
    if (is_inside)
        return false;
    lock();
    bool had_any = pager.mapped > 0;
    unmap_oldest(0);
    pager.until_check = 0;
    unlock();
    return had_any;
}

/* Removes the table, and frees the places of its windows from `kept` on. Returns its places. */
static uint32_t *remove_table(table *old, size_t kept)
{
    size_t count = windows_for(old->bytes);
    munmap(old->start, count * pager.window_bytes);
    for (size_t i = 0; i < pager.queued; i++) {
        char **window = &pager.ring[(pager.oldest + i) % MOST_WINDOWS];
        if ((uintptr_t)*window - (uintptr_t)old->start < old->bytes) {
            *window = NULL;
            pager.mapped--;
        }
    }
    uint32_t *places = old->places;
    for (size_t i = count; i-- > kept;) {
        if (places[i])
            HL_PUSH(pager.freed_places, places[i]);
        else
            pager.untouched--;
    }
    memmove(old, old + 1, (size_t)(&HL_LAST(pager.tables) - old) * sizeof *old);
    pager.tables.len--;
    return places;
}

/* How many more bytes the file can take, given its disk and `ulimit -f`. */
static uint64_t room_to_grow(void)
{
    struct rlimit of_file = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &of_file);
    uint64_t size = (uint64_t)pager.places_in_file * pager.window_bytes;
    uint64_t room = of_file.rlim_cur - HL_MIN(size, of_file.rlim_cur);
    struct statvfs disk;
    if (fstatvfs(pager.fd, &disk) != 0 || disk.f_blocks == 0)
        return room;
    return HL_MIN(room, (uint64_t)disk.f_bavail * disk.f_frsize);
}

static bool has_disk_space(size_t windows)
{
    if (room_to_grow() / pager.window_bytes + pager.freed_places.len >= pager.untouched + windows)
        return true;
    hl_temp_note_no_room();
    return false;
}

/* A table that is already paged, `old`, only moves to new addresses. */
static char *add_table(table *old, size_t bytes)
{
    size_t count = windows_for(bytes);
    size_t kept = old ? HL_MIN(windows_for(old->bytes), count) : 0;
    if (count >= (size_t)(pager.end - pager.next_start) / pager.window_bytes ||
        (count > kept && !has_disk_space(count - kept)))
        return NULL;
    table added = {pager.next_start, bytes};
    added.places = hl_realloc(old ? remove_table(old, kept) : NULL, count, sizeof *added.places);
    memset(added.places + kept, 0, (count - kept) * sizeof *added.places);
    pager.untouched += count - kept;
    pager.next_start += (count + 1) * pager.window_bytes;
    HL_PUSH(pager.tables, added);
    return added.start;
}

static size_t size_of(void *items)
{
    if (!hl_is_paged(items))
        return malloc_usable_size(items);
    lock();
    size_t bytes = table_at(items)->bytes;
    unlock();
    return bytes;
}

static void *place(void *paged, size_t bytes)
{
    static pthread_once_t opening = PTHREAD_ONCE_INIT;
    is_inside = true;
    pthread_once(&opening, open_file);
    lock();
    char *start = pager.end ? add_table(paged ? table_at(paged) : NULL, bytes) : NULL;
    unlock();
    return start;
}

static void release(void *paged)
{
    lock();
    free(remove_table(table_at(paged), 0));
    unlock();
}

void hl_pager_install(uint64_t limit_bytes)
{
    static const hl_pager steps = {is_short, give_up_windows, place, size_of, release};
    if (!hl_mem_set_pager(&steps))
        return;
    pthread_mutex_init(&pager.lock, NULL);
    pager.limit.bytes = limit_bytes;
    pager.until_check = limit_bytes ? 0 : FIRST_CHECK_BYTES;
}

bool hl_memory_is_short(void)
{
    return pager.is_short;
}

#else

bool hl_memory_is_short(void)
{
    return false;
}

void hl_pager_install(uint64_t limit_bytes)
{
    (void)limit_bytes;
}

#endif
