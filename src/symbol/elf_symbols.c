#include "symbol/elf_symbols.h"

#include "symbol/demangle.h"

enum { RANK_WEAK, RANK_LOCAL, RANK_GLOBAL, RANK_SIZED = 4 };

static bool names_code(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    int visibility = GELF_ST_VISIBILITY(symbol->st_other);
    bool is_label = type == STT_NOTYPE && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
    return symbol->st_name && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT || is_label);
}

static uint32_t rank_of(const GElf_Sym *symbol)
{
    int binding = GELF_ST_BIND(symbol->st_info);
    uint32_t rank = binding == STB_GLOBAL ? RANK_GLOBAL : RANK_LOCAL;
    return (binding == STB_WEAK ? RANK_WEAK : rank) + (symbol->st_size ? RANK_SIZED : 0);
}

/* Says whether the file has such a table. */
static bool add_table(Elf *elf, const char *table_name, hl_symbol_table *out)
{
    GElf_Shdr header;
    Elf_Scn *section = elf ? hl_elf_section(elf, table_name, &header) : NULL;
    Elf_Data *data = section ? hl_dw.elf_getdata(section, NULL) : NULL;
    GElf_Shdr home = {0};
    size_t home_index = SHN_UNDEF;
    GElf_Sym symbol;
    for (int i = 0; data && hl_dw.gelf_getsym(data, i, &symbol); i++) {
        if (!names_code(&symbol))
            continue;
        if (symbol.st_shndx != home_index) {
            home_index = symbol.st_shndx;
            if (!hl_dw.gelf_getshdr(hl_dw.elf_getscn(elf, home_index), &home))
                home.sh_flags = 0;
        }
        const char *name = home.sh_flags & SHF_EXECINSTR
                               ? hl_dw.elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
        /* On Arm, $x and $d only mark where code and data begin. */
        if (!name || name[0] == '$')
            continue;
        bool sized = symbol.st_size != 0;
        uint64_t end = sized ? symbol.st_value + symbol.st_size : home.sh_addr + home.sh_size;
        HL_PUSH(*out, (hl_symbol){symbol.st_value, end, 0, name, rank_of(&symbol), !sized});
    }
    return data != NULL;
}

/* The stubs through which a file calls other libraries have no symbols. They come in the order of
 * the slots that their relocations fill. */
static void add_call_stubs(Elf *elf, hl_arena *arena, hl_symbol_table *out)
{
    enum { STUB_SIZE = 16, SLOT_SIZE = 8 };
    GElf_Shdr stubs;
    GElf_Shdr header;
    Elf_Scn *section = hl_elf_section(elf, ".rela.plt", &header);
    Elf_Data *relocations = section ? hl_dw.elf_getdata(section, NULL) : NULL;
    if (!relocations ||
        !(hl_elf_section(elf, ".plt.sec", &stubs) || hl_elf_section(elf, ".plt", &stubs)))
        return;
    section = hl_dw.elf_getscn(elf, header.sh_link);
    Elf_Data *symbols = hl_dw.elf_getdata(section, NULL);
    uint64_t count = 0;
    uint64_t first_slot = UINT64_MAX;
    GElf_Rela entry;
    for (; hl_dw.gelf_getrela(relocations, (int)count, &entry); count++)
        first_slot = HL_MIN(first_slot, entry.r_offset);
    /* What is left over is the header that calls the dynamic linker. */
    uint64_t lead = stubs.sh_size - count * STUB_SIZE;
    if (!symbols || !hl_dw.gelf_getshdr(section, &header) || lead > 2 * STUB_SIZE)
        return;
    for (int i = 0; hl_dw.gelf_getrela(relocations, i, &entry); i++) {
        uint64_t index = (entry.r_offset - first_slot) / SLOT_SIZE;
        GElf_Sym target;
        if (index >= count || !hl_dw.gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &target))
            continue;
        const char *name = hl_dw.elf_strptr(elf, header.sh_link, target.st_name);
        uint64_t start = stubs.sh_addr + lead + index * STUB_SIZE;
        HL_PUSH(*out, (hl_symbol){start, start + STUB_SIZE,
                                  .name = hl_cstr_printf(arena, "%s@plt", name ? name : ""),
                                  .rank = RANK_SIZED + RANK_GLOBAL});
    }
}

void hl_elf_read_symbols(Elf *elf, Elf *debug_file, hl_arena *arena, hl_symbol_table *out)
{
    if (!add_table(debug_file, ".symtab", out) && !add_table(elf, ".symtab", out))
        hl_elf_read_go_symbols(elf, out);
    add_table(elf, ".dynsym", out);
    add_call_stubs(elf, arena, out);
    hl_symbol_table_sort(out);
}

uint64_t hl_elf_export(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf ? hl_elf_section(elf, ".dynsym", &header) : NULL;
    if (elf && !section) /* A fully static program. */
        section = hl_elf_section(elf, ".symtab", &header);
    Elf_Data *data = section ? hl_dw.elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && hl_dw.gelf_getsym(data, i, &symbol); i++) {
        const char *found = symbol.st_shndx == SHN_UNDEF
                                ? NULL
                                : hl_dw.elf_strptr(elf, header.sh_link, symbol.st_name);
        if (found && strcmp(found, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

/* Fewer underscores in front, then the longer name. */
static bool reads_better(const char *a, const char *b)
{
    hl_buf texts[2] = {0};
    const char *names[] = {a, b};
    for (size_t i = 0; i < HL_COUNT(names); i++)
        if (hl_demangle_as_perf(hl_str_of(names[i]), &texts[i]))
            names[i] = hl_buf_cstr(&texts[i]);
    int order = HL_COMPARE(strspn(names[1], "_"), strspn(names[0], "_"));
    bool better = order ? order > 0 : strlen(names[0]) > strlen(names[1]);
    hl_buf_free(&texts[0]);
    hl_buf_free(&texts[1]);
    return better;
}

static bool is_better(const hl_symbol *a, const hl_symbol *b)
{
    if (a->open_ended != b->open_ended) /* A label inside a function does not end it. */
        return b->open_ended;
    if (a->start != b->start)
        return a->start > b->start;
    if (a->rank != b->rank)
        return a->rank > b->rank;
    return strcmp(a->name, b->name) != 0 && reads_better(a->name, b->name);
}

const hl_symbol *hl_elf_symbol_at(const hl_symbol_table *table, uint64_t address)
{
    return hl_symbol_table_find(table, address, is_better);
}
