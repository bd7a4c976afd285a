/* Tells hotlap which code the process has mapped, just before a sample that may need it.
 *
 * dlopen cannot be interposed, since it searches the paths of whichever library calls it. So the
 * end of the loader's list is watched instead. */
#include <fcntl.h>
#include <link.h>
#include <linux/perf_event.h>
#include <string.h>

#include "agent/parts.h"

#pragma weak _r_debug /* musl has none. */

enum { MOST_KNOWN = 4096, LONGEST_LINE = 8192, MOST_LIBRARIES = 1 << 16 };
enum { HAS_BUILD_ID = 1 << 14 }; /* PERF_RECORD_MISC_MMAP_BUILD_ID, which older headers lack. */

/* Code that a JIT compiler adds may be only ever seen as a caller, so its process is looked at
 * again from time to time. */
#define JIT_PAUSE_NS UINT64_C(250000000)

/* As in PERF_RECORD_MMAP2. */
typedef struct {
    uint64_t start, length, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint32_t build_id_size;
            char build_id[20];
        };
    };
    uint32_t protection, flags;
} mapping;

/* All but the first two belong to the thread that has set `is_busy`. */
static struct {
    bool is_busy;
    bool is_current; /* No library has been closed since `known` was begun. */
    struct {
        uint64_t start, length, inode;
    } known[MOST_KNOWN];
    size_t known_count;
    uint64_t last_library; /* The address of its link_map. */
    /* Records bear this time, so that they precede the samples that other threads take meanwhile.
     */
    uint64_t looked_ns;
    bool has_jit;
    uint64_t next_look_ns;
    mapping file_start; /* The latest mapping of the start of a file. */
    char text[LONGEST_LINE];
} state;

static uint64_t library_after(uint64_t library)
{
    uint64_t field = library + offsetof(struct link_map, l_next);
    return hl_agent_is_readable(field) ? *(volatile uint64_t *)hl_agent_pointer(field) : 0;
}

static bool has_new_libraries(void)
{
    if (!&_r_debug)
        return false;
    if (!state.last_library) {
        state.last_library = (uintptr_t)_r_debug.r_map;
        hl_agent_python_meet(state.last_library);
    }
    size_t count = 0;
    for (uint64_t next; count < MOST_LIBRARIES && (next = library_after(state.last_library));
         count++) {
        state.last_library = next;
        hl_agent_python_meet(next);
    }
    return count > 0;
}

bool hl_agent_knows_code(uint64_t address)
{
    for (size_t i = 0; i < state.known_count; i++)
        if (address - state.known[i].start < state.known[i].length)
            return true;
    return false;
}

static bool knows_mapping(const mapping *found)
{
    for (size_t i = 0; i < state.known_count; i++)
        if (state.known[i].start == found->start && state.known[i].length == found->length &&
            state.known[i].inode == found->inode)
            return true;
    return false;
}

static bool read_whole(void *to, uint64_t address, size_t size)
{
    return hl_agent_read(to, address, size) == size;
}

static bool find_build_id_note(uint64_t at, uint64_t end, mapping *out)
{
    struct {
        Elf64_Nhdr header;
        uint32_t owner;
    } note;
    const uint32_t gnu = 'G' | 'N' << 8 | 'U' << 16;
    while (at < end && read_whole(&note, at, sizeof note)) {
        uint32_t size = note.header.n_descsz;
        if (note.header.n_type == NT_GNU_BUILD_ID && note.owner == gnu) {
            out->build_id_size = size < sizeof out->build_id ? size : sizeof out->build_id;
            memset(out->build_id, 0, sizeof out->build_id);
            return read_whole(out->build_id, at + sizeof note, out->build_id_size);
        }
        at += sizeof note.header + (note.header.n_namesz + UINT64_C(3)) / 4 * 4 +
              (size + UINT64_C(3)) / 4 * 4;
    }
    return false;
}

/* An inode does not identify a file: overlay file systems show two, and a rebuild may reuse one. */
static bool find_build_id(mapping *out)
{
    const mapping *first = &state.file_start;
    Elf64_Ehdr elf;
    if (!out->inode || first->inode != out->inode || !read_whole(&elf, first->start, sizeof elf) ||
        elf.e_ident[EI_MAG0] != ELFMAG0)
        return false;
    mapping with_id = *out;
    Elf64_Phdr segment;
    for (size_t i = 0; i < elf.e_phnum; i++) {
        if (!read_whole(&segment, first->start + elf.e_phoff + i * sizeof segment, sizeof segment))
            return false;
        uint64_t notes = first->start + segment.p_offset;
        if (segment.p_type == PT_NOTE && segment.p_offset < first->length &&
            find_build_id_note(notes, notes + segment.p_filesz, &with_id)) {
            *out = with_id;
            return true;
        }
    }
    return false;
}

