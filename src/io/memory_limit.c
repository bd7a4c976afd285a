#include "io/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/number.h"
#include "io/proc.h"
#include "io/small_file.h"

/* Of the cgroup at `path` and those above it. A container sees only the last of these folders. */
static uint64_t least_limit(const char *mount, hl_str path, const char *file, hl_arena *arena)
{
    uint64_t least = UINT64_MAX;
    for (;;) {
        const char *name = hl_cstr_printf(arena, "%s%.*s/%s", mount, HL_STR_ARG(path), file);
        uint64_t bytes;
        if (hl_parse_u64(hl_str_trim(hl_small_file_text(arena, name)), &bytes))
            least = HL_MIN(least, bytes);
        path.len = hl_str_find_last_byte(path, '/');
        if (path.len == HL_NOWHERE)
            return least;
    }
}

uint64_t hl_cgroup_memory_limit(hl_str membership, const char *root)
{
    static const struct {
        const char *controllers, *folder, *file;
    } kinds[] = {
        {"", "", "memory.max"},
        {"", "", "memory.high"},
        {"memory", "/memory", "memory.limit_in_bytes"}, /* Version 1. */
    };
    HL_AUTO(hl_arena) arena = {0};
    uint64_t least = UINT64_MAX;
    for (hl_str line; hl_str_split(&membership, '\n', &line);) {
        hl_str_take_until(&line, HL_S(":"));
        hl_str controllers = hl_str_take_until(&line, HL_S(":"));
        for (size_t i = 0; i < HL_COUNT(kinds); i++) {
            if (!hl_str_eq(controllers, hl_str_of(kinds[i].controllers)))
                continue;
            const char *mount = hl_cstr_printf(&arena, "%s%s", root, kinds[i].folder);
            uint64_t bytes = least_limit(mount, line, kinds[i].file, &arena);
            least = HL_MIN(least, bytes);
        }
    }
    return least;
}

hl_memory_limit hl_find_memory_limit(void)
{
    hl_buf room = {0};
    uint64_t of_cgroups =
        hl_cgroup_memory_limit(hl_proc_read(&room, "self/cgroup"), "/sys/fs/cgroup");
    hl_buf_free(&room);
    uint64_t of_machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit of_addresses = {RLIM_INFINITY};
    struct rlimit of_data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &of_addresses);
    getrlimit(RLIMIT_DATA, &of_data);
    uint64_t of_shell = HL_MIN(of_addresses.rlim_cur, of_data.rlim_cur);
    uint64_t of_pages = HL_MIN(of_cgroups, of_machine);
    return (hl_memory_limit){HL_MIN(of_shell, of_pages), of_shell <= of_pages};
}

uint64_t hl_memory_in_use(const hl_memory_limit *limit, uint64_t file_bytes)
{
    enum { MAPPED, RESIDENT, RESIDENT_OF_FILES, FIELDS };
    uint64_t pages[FIELDS] = {0};
    HL_AUTO(hl_buf) room = {0};
    hl_proc_numbers(hl_proc_read(&room, "self/statm"), "", pages, FIELDS);
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    if (!limit->counts_addresses)
        return (pages[RESIDENT] - pages[RESIDENT_OF_FILES]) * page_bytes;
    return pages[MAPPED] * page_bytes - HL_MIN(file_bytes, pages[MAPPED] * page_bytes);
}

/* Linux puts the stack at the top of the address space, and the program and its heap at two thirds.
 * Other mappings grow down from the top or from a sixth, or up from a third or a quarter. That
 * leaves the eighth above the middle. */
bool hl_find_unused_addresses(char **start, size_t *size)
{
    uint64_t top = 1;
    while (top && top < (uintptr_t)__builtin_frame_address(0))
        top *= 2;
    uint64_t from = top / 2;
    uint64_t to = from + top / 8;
    HL_AUTO(hl_buf) room = {0};
    hl_str maps = hl_proc_read(&room, "self/maps");
    bool is_unused = maps.len && top;
    for (hl_str line; is_unused && hl_str_split(&maps, '\n', &line);) {
        uint64_t first;
        uint64_t end;
        is_unused = hl_parse_hex(hl_str_take_until(&line, HL_S("-")), &first) &&
                    hl_parse_hex(hl_str_take_word(&line), &end) && (end <= from || first >= to);
    }
    *start = (char *)(uintptr_t)from; /* NOLINT(performance-no-int-to-ptr) */
    *size = to - from;
    return is_unused;
}
