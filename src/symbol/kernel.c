#include "symbol/kernel.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "io/proc.h"
#include "io/small_file.h"

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

/* `notes` are ELF's: a header, the owner's name and the contents. */
static hl_str build_id_in(hl_str notes)
{
    enum { BUILD_ID = 3 };
    struct {
        uint32_t name_size, size, type;
    } note;
    while (notes.len >= sizeof note) {
        memcpy(&note, notes.ptr, sizeof note);
        size_t start = sizeof note + padded(note.name_size);
        if (start + padded(note.size) > notes.len)
            break;
        if (note.type == BUILD_ID && hl_str_starts(hl_str_from(notes, sizeof note), HL_S("GNU")))
            return hl_str_slice(notes, start, start + note.size);
        notes = hl_str_from(notes, start + padded(note.size));
    }
    return (hl_str){0};
}

static bool is_running(const hl_kernel_identity *kernel, const char *symfs)
{
    if (kernel->is_running)
        return true;
    HL_AUTO(hl_buf) notes = {0};
    hl_read_small_file(AT_FDCWD, "/sys/kernel/notes", &notes);
    hl_str build_id = build_id_in(hl_buf_str(&notes));
    struct utsname system;
    bool same;
    if (kernel->file.build_id_size && build_id.len)
        same = hl_identity_has_build_id(&kernel->file, build_id);
    else if (kernel->release[0])
        same = uname(&system) == 0 && strcmp(system.release, kernel->release) == 0;
    else
        same = !symfs;
    return same;
}

static bool read_listing(const hl_kernel_identity *kernel, const char *path, hl_kernel_symbols *out)
{
    if (!hl_listing_read_kallsyms(&out->listing, AT_FDCWD, path))
        return false;
    if (kernel->is_running)
        return true;
    uint64_t landmark = hl_listing_address(&out->listing, kernel->landmark);
    out->shift = landmark - kernel->landmark_address;
    if (landmark && kernel->landmark_address)
        return true;
    hl_listing_free(&out->listing);
    return false;
}

hl_file_fate hl_kernel_symbols_read(const hl_kernel_identity *kernel, const char *symfs,
                                    hl_kernel_symbols *out)
{
    HL_AUTO(hl_buf) path = {0};
    hl_buf_printf(&path, "%s/proc/kallsyms", symfs ? symfs : "");
    hl_str build_id = {kernel->file.build_id, kernel->file.build_id_size};
    bool same = is_running(kernel, symfs);
    bool found =
        (symfs && strcmp(symfs, "/") != 0 && read_listing(kernel, path.ptr, out)) ||
        (same && read_listing(kernel, HL_PROC "/kallsyms", out)) ||
        (build_id.len &&
         read_listing(kernel, hl_perf_cache_path(symfs, build_id, "kallsyms", &path), out));
    if (found)
        return HL_FILE_FOUND;
    return same ? HL_FILE_MISSING : HL_FILE_CHANGED;
}

const char *hl_kernel_name(const hl_kernel_symbols *symbols, uint64_t address)
{
    const hl_symbol *symbol =
        hl_symbol_table_find(&symbols->listing.table, address + symbols->shift, hl_symbol_outranks);
    const char *name = symbol ? symbol->name : NULL;
    /* Modules do not move with the kernel, so those of another boot say nothing. */
    return name && symbols->shift && hl_listing_module_of(name)[0] ? NULL : name;
}