/* Also skips the character that follows. */
static uint64_t take_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (char c; c = *(*text)++, (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');)
        number = number * base + (uint64_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    return number;
}

/* The line is "START-END r-xp OFFSET MAJOR:MINOR INODE PATH", and has a null at `end`. */
static void send_line(const char *line, const char *end, hl_agent_patience patience)
{
    mapping found = {take_number(&line, 16)};
    found.length = take_number(&line, 16) - found.start;
    bool is_code = line[2] == 'x';
    line += sizeof "r-xp";
    found.offset = take_number(&line, 16);
    found.major = (uint32_t)take_number(&line, 16);
    found.minor = (uint32_t)take_number(&line, 16);
    found.inode = take_number(&line, 10);
    while (line < end && *line == ' ')
        line++;
    if (found.offset == 0 && found.inode)
        state.file_start = found;
    hl_agent_record record;
    if (!is_code || line > end || knows_mapping(&found) || !hl_agent_begin(&record, patience))
        return;
    state.has_jit |= line == end;
    state.known_count %= MOST_KNOWN;
    state.known[state.known_count].start = found.start;
    state.known[state.known_count].length = found.length;
    state.known[state.known_count++].inode = found.inode;
    uint16_t misc = find_build_id(&found) ? HAS_BUILD_ID : 0;
    hl_agent_put(&record, &record.trailer, sizeof(uint64_t)); /* The process and the thread. */
    hl_agent_put(&record, &found, sizeof found);
    hl_agent_put(&record, line, (size_t)(end - line) + 1);
    record.trailer.time_ns = state.looked_ns;
    hl_agent_end(&record, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | misc);
}

/* Returns whether the file had any. */
static bool send_lines(const char *path, hl_agent_patience patience)
{
    long file = HL_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool has_lines = false;
    size_t kept = 0;
    for (long got;
         (got = HL_SYSCALL(read, file, state.text + kept, sizeof state.text - kept)) > 0;) {
        char *line = state.text;
        char *end = state.text + kept + got;
        for (char *at = line; at < end; at++) {
            if (*at != '\n')
                continue;
            *at = 0;
            has_lines = true;
            send_line(line, at, patience);
            line = at + 1;
        }
        for (kept = 0; line < end; kept++)
            state.text[kept] = *line++;
    }
    HL_SYSCALL(close, file);
    return has_lines;
}

static void look(hl_agent_patience patience)
{
    state.looked_ns = hl_agent_clock_ns(CLOCK_MONOTONIC);
    /* qemu-user emulates only the first file, which is empty once the first thread has ended. */
    if (!send_lines("/proc/self/maps", patience) &&
        !send_lines("/proc/thread-self/maps", patience)) {
        __atomic_store_n(&state.is_current, false, __ATOMIC_RELAXED);
        return;
    }
    uint64_t took_ns = hl_agent_clock_ns(CLOCK_MONOTONIC) - state.looked_ns;
    state.next_look_ns = state.looked_ns + JIT_PAUSE_NS + 100 * took_ns;
}

void hl_agent_send_mappings(uint64_t pc, hl_agent_patience patience)
{
    if (__atomic_exchange_n(&state.is_busy, true, __ATOMIC_ACQUIRE))
        return;
    if (!__atomic_exchange_n(&state.is_current, true, __ATOMIC_RELAXED))
        state.known_count = state.last_library = 0;
    bool has_new = has_new_libraries();
    if (hl_agent_wants(HL_AGENT_TASKS) &&
        (has_new || !hl_agent_knows_code(pc) ||
         (state.has_jit && hl_agent_clock_ns(CLOCK_MONOTONIC) > state.next_look_ns)))
        look(patience);
    __atomic_store_n(&state.is_busy, false, __ATOMIC_RELEASE);
}

/* With musl, the list is to be had only from dlopen, whose handles are its items. */
void hl_agent_mappings_start(void)
{
    uint64_t library = (uintptr_t)(&_r_debug ? _r_debug.r_map : dlopen(NULL, RTLD_LAZY));
    for (; library; library = library_after(library))
        hl_agent_python_meet(library);
}

void hl_agent_mappings_after_fork(void)
{
    state.is_current = state.is_busy = false;
}

HL_INTERPOSED int dlclose(void *handle)
{
    int result = hl_agent_libc()->dlclose(handle);
    __atomic_store_n(&state.is_current, false, __ATOMIC_RELAXED);
    return result;
}
