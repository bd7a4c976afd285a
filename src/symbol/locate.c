#include "symbol/locate.h"

#include <inttypes.h>
#include <sys/types.h>
#ifdef __linux__
#include <sys/sysmacros.h>
#endif

#include "base/number.h"
#include "io/proc.h"
#include "symbol/debuginfod.h"

typedef struct {
    const hl_binary_query *query;
    hl_buf root, path;
    hl_file_fate fate;
} search;

void hl_identity_set_build_id(hl_file_identity *identity, hl_str build_id)
{
    identity->build_id_size = (uint32_t)HL_MIN(build_id.len, sizeof identity->build_id);
    if (build_id.len)
        memcpy(identity->build_id, build_id.ptr, identity->build_id_size);
}

void hl_identity_parse_build_id(hl_file_identity *identity, hl_str text)
{
    HL_AUTO(hl_buf) bytes = {0};
    uint64_t byte;
    for (; text.len >= 2 && hl_parse_hex(hl_str_slice(text, 0, 2), &byte);
         text = hl_str_from(text, 2))
        hl_buf_add_byte(&bytes, (char)byte);
    if (text.len == 0)
        hl_identity_set_build_id(identity, hl_buf_str(&bytes));
}

bool hl_identity_has_build_id(const hl_file_identity *identity, hl_str build_id)
{
    /* Old versions of perf pad a short id with zeros. */
    char padded[sizeof identity->build_id] = {0};
    if (build_id.len)
        memcpy(padded, build_id.ptr, HL_MIN(build_id.len, sizeof padded));
    return build_id.len && memcmp(padded, identity->build_id, sizeof padded) == 0;
}

static void add_build_id_path(hl_buf *out, hl_str build_id)
{
    hl_buf_add_text(out, "/.build-id/");
    for (size_t i = 0; i < build_id.len; i++)
        hl_buf_printf(out, i ? "%02x" : "%02x/", (unsigned char)build_id.ptr[i]);
}

const char *hl_perf_cache_path(const char *symfs, hl_str build_id, const char *name, hl_buf *out)
{
    const char *home = symfs ? symfs : getenv("HOME");
    out->len = 0;
    hl_buf_printf(out, "%s/.debug", home ? home : "");
    add_build_id_path(out, build_id);
    hl_buf_printf(out, "/%s", name);
    return hl_buf_cstr(out);
}

static bool is_on_device(const struct stat *status, const hl_file_identity *identity)
{
    return (uint32_t)major(status->st_dev) == identity->major &&
           (uint32_t)minor(status->st_dev) == identity->minor;
}

static hl_file_fate judge(const hl_binary_query *query, const hl_binary *binary)
{
    const hl_file_identity *identity = &query->identity;
    if (identity->build_id_size)
        return hl_identity_has_build_id(identity, hl_binary_about(binary)->build_id)
                   ? HL_FILE_FOUND
                   : HL_FILE_CHANGED;
    const struct stat *status = &hl_binary_about(binary)->status;
    bool moved = identity->inode && identity->inode != status->st_ino;
    if (query->pid_count)
        return moved ? HL_FILE_CHANGED : HL_FILE_FOUND;
    /* A new file often gets the inode of the one that it replaces. */
    bool is_newer = query->written_s && status->st_mtime > query->written_s;
    return !query->symfs && is_on_device(status, identity) && (moved || is_newer) ? HL_FILE_DOUBTFUL
                                                                                  : HL_FILE_FOUND;
}

/* Takes over `binary`, which may be null, and hands it back if it is the one sought. */
static hl_binary *vet(search *state, hl_binary *binary)
{
    if (!binary)
        return NULL;
    state->fate = judge(state->query, binary);
    if (state->fate == HL_FILE_FOUND)
        return binary;
    hl_binary_close(binary);
    return NULL;
}

static hl_binary *try_path(search *state, const char *format, ...) HL_PRINTF(2);
static hl_binary *try_path(search *state, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    state->path.len = 0;
    hl_buf_vprintf(&state->path, format, args);
    va_end(args);
    return vet(state, hl_binary_open(hl_buf_cstr(&state->path)));
}

