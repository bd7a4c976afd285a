#include "symbol/elfutils.h"

#include <pthread.h>

#include "symbol/binary.h"
#include "symbol/library.h"

hl_elfutils hl_dw;
static const char *obstacle;

static void load(void)
{
#define NAME(name) #name " "
    hl_library_state state = hl_library_load("libdw.so.1", HL_ELFUTILS_FUNCTIONS(NAME), &hl_dw);
    if (state == HL_LIBRARY_MISSING)
        obstacle = "libdw.so.1 cannot be loaded; install elfutils (libdw1 on Debian)";
    else if (state == HL_LIBRARY_TOO_OLD)
        obstacle = "libdw.so.1 is too old; install elfutils 0.171 or later";
    else
        hl_dw.elf_version(EV_CURRENT);
}

const char *hl_binaries_unreadable(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return obstacle;
}

Elf_Scn *hl_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (hl_dw.elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = hl_dw.elf_nextscn(elf, section));) {
        if (!hl_dw.gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = hl_dw.elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}
