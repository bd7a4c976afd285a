#include "symbol/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include "io/guarded_map.h"
#include "io/small_file.h"
#include "symbol/cfi_read.h"
#include "symbol/debug_info.h"
#include "symbol/debuginfod.h"
#include "symbol/elf_symbols.h"

typedef struct {
    uint64_t offset, size, address;
} segment;

/* An ELF file in memory. The user may rebuild or truncate it at any time. */
typedef struct {
    hl_guarded_map *map; /* Null for the vDSO, which is a copy. */
    char *bytes;
    size_t size;
    Elf *elf; /* Null until it is needed. */
    /* As they were at first: the headers, and the build id with its place. */
    hl_str head, build_id;
    const char *build_id_place;
} image;

struct hl_binary {
    image file, debug_file;
    hl_binary_facts about;
    HL_VEC(segment) segments;
    hl_cpu cpu;
    bool is_go;
    uint64_t go_function_data;
    bool asked_servers;
    uint32_t debug_checksum;
    hl_arena arena;

    /* Each of these is looked for once, until the binary is unloaded. */
    bool sought_symbols, sought_dwarf, sought_eh_frame;
    hl_symbol_table symbols;
    Dwarf *dwarf;
    hl_debug_info *debug_info;
    Dwarf_CFI *eh_frame;
};

/* Null for an image that is absent. */
static Elf *elf_of(image *file)
{
    if (!file->elf && file->bytes)
        file->elf = hl_dw.elf_memory(file->bytes, file->size);
    return file->elf;
}

static void unload_image(image *file)
{
    hl_dw.elf_end(file->elf);
    file->elf = NULL;
    if (file->map)
        hl_guarded_map_reset(file->map);
}

static void close_image(image *file)
{
    hl_dw.elf_end(file->elf);
    hl_guarded_map_close(file->map);
    *file = (image){0};
}

/* False unless it is ELF. */
static bool note_identity(image *file, hl_arena *arena)
{
    GElf_Ehdr header;
    if (!elf_of(file) || !hl_dw.gelf_getehdr(file->elf, &header))
        return false;
    /* libelf writes to the section headers, which only a tiny file has so near its start. */
    const size_t head_size = 512;
    file->head = hl_str_copy(
        arena, (hl_str){file->bytes, HL_MIN(HL_MIN(file->size, head_size),
                                            header.e_shoff ? header.e_shoff : head_size)});
    const void *id = NULL;
    ssize_t id_size = hl_dw.dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = hl_str_copy(arena, (hl_str){id, (size_t)HL_MAX(id_size, 0)});
    if ((uintptr_t)id - (uintptr_t)file->bytes < file->size)
        file->build_id_place = id;
    return true;
}

static bool starts_as_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool open_image(const char *path, hl_arena *arena, image *out, struct stat *status)
{
    int fd = hl_binaries_unreadable() ? -1 : hl_open_regular_file(AT_FDCWD, path, status);
    if (fd < 0)
        return false;
    *out =
        (image){hl_guarded_map_open(fd, (size_t)status->st_size), .size = (size_t)status->st_size};
    /* Going on without it would make the names depend on how much memory is left. */
    if (!out->map && errno == ENOMEM && starts_as_elf(fd))
        hl_mem_exhausted();
    close(fd);
    out->bytes = out->map ? hl_guarded_map_bytes(out->map) : NULL;
    if (note_identity(out, arena))
        return true;
    close_image(out);
    return false;
}

static bool image_has_changed(const image *file)
{
    return file->map &&
           (!hl_str_eq(file->head, (hl_str){file->bytes, file->head.len}) ||
            (file->build_id_place &&
             !hl_str_eq(file->build_id, (hl_str){file->build_id_place, file->build_id.len})) ||
            hl_guarded_map_was_cut(file->map));
}

bool hl_binary_has_changed(const hl_binary *binary)
{
    return image_has_changed(&binary->file) || image_has_changed(&binary->debug_file);
}

static bool has_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return elf && hl_elf_section(elf, name, &header);
}

static bool has_dwarf(Elf *elf)
{
    return has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info");
}

/* Notes all that is needed of a binary that is never sampled, which then takes no more memory. */
static void survey(hl_binary *binary)
{
    Elf *elf = binary->file.elf;
    GElf_Ehdr header;
    if (hl_dw.gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64) {
        if (header.e_machine == EM_X86_64)
            binary->cpu = HL_CPU_X86_64;
        else if (header.e_machine == EM_AARCH64)
            binary->cpu = HL_CPU_ARM64;
    }
    binary->is_go = has_section(elf, ".go.buildinfo");
    binary->about.has_debug_info = has_dwarf(elf);
    if (binary->is_go && !binary->about.has_debug_info)
        binary->go_function_data = hl_elf_go_function_data(elf);
    const char *link = hl_dw.dwelf_elf_gnu_debuglink(elf, &binary->debug_checksum);
    binary->about.debug_link = link ? hl_str_copy(&binary->arena, hl_str_of(link)).ptr : NULL;
    size_t count = 0;
    hl_dw.elf_getphdrnum(elf, &count);
    GElf_Phdr part;
    for (size_t i = 0; i < count && hl_dw.gelf_getphdr(elf, (int)i, &part); i++)
        if (part.p_type == PT_LOAD)
            HL_PUSH(binary->segments, (segment){part.p_offset, part.p_filesz, part.p_vaddr});
    binary->about.base = binary->segments.len ? binary->segments.at->address : 0;
    binary->about.build_id = binary->file.build_id;
    unload_image(&binary->file);
}

