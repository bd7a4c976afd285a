#include "read/stacks/jit/code_table.h"

enum { PAGE_BITS = 11, LARGEST_CODE = 64 << 20 };

static void set_key(hl_map *map, uint64_t low, uint64_t high, uint32_t id)
{
    if (hl_map_intern(map, low, high, id) != id)
        hl_map_probe(map, low, high)->id = id;
}

uint32_t hl_jit_handle_get(const hl_jit_table *table, uint32_t pid, hl_jit_handle kind,
                           uint64_t key)
{
    return hl_map_get(&table->handles, key, hl_pair(pid, kind));
}

void hl_jit_handle_set(hl_jit_table *table, uint32_t pid, hl_jit_handle kind, uint64_t key,
                       uint32_t id)
{
    set_key(&table->handles, key, hl_pair(pid, kind), id);
}

uint32_t hl_jit_add_function(hl_jit_table *table, hl_jit_function function)
{
    HL_PUSH(table->functions, function);
    return (uint32_t)table->functions.len - 1;
}

uint32_t hl_jit_add_code(hl_jit_table *table, hl_jit_code code)
{
    uint32_t id = (uint32_t)table->codes.len;
    HL_PUSH(table->codes, code);
    if (code.kind == HL_JIT_UNKNOWN || code.kind == HL_JIT_JVM_BYTECODES || code.size == 0 ||
        code.size > LARGEST_CODE)
        return id;
    uint64_t last = (code.start + code.size - 1) >> PAGE_BITS;
    for (uint64_t page = code.start >> PAGE_BITS; page <= last; page++) {
        uint32_t link = (uint32_t)table->links.len;
        HL_PUSH(table->links, (hl_jit_page_link){id, hl_map_get(&table->pages, page, code.pid)});
        set_key(&table->pages, page, code.pid, link);
    }
    return id;
}

uint32_t hl_jit_code_at(const hl_jit_table *table, uint32_t pid, uint64_t address, int64_t time_ns)
{
    uint32_t found = HL_NONE;
    for (uint32_t link = hl_map_get(&table->pages, address >> PAGE_BITS, pid); link != HL_NONE;
         link = table->links.at[link].next) {
        const hl_jit_code *code = &table->codes.at[table->links.at[link].code];
        if (address - code->start >= code->size || code->kind == HL_JIT_V8_BYTECODES)
            continue;
        found = table->links.at[link].code;
        if (code->time_ns <= time_ns)
            break;
    }
    return found;
}

void hl_jit_table_free(hl_jit_table *table)
{
    hl_strings_free(&table->strings);
    hl_arena_free(&table->arena);
    free(table->functions.at);
    free(table->codes.at);
    free(table->links.at);
    hl_map_free(&table->pages);
    hl_map_free(&table->handles);
}
