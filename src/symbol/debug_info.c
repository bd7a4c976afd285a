#include "symbol/debug_info.h"

#include "base/map.h"
#include "symbol/symbol_table.h"

/* A function, or an inlined copy of one. */
typedef struct {
    Dwarf_Die entry;
    uint32_t caller; /* The scope that it is inlined into, or HL_NONE. */

    bool is_read; /* The rest is filled on first use. */
    bool has_whole_name;
    const char *name, *call_file;
    uint32_t start_line, call_line;
} scope;

typedef struct {
    Dwarf_Die entry;
    Dwarf_Die tree; /* The same, or with split DWARF its other half. */
    bool is_indexed;
    int language;
    const char *folder;
    HL_VEC(scope) scopes;   /* A caller comes before what is inlined into it. */
    hl_symbol_table ranges; /* A rank is an index in `scopes`, so the highest is the innermost. */
} unit;

struct hl_debug_info {
    HL_VEC(unit) units;
    hl_symbol_table ranges; /* A rank is an index in `units`. */
    hl_arena arena;
    hl_map path_ids; /* By the address of libdw's own text. */
    HL_VEC(const char *) paths;
    hl_ids chain;
};

/* Says whether the entry has any code. */
static bool add_ranges(Dwarf_Die *entry, size_t index, hl_symbol_table *ranges)
{
    size_t before = ranges->len;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = hl_dw.dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) /* Linkers put the code that they drop at 0 or 1. */
            HL_PUSH(*ranges, (hl_symbol){start, end, .rank = (uint32_t)index});
    return ranges->len > before;
}

/* .debug_aranges would be quicker, but clang does not write it. */
hl_debug_info *hl_debug_info_new(Dwarf *dwarf)
{
    hl_debug_info *info = HL_NEW(hl_debug_info, 1);
    Dwarf_Die entry;
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         hl_dw.dwarf_get_units(dwarf, at, &at, NULL, &type, &entry, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&entry, info->units.len, &info->ranges))
            HL_PUSH(info->units, (unit){entry, entry});
    hl_symbol_table_sort(&info->ranges);
    return info;
}

void hl_debug_info_free(hl_debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->units.len; i++) {
        free(info->units.at[i].scopes.at);
        free(info->units.at[i].ranges.at);
    }
    free(info->units.at);
    free(info->ranges.at);
    hl_arena_free(&info->arena);
    hl_map_free(&info->path_ids);
    free((void *)info->paths.at);
    free(info->chain.at);
    free(info);
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return hl_dw.dwarf_formstring(hl_dw.dwarf_attr_integrate(entry, name, &attribute));
}

/* `absent` if the attribute is null. */
static uint32_t number_in(Dwarf_Attribute *attribute, uint32_t absent)
{
    Dwarf_Word value;
    return hl_dw.dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : absent;
}

/* Notes the entry if it has code, and says whether there can be code below it. `caller` becomes
 * what that would be inlined into. */
static bool visit(unit *home, Dwarf_Die *entry, uint32_t *caller)
{
    int tag = hl_dw.dwarf_tag(entry);
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine: {
        uint32_t outer = tag == DW_TAG_subprogram ? HL_NONE : *caller;
        bool has_code = (tag == DW_TAG_subprogram || outer != HL_NONE) &&
                        add_ranges(entry, home->scopes.len, &home->ranges);
        *caller = has_code ? (uint32_t)home->scopes.len : outer;
        if (has_code)
            HL_PUSH(home->scopes, (scope){*entry, outer});
        return true;
    }
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return home->language != DW_LANG_Go;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    default:
        return false;
    }
}

