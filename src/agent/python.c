/* Gives a sample its Python frames. The interpreter is only read, and never called: a signal may
 * come while it is being loaded, started or ended. */
#include <link.h>
#include <string.h>

#include "agent/parts.h"
#include "symbol/python/stack.h"

enum { PAGE = 4096, LONGEST_CHAIN = 1024 };

static hl_python python;
static bool has_python;

/* For what another thread may unmap at any moment. */
static bool read_shared(void *context, uint64_t address, void *out, size_t size)
{
    (void)context;
    return hl_agent_read(out, address, size) == size;
}

/* A thread's frames, and all that they refer to, stay while it stands still. So a page is probed
 * only once, in case the signal came while a frame was half made. */
typedef struct {
    uint64_t *pages;
    size_t count; /* A power of two. */
} readable_pages;

static bool read_own(void *context, uint64_t address, void *out, size_t size)
{
    readable_pages *known = context;
    if (address < PAGE || address + size < address)
        return false;
    for (uint64_t page = address / PAGE; page * PAGE < address + size; page++) {
        uint64_t *slot = &known->pages[page & (known->count - 1)];
        if (*slot != page && !hl_agent_is_readable(page * PAGE))
            return false;
        *slot = page;
    }
    memcpy(out, hl_agent_pointer(address), size);
    return true;
}

/* The exported symbols of a loaded file. dlsym is not safe in a signal handler. */
typedef struct {
    uint64_t bias, symbols, names, hashes;
} exports;

static exports exports_of(const struct link_map *library)
{
    exports found = {library->l_addr};
    Elf64_Dyn entry;
    for (uint64_t at = (uintptr_t)library->l_ld;
         read_shared(NULL, at, &entry, sizeof entry) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        /* glibc adds the bias to these, and musl does not. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < found.bias ? found.bias : 0);
        if (entry.d_tag == DT_SYMTAB)
            found.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            found.names = address;
        else if (entry.d_tag == DT_GNU_HASH)
            found.hashes = address;
    }
    return found;
}

/* The table has a head, a Bloom filter, buckets that hold the index of their first symbol, and each
 * symbol's hash, whose lowest bit marks the last of a bucket. */
static uint64_t find_export(void *context, const char *name)
{
    const exports *file = context;
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } head;
    uint32_t hash = 5381;
    size_t size = 0;
    while (name[size])
        hash = hash * 33 + (uint8_t)name[size++];
    if (!read_shared(NULL, file->hashes, &head, sizeof head) || !head.buckets)
        return 0;
    uint64_t buckets = file->hashes + sizeof head + head.filter_words * sizeof(uint64_t);
    uint64_t hashes = buckets + ((uint64_t)head.buckets - head.first_symbol) * sizeof hash;
    uint32_t first;
    if (!read_shared(NULL, buckets + hash % head.buckets * sizeof hash, &first, sizeof first) ||
        first < head.first_symbol)
        return 0;
    uint32_t other = 0;
    for (uint64_t i = first; !(other & 1) && i < first + LONGEST_CHAIN &&
                             read_shared(NULL, hashes + i * sizeof hash, &other, sizeof other);
         i++) {
        Elf64_Sym symbol;
        char text[64];
        if ((other | 1) == (hash | 1) && size < sizeof text &&
            read_shared(NULL, file->symbols + i * sizeof symbol, &symbol, sizeof symbol) &&
            read_shared(NULL, file->names + symbol.st_name, text, size + 1) &&
            memcmp(text, name, size + 1) == 0 && symbol.st_shndx != SHN_UNDEF)
            return file->bias + symbol.st_value;
    }
    return 0;
}

static bool is_libpython(const struct link_map *library)
{
    static const char stem[] = "libpython";
    char path[512];
    size_t size = hl_agent_read(path, (uintptr_t)library->l_name, sizeof path);
    for (size_t at = 0; at + sizeof stem <= size && path[at]; at++)
        if (memcmp(path + at, stem, sizeof stem - 1) == 0)
            return true;
    return false;
}

void hl_agent_python_meet(uint64_t library)
{
    struct link_map map;
    if (has_python || !read_shared(NULL, library, &map, sizeof map) ||
        (map.l_prev && !is_libpython(&map))) /* The program comes first. */
        return;
    exports file = exports_of(&map);
    if (hl_python_identify(find_export, &file, &(hl_python_memory){read_shared}, &python))
        __atomic_store_n(&has_python, true, __ATOMIC_RELEASE);
}

bool hl_agent_has_python(void)
{
    return __atomic_load_n(&has_python, __ATOMIC_ACQUIRE);
}

/* Places that were described before, since finding a line scans the function's whole table. */
typedef struct {
    char key[HL_PYTHON_KEY_SIZE];
    size_t size;
    char place[240];
} known_place;

static known_place *slot_for(hl_str key)
{
    static known_place places[1024];
    uint64_t hash = 0;
    for (size_t at = 0; at + sizeof hash <= key.len; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, key.ptr + at, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    }
    return &places[hash >> 54];
}

static hl_str recall_place(void *context, hl_str key)
{
    (void)context;
    const known_place *slot = slot_for(key);
    return memcmp(slot->key, key.ptr, key.len) == 0 ? (hl_str){slot->place, slot->size}
                                                    : (hl_str){0};
}

static void keep_place(void *context, hl_str key, hl_str place)
{
    (void)context;
    known_place *slot = slot_for(key);
    if (place.len > sizeof slot->place)
        return;
    memcpy(slot->key, key.ptr, key.len);
    memcpy(slot->place, place.ptr, slot->size = place.len);
}

/* An allocator is called between whole steps of the interpreter, so what it finds is sound, and
 * pages that were probed once can be trusted. Only the thread's state may have been freed. */
static size_t stack_in_allocator(hl_python_thread *thread, uint32_t tid, char *out, size_t room)
{
    static uint64_t pages[2048];
    static readable_pages trusted = {pages, HL_COUNT(pages)};
    static bool memo_is_taken;
    const hl_python_memory own = {read_own, &trusted};
    uint64_t pthread;
    if (!thread->state || !hl_agent_is_readable(thread->state + python.layout->thread_id) ||
        !hl_python_word(&own, thread->state + python.layout->thread_id, &pthread) ||
        pthread != thread->pthread || !hl_python_has_frames(&python, &own, thread->state))
        hl_python_find_thread(&python, &(hl_python_memory){read_shared}, tid, thread);
    hl_python_memo memo = {.recall = recall_place, .keep = keep_place};
    bool has_memo = !__atomic_exchange_n(&memo_is_taken, true, __ATOMIC_ACQUIRE);
    size_t size = hl_python_stack(&python, &own, thread->state, has_memo ? &memo : NULL, out, room);
    if (has_memo)
        __atomic_store_n(&memo_is_taken, false, __ATOMIC_RELEASE);
    return size;
}

size_t hl_agent_python_stack(hl_python_thread *thread, uint32_t tid, bool in_handler, char *out,
                             size_t room)
{
    if (!hl_agent_has_python())
        return 0;
    if (!in_handler)
        return stack_in_allocator(thread, tid, out, room);
    hl_python_find_thread(&python, &(hl_python_memory){read_shared}, tid, thread);
    uint64_t pages[64] = {0};
    readable_pages known = {pages, HL_COUNT(pages)};
    return hl_python_stack(&python, &(hl_python_memory){read_own, &known}, thread->state, NULL, out,
                           room);
}
