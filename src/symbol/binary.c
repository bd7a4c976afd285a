#include "symbol/binary.h"

#include <fcntl.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include "io/small_file.h"
#include "symbol/cfi_read.h"
#include "symbol/debug_info.h"
#include "symbol/elf_symbols.h"

typedef struct {
    uint64_t offset, size, address;
} segment;

struct hl_binary {
    Elf *elf, *debug_file;
    struct stat status;
    HL_VEC(segment) segments;
    hl_cpu cpu;
    bool is_go;
    hl_arena arena;

    /* Each of these is looked for once. */
    bool sought_symbols, sought_dwarf, sought_eh_frame;
    hl_symbol_table symbols;
    Dwarf *dwarf;
    hl_debug_info *debug_info;
    Dwarf_CFI *eh_frame;
};

static Elf *open_elf(const char *path, struct stat *status)
{
    int fd = hl_binaries_unreadable() ? -1 : hl_open_regular_file(AT_FDCWD, path, status);
    if (fd < 0)
        return NULL;
    /* `cp` over a mapped file would end hotlap with SIGBUS, so what may be a user's own program is
     * copied. Package managers replace files by renaming. */
    const off_t largest_copy = 64 << 20;
    bool is_packaged = hl_str_contains(hl_str_of(path), HL_S("/usr/lib/")) ||
                       hl_str_starts(hl_str_of(path), HL_S("/lib"));
    Elf *elf = hl_dw.elf_begin(
        fd, is_packaged || status->st_size > largest_copy ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (elf && (!hl_dw.gelf_getehdr(elf, &header) || hl_dw.elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        hl_dw.elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

static bool has_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return elf && hl_elf_section(elf, name, &header);
}

static void survey(hl_binary *binary)
{
    GElf_Ehdr header;
    if (hl_dw.gelf_getehdr(binary->elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64) {
        if (header.e_machine == EM_X86_64)
            binary->cpu = HL_CPU_X86_64;
        else if (header.e_machine == EM_AARCH64)
            binary->cpu = HL_CPU_ARM64;
    }
    binary->is_go = has_section(binary->elf, ".go.buildinfo");
    size_t count = 0;
    hl_dw.elf_getphdrnum(binary->elf, &count);
    GElf_Phdr part;
    for (size_t i = 0; i < count && hl_dw.gelf_getphdr(binary->elf, (int)i, &part); i++)
        if (part.p_type == PT_LOAD)
            HL_PUSH(binary->segments, (segment){part.p_offset, part.p_filesz, part.p_vaddr});
}

hl_binary *hl_binary_open(const char *path)
{
    struct stat status;
    Elf *elf = open_elf(path, &status);
    if (!elf)
        return NULL;
    hl_binary *binary = HL_NEW(hl_binary, 1);
    *binary = (hl_binary){elf, .status = status};
    survey(binary);
    return binary;
}

hl_binary *hl_binary_open_vdso(void)
{
#if defined(__linux__) && defined(__LP64__)
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image || hl_binaries_unreadable())
        return NULL;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    hl_binary *binary = HL_NEW(hl_binary, 1);
    char *copy = memcpy(hl_arena_alloc(&binary->arena, size, 1), image, size);
    binary->elf = hl_dw.elf_memory(copy, size);
    survey(binary);
    return binary;
#else
    return NULL;
#endif
}

void hl_binary_close(hl_binary *binary)
{
    if (!binary)
        return;
    hl_debug_info_free(binary->debug_info);
    hl_dw.dwarf_cfi_end(binary->eh_frame);
    hl_dw.dwarf_end(binary->dwarf);
    hl_dw.elf_end(binary->debug_file);
    hl_dw.elf_end(binary->elf);
    hl_arena_free(&binary->arena);
    free(binary->segments.at);
    free(binary->symbols.at);
    free(binary);
}

static hl_str build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = hl_dw.dwelf_elf_gnu_build_id(elf, &bytes);
    return (hl_str){bytes, (size_t)HL_MAX(size, 0)};
}

hl_str hl_binary_build_id(const hl_binary *binary)
{
    return build_id_of(binary->elf);
}

const struct stat *hl_binary_status(const hl_binary *binary)
{
    return &binary->status;
}

static bool has_dwarf(Elf *elf)
{
    return has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info");
}

bool hl_binary_has_debug_info(const hl_binary *binary)
{
    return binary->debug_file || has_dwarf(binary->elf);
}

const char *hl_binary_debug_link(const hl_binary *binary)
{
    GElf_Word checksum;
    return hl_dw.dwelf_elf_gnu_debuglink(binary->elf, &checksum);
}

static uint32_t crc32_of(Elf *elf)
{
    uint32_t table[256];
    for (uint32_t byte = 0; byte < HL_COUNT(table); byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320U : 0);
    }
    size_t size = 0;
    const char *bytes = hl_dw.elf_rawfile(elf, &size);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; bytes && i < size; i++)
        crc = table[(crc ^ (unsigned char)bytes[i]) & 0xff] ^ crc >> 8;
    return ~crc;
}

