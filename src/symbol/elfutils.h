/* elfutils.h: libdw and libelf, loaded on first use. Linking them would add five shared libraries
 * to every start of hotlap, and make them a requirement. */
#ifndef HL_ELFUTILS_H
#define HL_ELFUTILS_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#define HL_ELFUTILS_FUNCTIONS(X) \
    X(dwarf_attr)                \
    X(dwarf_attr_integrate)      \
    X(dwarf_begin_elf)           \
    X(dwarf_cfi_addrframe)       \
    X(dwarf_cfi_end)             \
    X(dwarf_child)               \
    X(dwarf_cu_info)             \
    X(dwarf_end)                 \
    X(dwarf_filesrc)             \
    X(dwarf_formstring)          \
    X(dwarf_formudata)           \
    X(dwarf_frame_cfa)           \
    X(dwarf_frame_info)          \
    X(dwarf_frame_register)      \
    X(dwarf_get_units)           \
    X(dwarf_getcfi)              \
    X(dwarf_getcfi_elf)          \
    X(dwarf_getsrc_die)          \
    X(dwarf_getsrcfiles)         \
    X(dwarf_lineno)              \
    X(dwarf_linesrc)             \
    X(dwarf_new_oom_handler)     \
    X(dwarf_ranges)              \
    X(dwarf_siblingof)           \
    X(dwarf_srclang)             \
    X(dwarf_tag)                 \
    X(dwelf_elf_gnu_build_id)    \
    X(dwelf_elf_gnu_debuglink)   \
    X(elf_compress)              \
    X(elf_end)                   \
    X(elf_getdata)               \
    X(elf_getphdrnum)            \
    X(elf_getscn)                \
    X(elf_getshdrstrndx)         \
    X(elf_memory)                \
    X(elf_nextscn)               \
    X(elf_strptr)                \
    X(elf_version)               \
    X(gelf_getehdr)              \
    X(gelf_getphdr)              \
    X(gelf_getrela)              \
    X(gelf_getshdr)              \
    X(gelf_getsym)

#define HL_ELFUTILS_MEMBER(name) __typeof__(name) *(name);
typedef struct {
    HL_ELFUTILS_FUNCTIONS(HL_ELFUTILS_MEMBER)
} hl_elfutils;

/* Filled once hl_binaries_unreadable, in binary.h, has returned null. */
extern hl_elfutils hl_dw;

/* The section of this name that has contents, or null. */
Elf_Scn *hl_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