hl_binary *hl_binary_open(const char *path)
{
    hl_binary *binary = HL_NEW(hl_binary, 1);
    if (!open_image(path, &binary->arena, &binary->file, &binary->about.status)) {
        hl_arena_free(&binary->arena);
        free(binary);
        return NULL;
    }
    survey(binary);
    return binary;
}

hl_binary *hl_binary_open_vdso(void)
{
#if defined(__linux__) && defined(__LP64__)
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || hl_binaries_unreadable())
        return NULL;
    hl_binary *binary = HL_NEW(hl_binary, 1);
    image *file = &binary->file;
    file->size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->bytes = memcpy(hl_arena_alloc(&binary->arena, file->size, 1), header, file->size);
    note_identity(file, &binary->arena);
    survey(binary);
    return binary;
#else
    return NULL;
#endif
}

const hl_binary_facts *hl_binary_about(const hl_binary *binary)
{
    return &binary->about;
}

void hl_binary_unload(hl_binary *binary)
{
    hl_debug_info_free(binary->debug_info);
    hl_dw.dwarf_cfi_end(binary->eh_frame);
    hl_dw.dwarf_end(binary->dwarf);
    free(binary->symbols.at);
    unload_image(&binary->debug_file);
    unload_image(&binary->file);
    binary->debug_info = NULL;
    binary->eh_frame = NULL;
    binary->dwarf = NULL;
    binary->symbols = (hl_symbol_table){0};
    binary->sought_symbols = binary->sought_dwarf = binary->sought_eh_frame = false;
    binary->about.loaded_bytes = 0;
}

void hl_binary_close(hl_binary *binary)
{
    if (!binary)
        return;
    hl_binary_unload(binary);
    close_image(&binary->debug_file);
    close_image(&binary->file);
    hl_arena_free(&binary->arena);
    free(binary->segments.at);
    free(binary);
}

static uint32_t crc32_of(const image *file)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < HL_COUNT(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320U : 0);
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < file->size; i++)
        crc = table[(crc ^ (unsigned char)file->bytes[i]) & 0xff] ^ crc >> 8;
    return ~crc;
}

static bool belong_together(const hl_binary *binary, const image *debug_file)
{
    if (binary->file.build_id.len)
        return hl_str_eq(binary->file.build_id, debug_file->build_id);
    return binary->about.debug_link && binary->debug_checksum == crc32_of(debug_file);
}

bool hl_binary_use_debug_file(hl_binary *binary, const char *path)
{
    struct stat status;
    image file;
    if (!open_image(path, &binary->arena, &file, &status))
        return false;
    if (status.st_ino == binary->about.status.st_ino ||
        !(has_dwarf(file.elf) || has_section(file.elf, ".symtab")) ||
        !belong_together(binary, &file)) {
        close_image(&file);
        return false;
    }
    unload_image(&file);
    binary->debug_file = file;
    binary->about.has_debug_info = true;
    return true;
}

static bool address_of(const hl_binary *binary, uint64_t offset, uint64_t *address)
{
    HL_EACH (const segment, part, binary->segments) {
        if (offset - part->offset < part->size) {
            *address = offset - part->offset + part->address;
            return true;
        }
    }
    return false;
}

bool hl_binary_offset_of(const hl_binary *binary, uint64_t address, uint64_t *offset)
{
    HL_EACH (const segment, part, binary->segments) {
        uint64_t inside = address - part->address;
        if (inside < part->size) {
            *offset = part->offset + inside;
            return true;
        }
    }
    return false;
}

uint64_t hl_binary_export(hl_binary *binary, const char *name)
{
    return hl_binary_has_changed(binary) ? 0 : hl_elf_export(elf_of(&binary->file), name);
}

/* libdw would unpack these too, but silently leaves out any for which there is no memory. */
static void unpack_dwarf(Elf *elf)
{
    static const char *const needed[] = {
        ".debug_info",        ".debug_abbrev", ".debug_line",   ".debug_line_str", ".debug_str",
        ".debug_str_offsets", ".debug_addr",   ".debug_ranges", ".debug_rnglists", ".debug_frame"};
    for (size_t i = 0; i < HL_COUNT(needed); i++) {
        GElf_Shdr header;
        Elf_Scn *section = hl_elf_section(elf, needed[i], &header);
        errno = 0;
        if (section && header.sh_flags & SHF_COMPRESSED && hl_dw.elf_compress(section, 0, 0) < 0 &&
            errno == ENOMEM)
            hl_mem_exhausted();
    }
}