static bool belong_together(Elf *elf, Elf *debug_file)
{
    if (build_id_of(elf).len)
        return hl_str_eq(build_id_of(elf), build_id_of(debug_file));
    GElf_Word checksum;
    return hl_dw.dwelf_elf_gnu_debuglink(elf, &checksum) && checksum == crc32_of(debug_file);
}

bool hl_binary_use_debug_file(hl_binary *binary, const char *path)
{
    struct stat status;
    Elf *elf = open_elf(path, &status);
    if (elf && status.st_ino != binary->status.st_ino &&
        (has_dwarf(elf) || has_section(elf, ".symtab")) && belong_together(binary->elf, elf)) {
        binary->debug_file = elf;
        return true;
    }
    hl_dw.elf_end(elf);
    return false;
}

static bool address_of(const hl_binary *binary, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < binary->segments.len; i++) {
        const segment *part = &binary->segments.at[i];
        if (offset - part->offset < part->size) {
            *address = offset - part->offset + part->address;
            return true;
        }
    }
    return false;
}

bool hl_binary_offset_from_base(const hl_binary *binary, uint64_t distance, uint64_t *offset)
{
    for (size_t i = 0; i < binary->segments.len; i++) {
        const segment *part = &binary->segments.at[i];
        uint64_t inside = binary->segments.at->address + distance - part->address;
        if (inside < part->size) {
            *offset = part->offset + inside;
            return true;
        }
    }
    return false;
}

/* Opening DWARF unpacks all of its compressed sections, so it waits until something needs it. */
static Dwarf *dwarf_of(hl_binary *binary)
{
    if (!binary->sought_dwarf) {
        Elf *elf = has_dwarf(binary->debug_file) ? binary->debug_file : binary->elf;
        binary->dwarf = hl_dw.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
        binary->sought_dwarf = true;
    }
    return binary->dwarf;
}

static const hl_symbol *symbol_at(hl_binary *binary, uint64_t address)
{
    if (!binary->sought_symbols) {
        hl_elf_read_symbols(binary->elf, binary->debug_file, &binary->arena, &binary->symbols);
        binary->sought_symbols = true;
    }
    return hl_elf_symbol_at(&binary->symbols, address);
}

bool hl_binary_describe(hl_binary *binary, uint64_t offset, hl_detail detail, hl_places *out)
{
    uint64_t address;
    if (!address_of(binary, offset, &address))
        return false;
    const hl_symbol *found = symbol_at(binary, address);
    const char *symbol = found ? found->name : NULL;
    if ((detail.lines || detail.inlined) && dwarf_of(binary)) {
        if (!binary->debug_info)
            binary->debug_info = hl_debug_info_new(binary->dwarf);
        if (hl_debug_info_describe(binary->debug_info, address, symbol, detail, out))
            return true;
    }
    if (symbol)
        HL_PUSH(*out, (hl_place){symbol});
    return symbol != NULL;
}

bool hl_binary_has_label(hl_binary *binary, uint64_t offset)
{
    uint64_t address;
    const hl_symbol *symbol =
        address_of(binary, offset, &address) ? symbol_at(binary, address) : NULL;
    return symbol && symbol->open_ended && symbol->start == address;
}

static bool has_debug_frame(Elf *elf)
{
    return has_section(elf, ".debug_frame") || has_section(elf, ".zdebug_frame");
}

const hl_cfi_rule *hl_binary_rule(hl_binary *binary, uint64_t offset)
{
    uint64_t address;
    if (binary->cpu == HL_CPU_OTHER || !address_of(binary, offset, &address))
        return NULL;
    if (!binary->sought_eh_frame) {
        binary->eh_frame = hl_dw.dwarf_getcfi_elf(binary->elf);
        binary->sought_eh_frame = true;
    }
    const hl_cfi_rule *rule = hl_cfi_read(binary->eh_frame, binary->cpu, address, &binary->arena);
    if (rule || !(has_debug_frame(binary->elf) || has_debug_frame(binary->debug_file)))
        return rule;
    hl_cfi_rule *second =
        hl_cfi_read(hl_dw.dwarf_getcfi(dwarf_of(binary)), binary->cpu, address, &binary->arena);
    if (second)
        second->is_go = binary->is_go;
    return second;
}