/* Leaves `root` at the folder that stands for the root where the file was found. */
static hl_binary *seek_through_processes(search *state)
{
    const hl_binary_query *query = state->query;
    for (size_t i = 0; i < query->pid_count; i++) {
        uint32_t pid = query->pids[i];
        hl_buf_printf(&state->root, HL_PROC "/%" PRIu32 "/root", pid);
        hl_binary *binary = try_path(state, "%s%s", hl_buf_cstr(&state->root), query->path);
        if (!binary && i == 0) { /* These two reach a file that has been deleted. */
            hl_file_fate so_far = state->fate;
            binary = try_path(state, HL_PROC "/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                              query->start, query->end);
            binary = binary ? binary : try_path(state, HL_PROC "/%" PRIu32 "/exe", pid);
            state->fate = binary ? state->fate : so_far;
        }
        if (binary)
            return binary;
        state->root.len = 0;
    }
    return NULL;
}

static hl_binary *seek_file(search *state)
{
    const hl_binary_query *query = state->query;
    hl_binary *binary = seek_through_processes(state);
    if (binary)
        return binary;
    hl_buf_add_text(&state->root, query->symfs);
    binary = try_path(state, "%s%s", hl_buf_cstr(&state->root), query->path);
    if (binary || !query->symfs)
        return binary;
    return try_path(state, "%s/%s", query->symfs, hl_str_basename(hl_str_of(query->path)).ptr);
}

static hl_binary *seek_in_cache(search *state, const char *name)
{
    const hl_binary_query *query = state->query;
    hl_str build_id = {query->identity.build_id, query->identity.build_id_size};
    if (build_id.len == 0)
        return NULL;
    hl_file_fate so_far = state->fate;
    hl_binary *binary =
        vet(state, hl_binary_open(hl_perf_cache_path(query->symfs, build_id, name, &state->path)));
    if (!binary && query->symfs) {
        hl_perf_cache_path(NULL, build_id, name, &state->path);
        binary = vet(state, hl_binary_open(state->path.ptr));
    }
    if (binary && so_far == HL_FILE_CHANGED)
        state->fate = HL_FILE_CACHED;
    return binary;
}

static hl_binary *seek_on_servers(search *state)
{
    const hl_file_identity *identity = &state->query->identity;
    HL_AUTOFREE char *path = hl_debuginfod_fetch(
        HL_FETCH_PROGRAM, (hl_str){identity->build_id, identity->build_id_size});
    return path ? vet(state, hl_binary_open(path)) : NULL;
}

/* The places that GDB's manual lists under "Separate Debug Files". */
static bool seek_debug_file(search *state, hl_binary *binary, const char *root)
{
    static const char *const around_folder[][2] = {
        {"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    hl_buf *path = &state->path;
    path->len = 0;
    hl_buf_printf(path, "%s/usr/lib/debug", root);
    add_build_id_path(path, hl_binary_about(binary)->build_id);
    hl_buf_add_text(path, ".debug");
    if (hl_binary_use_debug_file(binary, hl_buf_cstr(path)))
        return true;
    const char *link = hl_binary_about(binary)->debug_link;
    hl_str folder = hl_str_of(state->query->path);
    folder.len -= hl_str_basename(folder).len;
    for (size_t i = 0; link && i < HL_COUNT(around_folder); i++) {
        path->len = 0;
        hl_buf_printf(path, "%s%s%.*s%s%s", root, around_folder[i][0], HL_STR_ARG(folder),
                      around_folder[i][1], link);
        if (hl_binary_use_debug_file(binary, hl_buf_cstr(path)))
            return true;
    }
    return false;
}

static void add_debug_file(search *state, hl_binary *binary)
{
    if (hl_binary_about(binary)->has_debug_info ||
        (state->root.len && seek_debug_file(state, binary, hl_buf_cstr(&state->root))) ||
        seek_debug_file(state, binary, ""))
        return;
    hl_perf_cache_path(state->query->symfs, hl_binary_about(binary)->build_id, "debug",
                       &state->path);
    hl_binary_use_debug_file(binary, state->path.ptr);
}

hl_binary *hl_locate_binary(const hl_binary_query *query, hl_file_fate *fate)
{
    search state = {query, .fate = HL_FILE_MISSING};
    bool is_vdso = strcmp(query->path, "[vdso]") == 0;
    hl_binary *binary = NULL;
    if (!is_vdso)
        binary = seek_file(&state);
    else if (query->identity.build_id_size || !query->symfs)
        binary = vet(&state, hl_binary_open_vdso());
    if (!binary)
        binary = seek_in_cache(&state, is_vdso ? "vdso" : "elf");
    if (!binary && !is_vdso)
        binary = seek_on_servers(&state);
    if (binary)
        add_debug_file(&state, binary);
    *fate = state.fate;
    hl_buf_free(&state.root);
    hl_buf_free(&state.path);
    return binary;
}