/* Opening DWARF unpacks all of its compressed sections, so it waits until something needs it. */
static Dwarf *dwarf_of(hl_binary *binary)
{
    if (!binary->sought_dwarf) {
        image *file = has_dwarf(elf_of(&binary->debug_file)) ? &binary->debug_file : &binary->file;
        unpack_dwarf(elf_of(file));
        binary->dwarf = hl_dw.dwarf_begin_elf(elf_of(file), DWARF_C_READ, NULL);
        /* libdw's own handler would exit without removing temporary files. */
        if (binary->dwarf)
            hl_dw.dwarf_new_oom_handler(binary->dwarf, (Dwarf_OOM)hl_mem_exhausted);
        binary->about.loaded_bytes += 2 * file->size;
        binary->sought_dwarf = true;
    }
    return binary->dwarf;
}

/* This waits until a name is needed, so that only binaries with samples cost a download. */
static void fetch_debug_file(hl_binary *binary)
{
    if (binary->about.has_debug_info || binary->asked_servers || !binary->file.map)
        return;
    binary->asked_servers = true;
    HL_AUTOFREE char *path = hl_debuginfod_fetch(HL_FETCH_DEBUG_FILE, binary->about.build_id);
    if (path && hl_binary_use_debug_file(binary, path))
        hl_binary_unload(binary);
}

static const hl_symbol *symbol_at(hl_binary *binary, uint64_t address)
{
    fetch_debug_file(binary);
    if (!binary->sought_symbols) {
        hl_elf_read_symbols(elf_of(&binary->file), elf_of(&binary->debug_file), &binary->arena,
                            &binary->symbols);
        binary->sought_symbols = true;
    }
    return hl_elf_symbol_at(&binary->symbols, address);
}

bool hl_binary_describe(hl_binary *binary, uint64_t offset, hl_detail detail, hl_places *out)
{
    uint64_t address;
    if (!address_of(binary, offset, &address) || hl_binary_has_changed(binary))
        return false;
    const hl_symbol *found = symbol_at(binary, address);
    const char *symbol = found ? found->name : NULL;
    if ((detail.lines || detail.inlined) && dwarf_of(binary)) {
        if (!binary->debug_info)
            binary->debug_info = hl_debug_info_new(binary->dwarf);
        if (hl_debug_info_describe(binary->debug_info, address, symbol, detail, out))
            return true;
    } else if ((detail.lines || detail.inlined) && binary->is_go &&
               hl_elf_go_describe(binary->file.elf, binary->go_function_data, address, detail,
                                  out)) {
        return true;
    }
    if (symbol)
        HL_PUSH(*out, (hl_place){symbol});
    return symbol != NULL;
}

bool hl_binary_code_at(hl_binary *binary, uint64_t offset, hl_symbol_code *out)
{
    uint64_t address;
    const hl_symbol *symbol =
        address_of(binary, offset, &address) ? symbol_at(binary, address) : NULL;
    if (!symbol || address - symbol->start > offset || offset >= binary->file.size)
        return false;
    uint64_t start = offset - (address - symbol->start);
    hl_str bytes = {binary->file.bytes + start,
                    HL_MIN(symbol->end - symbol->start, binary->file.size - start)};
    *out = (hl_symbol_code){symbol->name, start, symbol->start, bytes, binary->cpu};
    return offset - start < bytes.len;
}

bool hl_binary_has_label(hl_binary *binary, uint64_t offset)
{
    uint64_t address;
    const hl_symbol *symbol = address_of(binary, offset, &address) && !hl_binary_has_changed(binary)
                                  ? symbol_at(binary, address)
                                  : NULL;
    return symbol && symbol->open_ended && symbol->start == address;
}

static bool has_debug_frame(Elf *elf)
{
    return has_section(elf, ".debug_frame") || has_section(elf, ".zdebug_frame");
}

const hl_cfi_rule *hl_binary_rule(hl_binary *binary, uint64_t offset)
{
    uint64_t address;
    if (binary->cpu == HL_CPU_OTHER || !address_of(binary, offset, &address) ||
        hl_binary_has_changed(binary))
        return NULL;
    if (!binary->sought_eh_frame) {
        /* The kernel maps the neighbours of each page that is touched, up to a huge page. */
        const size_t neighbours = 2 << 20;
        GElf_Shdr section;
        binary->eh_frame = hl_dw.dwarf_getcfi_elf(elf_of(&binary->file));
        binary->about.loaded_bytes += HL_MIN(binary->file.size, neighbours);
        if (hl_elf_section(binary->file.elf, ".eh_frame", &section))
            binary->about.loaded_bytes += HL_MIN(binary->file.size, section.sh_size);
        binary->sought_eh_frame = true;
    }
    const hl_cfi_rule *rule = hl_cfi_read(binary->eh_frame, binary->cpu, address, &binary->arena);
    if (rule)
        return rule;
    if (!has_debug_frame(binary->file.elf) && !has_debug_frame(elf_of(&binary->debug_file)))
        return binary->is_go
                   ? hl_elf_go_rule(binary->file.elf, binary->cpu, address, &binary->arena)
                   : NULL;
    hl_cfi_rule *second =
        hl_cfi_read(hl_dw.dwarf_getcfi(dwarf_of(binary)), binary->cpu, address, &binary->arena);
    if (second)
        second->is_go = binary->is_go;
    return second;
}