static void index_unit(unit *home)
{
    typedef struct {
        Dwarf_Die entry;
        uint32_t caller;
    } step;

    uint8_t type;
    Dwarf_Die half;
    if (hl_dw.dwarf_cu_info(home->entry.cu, NULL, &type, NULL, &half, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && half.addr)
        home->tree = half;
    home->is_indexed = true;
    home->language = hl_dw.dwarf_srclang(&home->tree);
    home->folder = text_of(&home->entry, DW_AT_comp_dir);

    HL_AUTOFREE HL_VEC(step) pending = {0};
    step next = {.caller = HL_NONE};
    if (hl_dw.dwarf_child(&home->tree, &next.entry) == 0)
        HL_PUSH(pending, next);
    while (pending.len) {
        step here = HL_LAST(pending);
        if (hl_dw.dwarf_siblingof(&here.entry, &HL_LAST(pending).entry) != 0)
            pending.len--;
        next.caller = here.caller;
        if (visit(home, &here.entry, &next.caller) &&
            hl_dw.dwarf_child(&here.entry, &next.entry) == 0)
            HL_PUSH(pending, next);
    }
    hl_symbol_table_sort(&home->ranges);
}

/* libdw leaves some paths relative to the folder in which the compiler ran. */
static const char *whole_path(hl_debug_info *info, const unit *home, const char *path)
{
    if (!path || path[0] == '/' || !home->folder || home->folder[0] != '/')
        return path;
    uint32_t id = hl_map_intern(&info->path_ids, (uintptr_t)path, (uintptr_t)home, info->paths.len);
    if (id == info->paths.len) {
        hl_str rest = hl_str_of(path);
        hl_str_take(&rest, HL_S("./"));
        HL_PUSH(info->paths, hl_cstr_printf(&info->arena, "%s/%s", home->folder, rest.ptr));
    }
    return info->paths.at[id];
}

static bool mangles_names(int language)
{
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go && language != DW_LANG_Mips_Assembler;
}

static const scope *read_scope(hl_debug_info *info, unit *home, uint32_t index)
{
    scope *found = &home->scopes.at[index];
    if (found->is_read)
        return found;
    Dwarf_Die *entry = &found->entry;
    found->is_read = true;
    found->name = text_of(entry, DW_AT_linkage_name);
    if (!found->name)
        found->name = text_of(entry, DW_AT_MIPS_linkage_name);
    found->has_whole_name = found->name || !mangles_names(home->language);
    if (!found->name)
        found->name = text_of(entry, DW_AT_name);

    Dwarf_Attribute value;
    found->start_line = number_in(hl_dw.dwarf_attr_integrate(entry, DW_AT_decl_line, &value), 0);
    found->call_line = number_in(hl_dw.dwarf_attr(entry, DW_AT_call_line, &value), 0);
    uint32_t file = number_in(hl_dw.dwarf_attr(entry, DW_AT_call_file, &value), HL_NONE);
    Dwarf_Files *files;
    if (file != HL_NONE && hl_dw.dwarf_getsrcfiles(&home->entry, &files, NULL) == 0)
        found->call_file = whole_path(info, home, hl_dw.dwarf_filesrc(files, file, NULL, NULL));
    return found;
}

static void set_line(hl_debug_info *info, unit *home, uint64_t address, hl_place *place)
{
    Dwarf_Line *line = hl_dw.dwarf_getsrc_die(&home->entry, address);
    int number;
    if (!line || hl_dw.dwarf_lineno(line, &number) != 0)
        return;
    place->file = whole_path(info, home, hl_dw.dwarf_linesrc(line, NULL, NULL));
    place->line = (uint32_t)number;
}

/* Go's symbols carry marks such as .abi0 that its own profiles, and so its compiler, lack. */
static const char *outer_name(const unit *home, const scope *outer, const char *symbol,
                              hl_detail detail)
{
    if (!outer || !outer->name)
        return symbol;
    bool prefers_dwarf = detail.dwarf_names || (detail.inlined && home->language == DW_LANG_Go);
    return !symbol || (prefers_dwarf && outer->has_whole_name) ? outer->name : symbol;
}

bool hl_debug_info_describe(hl_debug_info *info, uint64_t address, const char *symbol,
                            hl_detail detail, hl_places *out)
{
    const hl_symbol *range = hl_symbol_table_find(&info->ranges, address, hl_symbol_outranks);
    if (!range)
        return false;
    unit *home = &info->units.at[range->rank];
    if (!home->is_indexed)
        index_unit(home);
    range = hl_symbol_table_find(&home->ranges, address, hl_symbol_outranks);
    hl_ids *chain = &info->chain;
    chain->len = 0;
    for (uint32_t at = range ? range->rank : HL_NONE; at != HL_NONE;
         at = home->scopes.at[at].caller)
        HL_PUSH(*chain, at);

    const scope *outer = chain->len ? read_scope(info, home, chain->at[--chain->len]) : NULL;
    const char *name = outer_name(home, outer, symbol, detail);
    if (!name)
        return false;
    HL_PUSH(*out, (hl_place){name, .start_line = outer && detail.lines ? outer->start_line : 0});
    while (chain->len) {
        const scope *inner = read_scope(info, home, chain->at[--chain->len]);
        if (detail.lines) {
            HL_LAST(*out).file = inner->call_file;
            HL_LAST(*out).line = inner->call_line;
        }
        if (!detail.inlined || !inner->name)
            return true;
        HL_PUSH(*out, (hl_place){inner->name, .start_line = detail.lines ? inner->start_line : 0});
    }
    if (detail.lines)
        set_line(info, home, address, &HL_LAST(*out));
    return true;
}
