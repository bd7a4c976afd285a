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
    uint64_t pages[64];
} readable_pages;

static bool read_own(void *context, uint64_t address, void *out, size_t size)
{
    readable_pages *known = context;
    if (address < PAGE || address + size < address)
        return false;
    for (uint64_t page = address / PAGE; page * PAGE < address + size; page++) {
        uint64_t *slot = &known->pages[page % HL_COUNT(known->pages)];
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

size_t hl_agent_python_stack(hl_python_thread *thread, uint32_t tid, bool in_handler, char *out,
                             size_t room)
{
    if (!__atomic_load_n(&has_python, __ATOMIC_ACQUIRE))
        return 0;
    hl_python_find_thread(&python, &(hl_python_memory){read_shared}, tid, thread);
    /* An allocator is called between whole steps of the interpreter, so what it finds is sound, and
     * pages that were probed once can be trusted. Any value that threads race to store is one. */
    static readable_pages trusted;
    readable_pages known = {0};
    return hl_python_stack(&python, &(hl_python_memory){read_own, in_handler ? &known : &trusted},
                           thread->state, NULL, out, room);
}
